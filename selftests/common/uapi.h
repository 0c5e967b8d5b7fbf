/* SPDX-License-Identifier: MIT */
/*
 * Thin wrappers of the ioctls, with no libsalvo between the tests and the driver. Those named try_*
 * return 0 or a negative errno; the others end the test if they fail.
 */
#ifndef SELFTESTS_UAPI_H
#define SELFTESTS_UAPI_H

#include <drm/salvo_accel.h>

#include "kernel_shim.h"

#define MS		1000000LL
/* Longer than any wait that should end. */
#define PATIENCE_NS	(25000 * MS)
#define ARRAY_OF(first, count) \
	((struct drm_salvo_array){ (uintptr_t)(first), (count), sizeof(*(first)) })

struct buffer {
	u32 handle;
	size_t size;
	void *data;
	u64 mmap_offset;
};

#define must(call) must_succeed(call, #call, __FILE__, __LINE__)
/* For calls that return a negative errno, or -1 and set errno. */
long must_succeed(long result, const char *call, const char *file, int line);

s64 now_ns(void);
void sleep_ns(s64 ns);

int try_ioctl(int fd, unsigned long request, void *argument);
/* The node that SALVO_DEVICE names, or else the first of salvo's. */
int try_open_npu(void);
u64 get_param(int fd, enum drm_salvo_param param);

int try_buffer_create(int fd, u64 size, struct buffer *buffer);
struct buffer buffer_create(int fd, u64 size);
void buffer_close(int fd, struct buffer *buffer);
int try_buffer_sync(int fd, u32 handle, u64 offset, u64 size, enum drm_salvo_cache_op op);
int buffer_export(int fd, u32 handle);
int try_buffer_import(int fd, int dma_buf, u32 *handle);

int try_queue_create(int fd, u32 core_mask, u32 priority, u32 *queue);
u32 queue_create(int fd, u32 core_mask);
int try_queue_destroy(int fd, u32 queue);
int try_program_destroy(int fd, u32 program);

int try_submit(int fd, struct drm_salvo_job *jobs, u32 count);
int try_wait_for_output(int fd, const struct drm_salvo_job *job, struct drm_salvo_range output,
			s64 deadline_ns);
int try_wait(int fd, struct drm_salvo_wait_job *job, s64 timeout_ns);
enum drm_salvo_verdict verdict_within(int fd, const struct drm_salvo_job *job, s64 timeout_ns);
enum drm_salvo_verdict verdict_of(int fd, const struct drm_salvo_job *job);

u32 syncobj_create(int fd);
int try_syncobj_wait(int fd, u32 syncobj, u64 point, s64 timeout_ns);
int syncobj_to_sync_file(int fd, u32 syncobj);
u32 syncobj_from_sync_file(int fd, int sync_file);

/* 1 once signalled, 0 if still pending after the timeout, or the fence's error. */
int sync_file_status(int sync_file, s64 timeout_ns);
/* Waits for a fence that must succeed, and returns its timestamp. */
u64 signalled_at(int sync_file);

#endif
