/* SPDX-License-Identifier: MIT */
/* A position is no part of a program: it is where views of the cache are bound. */
#ifndef SALVO_LIB_OPS_CACHE_VIEW_H
#define SALVO_LIB_OPS_CACHE_VIEW_H

#include "step.h"

#define MAX_TILE_ROWS	128U

enum cache_view {
	VIEW_WHOLE,
	/* From the key of each of a few rows, or from that of a tile's first. */
	VIEW_KEYS,
	/* From each block of values that the tokens are in. The last block repeats. */
	VIEW_VALUES = VIEW_KEYS + SMALL_ROWS,
};

struct address cache_view(struct lowering *lowering, const struct cache_shape *shape, u32 view);

/* Where a run of those tokens binds the view. */
u32 cache_view_offset(const struct cache_shape *shape, u32 view, struct tokens tokens);

/* The first token of the block that view VIEW_VALUES + @index has. */
static inline u32 tokens_block(struct tokens tokens, u32 index)
{
	u32 last = (tokens.first + tokens.count - 1) / BLOCK_TOKENS;

	return min(tokens.first / BLOCK_TOKENS + index, last) * BLOCK_TOKENS;
}

#endif
