/* SPDX-License-Identifier: MIT */
/* Arrays that grow. */
#ifndef SALVO_ARRAY_H
#define SALVO_ARRAY_H

#include <stdlib.h>

#include "kernel_shim.h"

#define DECLARE_ARRAY(type, name) struct { __typeof__(type) (*items); size_t count, capacity; } name

/* Returns the items, moved if need be. Without memory they stay, and so does @capacity. */
static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t larger = max(wanted, 2 * *capacity);
	void *moved;

	if (wanted <= *capacity)
		return items;
	moved = reallocarray(items, larger, item_size);
	if (!moved)
		return items;
	*capacity = larger;
	return moved;
}

/* Make room for @wanted items in all. Both return false without memory. */
#define array_reserve(array, wanted) ({						\
	size_t reserve_count = (wanted);					\
	(array)->items = array_grow((array)->items, &(array)->capacity, reserve_count, \
				    sizeof(__typeof__(*(array)->items)));	\
	(array)->capacity >= reserve_count && ((array)->items || !reserve_count); })

#define array_append(array, item) ({						\
	bool append_fits = array_reserve(array, (array)->count + 1);		\
	if (append_fits)							\
		(array)->items[(array)->count++] = (item);			\
	append_fits; })

#endif
