// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "uapi.h"

long must_succeed(long result, const char *call, const char *file, int line)
{
	if (result >= 0)
		return result;
	printf("# %s:%d: %s: %s\n", file, line, call, strerror(result == -1 ? errno : -result));
	fflush(stdout);
	abort();
}

s64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

void sleep_ns(s64 ns)
{
	nanosleep(&(struct timespec){ ns / (1000 * MS), ns % (1000 * MS) }, NULL);
}

int try_ioctl(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

int try_open_npu(void)
{
	const char *named = getenv("SALVO_DEVICE");
	int found = -ENOENT;
	glob_t nodes;

	if (glob(named ?: "/dev/{accel/accel,dri/renderD}*", GLOB_BRACE, NULL, &nodes))
		return found;

	for (size_t i = 0; i < nodes.gl_pathc && found < 0; i++) {
		char name[16] = "";
		struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };
		int fd = open(nodes.gl_pathv[i], O_RDWR | O_CLOEXEC);

		if (fd < 0)
			found = -errno;
		else if (!try_ioctl(fd, DRM_IOCTL_VERSION, &version) && !strcmp(name, "salvo"))
			found = fd;
		else
			close(fd);
	}
	globfree(&nodes);
	return found;
}

u64 get_param(int fd, enum drm_salvo_param param)
{
	struct drm_salvo_get_param args = { .param = param };

	must(try_ioctl(fd, DRM_IOCTL_SALVO_GET_PARAM, &args));
	return args.value;
}

int try_buffer_create(int fd, u64 size, struct buffer *buffer)
{
	struct drm_salvo_bo_create args = { .size = size };
	int ret = try_ioctl(fd, DRM_IOCTL_SALVO_BO_CREATE, &args);

	if (ret)
		return ret;
	*buffer = (struct buffer){
		.handle = args.handle,
		.size = size,
		.data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, args.mmap_offset),
		.mmap_offset = args.mmap_offset,
	};
	return buffer->data == MAP_FAILED ? -errno : 0;
}

struct buffer buffer_create(int fd, u64 size)
{
	struct buffer buffer;

	must(try_buffer_create(fd, size, &buffer));
	return buffer;
}

void buffer_close(int fd, struct buffer *buffer)
{
	must(munmap(buffer->data, buffer->size));
	must(try_ioctl(fd, DRM_IOCTL_GEM_CLOSE,
		       &(struct drm_gem_close){ .handle = buffer->handle }));
}

int try_buffer_sync(int fd, u32 handle, u64 offset, u64 size, enum drm_salvo_cache_op op)
{
	struct drm_salvo_bo_sync args = {
		.range = { .handle = handle, .offset = offset, .size = size },
		.op = op,
	};

	return try_ioctl(fd, DRM_IOCTL_SALVO_BO_SYNC, &args);
}

int buffer_export(int fd, u32 handle)
{
	struct drm_prime_handle args = { .handle = handle, .flags = DRM_CLOEXEC | DRM_RDWR };

	must(try_ioctl(fd, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args));
	return args.fd;
}

int try_buffer_import(int fd, int dma_buf, u32 *handle)
{
	struct drm_prime_handle args = { .fd = dma_buf };
	int ret = try_ioctl(fd, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args);

	*handle = args.handle;
	return ret;
}

int try_queue_create(int fd, u32 core_mask, u32 priority, u32 *queue)
{
	struct drm_salvo_queue_create args = { .core_mask = core_mask, .priority = priority };
	int ret = try_ioctl(fd, DRM_IOCTL_SALVO_QUEUE_CREATE, &args);

	*queue = args.queue;
	return ret;
}

u32 queue_create(int fd, u32 core_mask)
{
	u32 queue;

	must(try_queue_create(fd, core_mask, DRM_SALVO_PRIORITY_NORMAL, &queue));
	return queue;
}

int try_queue_destroy(int fd, u32 queue)
{
	return try_ioctl(fd, DRM_IOCTL_SALVO_QUEUE_DESTROY,
			 &(struct drm_salvo_queue_destroy){ .queue = queue });
}

int try_program_destroy(int fd, u32 program)
{
	return try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_DESTROY,
			 &(struct drm_salvo_program_destroy){ .program = program });
}

int try_submit(int fd, struct drm_salvo_job *jobs, u32 count)
{
	return try_ioctl(fd, DRM_IOCTL_SALVO_SUBMIT,
			 &(struct drm_salvo_submit){ .jobs = ARRAY_OF(jobs, count) });
}

int try_wait_for_output(int fd, const struct drm_salvo_job *job, struct drm_salvo_range output,
			s64 deadline_ns)
{
	struct drm_salvo_wait_job waited = { .queue = job->queue, .seqno = job->seqno };
	struct drm_salvo_wait args = {
		.jobs = ARRAY_OF(&waited, 1),
		.invalidates = ARRAY_OF(&output, 1),
		.deadline_ns = deadline_ns,
	};

	return try_ioctl(fd, DRM_IOCTL_SALVO_WAIT, &args);
}

int try_wait(int fd, struct drm_salvo_wait_job *job, s64 timeout_ns)
{
	struct drm_salvo_wait args = {
		.jobs = ARRAY_OF(job, 1),
		.deadline_ns = timeout_ns ? now_ns() + timeout_ns : 0,
	};

	return try_ioctl(fd, DRM_IOCTL_SALVO_WAIT, &args);
}

/* Also checks that WAIT's own result agrees with the verdict. */
enum drm_salvo_verdict verdict_within(int fd, const struct drm_salvo_job *job, s64 timeout_ns)
{
	struct drm_salvo_wait_job waited = { .queue = job->queue, .seqno = job->seqno };
	int ret = try_wait(fd, &waited, timeout_ns);
	int agreeing = waited.verdict == DRM_SALVO_VERDICT_DONE ? 0 :
		       waited.verdict == DRM_SALVO_VERDICT_PENDING ? -ETIME : -EIO;

	if (ret != agreeing)
		must(ret ?: -EPROTO);
	return waited.verdict;
}

enum drm_salvo_verdict verdict_of(int fd, const struct drm_salvo_job *job)
{
	return verdict_within(fd, job, PATIENCE_NS);
}

u32 syncobj_create(int fd)
{
	struct drm_syncobj_create args = { 0 };

	must(try_ioctl(fd, DRM_IOCTL_SYNCOBJ_CREATE, &args));
	return args.handle;
}

int try_syncobj_wait(int fd, u32 syncobj, u64 point, s64 timeout_ns)
{
	struct drm_syncobj_timeline_wait args = {
		.handles = (uintptr_t)&syncobj,
		.points = (uintptr_t)&point,
		.count_handles = 1,
		.timeout_nsec = timeout_ns ? now_ns() + timeout_ns : 0,
	};

	return try_ioctl(fd, DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, &args);
}

int syncobj_to_sync_file(int fd, u32 syncobj)
{
	struct drm_syncobj_handle args = {
		.handle = syncobj,
		.flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE,
	};

	must(try_ioctl(fd, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &args));
	return args.fd;
}

u32 syncobj_from_sync_file(int fd, int sync_file)
{
	struct drm_syncobj_handle args = {
		.handle = syncobj_create(fd),
		.flags = DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE,
		.fd = sync_file,
	};

	must(try_ioctl(fd, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, &args));
	return args.handle;
}

int sync_file_status(int sync_file, s64 timeout_ns)
{
	struct pollfd ready = { .fd = sync_file, .events = POLLIN };
	struct sync_fence_info fence;
	struct sync_file_info info = { .num_fences = 1, .sync_fence_info = (uintptr_t)&fence };

	if (!must(poll(&ready, 1, timeout_ns / MS)))
		return 0;
	/* Asking for the fence makes the kernel follow its pointers to get its names. */
	must(try_ioctl(sync_file, SYNC_IOC_FILE_INFO, &info));
	return info.status;
}

u64 signalled_at(int sync_file)
{
	struct sync_fence_info fence;
	struct sync_file_info info = { .num_fences = 1, .sync_fence_info = (uintptr_t)&fence };

	must(sync_file_status(sync_file, PATIENCE_NS) == 1 ? 0 : -ETIME);
	must(try_ioctl(sync_file, SYNC_IOC_FILE_INFO, &info));
	return fence.timestamp_ns;
}
