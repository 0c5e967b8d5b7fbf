// SPDX-License-Identifier: GPL-2.0-only
/* The life of a job: created by SUBMIT, run or cancelled by a scheduler, finished and freed. */

#include <linux/slab.h>

#include "salvo_bo.h"
#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_drv.h"
#include "salvo_fence.h"
#include "salvo_job.h"
#include "salvo_power.h"
#include "salvo_program.h"
#include "salvo_queue.h"

#define CREATE_TRACE_POINTS
#include "salvo_trace.h"

static struct salvo_job *to_salvo_job(struct drm_sched_job *sched_job)
{
	return container_of(sched_job, struct salvo_job, sched);
}

/* The job's PM reference means that run_job never has to wake the NPU. */
static int power_get(struct salvo_device *sdev)
{
	int idx, ret;

	if (!drm_dev_enter(&sdev->drm, &idx))
		return -ENODEV;
	ret = salvo_power_get(sdev);
	drm_dev_exit(idx);
	return ret;
}

/* On success the job owns the caller's references to @queue and @program. */
struct salvo_job *salvo_job_create(struct salvo_queue *queue, struct salvo_program *program)
{
	u32 slots = program->image.slot_count;
	struct salvo_job *job;
	int ret = -ENOMEM;

	job = kvzalloc(struct_size(job, uses, slots) + slots * sizeof(*job->addresses),
		       GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(-ENOMEM);
	job->sdev = queue->client->sdev;
	job->queue = queue;
	job->program = program;
	job->addresses = (u32 *)(job->uses + slots);

	job->fence = salvo_fence_alloc();
	if (!job->fence)
		goto err_free;
	ret = salvo_sched_job_init(&job->sched, &queue->entity, queue->client->id);
	if (ret)
		goto err_fence;
	ret = power_get(job->sdev);
	if (ret)
		goto err_sched;
	return job;

err_sched:
	drm_sched_job_cleanup(&job->sched);
err_fence:
	salvo_fence_discard(job->fence);
err_free:
	kvfree(job);
	return ERR_PTR(ret);
}

static void drop_scheduling(struct salvo_job *job)
{
	drm_sched_job_cleanup(&job->sched);
	salvo_power_put(job->sdev);
	for (u32 i = 0; i < job->in_fence_count; i++)
		dma_fence_put(job->in_fences[i]);
	kfree(job->in_fences);
}

static void drop_objects(struct salvo_job *job)
{
	while (job->use_count)
		salvo_mapping_put(job->uses[--job->use_count].mapping);
	if (job->program)
		salvo_program_put(job->program);
	salvo_queue_put(job->queue);
}

/* Returns false, with the rest left for drop_objects(), at a reference that is the last. */
static bool drop_shared_objects(struct salvo_job *job)
{
	for (; job->use_count; job->use_count--)
		if (!refcount_dec_not_one(&job->uses[job->use_count - 1].mapping->ref.refcount))
			return false;

	if (!refcount_dec_not_one(&job->program->ref.refcount))
		return false;
	job->program = NULL;
	return refcount_dec_not_one(&job->queue->ref.refcount);
}

/* Undo salvo_job_create() for a job that was never armed. */
void salvo_job_discard(struct salvo_job *job)
{
	drop_scheduling(job);
	drop_objects(job);
	salvo_fence_discard(job->fence);
	kvfree(job);
}

/* The fence goes last, because it pins the module. */
static void free_job(struct salvo_job *job)
{
	struct dma_fence *fence = job->fence;

	kvfree(job);
	dma_fence_put(fence);
}

static void salvo_job_free_work(struct work_struct *work)
{
	struct salvo_job *job = container_of(work, struct salvo_job, free_work);

	drop_objects(job);
	free_job(job);
}

/*
 * The scheduler runs no job until this returns. A last reference can lead to a reservation lock,
 * or to freeing this very scheduler, so those are dropped elsewhere.
 */
static void salvo_sched_free_job(struct drm_sched_job *sched_job)
{
	struct salvo_job *job = to_salvo_job(sched_job);

	salvo_queue_forget_fence(job->queue, job->fence);
	drop_scheduling(job);
	if (drop_shared_objects(job)) {
		free_job(job);
		return;
	}
	INIT_WORK(&job->free_work, salvo_job_free_work);
	queue_work(salvo_cleanup_wq, &job->free_work);
}

static void locate_fault(const struct salvo_job *job, u32 address, struct salvo_outcome *outcome)
{
	const struct salvo_image *image = &job->program->image;

	for (u32 slot = 0; slot < image->slot_count; slot++) {
		if (address - job->addresses[slot] < image->slots[slot].size) {
			outcome->fault_slot = slot;
			outcome->fault_offset = address - job->addresses[slot];
			return;
		}
	}
}

/* Called once per job, from any context. The job may be gone when this returns. */
void salvo_job_finish(struct salvo_job *job, enum drm_salvo_verdict verdict, u32 fault_address)
{
	struct salvo_outcome outcome = { .verdict = verdict, .fault_slot = DRM_SALVO_NONE };

	if (verdict == DRM_SALVO_VERDICT_FAULTED)
		locate_fault(job, fault_address, &outcome);

	trace_salvo_done(job->fence, verdict);
	salvo_queue_record(job->queue, job->fence->seqno, &outcome);
	salvo_fence_signal(job->fence, verdict);
}

static bool is_cancelled(struct salvo_job *job)
{
	for (u32 i = 0; i < job->in_fence_count; i++)
		if (dma_fence_get_status(job->in_fences[i]) < 0)
			return true;
	return salvo_queue_is_cancelled(job->queue, job->fence->seqno);
}

static struct dma_fence *salvo_sched_run_job(struct drm_sched_job *sched_job)
{
	struct salvo_core *core = container_of(sched_job->sched, struct salvo_core, sched);
	struct salvo_job *job = to_salvo_job(sched_job);
	struct dma_fence *fence = dma_fence_get(job->fence);
	bool cookie = dma_fence_begin_signalling();
	bool plugged, run;
	int idx;

	plugged = drm_dev_enter(&job->sdev->drm, &idx);
	run = plugged && !is_cancelled(job);
	if (!run)
		salvo_job_finish(job, plugged ? DRM_SALVO_VERDICT_CANCELLED :
						DRM_SALVO_VERDICT_UNPLUGGED, 0);
	dma_fence_end_signalling(cookie);

	if (run)
		salvo_core_run(core, job);
	if (plugged)
		drm_dev_exit(idx);
	return fence;
}

const struct drm_sched_backend_ops salvo_sched_ops = {
	.run_job = salvo_sched_run_job,
	.free_job = salvo_sched_free_job,
};
