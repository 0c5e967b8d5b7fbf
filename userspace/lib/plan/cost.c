// SPDX-License-Identifier: MIT
#include "cost.h"

#include "task/load.h"

/* The hardware's counter has 12 bits. */
#define MAX_KICK_TASKS	4095

struct costing {
	struct plan *plan;
	const struct salvo_timing *timing;
	bool stepped;
	struct cost *cost;
	u64 strand_bytes[SALVO_MAX_CORES];
};

/* The first task after @first that has at least that marker, or the end. */
static size_t next_marker(const struct plan *plan, size_t first, enum marker marker)
{
	while (++first < plan->lowering.tasks.count)
		if (plan->lowering.tasks.items[first].marker >= marker)
			break;
	return first;
}

static void count_bytes(struct costing *costing, const struct task *task, u32 strand)
{
	struct salvo_stage *stage = &costing->plan->stages.items[task->stage];
	struct salvo_task_load load = task_load(task);
	bool reads_weights = task->callers_weights && task->reuse != REUSE_WEIGHTS;
	u64 weights = reads_weights ? task_weight_bytes(task) : 0;

	stage->tasks++;
	stage->weight_bytes += weights;
	stage->other_bytes += load.read + load.written - weights;
	costing->cost->weight_bytes += weights;
	costing->cost->other_bytes += load.read + load.written - weights;
	costing->strand_bytes[strand] += load.read + load.written;
}

/* Without its first kick. With @kicks, adds those; without, charges the stages. */
static double strand_time(const struct costing *costing, size_t first, u32 cores, u32 *kicks)
{
	size_t end = next_marker(costing->plan, first, MARKER_STRAND), kick_start = first;
	double total = 0;

	for (size_t i = first; i < end; i++) {
		const struct task *task = &costing->plan->lowering.tasks.items[i];
		struct salvo_task_load load = task_load(task);
		double time = salvo_estimate_task(&load, cores, costing->timing);

		if (i > first &&
		    (costing->stepped || task->marker || i - kick_start == MAX_KICK_TASKS)) {
			kick_start = i;
			time += salvo_estimate_overhead(0, 1);
		}
		if (kicks)
			*kicks += kick_start == i;
		else
			costing->plan->stages.items[task->stage].estimate_us += time;
		total += time;
	}
	return total;
}

static double phase_time(struct costing *costing, size_t first, size_t end)
{
	size_t starts[SALVO_MAX_CORES], longest = first;
	double time = 0;
	u32 strands = 0;

	for (size_t i = first; i < end; i++) {
		const struct task *task = &costing->plan->lowering.tasks.items[i];

		if (i == first || task->marker == MARKER_STRAND)
			starts[strands++] = i;
		count_bytes(costing, task, strands - 1);
	}
	for (u32 i = 0; i < strands; i++) {
		double own = strand_time(costing, starts[i], strands, &costing->cost->kicks);

		longest = own > time ? starts[i] : longest;
		time = max(time, own);
	}
	return strand_time(costing, longest, strands, NULL);
}

int plan_cost(struct plan *plan, bool stepped, const struct salvo_timing *timing, struct cost *cost)
{
	struct costing costing = {
		.plan = plan, .timing = timing, .stepped = stepped, .cost = cost
	};
	struct salvo_task_load idle = { .size = sizeof(idle) };

	/* That refuses a bad description of the board. */
	if (salvo_estimate_task(&idle, 1, timing) < 0)
		return -1;
	*cost = (struct cost){};
	for (size_t i = 0; i < plan->stages.count; i++) {
		struct salvo_stage *stage = &plan->stages.items[i];

		*stage = (struct salvo_stage){ .operation = stage->operation, .name = stage->name };
	}
	for (size_t first = 0, end; first < plan->lowering.tasks.count; first = end) {
		end = next_marker(plan, first, MARKER_BARRIER);
		cost->time_us += phase_time(&costing, first, end);
		cost->phases++;
	}
	cost->time_us += salvo_estimate_overhead(1, cost->phases - 1);
	for (u32 i = 0; i < SALVO_MAX_CORES; i++)
		cost->busiest_core_bytes = max(cost->busiest_core_bytes, costing.strand_bytes[i]);
	return 0;
}
