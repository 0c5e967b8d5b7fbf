/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_MMAP_H
#define SALVO_MMAP_H

#include <drm/drm_gem.h>
#include <linux/mm_types.h>

extern const struct vm_operations_struct salvo_mmap_ops;

int salvo_mmap(struct drm_gem_object *gem, struct vm_area_struct *vma);

#endif
