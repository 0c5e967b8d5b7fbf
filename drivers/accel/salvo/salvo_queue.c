// SPDX-License-Identifier: GPL-2.0-only
/* Queues: scheduler entities that number their jobs and remember how each ended. */

#include <linux/capability.h>
#include <linux/slab.h>

#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_queue.h"

static_assert(SALVO_VERDICT_HISTORY > SALVO_MAX_QUEUED_JOBS);

static struct salvo_record *record_of(struct salvo_queue *queue, u64 seqno)
{
	lockdep_assert_held(&queue->lock);

	return &queue->history[(u32)seqno % SALVO_VERDICT_HISTORY];
}

bool salvo_queue_has_room(struct salvo_queue *queue, u64 seqno)
{
	bool has_room;

	spin_lock_irq(&queue->lock);
	has_room = seqno - queue->finished <= SALVO_MAX_QUEUED_JOBS;
	spin_unlock_irq(&queue->lock);
	return has_room;
}

/* From here on, a failure cancels the jobs up to @seqno too. */
void salvo_queue_book(struct salvo_queue *queue, u64 seqno)
{
	spin_lock_irq(&queue->lock);
	queue->booked = max(queue->booked, seqno);
	spin_unlock_irq(&queue->lock);
}

void salvo_queue_add(struct salvo_queue *queue, struct dma_fence *fence)
{
	spin_lock_irq(&queue->lock);
	queue->submitted = fence->seqno;
	*record_of(queue, fence->seqno) = (struct salvo_record){ .fence = fence };
	spin_unlock_irq(&queue->lock);
}

bool salvo_queue_is_cancelled(struct salvo_queue *queue, u64 seqno)
{
	bool cancelled;

	spin_lock_irq(&queue->lock);
	cancelled = seqno <= queue->cancel_through;
	spin_unlock_irq(&queue->lock);
	return cancelled;
}

void salvo_queue_record(struct salvo_queue *queue, u64 seqno, const struct salvo_outcome *outcome)
{
	unsigned long flags;

	spin_lock_irqsave(&queue->lock, flags);
	record_of(queue, seqno)->outcome = *outcome;
	queue->finished = seqno;

	/* A job that was swept up by an earlier failure must not take later submits with it. */
	if (outcome->verdict != DRM_SALVO_VERDICT_DONE && seqno > queue->cancel_through)
		queue->cancel_through = queue->booked;
	spin_unlock_irqrestore(&queue->lock, flags);
}

void salvo_queue_forget_fence(struct salvo_queue *queue, struct dma_fence *fence)
{
	struct salvo_record *record;

	spin_lock_irq(&queue->lock);
	record = record_of(queue, fence->seqno);
	if (record->fence == fence)
		record->fence = NULL;
	spin_unlock_irq(&queue->lock);
}

/* Gives the outcome of a job whose fence has signalled, and otherwise a reference to the fence. */
int salvo_queue_recall(struct salvo_queue *queue, u64 seqno, struct salvo_record *record)
{
	const struct salvo_record *kept;
	int ret = 0;

	spin_lock_irq(&queue->lock);
	kept = record_of(queue, seqno);
	if (!seqno || seqno > queue->submitted)
		ret = -EINVAL;
	else if (queue->submitted - seqno >= SALVO_VERDICT_HISTORY)
		ret = -ESTALE;
	else if (kept->fence && !dma_fence_is_signaled(kept->fence))
		*record = (struct salvo_record){
			.fence = dma_fence_get(kept->fence),
			.outcome.fault_slot = DRM_SALVO_NONE,
		};
	else
		*record = (struct salvo_record){ .outcome = kept->outcome };
	spin_unlock_irq(&queue->lock);
	return ret;
}

/* Every job holds a reference, so the entity is empty here and nothing gets killed. */
static void salvo_queue_release(struct kref *ref)
{
	struct salvo_queue *queue = container_of(ref, struct salvo_queue, ref);

	drm_sched_entity_fini(&queue->entity);
	salvo_handles_uncharge(&queue->client->queues);
	salvo_client_put(queue->client);
	kvfree(queue);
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

static int sched_priority(u32 priority)
{
	switch (priority) {
	case DRM_SALVO_PRIORITY_NORMAL:
		return DRM_SCHED_PRIORITY_NORMAL;
	case DRM_SALVO_PRIORITY_LOW:
		return DRM_SCHED_PRIORITY_LOW;
	case DRM_SALVO_PRIORITY_HIGH:
		return capable(CAP_SYS_NICE) ? DRM_SCHED_PRIORITY_HIGH : -EACCES;
	default:
		return -EINVAL;
	}
}

static int init_entity(struct salvo_queue *queue, struct salvo_device *sdev, u32 core_mask,
		       enum drm_sched_priority priority)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < sdev->core_count; i++)
		if (core_mask & BIT(sdev->cores[i].number))
			queue->scheds[count++] = &sdev->cores[i].sched;
	return drm_sched_entity_init(&queue->entity, priority, queue->scheds, count, NULL);
}

int salvo_ioctl_queue_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct salvo_device *sdev = to_salvo_device(drm);
	struct salvo_client *client = file->driver_priv;
	struct drm_salvo_queue_create *args = data;
	struct salvo_queue *queue;
	int priority, ret;

	if (args->flags || (args->core_mask & ~sdev->core_mask))
		return -EINVAL;
	priority = sched_priority(args->priority);
	if (priority < 0)
		return priority;
	if (!salvo_handles_charge(&client->queues, SALVO_MAX_QUEUES))
		return -ENOSPC;

	queue = kvzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	ret = queue ? init_entity(queue, sdev, args->core_mask ?: sdev->core_mask, priority) :
		      -ENOMEM;
	if (ret) {
		kvfree(queue);
		salvo_handles_uncharge(&client->queues);
		return ret;
	}

	kref_init(&queue->ref);
	queue->client = salvo_client_get(client);
	queue->fence_context = dma_fence_context_alloc(1);
	spin_lock_init(&queue->lock);

	ret = salvo_handles_add(&client->queues, &queue->ref, &args->queue);
	if (ret)
		salvo_queue_put(queue);
	return ret;
}

int salvo_queue_destroy(struct salvo_client *client, u32 handle)
{
	struct kref *ref = xa_erase(&client->queues.objects, handle);
	struct salvo_queue *queue;

	if (!ref)
		return -ENOENT;

	queue = container_of(ref, struct salvo_queue, ref);
	spin_lock_irq(&queue->lock);
	queue->cancel_through = U64_MAX;
	spin_unlock_irq(&queue->lock);
	salvo_queue_put(queue);
	return 0;
}

int salvo_ioctl_queue_destroy(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_queue_destroy *args = data;

	return args->pad ? -EINVAL : salvo_queue_destroy(file->driver_priv, args->queue);
}
