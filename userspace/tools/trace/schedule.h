/* SPDX-License-Identifier: MIT */
/* The estimator applied to a stream: when each strand would run, on which core, and why so long. */
#ifndef SALVO_TRACE_SCHEDULE_H
#define SALVO_TRACE_SCHEDULE_H

#include "array.h"
#include "stream.h"

enum cost {
	COST_SUBMITS,
	COST_KICKS,
	COST_TASKS,
	COST_TABLES,
	COST_CONVOLUTIONS,
	COST_PASSES,
	COSTS
};

/* Microseconds, by what they are spent on. */
struct costs {
	double us[COSTS];
};

/* Tasks that run in order on one core. A job with no markers is one strand. */
struct strand {
	struct task_job job;
	u32 core_mask;
	bool starts_phase;
	u64 tasks;
	u32 kick_tasks;
	/* With one core at work, two and three. */
	struct costs costs[STREAM_CORES];
};

/* Times count from the start of the submit. */
struct placement {
	u64 submit;
	u32 job, phase, core;
	u64 tasks;
	double start_us;
	struct costs costs;
};

/* Starts all zero, but for @board and the optional @placed. */
struct schedule {
	struct timing_board board;
	void (*placed)(const struct placement *placement);

	u64 submit;
	DECLARE_ARRAY(struct strand, strands);
	/* The critical paths of all the submits that have ended, and the longest of them. */
	struct costs total;
	double longest_us;
	u64 phases, strand_count;
};

/* Ends the submit before it. */
void schedule_submit(struct schedule *schedule, u64 number);
/* Returns 0, or -1 with a message. */
int schedule_task(struct schedule *schedule, const struct task *task);
/* Ends the last submit, and frees all but the totals. */
void schedule_finish(struct schedule *schedule);

double costs_sum(const struct costs *costs);
/* As a key, and as a phrase. */
const char *cost_name(enum cost cost);
const char *cost_meaning(enum cost cost);

#endif
