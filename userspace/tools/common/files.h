/* SPDX-License-Identifier: MIT */
/* Files and memory. Each int function returns STATUS_OK, or prints the cause and fails. */
#ifndef SALVO_FILES_H
#define SALVO_FILES_H

#include "command.h"

/* Zeroed memory. Exits with a message if there is none. */
__attribute__((__returns_nonnull__)) void *xcalloc(size_t count, size_t size);

/* A formatted string to free(). Exits with a message if there is no memory. */
__attribute__((__returns_nonnull__)) __printf(1, 2) char *xasprintf(const char *format, ...);

/* Read all of a file or pipe of at most @limit bytes. A NUL follows *@data; free() it. */
int read_file(const char *path, size_t limit, char **data, size_t *size);

/* Replace @path by @head and @body together, or leave it as it was. */
int write_file(const char *path, const void *head, size_t head_size, const void *body,
	       size_t body_size);

/* As mkdir -p. */
int make_directories(const char *path);

#endif
