// SPDX-License-Identifier: GPL-2.0-only
/* Queues: they order and number their jobs, and remember how each ended. */

#include <linux/capability.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "salvo_client.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_queue.h"

static_assert(SALVO_VERDICT_HISTORY > SALVO_MAX_QUEUED_JOBS);

static struct salvo_arbiter *arbiter_of(const struct salvo_queue *queue)
{
	return &queue->client->sdev->arbiter;
}

static bool is_forgotten(const struct salvo_queue *queue, u64 seqno)
{
	return queue->submitted - seqno >= SALVO_VERDICT_HISTORY;
}

static void forget_failure(struct salvo_fence *fence)
{
	list_del(&fence->link);
	dma_fence_put(&fence->base);
}

/* Returns whether @job, which has the next number, is the first in the queue. */
bool salvo_queue_append(struct salvo_queue *queue, struct salvo_job *job)
{
	struct salvo_fence *oldest;

	lockdep_assert_held(&arbiter_of(queue)->lock);

	WRITE_ONCE(queue->submitted, job->fence->base.seqno);
	oldest = list_first_entry_or_null(&queue->failures, struct salvo_fence, link);
	if (oldest && is_forgotten(queue, oldest->base.seqno))
		forget_failure(oldest);

	list_add_tail(&job->queue_link, &queue->jobs);
	return list_is_singular(&queue->jobs);
}

/* Take off the first job, whose outcome is final. Returns the next, or NULL. */
struct salvo_job *salvo_queue_pop(struct salvo_queue *queue)
{
	struct salvo_job *job = salvo_queue_first(queue);
	struct salvo_fence *fence = job->fence;

	lockdep_assert_held(&arbiter_of(queue)->lock);

	list_del(&job->queue_link);
	WRITE_ONCE(queue->finished, fence->base.seqno);
	if (fence->outcome.verdict != DRM_SALVO_VERDICT_DONE) {
		dma_fence_get(&fence->base);
		list_add_tail(&fence->link, &queue->failures);
		/* A job that an earlier failure swept up must not take later submits with it. */
		if (!queue->keeps_going && !salvo_queue_cancels(queue, job))
			queue->cancel_through = queue->submitted;
	}
	return salvo_queue_first(queue);
}

bool salvo_queue_has_room(const struct salvo_queue *queue, u64 seqno)
{
	return seqno - READ_ONCE(queue->finished) <= SALVO_MAX_QUEUED_JOBS;
}

/* Returns NULL for a job that is done. Recent jobs are asked for most, so those come first. */
static struct salvo_fence *find_fence(struct salvo_queue *queue, u64 seqno)
{
	struct salvo_fence *fence;
	struct salvo_job *job;

	if (seqno > queue->finished)
		list_for_each_entry_reverse(job, &queue->jobs, queue_link)
			if (job->fence->base.seqno == seqno)
				return job->fence;

	list_for_each_entry_reverse(fence, &queue->failures, link)
		if (fence->base.seqno <= seqno)
			return fence->base.seqno == seqno ? fence : NULL;
	return NULL;
}

/* Returns a reference, NULL for a job that is done, or an error. */
static struct salvo_fence *recall(struct salvo_queue *queue, u64 seqno)
{
	struct salvo_fence *fence;

	spin_lock_irq(&arbiter_of(queue)->lock);
	if (!seqno || seqno > queue->submitted)
		fence = ERR_PTR(-EINVAL);
	else if (is_forgotten(queue, seqno))
		fence = ERR_PTR(-ESTALE);
	else
		fence = find_fence(queue, seqno);
	if (!IS_ERR_OR_NULL(fence))
		dma_fence_get(&fence->base);
	spin_unlock_irq(&arbiter_of(queue)->lock);
	return fence;
}

/* Wait up to @timeout jiffies for a job, interruptibly. After that, its outcome is pending. */
int salvo_queue_await(struct salvo_queue *queue, u64 seqno, long timeout,
		      struct salvo_outcome *outcome)
{
	struct salvo_fence *fence = recall(queue, seqno);
	long left;

	*outcome = SALVO_OUTCOME(DRM_SALVO_VERDICT_DONE);
	if (IS_ERR_OR_NULL(fence))
		return PTR_ERR_OR_ZERO(fence);

	left = dma_fence_wait_timeout(&fence->base, true, timeout);
	/* It takes the fence's lock, and so orders the read of the outcome. */
	if (dma_fence_get_status(&fence->base))
		*outcome = fence->outcome;
	else
		outcome->verdict = DRM_SALVO_VERDICT_PENDING;
	dma_fence_put(&fence->base);
	return min(left, 0L);
}

/* Wait, interruptibly, until the oldest job of a full queue has ended. */
int salvo_queue_await_room(struct salvo_queue *queue)
{
	struct salvo_outcome outcome;
	u64 oldest = READ_ONCE(queue->submitted) + 1 - SALVO_MAX_QUEUED_JOBS;

	/* It fails only for a signal, or if the queue is not full. */
	salvo_queue_await(queue, oldest, MAX_SCHEDULE_TIMEOUT, &outcome);
	return signal_pending(current) ? -ERESTARTSYS : 0;
}

static void salvo_queue_release(struct kref *ref)
{
	struct salvo_queue *queue = container_of(ref, struct salvo_queue, ref);
	struct salvo_fence *fence, *next;

	list_for_each_entry_safe(fence, next, &queue->failures, link)
		forget_failure(fence);
	salvo_handles_uncharge(&queue->client->queues);
	salvo_client_put(queue->client);
	kfree(queue);
}

void salvo_queue_put(struct salvo_queue *queue)
{
	kref_put(&queue->ref, salvo_queue_release);
}

/* Returns a reference, or NULL. */
struct salvo_queue *salvo_queue_lookup(struct salvo_client *client, u32 handle)
{
	struct kref *ref = salvo_handles_get(&client->queues, handle);

	return ref ? container_of(ref, struct salvo_queue, ref) : NULL;
}

static int level_for(u32 priority)
{
	switch (priority) {
	case DRM_SALVO_PRIORITY_NORMAL:
		return SALVO_LEVEL_NORMAL;
	case DRM_SALVO_PRIORITY_LOW:
		return SALVO_LEVEL_LOW;
	case DRM_SALVO_PRIORITY_HIGH:
		return capable(CAP_SYS_NICE) ? SALVO_LEVEL_HIGH : -EACCES;
	default:
		return -EINVAL;
	}
}

/* A queue with no handle. The arguments are as in &struct drm_salvo_queue_create. */
struct salvo_queue *salvo_queue_create(struct salvo_client *client, u32 core_mask, u32 priority,
				       u32 flags)
{
	struct salvo_queue *queue;
	int level;

	if (core_mask & ~client->sdev->core_mask)
		return ERR_PTR(-EINVAL);
	level = level_for(priority);
	if (level < 0)
		return ERR_PTR(level);
	if (!salvo_handles_charge(&client->queues, SALVO_MAX_QUEUES))
		return ERR_PTR(-ENOSPC);

	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue) {
		salvo_handles_uncharge(&client->queues);
		return ERR_PTR(-ENOMEM);
	}

	kref_init(&queue->ref);
	queue->client = salvo_client_get(client);
	queue->fence_context = dma_fence_context_alloc(1);
	queue->level = level;
	queue->borrows = flags & DRM_SALVO_QUEUE_BORROW;
	queue->keeps_going = flags & SALVO_QUEUE_KEEP_GOING;
	queue->ticket.share = &client->share;
	queue->ticket.core_mask = core_mask ?: client->sdev->core_mask;
	INIT_LIST_HEAD(&queue->jobs);
	INIT_LIST_HEAD(&queue->failures);
	return queue;
}

/* Cancel the jobs that have not started, and drop the creator's reference. Never waits for one. */
void salvo_queue_close(struct salvo_queue *queue)
{
	struct salvo_device *sdev = queue->client->sdev;
	struct salvo_job *first;

	spin_lock_irq(&sdev->arbiter.lock);
	queue->cancel_through = U64_MAX;
	first = salvo_queue_first(queue);
	if (first && !first->next_strand) {
		salvo_arbiter_recheck(queue);
		salvo_arbiter_run(sdev);
	}
	spin_unlock_irq(&sdev->arbiter.lock);
	salvo_queue_put(queue);
}

int salvo_ioctl_queue_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct salvo_client *client = file->driver_priv;
	struct drm_salvo_queue_create *args = data;
	struct salvo_queue *queue;
	int ret;

	if (args->flags & ~DRM_SALVO_QUEUE_BORROW)
		return -EINVAL;
	queue = salvo_queue_create(client, args->core_mask, args->priority, args->flags);
	if (IS_ERR(queue))
		return PTR_ERR(queue);

	ret = salvo_handles_add(&client->queues, &queue->ref, &args->queue);
	if (ret)
		salvo_queue_put(queue);
	return ret;
}

int salvo_queue_destroy(struct salvo_client *client, u32 handle)
{
	struct kref *ref = xa_erase(&client->queues.objects, handle);

	if (!ref)
		return -ENOENT;
	salvo_queue_close(container_of(ref, struct salvo_queue, ref));
	return 0;
}

int salvo_ioctl_queue_destroy(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_queue_destroy *args = data;

	return args->pad ? -EINVAL : salvo_queue_destroy(file->driver_priv, args->queue);
}
