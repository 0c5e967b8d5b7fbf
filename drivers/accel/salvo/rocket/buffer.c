// SPDX-License-Identifier: GPL-2.0-only
/* rocket's ioctls on buffers, and finding a buffer by the address that its client was told. */

#include <linux/dma-resv.h>
#include <linux/highmem.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "file.h"
#include "salvo_bo.h"
#include "salvo_compat.h"
#include "salvo_drv.h"

static size_t size_of(const struct salvo_mapping *mapping)
{
	return salvo_bo_gem(mapping->bo)->size;
}

/* The caller's reference keeps these addresses from being given out again meanwhile. */
static int record_place(struct xarray *places, const struct salvo_mapping *mapping, u32 handle)
{
	unsigned long first = PFN_DOWN(mapping->node.start), page;
	unsigned long last = first + PFN_DOWN(size_of(mapping)) - 1;
	void *stale;

	xa_for_each_range(places, page, stale, first, last)
		xa_erase(places, page);
	return xa_err(xa_store(places, last, xa_mk_value(handle), GFP_KERNEL_ACCOUNT));
}

int salvo_rocket_create_bo(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct rocket_create_bo *args = data;
	struct drm_salvo_bo_create create = { .size = args->size };
	struct salvo_mapping *mapping;
	int ret;

	ret = salvo_ioctl_bo_create(drm, &create, file);
	if (ret)
		return ret;
	/* Another thread can guess the handle and close it. */
	mapping = salvo_mapping_lookup(file, create.handle);
	if (!mapping)
		return -ENOENT;

	set_bit(ROCKET_BO_OURS, &mapping->bo->rocket_flags);
	ret = record_place(&to_rocket_file(file)->places, mapping, create.handle);
	if (ret) {
		drm_gem_handle_delete(file, create.handle);
	} else {
		args->handle = create.handle;
		args->address = mapping->node.start;
		args->mmap_offset = create.mmap_offset;
	}
	salvo_mapping_put(mapping);
	return ret;
}

static int sync_whole(struct drm_device *drm, struct drm_file *file, u32 handle, size_t size,
		      enum drm_salvo_cache_op op)
{
	struct drm_salvo_bo_sync sync = { .range = { .handle = handle, .size = size }, .op = op };

	return salvo_ioctl_bo_sync(drm, &sync, file);
}

/*
 * rocket waits only for writers. Waiting for readers too keeps the CPU from changing what a job
 * still needs, but they never cause an error that rocket would not give.
 */
static int wait_for_jobs(struct dma_resv *resv, s64 deadline_ns)
{
	long timeout = drm_timeout_abs_to_jiffies(max_t(s64, deadline_ns, 0));

	/* After a late tick, a sleep that is counted in ticks ends early. */
	for (long ticks = timeout; ticks; ticks = drm_timeout_abs_to_jiffies(deadline_ns)) {
		long left = dma_resv_wait_timeout(resv, DMA_RESV_USAGE_READ, true, ticks);

		if (left)
			return min(left, 0L);
	}
	if (dma_resv_test_signaled(resv, DMA_RESV_USAGE_WRITE))
		return 0;
	return timeout ? -ETIMEDOUT : -EBUSY;
}

/* The CPU's cache cannot be stale for an input, which no device can have written. */
static bool may_be_stale(struct drm_gem_object *gem)
{
	return test_bit(ROCKET_BO_OUTPUT, &to_salvo_bo(gem)->rocket_flags) ||
	       READ_ONCE(gem->dma_buf);
}

static struct drm_gem_object *named_object(struct drm_file *file, u32 handle, u32 reserved)
{
	if (reserved)
		return ERR_PTR(-EINVAL);
	return drm_gem_object_lookup(file, handle) ?: ERR_PTR(-ENOENT);
}

int salvo_rocket_prep_bo(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct rocket_prep_bo *args = data;
	struct drm_gem_object *gem = named_object(file, args->handle, args->reserved);
	int ret;

	if (IS_ERR(gem))
		return PTR_ERR(gem);

	ret = wait_for_jobs(gem->resv, args->deadline_ns);
	if (!ret && may_be_stale(gem))
		ret = sync_whole(drm, file, args->handle, gem->size, DRM_SALVO_CACHE_INVALIDATE);
	drm_gem_object_put(gem);
	return ret;
}

int salvo_rocket_fini_bo(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct rocket_fini_bo *args = data;
	struct drm_gem_object *gem = named_object(file, args->handle, args->reserved);
	int ret;

	if (IS_ERR(gem))
		return PTR_ERR(gem);

	ret = sync_whole(drm, file, args->handle, gem->size, DRM_SALVO_CACHE_CLEAN);
	drm_gem_object_put(gem);
	return ret;
}

static int read_client(void *file, void *to, u64 from, size_t size)
{
	return copy_from_user(to, u64_to_user_ptr(from), size) ? -EFAULT : 0;
}

static bool find_handle(void *file, u32 handle, struct salvo_rocket_buffer *buffer)
{
	struct salvo_mapping *mapping = salvo_mapping_lookup(file, handle);

	if (mapping)
		*buffer = (struct salvo_rocket_buffer){ mapping, handle, mapping->node.start,
							size_of(mapping) };
	return mapping;
}

/* A program's copies share the address space, and cannot be found because they have no handle. */
static bool find_address(void *file, u32 address, struct salvo_rocket_buffer *buffer)
{
	unsigned long page = PFN_DOWN(address);
	void *entry = xa_find(&to_rocket_file(file)->places, &page, ULONG_MAX, XA_PRESENT);

	if (!entry || !find_handle(file, xa_to_value(entry), buffer))
		return false;
	if (address - buffer->address < buffer->size)
		return true;
	salvo_mapping_put(buffer->owner);
	return false;
}

/* From the CPU's side of the cache, where the client wrote them. */
static void copy_bytes(void *owner, u32 offset, void *to, size_t size)
{
	struct page **pages = ((struct salvo_mapping *)owner)->bo->shmem.pages;

	while (size) {
		size_t length = min_t(size_t, size, PAGE_SIZE - offset_in_page(offset));

		memcpy_from_page(to, pages[PFN_DOWN(offset)], offset_in_page(offset), length);
		to += length;
		offset += length;
		size -= length;
	}
}

static void release_mapping(void *owner)
{
	salvo_mapping_put(owner);
}

const struct salvo_rocket_host salvo_rocket_host = {
	.read = read_client,
	.find_handle = find_handle,
	.find_address = find_address,
	.copy = copy_bytes,
	.release = release_mapping,
};
