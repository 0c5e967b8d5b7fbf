// SPDX-License-Identifier: GPL-2.0-only
/* What a job holds, from SUBMIT until shortly after its fence has signalled. */

#include <linux/mm.h>
#include <linux/slab.h>

#include "salvo_bo.h"
#include "salvo_client.h"
#include "salvo_drv.h"
#include "salvo_job.h"
#include "salvo_power.h"
#include "salvo_program.h"
#include "salvo_queue.h"

#define CREATE_TRACE_POINTS
#include "salvo_trace.h"

/* With a PM reference for each job, nothing on the way to a fence has to wake the NPU. */
static int power_get(struct salvo_job *job)
{
	int idx, ret;

	if (!drm_dev_enter(&job->sdev->drm, &idx))
		return -ENODEV;
	ret = salvo_power_get(job->sdev);
	drm_dev_exit(idx);
	if (!ret && job->program->image.strand_count > 1)
		salvo_latency_get(&job->sdev->latency);
	return ret;
}

static void power_put(struct salvo_job *job)
{
	if (job->program->image.strand_count > 1)
		salvo_latency_put(&job->sdev->latency);
	salvo_power_put(job->sdev);
}

/* Takes its own references to @queue and @program. */
struct salvo_job *salvo_job_create(struct salvo_queue *queue, struct salvo_program *program,
				   u32 max_uses)
{
	size_t address_bytes = array_size(program->image.slot_count, sizeof(u32));
	struct salvo_job *job;
	int ret;

	job = kvzalloc(size_add(struct_size(job, uses, max_uses), address_bytes),
		       GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!job)
		return ERR_PTR(-ENOMEM);
	job->sdev = queue->client->sdev;
	job->queue = queue;
	job->program = program;
	job->addresses = (u32 *)(job->uses + max_uses);
	salvo_deps_init(&job->deps);

	job->fence = salvo_fence_alloc();
	ret = job->fence ? salvo_program_add_job(program, queue->fence_context) : -ENOMEM;
	if (ret)
		goto err_free;
	ret = power_get(job);
	if (ret)
		goto err_program;

	salvo_queue_get(queue);
	salvo_program_get(program);
	return job;

err_program:
	salvo_program_remove_job(program);
err_free:
	salvo_fence_discard(job->fence);
	kvfree(job);
	return ERR_PTR(ret);
}

static void drop_objects(struct salvo_job *job)
{
	salvo_deps_fini(&job->deps);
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

/* Undo salvo_job_create() for a job that was never queued. */
void salvo_job_discard(struct salvo_job *job)
{
	salvo_program_remove_job(job->program);
	power_put(job);
	drop_objects(job);
	salvo_fence_discard(job->fence);
	kvfree(job);
}

/* The fence goes last, because it pins the module. */
static void free_job(struct salvo_job *job)
{
	struct dma_fence *fence = &job->fence->base;

	kvfree(job);
	dma_fence_put(fence);
}

static void salvo_job_free_work(struct work_struct *work)
{
	struct salvo_job *job = container_of(work, struct salvo_job, free_work);

	drop_objects(job);
	free_job(job);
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

/* Only the first failure counts. */
void salvo_job_fail(struct salvo_job *job, struct salvo_outcome outcome, u32 fault_address)
{
	lockdep_assert_held(&job->sdev->arbiter.lock);

	if (salvo_job_has_failed(job))
		return;
	if (outcome.verdict == DRM_SALVO_VERDICT_FAULTED)
		locate_fault(job, fault_address, &outcome);
	job->fence->outcome = outcome;
}

/* Signal the fence, whose outcome is final. The job may be gone when this returns. */
void salvo_job_finish(struct salvo_job *job)
{
	lockdep_assert_held(&job->sdev->arbiter.lock);

	trace_salvo_done(&job->fence->base, job->fence->outcome.verdict);
	salvo_program_remove_job(job->program);
	salvo_program_forget_addresses(job->program, job->addresses);
	salvo_fence_signal(job->fence);
	power_put(job);

	/* Most jobs hold nothing whose release sleeps, and so cost no thread's wake-up. */
	if (!salvo_deps_hold_fences(&job->deps) && !is_vmalloc_addr(job) &&
	    drop_shared_objects(job)) {
		free_job(job);
		return;
	}
	INIT_WORK(&job->free_work, salvo_job_free_work);
	queue_work(salvo_cleanup_wq, &job->free_work);
}
