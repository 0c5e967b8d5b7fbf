/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_FENCE_H
#define SALVO_FENCE_H

#include <drm/salvo_accel.h>
#include <linux/dma-fence.h>

/**
 * struct salvo_outcome - How a job ended. The members are those of &struct drm_salvo_wait_job.
 * @verdict: An &enum drm_salvo_verdict.
 * @fault_slot: The slot in which it faulted.
 * @fault_offset: The offset there.
 * @task: The task at which it failed.
 * @core: The core that ran that task.
 */
struct salvo_outcome {
	u32 verdict;
	u32 fault_slot;
	u32 fault_offset;
	u32 task;
	u32 core;
};

#define SALVO_OUTCOME(kind) \
	((struct salvo_outcome){ kind, DRM_SALVO_NONE, 0, DRM_SALVO_NONE, DRM_SALVO_NONE })

/**
 * struct salvo_fence - The end of a job.
 * @base: The fence. It comes first, for dma_fence_free().
 * @lock: The lock of @base.
 * @outcome: Final once @base has signalled. Until then, pending or the first failure.
 * @link: In &salvo_queue.failures, if the job failed.
 */
struct salvo_fence {
	struct dma_fence base;
	spinlock_t lock; /* see above */
	struct salvo_outcome outcome;
	struct list_head link;
};

struct salvo_fence *salvo_fence_alloc(void);
void salvo_fence_init(struct salvo_fence *fence, u64 context, u64 seqno);
void salvo_fence_discard(struct salvo_fence *fence);
void salvo_fence_signal(struct salvo_fence *fence);

#endif
