// SPDX-License-Identifier: MIT
/* An open file: its handles and its address space. */
#include <string.h>

#include "rocket.h"

struct client *client_create(u64 id)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client)
		return NULL;
	client->refs = 1;
	client->id = id;
	client->programs.counts_up = true;
	client->queues.counts_up = true;
	client->space = machine_space_create(sim.machine);
	if (client->space)
		return client;
	free(client);
	return NULL;
}

void client_close(struct client *client)
{
	void *object;

	rocket_close(client);
	while ((object = table_pop(&client->queues)))
		queue_close(object);
	while ((object = table_pop(&client->programs)))
		program_put(object);
	while ((object = table_pop(&client->buffers)))
		buffer_put(object);
	while ((object = table_pop(&client->syncobjs)))
		syncobj_free(object);
	client_put(client);
}

void client_put(struct client *client)
{
	if (--client->refs)
		return;
	machine_space_destroy(client->space);
	free(client->extents.items);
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
