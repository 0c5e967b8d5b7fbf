// SPDX-License-Identifier: MIT
#include "util.h"

#include <stdlib.h>

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("ggml-salvo", format, args);
	va_end(args);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("ggml-salvo: error", format, args);
	va_end(args);
	return -1;
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size ?: 1);

	if (!memory)
		fail("out of memory");
	return memory;
}

void *scratch_get(struct scratch *scratch, size_t size)
{
	if (scratch->data && size <= scratch->size)
		return scratch->data;
	free(scratch->data);
	scratch->data = allocate(1, size);
	scratch->size = size;
	return scratch->data;
}
