// SPDX-License-Identifier: MIT
#include <search.h>

#include "array.h"
#include "memory.h"
#include "tools/common/alloc.h"

struct stored_buffer {
	u64 id;
	DECLARE_ARRAY(u8 *, pages);
};

static struct stored_buffer *find_buffer(const struct memory *memory, u64 id)
{
	struct stored_buffer **found = tfind(&id, &memory->buffers, compare_ids);

	return found ? *found : NULL;
}

static void free_buffer(void *pointer)
{
	struct stored_buffer *buffer = pointer;

	for (size_t i = 0; i < buffer->pages.count; i++)
		free(buffer->pages.items[i]);
	free(buffer->pages.items);
	free(buffer);
}

static struct stored_buffer *add_buffer(struct memory *memory, u64 id)
{
	struct stored_buffer *buffer = xcalloc(1, sizeof(*buffer));

	buffer->id = id;
	if (tsearch(buffer, &memory->buffers, compare_ids))
		return buffer;
	free(buffer);
	return NULL;
}

int memory_store(struct memory *memory, const struct trace_data *data, size_t record_size)
{
	struct stored_buffer *buffer = find_buffer(memory, data->buffer) ?:
				       add_buffer(memory, data->buffer);
	size_t first = data->offset / TRACE_PAGE_SIZE;
	size_t count = (record_size - sizeof(*data)) / TRACE_PAGE_SIZE;

	if (!buffer || !array_reserve(&buffer->pages, first + count))
		return fail("out of memory");
	while (buffer->pages.count < first + count)
		buffer->pages.items[buffer->pages.count++] = NULL;
	for (size_t i = 0; i < count; i++) {
		u8 **page = &buffer->pages.items[first + i];

		*page = *page ?: xcalloc(1, TRACE_PAGE_SIZE);
		memcpy(*page, (const u8 *)(data + 1) + i * TRACE_PAGE_SIZE, TRACE_PAGE_SIZE);
	}
	return STATUS_OK;
}

const u8 *memory_page(const struct memory *memory, u64 buffer, u64 offset)
{
	const struct stored_buffer *stored = find_buffer(memory, buffer);
	u64 index = offset / TRACE_PAGE_SIZE;

	return stored && index < stored->pages.count ? stored->pages.items[index] : NULL;
}

void memory_forget(struct memory *memory, u64 buffer)
{
	struct stored_buffer *stored = find_buffer(memory, buffer);

	if (!stored)
		return;
	tdelete(stored, &memory->buffers, compare_ids);
	free_buffer(stored);
}

void memory_free(struct memory *memory)
{
	tdestroy(memory->buffers, free_buffer);
}
