/* SPDX-License-Identifier: MIT */
/* The process's memory: how much is left, and how to avoid taking any. */
#ifndef GGML_SALVO_MEMORY_H
#define GGML_SALVO_MEMORY_H

#include <stddef.h>
#include <stdint.h>

uint64_t memory_total(void);

/* What can be taken before the OOM killer acts, on the machine or in a cgroup, less a margin. */
uint64_t memory_available(void);

/* Zeroes a range of anonymous memory, and gives its whole pages back. */
void memory_discard(void *start, size_t size);

/*
 * If @data lies in a read-only mapping of a file, returns a second mapping of it, which outlives
 * the first and costs only page cache. Otherwise returns NULL.
 */
const void *memory_borrow(const void *data, size_t size);
void memory_give_back(const void *borrowed, size_t size);

/* Takes borrowed pages out of the resident set until they are next read. */
void memory_set_aside(const void *borrowed, size_t size);

#endif
