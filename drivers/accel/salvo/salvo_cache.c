// SPDX-License-Identifier: GPL-2.0-only
/* Cache maintenance on ranges of buffers. The NPU is not coherent with the CPU. */

#include <linux/dma-mapping.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "salvo_array.h"
#include "salvo_bo.h"
#include "salvo_cache.h"
#include "salvo_drv.h"
#include "salvo_limits.h"

/* Bounds the time between chances to schedule, and to be killed. */
#define MAX_RUN SZ_4M

/* The length of the run of adjacent DMA addresses that starts at @offset. */
static size_t contiguous_bytes(const struct salvo_bo *bo, u64 offset, size_t limit)
{
	const dma_addr_t *page = &bo->page_addresses[PFN_DOWN(offset)];
	size_t length = PAGE_SIZE - offset_in_page(offset);

	for (; length < limit && page[1] == page[0] + PAGE_SIZE; page++)
		length += PAGE_SIZE;
	return min(length, limit);
}

static int sync_bytes(struct salvo_bo *bo, u64 offset, u64 size, enum drm_salvo_cache_op op)
{
	struct device *dev = salvo_bo_gem(bo)->dev->dev;

	while (size) {
		dma_addr_t start = bo->page_addresses[PFN_DOWN(offset)] + offset_in_page(offset);
		size_t length = contiguous_bytes(bo, offset, min_t(u64, size, MAX_RUN));

		if (op == DRM_SALVO_CACHE_CLEAN)
			dma_sync_single_for_device(dev, start, length, DMA_BIDIRECTIONAL);
		else
			dma_sync_single_for_cpu(dev, start, length, DMA_BIDIRECTIONAL);
		offset += length;
		size -= length;

		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

static int sync_range(struct drm_file *file, const struct drm_salvo_range *range,
		      enum drm_salvo_cache_op op)
{
	struct salvo_mapping *mapping;
	struct salvo_bo *bo;
	u64 end;
	int ret;

	if (range->pad || !IS_ALIGNED(range->offset | range->size, DRM_SALVO_ALIGN))
		return -EINVAL;

	mapping = salvo_mapping_lookup(file, range->handle);
	if (!mapping)
		return -ENOENT;

	bo = mapping->bo;
	if (!bo->page_addresses)
		ret = -EINVAL;
	else if (check_add_overflow(range->offset, range->size, &end) ||
		 end > salvo_bo_gem(bo)->size)
		ret = -ERANGE;
	else
		ret = sync_bytes(bo, range->offset, range->size, op);

	salvo_mapping_put(mapping);
	return ret;
}

int salvo_cache_sync_array(struct drm_file *file, const struct drm_salvo_array *ranges,
			   enum drm_salvo_cache_op op)
{
	struct drm_salvo_range range;
	int ret;

	ret = salvo_array_check(ranges, sizeof(range), SALVO_MAX_RANGES);
	for (u32 i = 0; !ret && i < ranges->count; i++)
		ret = salvo_array_read(ranges, i, &range, sizeof(range)) ?:
		      sync_range(file, &range, op);
	return ret;
}

int salvo_ioctl_bo_sync(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_bo_sync *args = data;

	if (args->pad ||
	    (args->op != DRM_SALVO_CACHE_CLEAN && args->op != DRM_SALVO_CACHE_INVALIDATE))
		return -EINVAL;
	return sync_range(file, &args->range, args->op);
}
