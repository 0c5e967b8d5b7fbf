// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/mman.h>

#include "device.h"

static int create_and_map(struct salvo_buffer *buffer)
{
	struct drm_salvo_bo_create args = { .size = buffer->size };
	void *data;

	if (!buffer->size)
		return fail(EINVAL, "a buffer cannot be empty");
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
	struct salvo_buffer *buffer = zalloc(sizeof(*buffer));

	if (!buffer)
		return NULL;
	buffer->refs = 1;
	buffer->device = hold(device);
	buffer->size = size;
	if (create_and_map(buffer)) {
		salvo_buffer_destroy(buffer);
		return NULL;
	}
	return buffer;
}

void salvo_buffer_destroy(struct salvo_buffer *buffer)
{
	if (!release(buffer))
		return;
	if (buffer->data)
		munmap(buffer->data, buffer->size);
	if (buffer->handle)
		device_free_ioctl(buffer->device, DRM_IOCTL_GEM_CLOSE,
				  &(struct drm_gem_close){ .handle = buffer->handle });
	salvo_device_close(buffer->device);
	free(buffer);
}

void *salvo_buffer_data(const struct salvo_buffer *buffer)
{
	return buffer->data;
}

size_t salvo_buffer_size(const struct salvo_buffer *buffer)
{
	return buffer->size;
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

static int maintain(struct salvo_buffer *buffer, size_t offset, size_t size,
		    enum drm_salvo_cache_op op)
{
	struct drm_salvo_bo_sync args = { .op = op };

	if (buffer_range(buffer, offset, size, &args.range))
		return -1;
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
