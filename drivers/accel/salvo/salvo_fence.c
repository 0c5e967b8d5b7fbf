// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Fences
 *
 * A job has one fence, which syncobjs and buffers receive. It also carries the verdict, so a queue
 * remembers a failed job by keeping its fence, and a job that is done by keeping nothing. A fence
 * holds no pointer to the device, and so outlives it safely. It pins only the module.
 */

#include <linux/module.h>
#include <linux/slab.h>

#include "salvo_compat.h"
#include "salvo_fence.h"

static const char *salvo_fence_driver_name(struct dma_fence *fence)
{
	return "salvo";
}

static const char *salvo_fence_timeline_name(struct dma_fence *fence)
{
	return "npu";
}

static void salvo_fence_release(struct dma_fence *fence)
{
	dma_fence_free(fence);
	module_put(THIS_MODULE);
}

static const struct dma_fence_ops salvo_fence_ops = {
	.get_driver_name = salvo_fence_driver_name,
	.get_timeline_name = salvo_fence_timeline_name,
	.release = salvo_fence_release,
	SALVO_FENCE_64BIT_SEQNO
};

/* Follow with salvo_fence_init() or salvo_fence_discard(). */
struct salvo_fence *salvo_fence_alloc(void)
{
	struct salvo_fence *fence = kmalloc(sizeof(*fence), GFP_KERNEL_ACCOUNT);

	if (fence)
		fence->outcome = SALVO_OUTCOME(DRM_SALVO_VERDICT_PENDING);
	return fence;
}

void salvo_fence_init(struct salvo_fence *fence, u64 context, u64 seqno)
{
	__module_get(THIS_MODULE);
	spin_lock_init(&fence->lock);
	dma_fence_init64(&fence->base, &salvo_fence_ops, &fence->lock, context, seqno);
}

void salvo_fence_discard(struct salvo_fence *fence)
{
	kfree(fence);
}

void salvo_fence_signal(struct salvo_fence *fence)
{
	static const int errors[] = {
		[DRM_SALVO_VERDICT_TIMED_OUT] = -ETIMEDOUT,
		[DRM_SALVO_VERDICT_FAULTED] = -EFAULT,
		[DRM_SALVO_VERDICT_CANCELLED] = -ECANCELED,
		[DRM_SALVO_VERDICT_DEVICE_ERROR] = -EIO,
		[DRM_SALVO_VERDICT_UNPLUGGED] = -ENODEV,
	};

	if (errors[fence->outcome.verdict])
		dma_fence_set_error(&fence->base, errors[fence->outcome.verdict]);
	dma_fence_signal(&fence->base);
}
