/* SPDX-License-Identifier: MIT */
/* A plan as the driver has it: its constants, its program and its job. */
#ifndef SALVO_LIB_RUN_EXECUTABLE_H
#define SALVO_LIB_RUN_EXECUTABLE_H

#include "plan/cost.h"
#include "plan/plan.h"

struct executable {
	/* Once the job exists, only its bindings are left of the lowering. */
	struct plan plan;
	struct cost cost;
	struct salvo_job *job;
	struct salvo_program_info program;
	/* Inputs, outputs and scratch, which runs that never overlap can share. */
	struct salvo_buffer *work;
	u64 work_bytes;
	u64 scratch_bytes;
	u32 io_bytes;
	/* The device memory that it shares with no other, without and with its program's. */
	u64 own_bytes;
	u64 program_bytes;
	/* The slot of the plan's first binding. */
	u32 first_bound;
};

/*
 * Makes the job of the plan, on @queue, and binds its weights. Unless @shares_work, it also makes
 * and binds its work buffer. It is to be freed even if this fails.
 */
int executable_load(struct executable *executable, struct salvo_queue *queue, bool shares_work);

/* Binds a work buffer, and has each run clean all inputs and invalidate all outputs in it. */
int executable_use_work(struct executable *executable, struct salvo_buffer *work);

/* Binds each view of the cache for those tokens. With no @shape, to the start of @buffer. */
void executable_bind_cache(struct executable *executable, struct salvo_buffer *buffer,
			   const struct cache_shape *shape, struct tokens tokens);

void executable_free(struct executable *executable);

/* A queue of the caller's own, so that no other's failures or verdicts touch it. */
struct salvo_queue *open_queue(struct salvo_device *device, u32 core_mask, bool spread);

static inline void *executable_data(const struct executable *executable, u32 node)
{
	return executable->work->data + plan_value(&executable->plan, node)->offset;
}

#endif
