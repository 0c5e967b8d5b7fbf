// SPDX-License-Identifier: MIT
/* An idle NPU is assumed: each strand goes, in written order, to the core that is free first. */
#include "schedule.h"

#include "tools/common/command.h"

#define ALL_CORES	GENMASK(STREAM_CORES - 1, 0)

static const struct {
	const char *name, *meaning;
} names[COSTS] = {
	[COST_SUBMITS] = { "submits", "from submit to wake-up" },
	[COST_KICKS] = { "kicks", "further kicks: barriers, cuts and steps" },
	[COST_TASKS] = { "tasks", "the fixed cost of tasks" },
	[COST_TABLES] = { "tables", "uploading tables" },
	[COST_CONVOLUTIONS] = { "convolutions", "matmuls and convolutions" },
	[COST_PASSES] = { "passes", "element-wise passes and pooling" },
};

const char *cost_name(enum cost cost)
{
	return names[cost].name;
}

const char *cost_meaning(enum cost cost)
{
	return names[cost].meaning;
}

double costs_sum(const struct costs *costs)
{
	double sum = 0;

	for (enum cost cost = 0; cost < COSTS; cost++)
		sum += costs->us[cost];
	return sum;
}

static void costs_add(struct costs *to, const struct costs *more)
{
	for (enum cost cost = 0; cost < COSTS; cost++)
		to->us[cost] += more->us[cost];
}

static const struct costs *longer(const struct costs *a, const struct costs *b)
{
	return costs_sum(b) > costs_sum(a) ? b : a;
}

/* A log lists the tasks of up to three jobs in turn. */
static struct strand *open_strand(struct schedule *schedule, u32 job)
{
	for (size_t back = 1; back <= min_t(size_t, schedule->strands.count, STREAM_CORES); back++)
		if (schedule->strands.items[schedule->strands.count - back].job.index == job)
			return &schedule->strands.items[schedule->strands.count - back];
	return NULL;
}

static void add_task(struct strand *strand, const struct task *task, struct timing_board board)
{
	bool kicks = strand->tasks && (task->job.stepped || task->marker ||
				       strand->kick_tasks == CHAIN_MAX_TASKS);
	struct timing_load upload = { .table_words = task->load.table_words };
	double fixed = timing_task_us(&(struct timing_load){ 0 }, 1, board);
	double uploaded = upload.table_words ? timing_task_us(&upload, 1, board) : fixed;
	enum cost work = task->load.cycles ? COST_CONVOLUTIONS : COST_PASSES;

	for (u32 cores = 1; cores <= STREAM_CORES; cores++) {
		double *us = strand->costs[cores - 1].us;

		us[COST_KICKS] += kicks * TIMING_KICK_US;
		us[COST_TASKS] += fixed;
		us[COST_TABLES] += uploaded - fixed;
		us[work] += timing_task_us(&task->load, cores, board) - uploaded;
	}
	strand->kick_tasks = kicks ? 1 : strand->kick_tasks + 1;
	strand->tasks++;
}

int schedule_task(struct schedule *schedule, const struct task *task)
{
	struct strand *strand = open_strand(schedule, task->job.index);
	struct strand fresh = {
		.job = task->job,
		.core_mask = task->core_mask & ALL_CORES ?: ALL_CORES,
		.starts_phase = !strand || task->marker == MARKER_BARRIER,
	};

	if (!strand || task->marker >= MARKER_STRAND) {
		if (!array_append(&schedule->strands, fresh))
			return -fail("out of memory");
		strand = &schedule->strands.items[schedule->strands.count - 1];
	}
	add_task(strand, task, schedule->board);
	return 0;
}

/* One submit while it is laid out. Each moment is kept as the critical path that leads to it. */
struct layout {
	struct schedule *schedule;
	u32 jobs, core_mask;
	struct costs free_at[STREAM_CORES];
	/* Of the job at hand. */
	struct costs ready, done;
	u32 phase;
};

static void place(struct layout *layout, const struct strand *strand, u32 cores_at_work)
{
	u32 core = __ffs(strand->core_mask);
	struct placement placement;
	struct costs path;

	for (u32 other = core + 1; other < STREAM_CORES; other++)
		if (strand->core_mask & BIT(other) &&
		    costs_sum(longer(&layout->ready, &layout->free_at[other])) <
		    costs_sum(longer(&layout->ready, &layout->free_at[core])))
			core = other;
	path = *longer(&layout->ready, &layout->free_at[core]);
	/* Only a core's first kick comes from the submit itself. */
	if (costs_sum(&path) > TIMING_JOB_US)
		path.us[COST_KICKS] += TIMING_KICK_US;
	placement = (struct placement){
		.submit = layout->schedule->submit,
		.job = strand->job.index,
		.phase = layout->phase,
		.core = core,
		.tasks = strand->tasks,
		.start_us = costs_sum(&path),
		.costs = strand->costs[cores_at_work - 1],
	};
	costs_add(&path, &placement.costs);
	layout->free_at[core] = path;
	layout->done = *longer(&layout->done, &path);
	if (!strand->job.borrows)
		layout->ready = path;
	if (layout->schedule->placed)
		layout->schedule->placed(&placement);
}

static void place_phase(struct layout *layout, const struct strand *strands, size_t count)
{
	size_t wanted = layout->jobs - 1 + (strands->job.borrows ? count : 1);
	u32 cores_at_work = min_t(size_t, wanted, __builtin_popcount(layout->core_mask));

	layout->ready = layout->done;
	for (size_t i = 0; i < count; i++)
		place(layout, &strands[i], cores_at_work);
	layout->phase++;
	layout->schedule->phases++;
}

static void end_submit(struct schedule *schedule)
{
	const struct costs submitted = { .us[COST_SUBMITS] = TIMING_JOB_US };
	const struct strand *strands = schedule->strands.items;
	struct layout layout = { .schedule = schedule };
	size_t count = schedule->strands.count, next;
	struct costs path = { 0 };

	for (size_t i = 0; i < count; i++) {
		layout.jobs += !i || strands[i].job.index != strands[i - 1].job.index;
		layout.core_mask |= strands[i].core_mask;
	}
	for (size_t first = 0; first < count; first = next) {
		if (!first || strands[first].job.index != strands[first - 1].job.index) {
			layout.done = submitted;
			layout.phase = 0;
		}
		for (next = first + 1; next < count && !strands[next].starts_phase;)
			next++;
		place_phase(&layout, strands + first, next - first);
		path = *longer(&path, &layout.done);
	}
	costs_add(&schedule->total, &path);
	schedule->longest_us = max(schedule->longest_us, costs_sum(&path));
	schedule->strand_count += count;
	schedule->strands.count = 0;
}

void schedule_submit(struct schedule *schedule, u64 number)
{
	end_submit(schedule);
	schedule->submit = number;
}

void schedule_finish(struct schedule *schedule)
{
	end_submit(schedule);
	free(schedule->strands.items);
}
