/* SPDX-License-Identifier: MIT */
/* llama.cpp's K and V cache, and the NPU's copy of it. */
#ifndef GGML_SALVO_CACHE_H
#define GGML_SALVO_CACHE_H

#include "pattern.h"

/*
 * A decoder keeps its cache in its own layout, as one sequence for each of llama.cpp's streams.
 * Each cell is moved only when the other side needs it, so plain decoding moves none and never
 * touches the pages of llama.cpp's tensors.
 */
struct cache;

/* Cells of one stream that are about to be filled, by tokens that see no cell from @length on. */
struct cell_run {
	uint32_t stream, first, count, length;
};

/* These two return NULL with the reason. */
struct cache *cache_get(struct salvo_decoder *decoder, const struct pattern *pattern,
			char *obstacle);
struct salvo_sequence *cache_prepare(struct cache *cache, const struct cell_run *run,
				     char *obstacle);

void cache_filled(struct cache *cache, const struct cell_run *run);

/* An overflow may spoil the cells around the run. Unless the CPU has those, the cache is lost. */
void cache_overflowed(struct cache *cache, const struct cell_run *run);

/* Returns -1, with a message, if the cache is lost. */
int cache_check(const struct cache *cache);

/* Brings any cells in a range of llama.cpp's tensors up to date, for the CPU to read or change. */
int caches_fetch(const void *start, size_t size, bool will_change);

/* Drops the NPU's copy of the caches in a range. */
void caches_forget(const void *start, size_t size);

/* Drops a decoder's caches, after handing their content back. */
int caches_leave(const struct salvo_decoder *decoder);

#endif
