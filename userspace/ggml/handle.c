// SPDX-License-Identifier: MIT
#include "handle.h"

#include <stdlib.h>

#include "util.h"

#define ROOM_FOR_CHAINS		(384 * MIB)

static struct handle *first;

static struct handle *handle_open(void)
{
	struct handle *handle = allocate(1, sizeof(*handle));
	uint64_t space;

	if (!handle)
		return NULL;
	handle->device = salvo_device_open(NULL);
	if (!handle->device ||
	    salvo_device_query(handle->device, SALVO_PARAM_ADDRESS_SPACE, &space)) {
		fail("cannot open the NPU: %s", salvo_last_error());
		salvo_device_close(handle->device);
		free(handle);
		return NULL;
	}
	handle->capacity = space - MIN(space, ROOM_FOR_CHAINS);
	return handle;
}

struct handle *handle_first(void)
{
	if (!first)
		first = handle_open();
	return first;
}

struct handle *handle_reserve(uint64_t bytes)
{
	for (struct handle **link = &first; ; link = &(*link)->next) {
		struct handle *handle = *link ?: handle_open();

		*link = handle;
		if (!handle)
			return NULL;
		if (bytes > handle->capacity) {
			fail("one matrix takes %llu MiB, more than the NPU can address",
			     bytes / MIB);
			return NULL;
		}
		if (bytes <= handle->capacity - handle->used) {
			handle->used += bytes;
			return handle;
		}
	}
}

void handle_release(struct handle *handle, uint64_t bytes)
{
	handle->used -= bytes;
	if (handle->used)
		return;
	salvo_buffer_destroy(handle->workspace);
	handle->workspace = NULL;
}

unsigned int handles_in_use(void)
{
	unsigned int count = 0;

	for (const struct handle *handle = first; handle; handle = handle->next)
		count += handle->used > 0;
	return count;
}
