/* SPDX-License-Identifier: MIT */
/* The library's one way to fail, and the helpers that use it. */
#ifndef SALVO_LIB_ERROR_H
#define SALVO_LIB_ERROR_H

#include <errno.h>

#include "array.h"

#define ERROR_SIZE	320

/* Sets errno and the thread's message. An argument may be salvo_last_error(). */
__printf(2, 3) void error_set(int code, const char *format, ...);

/* Macros, so that static analysis sees the result. */
#define fail(...)		(error_set(__VA_ARGS__), -1)
#define fail_null(...)		(error_set(__VA_ARGS__), NULL)
#define fail_no_memory()	fail(ENOMEM, "out of memory")

/* Fails with the current errno, as "@what: its description". */
void error_set_errno(const char *what);
#define fail_errno(what)	(error_set_errno(what), -1)

/* Whether an argument is NULL. The failure that left it so then stands as this call's own. */
void error_repeat(const char *argument);
#define missing(object)		(!(object) && (error_repeat(#object), true))

/* Zeroed memory, or NULL with the error set. */
void *zalloc(size_t size);

/* Copies a structure that starts with its size, from a caller of this or any later release. */
int copy_sized(void *to, size_t size, const void *from, const char *name);

/* The same for one that has grown since its first release, when it had @first_size bytes. */
int copy_grown(void *to, size_t size, size_t first_size, const void *from, const char *name);

#endif
