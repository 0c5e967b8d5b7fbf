// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "device.h"

_Static_assert(!(SALVO_PRIORITY_LOW - DRM_SALVO_PRIORITY_LOW) &&
	       !(SALVO_PRIORITY_HIGH - DRM_SALVO_PRIORITY_HIGH),
	       "priorities are passed on by number");

int device_check_cores(const struct salvo_device *device, u32 core_mask)
{
	if (core_mask & ~device->info.core_mask)
		return fail(EINVAL, "core mask %#x names an absent core; the device has %#x",
			    core_mask, device->info.core_mask);
	return 0;
}

/* Returns the handle, or zero. */
static u32 create_handle(struct salvo_device *device, u32 core_mask, enum salvo_priority priority,
			 u32 flags)
{
	struct drm_salvo_queue_create args = { .core_mask = core_mask, .priority = priority };

	/* A driver with no strands has nothing to borrow cores for. */
	if (flags & SALVO_QUEUE_BORROW && device->features & DRM_SALVO_FEATURE_STRANDS)
		args.flags = DRM_SALVO_QUEUE_BORROW;
	if (!device_ioctl(device, DRM_IOCTL_SALVO_QUEUE_CREATE, &args))
		return args.queue;
	if (errno == EACCES)
		error_set(EACCES, "a queue of high priority needs CAP_SYS_NICE");
	else if (errno == ENOSPC)
		error_set(ENOSPC, "this handle has no room for another queue");
	else
		error_set_errno("cannot create a queue");
	return 0;
}

static struct salvo_queue *queue_alloc(struct salvo_device *device, u32 core_mask)
{
	struct salvo_queue *queue;

	if (missing(device) || device_check_cores(device, core_mask))
		return NULL;
	queue = zalloc(sizeof(*queue));
	if (!queue)
		return NULL;
	queue->refs = 1;
	queue->device = hold(device);
	return queue;
}

static struct salvo_queue *keep_if_created(struct salvo_queue *queue)
{
	if (queue->handle)
		return queue;
	salvo_queue_destroy(queue);
	return NULL;
}

struct salvo_queue *salvo_queue_create(struct salvo_device *device, uint32_t core_mask,
				       enum salvo_priority priority)
{
	return salvo_queue_create_flags(device, core_mask, priority, 0);
}

struct salvo_queue *salvo_queue_create_flags(struct salvo_device *device, uint32_t core_mask,
					     enum salvo_priority priority, uint32_t flags)
{
	struct salvo_queue *queue;

	if (flags & ~SALVO_QUEUE_BORROW)
		return fail_null(EINVAL, "unknown queue flags %#x", flags);
	if (priority > SALVO_PRIORITY_HIGH)
		return fail_null(EINVAL, "unknown priority %u", priority);
	queue = queue_alloc(device, core_mask);
	if (!queue)
		return NULL;
	queue->handle = create_handle(device, core_mask, priority, flags);
	return keep_if_created(queue);
}

struct salvo_queue *queue_get_shared(struct salvo_device *device, u32 core_mask)
{
	struct salvo_queue *queue = queue_alloc(device, core_mask);

	if (!queue)
		return NULL;
	pthread_mutex_lock(&device->queue_lock);
	queue->handle = device->shared_queues[core_mask] ?:
			create_handle(device, core_mask, SALVO_PRIORITY_NORMAL, 0);
	device->shared_queues[core_mask] = queue->handle;
	pthread_mutex_unlock(&device->queue_lock);
	queue->shared = true;
	return keep_if_created(queue);
}

void salvo_queue_destroy(struct salvo_queue *queue)
{
	if (!release(queue))
		return;
	if (queue->handle && !queue->shared)
		device_free_ioctl(queue->device, DRM_IOCTL_SALVO_QUEUE_DESTROY,
				  &(struct drm_salvo_queue_destroy){ .queue = queue->handle });
	salvo_device_close(queue->device);
	free(queue);
}
