/* SPDX-License-Identifier: MIT */
/* Whole files and folders. Each function returns STATUS_OK, or prints the cause and fails. */
#ifndef SALVO_FILES_H
#define SALVO_FILES_H

#include "command.h"

/* Read all of a file or pipe of at most @limit bytes. A NUL follows *@data; free() it. */
int read_file(const char *path, size_t limit, char **data, size_t *size);

/* Replace @path by @head and @body together, or leave it as it was. */
int write_file(const char *path, const void *head, size_t head_size, const void *body,
	       size_t body_size);

/* As mkdir -p. */
int make_directories(const char *path);

#endif
