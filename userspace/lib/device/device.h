/* SPDX-License-Identifier: MIT */
/* The objects that stand for the driver's. */
#ifndef SALVO_LIB_DEVICE_H
#define SALVO_LIB_DEVICE_H

#include <drm/salvo_accel.h>
#include <pthread.h>
#include <stdatomic.h>

#include "error.h"
#include "probe.h"
#include "salvo.h"

/* What the driver reported when the device was opened. */
struct device_limits {
	u64 address_space;
	u64 words, tasks, slots;
	u64 timeout_ns;
	u64 queues, jobs, ranges;
};

struct salvo_device {
	atomic_uint refs;
	int fd;
	struct salvo_device_info info;
	struct device_limits limits;
	/* DRM_SALVO_FEATURE_* bits. */
	u64 features;

	/* Those that are dma-bufs. DRM gives each one handle, however often it is imported. */
	pthread_mutex_t sharing_lock;
	struct salvo_buffer *shared_buffers;

	/* Guards the two below, and is held while a probe runs. */
	pthread_mutex_t dispatch_lock;
	enum salvo_dispatch named_dispatch;
	struct findings findings;

	/* The chains' queues, by core mask. They close with the node. */
	pthread_mutex_t queue_lock;
	u32 shared_queues[BIT(SALVO_MAX_CORES)];
};

struct salvo_buffer {
	atomic_uint refs;
	struct salvo_device *device;
	u32 handle;
	size_t size;
	u8 *data;
	/* The dma-buf, if another driver exports it and so keeps its caches; else -1. */
	int foreign_fd;
	struct salvo_buffer *next_shared;
};

struct salvo_program {
	atomic_uint refs;
	struct salvo_device *device;
	u32 handle;
	struct salvo_program_info info;
};

struct salvo_queue {
	atomic_uint refs;
	struct salvo_device *device;
	u32 handle;
	bool shared;
};

/* Takes a reference to any object with refs. Its destroy function drops one. */
#define hold(object) ({ __auto_type held = (object); atomic_fetch_add(&held->refs, 1); held; })

/* True if that was the last reference. */
#define release(object) ((object) && atomic_fetch_sub(&(object)->refs, 1) == 1)

#define DRM_ARRAY(items, length) \
	((struct drm_salvo_array){ (uintptr_t)(items), length, sizeof(*(items)) })

/* Repeats after a signal but, unlike drmIoctl(), returns EAGAIN. Sets only errno. */
int repeat_ioctl(int fd, unsigned long request, void *arg);
int device_ioctl(const struct salvo_device *device, unsigned long request, void *arg);

/* An ioctl that frees something. It leaves errno alone, for the sake of error paths. */
void device_free_ioctl(const struct salvo_device *device, unsigned long request, void *arg);

/* Fails if the mask names an absent core. */
int device_check_cores(const struct salvo_device *device, u32 core_mask);

/* Checks a range of a buffer and widens it to whole cache lines. */
int buffer_range(const struct salvo_buffer *buffer, size_t offset, size_t size,
		 struct drm_salvo_range *range);

/* Has the exporter of a buffer with a foreign_fd maintain all of it. */
int buffer_maintain_foreign(const struct salvo_buffer *buffer, enum drm_salvo_cache_op op);

struct salvo_program *program_create(struct salvo_device *device,
				     const struct salvo_commands *commands,
				     enum salvo_dispatch dispatch);

/* The queue that all chains with this mask use; a handle has too few for one each. */
struct salvo_queue *queue_get_shared(struct salvo_device *device, u32 core_mask);

#endif
