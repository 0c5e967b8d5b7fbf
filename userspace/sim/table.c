// SPDX-License-Identifier: MIT
/* Objects by handle. The lowest free handle is used first. */
#include "sim.h"

int table_add(struct table *table, void *object, u32 *handle)
{
	while (table->first_free < table->slots.count && table->slots.items[table->first_free])
		table->first_free++;
	if (table->first_free == table->slots.count && !array_append(&table->slots, NULL))
		return -ENOMEM;
	table->slots.items[table->first_free] = object;
	table->used++;
	*handle = table->first_free + 1;
	return 0;
}

void *table_get(const struct table *table, u32 handle)
{
	return handle && handle <= table->slots.count ? table->slots.items[handle - 1] : NULL;
}

void *table_remove(struct table *table, u32 handle)
{
	void *object = table_get(table, handle);

	if (object) {
		table->slots.items[handle - 1] = NULL;
		table->first_free = min_t(size_t, table->first_free, handle - 1);
		table->used--;
	}
	return object;
}
