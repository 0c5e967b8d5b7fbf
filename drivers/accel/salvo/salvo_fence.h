/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_FENCE_H
#define SALVO_FENCE_H

#include <drm/salvo_accel.h>
#include <linux/dma-fence.h>

struct dma_fence *salvo_fence_alloc(void);
void salvo_fence_init(struct dma_fence *fence, u64 context, u64 seqno);
void salvo_fence_discard(struct dma_fence *fence);
void salvo_fence_signal(struct dma_fence *fence, enum drm_salvo_verdict verdict);

#endif
