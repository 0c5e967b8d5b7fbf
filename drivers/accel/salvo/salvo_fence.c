// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Fences
 *
 * A job has one fence of the driver's own. It is what run_job returns, and also what syncobjs and
 * buffers receive. The scheduler's finished fence stays private, because it points at its
 * scheduler for as long as anyone holds it, and older kernels do not pass errors on to it.
 *
 * This relies on every job reaching run_job, so no scheduler entity is ever killed: a destroyed
 * queue lives on until its jobs have gone through, cancelled. A fence holds no pointer to the
 * device, and so outlives it safely. It pins only the module.
 */

#include <linux/module.h>
#include <linux/slab.h>

#include "salvo_compat.h"
#include "salvo_fence.h"

struct salvo_fence {
	struct dma_fence base; /* first, for dma_fence_free() */
	spinlock_t lock; /* the lock of @base */
};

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
struct dma_fence *salvo_fence_alloc(void)
{
	struct salvo_fence *fence = kmalloc(sizeof(*fence), GFP_KERNEL_ACCOUNT);

	return fence ? &fence->base : NULL;
}

void salvo_fence_init(struct dma_fence *fence, u64 context, u64 seqno)
{
	spinlock_t *lock = &container_of(fence, struct salvo_fence, base)->lock;

	__module_get(THIS_MODULE);
	spin_lock_init(lock);
	dma_fence_init64(fence, &salvo_fence_ops, lock, context, seqno);
}

void salvo_fence_discard(struct dma_fence *fence)
{
	kfree(fence);
}

void salvo_fence_signal(struct dma_fence *fence, enum drm_salvo_verdict verdict)
{
	static const int errors[] = {
		[DRM_SALVO_VERDICT_TIMED_OUT] = -ETIMEDOUT,
		[DRM_SALVO_VERDICT_FAULTED] = -EFAULT,
		[DRM_SALVO_VERDICT_CANCELLED] = -ECANCELED,
		[DRM_SALVO_VERDICT_DEVICE_ERROR] = -EIO,
		[DRM_SALVO_VERDICT_UNPLUGGED] = -ENODEV,
	};

	if (errors[verdict])
		dma_fence_set_error(fence, errors[verdict]);

	/* The scheduler's callback lets the job go, and with it the caller's reference. */
	dma_fence_get(fence);
	dma_fence_signal(fence);
	dma_fence_put(fence);
}
