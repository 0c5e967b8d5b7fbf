/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_PRIME_H
#define SALVO_PRIME_H

#include <drm/drm_gem.h>
#include <linux/dma-buf.h>

struct dma_buf *salvo_prime_export(struct drm_gem_object *gem, int flags);
struct drm_gem_object *salvo_prime_import(struct drm_device *drm, struct dma_buf *dma_buf);

#endif
