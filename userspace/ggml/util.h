/* SPDX-License-Identifier: MIT */
/* Messages, and memory that is reused from graph to graph. */
#ifndef GGML_SALVO_UTIL_H
#define GGML_SALVO_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ggml-backend-impl.h>
#include <ggml-impl.h>

#include "message.h"

#define MIB			(1ULL << 20)
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define ROUND_UP(value, unit)	(((value) + (unit) - 1) / (unit) * (unit))

/* Prints a line. ggml's own log will not do, as llama.cpp's tools hide most or all of it. */
__printf(1, 2) void say(const char *format, ...);

/* Prints an error, and returns -1. */
__printf(1, 2) int fail(const char *format, ...);

/* As calloc(), but a failure is printed. */
void *allocate(size_t count, size_t size);

struct scratch {
	void *data;
	size_t size;
};

/* Returns at least @size bytes, whose old content may be lost; or NULL, with a message. */
void *scratch_get(struct scratch *scratch, size_t size);

static inline bool overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
	return (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

/* Views do nothing, and ggml leaves the branches that were not taken in the graph. */
static inline bool node_is_computed(const struct ggml_tensor *node)
{
	return !ggml_op_is_empty(node->op) && (node->flags & GGML_TENSOR_FLAG_COMPUTE);
}

#endif
