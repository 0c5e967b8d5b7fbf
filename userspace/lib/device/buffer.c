// SPDX-License-Identifier: MIT
/* Buffers: making them, sharing them as dma-bufs, and keeping their caches. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device.h"
#include "room.h"

static struct salvo_buffer *buffer_alloc(struct salvo_device *device)
{
	struct salvo_buffer *buffer;

	if (missing(device))
		return NULL;
	buffer = zalloc(sizeof(*buffer));
	if (!buffer)
		return NULL;
	buffer->refs = 1;
	buffer->device = hold(device);
	buffer->foreign_fd = -1;
	return buffer;
}

static int create_and_map(struct salvo_buffer *buffer)
{
	struct drm_salvo_bo_create args = { .size = buffer->size };
	void *data;

	if (!buffer->size)
		return fail(EINVAL, "a buffer cannot be empty");
	/* More memory would not help a buffer that no handle can hold. */
	if (buffer->size < buffer->device->limits.address_space &&
	    room_check(buffer->size, "a buffer"))
		return -1;
	if (device_ioctl(buffer->device, DRM_IOCTL_SALVO_BO_CREATE, &args)) {
		if (errno == ENOSPC)
			return fail(ENOSPC, "%zu bytes do not fit this handle's address space",
				    buffer->size);
		return fail(errno, "cannot allocate a buffer of %zu bytes: %m", buffer->size);
	}
	buffer->handle = args.handle;
	data = mmap64(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_SHARED, buffer->device->fd,
		      args.mmap_offset);
	if (data == MAP_FAILED)
		return fail(errno, "cannot map a buffer of %zu bytes: %m", buffer->size);
	buffer->data = data;
	return 0;
}

struct salvo_buffer *salvo_buffer_create(struct salvo_device *device, size_t size)
{
	struct salvo_buffer *buffer = buffer_alloc(device);

	if (!buffer)
		return NULL;
	buffer->size = size;
	if (create_and_map(buffer)) {
		salvo_buffer_destroy(buffer);
		return NULL;
	}
	return buffer;
}

/* The link that points at the shared buffer with @handle, or the one that ends the list. */
static struct salvo_buffer **find_shared(struct salvo_device *device, u32 handle)
{
	struct salvo_buffer **link = &device->shared_buffers;

	while (*link && (*link)->handle != handle)
		link = &(*link)->next_shared;
	return link;
}

/* An import must not find a handle that is about to close. True if that was the last reference. */
static bool release_handle(struct salvo_buffer *buffer)
{
	struct salvo_device *device = buffer->device;
	struct salvo_buffer **link;
	bool last;

	pthread_mutex_lock(&device->sharing_lock);
	last = release(buffer);
	if (last && buffer->handle) {
		link = find_shared(device, buffer->handle);
		if (*link)
			*link = buffer->next_shared;
		device_free_ioctl(device, DRM_IOCTL_GEM_CLOSE,
				  &(struct drm_gem_close){ .handle = buffer->handle });
	}
	pthread_mutex_unlock(&device->sharing_lock);
	return last;
}

void salvo_buffer_destroy(struct salvo_buffer *buffer)
{
	if (!buffer || !release_handle(buffer))
		return;
	if (buffer->data)
		munmap(buffer->data, buffer->size);
	if (buffer->foreign_fd >= 0)
		close(buffer->foreign_fd);
	salvo_device_close(buffer->device);
	free(buffer);
}

int salvo_buffer_export(struct salvo_buffer *buffer)
{
	struct drm_prime_handle args = { .flags = DRM_CLOEXEC | DRM_RDWR };
	struct salvo_buffer **link;

	if (missing(buffer))
		return -1;
	pthread_mutex_lock(&buffer->device->sharing_lock);
	link = find_shared(buffer->device, buffer->handle);
	*link = buffer;
	pthread_mutex_unlock(&buffer->device->sharing_lock);

	args.handle = buffer->handle;
	if (device_ioctl(buffer->device, DRM_IOCTL_PRIME_HANDLE_TO_FD, &args))
		return fail_errno("cannot export the buffer");
	return args.fd;
}

static int describe_import(struct salvo_buffer *buffer, int fd)
{
	struct drm_salvo_bo_sync nothing = {
		.range.handle = buffer->handle,
		.op = DRM_SALVO_CACHE_CLEAN,
	};
	off64_t size = lseek64(fd, 0, SEEK_END);
	void *data;

	if (size <= 0)
		return fail(EINVAL, "dma-buf %d does not tell its size", fd);
	buffer->size = size;
	/* The NPU can use a buffer that the CPU may not map. */
	data = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	buffer->data = data == MAP_FAILED ? NULL : data;

	if (!device_ioctl(buffer->device, DRM_IOCTL_SALVO_BO_SYNC, &nothing))
		return 0;
	if (errno == EINVAL)
		buffer->foreign_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return buffer->foreign_fd < 0 ? fail(errno, "cannot keep dma-buf %d: %m", fd) : 0;
}

/* Returns @fresh, or a new reference to the buffer that already stands for this memory. */
static struct salvo_buffer *import_locked(struct salvo_buffer *fresh, int fd)
{
	struct drm_prime_handle args = { .fd = fd };
	struct salvo_buffer **link;

	if (device_ioctl(fresh->device, DRM_IOCTL_PRIME_FD_TO_HANDLE, &args)) {
		if (errno == ENOSPC)
			return fail_null(ENOSPC,
					 "dma-buf %d does not fit this handle's address space", fd);
		return fail_null(errno, "cannot import descriptor %d as a dma-buf: %m", fd);
	}
	link = find_shared(fresh->device, args.handle);
	if (*link)
		return hold(*link);
	fresh->handle = args.handle;
	if (describe_import(fresh, fd)) {
		device_free_ioctl(fresh->device, DRM_IOCTL_GEM_CLOSE,
				  &(struct drm_gem_close){ .handle = fresh->handle });
		fresh->handle = 0;
		return NULL;
	}
	*link = fresh;
	return fresh;
}

struct salvo_buffer *salvo_buffer_import(struct salvo_device *device, int fd)
{
	struct salvo_buffer *fresh, *buffer;

	if (fd < 0)
		return fail_null(EBADF, "cannot import descriptor %d as a dma-buf", fd);
	fresh = buffer_alloc(device);
	if (!fresh)
		return NULL;
	pthread_mutex_lock(&device->sharing_lock);
	buffer = import_locked(fresh, fd);
	pthread_mutex_unlock(&device->sharing_lock);
	if (buffer != fresh)
		salvo_buffer_destroy(fresh);
	return buffer;
}

void *salvo_buffer_data(const struct salvo_buffer *buffer)
{
	if (missing(buffer))
		return NULL;
	return buffer->data ?: fail_null(EACCES, "the CPU cannot map this dma-buf for writing");
}

size_t salvo_buffer_size(const struct salvo_buffer *buffer)
{
	return missing(buffer) ? 0 : buffer->size;
}

int buffer_range(const struct salvo_buffer *buffer, size_t offset, size_t size,
		 struct drm_salvo_range *range)
{
	size_t start = offset - offset % DRM_SALVO_ALIGN;

	if (offset > buffer->size || size > buffer->size - offset)
		return fail(ERANGE, "%zu bytes at offset %zu pass the end of a %zu-byte buffer",
			    size, offset, buffer->size);
	*range = (struct drm_salvo_range){
		.handle = buffer->handle,
		.offset = start,
		.size = size ? ALIGN(offset + size, DRM_SALVO_ALIGN) - start : 0,
	};
	return 0;
}

int buffer_maintain_foreign(const struct salvo_buffer *buffer, enum drm_salvo_cache_op op)
{
	u64 access = op == DRM_SALVO_CACHE_CLEAN ? DMA_BUF_SYNC_WRITE : DMA_BUF_SYNC_READ;
	struct dma_buf_sync start = { DMA_BUF_SYNC_START | access };
	struct dma_buf_sync end = { DMA_BUF_SYNC_END | access };

	if (repeat_ioctl(buffer->foreign_fd, DMA_BUF_IOCTL_SYNC, &start) ||
	    repeat_ioctl(buffer->foreign_fd, DMA_BUF_IOCTL_SYNC, &end))
		return fail_errno("the exporter's cache maintenance failed");
	return 0;
}

static int maintain(struct salvo_buffer *buffer, size_t offset, size_t size,
		    enum drm_salvo_cache_op op)
{
	struct drm_salvo_bo_sync args = { .op = op };

	if (missing(buffer) || buffer_range(buffer, offset, size, &args.range))
		return -1;
	if (buffer->foreign_fd >= 0)
		return buffer_maintain_foreign(buffer, op);
	if (device_ioctl(buffer->device, DRM_IOCTL_SALVO_BO_SYNC, &args))
		return fail_errno("cache maintenance failed");
	return 0;
}

int salvo_buffer_clean(struct salvo_buffer *buffer, size_t offset, size_t size)
{
	return maintain(buffer, offset, size, DRM_SALVO_CACHE_CLEAN);
}

int salvo_buffer_invalidate(struct salvo_buffer *buffer, size_t offset, size_t size)
{
	return maintain(buffer, offset, size, DRM_SALVO_CACHE_INVALIDATE);
}
