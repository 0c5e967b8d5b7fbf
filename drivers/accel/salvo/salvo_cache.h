/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_CACHE_H
#define SALVO_CACHE_H

#include <drm/drm_file.h>
#include <drm/salvo_accel.h>

/* Check each struct drm_salvo_range of a user array, and apply @op to it. */
int salvo_cache_sync_array(struct drm_file *file, const struct drm_salvo_array *ranges,
			   enum drm_salvo_cache_op op);

#endif
