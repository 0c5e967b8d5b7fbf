/* SPDX-License-Identifier: MIT */
/*
 * The order of a K and V cache. Both are weights to the NPU. A head's keys are a matrix with a row
 * for each token. Its values are one with a column for each token, and weights have no stride, so
 * they come in pages.
 */
#ifndef SALVO_LIB_CACHE_H
#define SALVO_LIB_CACHE_H

#include "layout.h"

#define PAGE_TOKENS	256U
/* The tokens whose values share a run. */
#define BLOCK_TOKENS	((u32)RUN_CHANNELS)

struct cache_shape {
	u32 layers;
	u32 heads;
	/* In whole runs, and in whole pages. */
	u32 head_dim;
	u32 capacity;
};

static inline u64 cache_key_bytes(const struct cache_shape *shape)
{
	return sizeof(u16) * shape->layers * shape->heads * shape->head_dim * shape->capacity;
}

/* Of all layers and heads. */
static inline u64 cache_page_bytes(const struct cache_shape *shape)
{
	return sizeof(u16) * shape->layers * shape->heads * shape->head_dim * PAGE_TOKENS;
}

/* A view of the last block of values extends past it by less than one head's tiles. */
static inline u64 cache_bytes(const struct cache_shape *shape)
{
	return 2 * cache_key_bytes(shape) + PAGE_TOKENS / BLOCK_TOKENS * TILE_BYTES;
}

/* An offset is that of its layer and head, plus that of its token and channel. */
static inline u32 cache_key_head(const struct cache_shape *shape, u32 layer, u32 head)
{
	return sizeof(u16) * (layer * shape->heads + head) * shape->head_dim * shape->capacity;
}

static inline u32 cache_key(const struct cache_shape *shape, u32 token, u32 channel)
{
	return sizeof(u16) * weight_index(token, channel, shape->head_dim);
}

static inline u32 cache_value_head(const struct cache_shape *shape, u32 layer, u32 head)
{
	return sizeof(u16) * (layer * shape->heads + head) * shape->head_dim * PAGE_TOKENS;
}

static inline u32 cache_value(const struct cache_shape *shape, u32 token, u32 channel)
{
	return cache_key_bytes(shape) + token / PAGE_TOKENS * cache_page_bytes(shape) +
	       sizeof(u16) * weight_index(channel, token % PAGE_TOKENS, PAGE_TOKENS);
}

#endif
