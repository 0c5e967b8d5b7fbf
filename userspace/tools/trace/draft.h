/* SPDX-License-Identifier: MIT */
/* One submit on its way to becoming a case: its commands, its kicks and its address space. */
#ifndef SALVO_TRACE_DRAFT_H
#define SALVO_TRACE_DRAFT_H

#include "array.h"
#include "salvo_image.h"
#include "stream.h"

/* Whole pages of a recorded buffer, which become a buffer of the case. */
struct region {
	u64 buffer;
	u64 offset, size;
	u64 iova;
	bool written;
	/* Bit N is set if a task writes elements of precision N here. */
	u32 precisions;
};

struct draft_kick {
	/* In words, from the start of the commands. */
	size_t first;
	u32 count;
	u32 tasks;
};

/* One of salvo's jobs, linked as the driver links it. */
struct draft_job {
	struct salvo_image image;
	size_t first_word, first_binding;
};

/* Starts all zero. */
struct draft {
	DECLARE_ARRAY(u64, words);
	DECLARE_ARRAY(struct draft_kick, kicks);
	DECLARE_ARRAY(struct trace_binding, bindings);
	DECLARE_ARRAY(struct draft_job, jobs);
	/* Words that hold an offset into the commands, to which their address is still to come. */
	DECLARE_ARRAY(size_t, links);
	/* Where the latest task starts, and whether the next may be chained to it. */
	size_t last_task;
	bool chained, chain_open;
	/* Why no case can be made, or NULL. */
	const char *problem;

	/* draft_finish() sets these. */
	DECLARE_ARRAY(struct region, regions);
	u32 commands_iova;
	u64 task_count;
	struct operation first_operation;
	bool relies_on_earlier_submits;
};

void draft_add_job(struct draft *draft, const struct trace_job *job, const struct program *program);
void draft_add_task(struct draft *draft, const struct task *task);
void draft_add_bindings(struct draft *draft, const struct trace_binding *bindings, size_t count);
/* Give everything its address. Returns false if there is a problem. */
bool draft_finish(struct draft *draft);
/* Leaves it all zero. */
void draft_free(struct draft *draft);

#endif
