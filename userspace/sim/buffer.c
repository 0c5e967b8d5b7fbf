// SPDX-License-Identifier: MIT
/* Buffers, each with one copy for the CPU and one for the NPU. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sim.h"

/* A buffer's mmap offset is its handle, shifted. */
#define OFFSET_SHIFT 32

static u8 *map_view(size_t size, int sharing, int fd)
{
	void *view = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  sharing | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	return view == MAP_FAILED ? NULL : view;
}

/*
 * Remapping no bytes of a shared mapping makes another, at no cost in file descriptors. Valgrind
 * refuses that, so there each buffer keeps a file.
 */
static bool can_duplicate_mappings(void)
{
	static bool known, can;
	size_t size = getpagesize();
	void *first, *second;

	first = known ? NULL : map_view(size, MAP_SHARED, -1);
	if (!first)
		return can;
	second = mremap(first, 0, size, MREMAP_MAYMOVE);
	known = true;
	can = second != MAP_FAILED;
	if (can)
		munmap(second, size);
	munmap(first, size);
	return can;
}

static bool create_views(struct buffer *buffer)
{
	size_t size = buffer->extent.size;

	buffer->fd = -1;
	if (!can_duplicate_mappings()) {
		buffer->fd = memfd_create("salvo-sim", MFD_CLOEXEC);
		if (buffer->fd < 0 || ftruncate(buffer->fd, (off_t)size))
			return false;
	}
	buffer->cpu_view = map_view(size, MAP_SHARED, buffer->fd);
	buffer->npu_view = map_view(size, MAP_PRIVATE, -1);
	return buffer->cpu_view && buffer->npu_view;
}

void buffer_put(struct buffer *buffer)
{
	if (!buffer || --buffer->refs)
		return;
	client_unmap(buffer->client, &buffer->extent);
	if (buffer->cpu_view)
		munmap(buffer->cpu_view, buffer->extent.size);
	if (buffer->npu_view)
		munmap(buffer->npu_view, buffer->extent.size);
	if (buffer->fd >= 0)
		close(buffer->fd);
	for (size_t i = 0; i < buffer->uses.count; i++)
		fence_put(buffer->uses.items[i].fence);
	free(buffer->uses.items);
	free(buffer);
}

int buffer_create(struct client *client, void *argument)
{
	struct drm_salvo_bo_create *args = argument;
	struct buffer *buffer;
	int error = -ENOMEM;

	if (args->flags || !args->size)
		return -EINVAL;
	if (args->size > ADDRESS_SPACE)
		return -ENOSPC;
	buffer = calloc(1, sizeof(*buffer));
	if (!buffer)
		return -ENOMEM;
	buffer->refs = 1;
	buffer->client = client;
	buffer->extent.size = ALIGN(args->size, (u64)getpagesize());
	if (create_views(buffer))
		error = client_map(client, &buffer->extent, buffer->npu_view,
				   MACHINE_READ | MACHINE_WRITE);
	error = error ?: table_add(&client->buffers, buffer, &args->handle);
	if (error)
		buffer_put(buffer);
	else
		args->mmap_offset = (u64)args->handle << OFFSET_SHIFT;
	return error;
}

int buffer_close(struct client *client, void *argument)
{
	const struct drm_gem_close *args = argument;
	struct buffer *buffer = table_remove(&client->buffers, args->handle);

	if (!buffer)
		return -EINVAL;
	buffer_put(buffer);
	return 0;
}

/* As in DRM, the mapping outlives the handle. */
int buffer_mmap(struct client *client, void **address, size_t size, int protection, int flags,
		u64 offset)
{
	const struct buffer *buffer = table_get(&client->buffers, offset >> OFFSET_SHIFT);
	int how = MREMAP_MAYMOVE | (flags & MAP_FIXED ? MREMAP_FIXED : 0);

	if (!buffer || (u32)offset || !size || size > buffer->extent.size || !(flags & MAP_SHARED))
		return -EINVAL;
	if (buffer->fd >= 0)
		*address = mmap(*address, size, protection, flags, buffer->fd, 0);
	else
		*address = mremap(buffer->cpu_view, 0, size, how,
				  flags & MAP_FIXED ? *address : NULL);
	if (*address == MAP_FAILED)
		return -errno;
	if (!mprotect(*address, size, protection))
		return 0;
	munmap(*address, size);
	return -EACCES;
}

void buffer_add_use(struct buffer *buffer, struct fence *fence, bool write)
{
	struct buffer_use use = { fence_get(fence), write };
	size_t kept = 0;

	for (size_t i = 0; i < buffer->uses.count; i++) {
		if (buffer->uses.items[i].fence->signalled)
			fence_put(buffer->uses.items[i].fence);
		else
			buffer->uses.items[kept++] = buffer->uses.items[i];
	}
	buffer->uses.count = kept;
	require_memory(array_append(&buffer->uses, use));
}

static int range_check(const struct client *client, const struct drm_salvo_range *range)
{
	const struct buffer *buffer = table_get(&client->buffers, range->handle);

	if (range->pad || !IS_ALIGNED(range->offset | range->size, DRM_SALVO_ALIGN))
		return -EINVAL;
	if (!buffer)
		return -ENOENT;
	if (range->offset > buffer->extent.size ||
	    range->size > buffer->extent.size - range->offset)
		return -ERANGE;
	return 0;
}

static void range_sync(const struct client *client, const struct drm_salvo_range *range,
		       enum drm_salvo_cache_op op)
{
	const struct buffer *buffer = table_get(&client->buffers, range->handle);
	u8 *cpu = buffer->cpu_view + range->offset, *npu = buffer->npu_view + range->offset;

	if (op == DRM_SALVO_CACHE_CLEAN)
		memcpy(npu, cpu, range->size);
	else
		memcpy(cpu, npu, range->size);
}

int ranges_check(const struct client *client, const struct drm_salvo_array *ranges)
{
	int error = array_check(ranges, sizeof(struct drm_salvo_range), SALVO_MAX_RANGES);

	for (u32 i = 0; !error && i < ranges->count; i++)
		error = range_check(client, array_at(ranges, i));
	return error;
}

void ranges_sync(const struct client *client, const struct drm_salvo_array *ranges,
		 enum drm_salvo_cache_op op)
{
	for (u32 i = 0; i < ranges->count; i++)
		range_sync(client, array_at(ranges, i), op);
}

int buffer_sync(struct client *client, void *argument)
{
	const struct drm_salvo_bo_sync *args = argument;
	int error;

	if (args->pad ||
	    (args->op != DRM_SALVO_CACHE_CLEAN && args->op != DRM_SALVO_CACHE_INVALIDATE))
		return -EINVAL;
	error = range_check(client, &args->range);
	if (!error)
		range_sync(client, &args->range, args->op);
	return error;
}
