// SPDX-License-Identifier: MIT
/* salvo report --timeline: the estimated start and cost of each strand, as CSV. */
#include <inttypes.h>

#include "analysers.h"
#include "schedule.h"
#include "tools/common/command.h"

static void print_placement(const struct placement *placement)
{
	printf("%" PRIu64 ",%u,%u,%u,%" PRIu64 ",%.3f,%.3f", placement->submit, placement->job,
	       placement->phase, placement->core, placement->tasks, placement->start_us,
	       placement->start_us + costs_sum(&placement->costs));
	for (enum cost cost = COST_KICKS; cost < COSTS; cost++)
		printf(",%.3f", placement->costs.us[cost]);
	putchar('\n');
}

static int on_submit(void *schedule, const struct trace_submit *submit)
{
	schedule_submit(schedule, submit->number);
	return 0;
}

static int on_task(void *schedule, const struct task *task)
{
	return task_ran(task) ? schedule_task(schedule, task) : 0;
}

int timeline_stream(struct stream *stream, struct timing_board board)
{
	static const struct listener listener = { .submit = on_submit, .task = on_task };
	struct schedule schedule = { .board = board, .placed = print_placement };
	int result;

	fputs("submit,job,phase,core,tasks,start_us,end_us", stdout);
	for (enum cost cost = COST_KICKS; cost < COSTS; cost++)
		printf(",%s_us", cost_name(cost));
	putchar('\n');
	result = stream_read(stream, &listener, &schedule);
	schedule_finish(&schedule);
	return result ? STATUS_FAILED : STATUS_OK;
}
