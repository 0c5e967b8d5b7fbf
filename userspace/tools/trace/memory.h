/* SPDX-License-Identifier: MIT */
/* The traced program's buffers, as the TRACE_DATA records so far leave them. */
#ifndef SALVO_TRACE_MEMORY_H
#define SALVO_TRACE_MEMORY_H

#include "format.h"

/* All zero is a memory in which every buffer holds zeroes. */
struct memory {
	void *buffers;
};

/* Returns an enum exit_status. */
int memory_store(struct memory *memory, const struct trace_data *data, size_t record_size);
/* NULL for a page of zeroes. */
const u8 *memory_page(const struct memory *memory, u64 buffer, u64 offset);
void memory_forget(struct memory *memory, u64 buffer);
void memory_free(struct memory *memory);

#endif
