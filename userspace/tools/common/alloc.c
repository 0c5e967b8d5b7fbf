// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "alloc.h"

static void *or_exit(void *memory)
{
	if (!memory)
		exit(fail("out of memory"));
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_exit(calloc(count ?: 1, size));
}

void *xrealloc(void *memory, size_t size)
{
	return or_exit(realloc(memory, size));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return or_exit(text);
}

void append_name(char **list, const char *name)
{
	char *earlier = *list;

	*list = xasprintf("%s%s%.80s", earlier ?: "", earlier ? ", " : "", name);
	free(earlier);
}
