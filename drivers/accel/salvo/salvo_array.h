/* SPDX-License-Identifier: GPL-2.0-only */
/* The one way in which arrays cross the uapi. */
#ifndef SALVO_ARRAY_H
#define SALVO_ARRAY_H

#include <drm/salvo_accel.h>
#include <linux/kernel.h>
#include <linux/uaccess.h>

int salvo_array_check(const struct drm_salvo_array *array, size_t size, u32 max_count);
void *salvo_array_copy(const struct drm_salvo_array *array, size_t size);

static inline void __user *salvo_array_at(const struct drm_salvo_array *array, u32 index)
{
	return u64_to_user_ptr(array->ptr + (u64)index * array->stride);
}

/* Read one element of an array that passed salvo_array_check(). */
static inline int salvo_array_read(const struct drm_salvo_array *array, u32 index, void *element,
				   size_t size)
{
	return copy_struct_from_user(element, size, salvo_array_at(array, index), array->stride);
}

#endif
