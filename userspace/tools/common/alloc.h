/* SPDX-License-Identifier: MIT */
/* Allocations that exit with a message if there is no memory. */
#ifndef SALVO_ALLOC_H
#define SALVO_ALLOC_H

#include "command.h"

__attribute__((__returns_nonnull__)) void *xcalloc(size_t count, size_t size);
__attribute__((__returns_nonnull__)) void *xrealloc(void *memory, size_t size);
__attribute__((__returns_nonnull__)) __printf(1, 2) char *xasprintf(const char *format, ...);

/* Add up to 80 bytes of @name to a list with commas, which starts as NULL. The caller frees it. */
void append_name(char **list, const char *name);

#endif
