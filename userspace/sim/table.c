// SPDX-License-Identifier: MIT
/* Objects by handle. */
#include <string.h>

#include "sim.h"

/* The first entry whose handle is not below @handle. */
static size_t position_of(const struct table *table, u32 handle)
{
	size_t low = 0, high = table->entries.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->entries.items[middle].handle < handle)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int table_add(struct table *table, void *object, u32 *handle)
{
	u32 wanted = table->counts_up && table->last < INT32_MAX ? table->last + 1 : 1;
	size_t i = position_of(table, wanted), count = table->entries.count;
	struct table_entry *entries;

	if (!array_reserve(&table->entries, count + 1))
		return -ENOMEM;
	entries = table->entries.items;
	for (; i < count && entries[i].handle == wanted; i++)
		wanted++;
	memmove(entries + i + 1, entries + i, (count - i) * sizeof(*entries));
	entries[i] = (struct table_entry){ wanted, object };
	table->entries.count++;
	table->last = wanted;
	*handle = wanted;
	return 0;
}

void *table_get(const struct table *table, u32 handle)
{
	size_t i = position_of(table, handle);

	if (i == table->entries.count || table->entries.items[i].handle != handle)
		return NULL;
	return table->entries.items[i].object;
}

void *table_remove(struct table *table, u32 handle)
{
	struct table_entry *entries = table->entries.items;
	void *object = table_get(table, handle);
	size_t i = position_of(table, handle);

	if (object)
		memmove(entries + i, entries + i + 1,
			(--table->entries.count - i) * sizeof(*entries));
	return object;
}

void *table_pop(struct table *table)
{
	if (table->entries.count)
		return table->entries.items[--table->entries.count].object;
	free(table->entries.items);
	memset(&table->entries, 0, sizeof(table->entries));
	return NULL;
}
