/* SPDX-License-Identifier: MIT */
/* The counts behind salvo report. Their memory does not grow with the number of submits. */
#ifndef SALVO_TRACE_SUMMARY_H
#define SALVO_TRACE_SUMMARY_H

#include "refusal.h"
#include "schedule.h"

/* Past this many different operations, further ones are counted only by their kind. */
#define SUMMARY_MAX_OPERATIONS	8192
#define DRIVER_COUNT		(TRACE_DRIVER_SALVO + 1)

struct operation_count {
	struct operation operation;
	u64 tasks;
};

/* Further causes are counted only among the failed submits. */
#define SUMMARY_MAX_FAILURES	8

struct failure_count {
	char cause[SALVO_REFUSAL_TEXT_SIZE];
	u64 first_submit, submits;
};

struct summary {
	enum file_format format;
	/* The file was read to its proper end, and has no gap. */
	bool complete;
	const char *gap;

	u64 submits, failed_submits;
	struct failure_count failures[SUMMARY_MAX_FAILURES];
	size_t failure_count;
	u64 driver_submits[DRIVER_COUNT];
	u64 fewest_tasks, most_tasks;

	/* Every task is a plain matmul, other work, or unknown. Fused matmuls are other work. */
	u64 tasks, matmul_tasks, non_matmul_tasks, unknown_tasks;
	u64 fused_matmul_tasks, rescaled_matmul_tasks;
	/* Submits that hold other work and are not known to have failed. */
	u64 other_work_submits;
	u64 kind_tasks[OPERATION_KINDS];
	/* The last is for tasks that any core could take. */
	u64 core_tasks[STREAM_CORES + 1];
	u64 unread_jobs, link_disagreements, tasks_not_run, unconfirmed_tasks;

	u64 unit_writes[UNIT_COUNT];
	/* By plain matmuls, to each of the DPU's registers. */
	u64 matmul_dpu_writes[UNIT_REGISTERS];

	/* The most frequent first. */
	struct operation_count operations[SUMMARY_MAX_OPERATIONS];
	size_t operation_count;
	u64 unlisted_tasks;

	struct schedule schedule;
};

/*
 * Fill a @summary that is zero but for its schedule's board. Returns -1 if the file is damaged,
 * having counted what came before.
 */
int summarise(struct summary *summary, struct stream *stream);

/* Whether every task that was submitted is accounted for, and every submit ended well. */
bool summary_is_certain(const struct summary *summary);

#endif
