// SPDX-License-Identifier: MIT
/* An open file: its handles and its address space. */
#include <string.h>

#include "sim.h"

struct client *client_create(u64 id)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	client->refs = 1;
	client->id = id;
	client->space = machine_space_create(sim.machine);
	if (client->space)
		return client;
	free(client);
	return NULL;
}

void client_close(struct client *client)
{
	for (u32 handle = client->queues.slots.count; handle; handle--)
		queue_close(table_remove(&client->queues, handle));
	for (u32 handle = client->programs.slots.count; handle; handle--)
		program_put(table_remove(&client->programs, handle));
	for (u32 handle = client->buffers.slots.count; handle; handle--)
		buffer_put(table_remove(&client->buffers, handle));
	for (u32 handle = client->syncobjs.slots.count; handle; handle--)
		syncobj_free(table_remove(&client->syncobjs, handle));
	client_put(client);
}

void client_put(struct client *client)
{
	if (--client->refs)
		return;
	machine_space_destroy(client->space);
	free(client->extents.items);
	free(client->buffers.slots.items);
	free(client->programs.slots.items);
	free(client->queues.slots.items);
	free(client->syncobjs.slots.items);
	free(client);
}

/* Give @extent, of whole pages, the first address that leaves a guard page after it. */
int client_map(struct client *client, struct extent *extent, void *memory, u32 access)
{
	u64 iova = MMU_PAGE_SIZE, span = (u64)extent->size + MMU_PAGE_SIZE;
	struct extent *extents;
	size_t i;

	if (!array_reserve(&client->extents, client->extents.count + 1))
		return -ENOMEM;
	extents = client->extents.items;
	for (i = 0; i < client->extents.count && iova + span > extents[i].iova; i++)
		iova = (u64)extents[i].iova + extents[i].size + MMU_PAGE_SIZE;
	if (iova + span > BIT_ULL(32))
		return -ENOSPC;
	if (!machine_map(client->space, iova, memory, extent->size, access))
		return -ENOMEM;
	extent->iova = iova;
	memmove(extents + i + 1, extents + i, (client->extents.count++ - i) * sizeof(*extents));
	extents[i] = *extent;
	return 0;
}

void client_unmap(struct client *client, const struct extent *extent)
{
	struct extent *extents = client->extents.items;
	size_t i = 0;

	if (!extent->iova)
		return;
	machine_unmap(client->space, extent->iova, extent->size);
	while (extents[i].iova != extent->iova)
		i++;
	memmove(extents + i, extents + i + 1, (--client->extents.count - i) * sizeof(*extents));
}
