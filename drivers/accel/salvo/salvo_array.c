// SPDX-License-Identifier: GPL-2.0-only
#include <linux/err.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "salvo_array.h"

#define MAX_STRIDE SZ_4K

/* @size is the shortest stride that was ever valid: the structure's size when first released. */
int salvo_array_check(const struct drm_salvo_array *array, size_t size, u32 max_count)
{
	if (!array->count)
		return 0;
	if (array->count > max_count || array->stride > MAX_STRIDE)
		return -E2BIG;
	return array->stride < size ? -EINVAL : 0;
}

static int copy_elements(const struct drm_salvo_array *array, void *copy, size_t size)
{
	int ret = 0;

	if (array->stride == size)
		return copy_from_user(copy, salvo_array_at(array, 0), array->count * size) ?
			       -EFAULT : 0;

	for (u32 i = 0; i < array->count && !ret; i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		ret = salvo_array_read(array, i, copy + i * size, size);
		cond_resched();
	}
	return ret;
}

/* Copy an array whose count the caller has bounded. Free the result with kvfree(). */
void *salvo_array_copy(const struct drm_salvo_array *array, size_t size)
{
	void *copy;
	int ret;

	ret = salvo_array_check(array, size, U32_MAX);
	if (ret)
		return ERR_PTR(ret);

	copy = kvmalloc_array(array->count, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!copy)
		return ERR_PTR(-ENOMEM);

	ret = copy_elements(array, copy, size);
	if (ret) {
		kvfree(copy);
		return ERR_PTR(ret);
	}
	return copy;
}
