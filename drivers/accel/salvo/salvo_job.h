/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_JOB_H
#define SALVO_JOB_H

#include <linux/list.h>
#include <linux/workqueue.h>

#include "salvo_deps.h"
#include "salvo_fence.h"

struct salvo_copy;
struct salvo_mapping;
struct salvo_program;
struct salvo_queue;

/**
 * struct salvo_use - A buffer that a job binds, once or more.
 * @mapping: The buffer, with a reference.
 * @writes: The program writes a slot bound to it.
 * @waits: A binding of it wants the implicit fences.
 */
struct salvo_use {
	struct salvo_mapping *mapping;
	bool writes;
	bool waits;
};

/**
 * struct salvo_job - One run of a program.
 * @sdev: The NPU.
 * @queue: Its queue, with a reference.
 * @program: Its program, with a reference.
 * @fence: Signals when it ends.
 * @deps: What must signal before it starts.
 * @queue_link: In &salvo_queue.jobs. This and the next four are under &salvo_arbiter.lock.
 * @due_link: In &salvo_arbiter.due.
 * @copy: What its cores fetch. Valid while @cores_held is not zero.
 * @cores_held: How many of its strands are running.
 * @next_strand: The first strand that has not started.
 * @free_work: Drops what cannot be dropped in an interrupt.
 * @use_count: How many of @uses are filled.
 * @addresses: Each slot's address.
 * @uses: Its buffers.
 */
struct salvo_job {
	struct salvo_device *sdev;
	struct salvo_queue *queue;
	struct salvo_program *program;
	struct salvo_fence *fence;
	struct salvo_deps deps;
	struct list_head queue_link;
	struct list_head due_link;
	struct salvo_copy *copy;
	u32 cores_held;
	u32 next_strand;
	struct work_struct free_work;
	u32 use_count;
	u32 *addresses;
	struct salvo_use uses[];
};

static inline bool salvo_job_has_failed(const struct salvo_job *job)
{
	return job->fence->outcome.verdict != DRM_SALVO_VERDICT_PENDING;
}

struct salvo_job *salvo_job_create(struct salvo_queue *queue, struct salvo_program *program,
				   u32 max_uses);
void salvo_job_discard(struct salvo_job *job);
void salvo_job_fail(struct salvo_job *job, struct salvo_outcome outcome, u32 fault_address);
void salvo_job_finish(struct salvo_job *job);

#endif
