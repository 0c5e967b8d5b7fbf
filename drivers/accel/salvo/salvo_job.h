/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_JOB_H
#define SALVO_JOB_H

#include <drm/gpu_scheduler.h>
#include <drm/salvo_accel.h>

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
 * @sched: The scheduler's part.
 * @sdev: The NPU.
 * @queue: Its queue, with a reference.
 * @program: Its program, with a reference.
 * @fence: Signals when it ends.
 * @free_work: Drops the references that turn out to be the last.
 * @in_fences: The explicit dependencies, kept for their errors.
 * @in_fence_count: Length of @in_fences.
 * @use_count: How many of @uses are filled.
 * @addresses: Each slot's address.
 * @uses: Its buffers, with room for one per slot.
 */
struct salvo_job {
	struct drm_sched_job sched;
	struct salvo_device *sdev;
	struct salvo_queue *queue;
	struct salvo_program *program;
	struct dma_fence *fence;
	struct work_struct free_work;
	struct dma_fence **in_fences;
	u32 in_fence_count;
	u32 use_count;
	u32 *addresses;
	struct salvo_use uses[];
};

extern const struct drm_sched_backend_ops salvo_sched_ops;

struct salvo_job *salvo_job_create(struct salvo_queue *queue, struct salvo_program *program);
void salvo_job_discard(struct salvo_job *job);
void salvo_job_finish(struct salvo_job *job, enum drm_salvo_verdict verdict, u32 fault_address);

#endif
