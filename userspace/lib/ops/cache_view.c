// SPDX-License-Identifier: MIT
#include "cache_view.h"

struct address cache_view(struct lowering *lowering, const struct cache_shape *shape, u32 view)
{
	struct binding binding = { .is_cache = true, .view = view, .size = cache_bytes(shape) };

	if (view != VIEW_WHOLE)
		binding.size = view < VIEW_VALUES ? cache_key_bytes(shape) :
						    cache_page_bytes(shape);
	return lowering_bind(lowering, binding);
}

u32 cache_view_offset(const struct cache_shape *shape, u32 view, struct tokens tokens)
{
	if (view == VIEW_WHOLE)
		return 0;
	if (view >= VIEW_VALUES)
		return cache_value(shape, tokens_block(tokens, view - VIEW_VALUES), 0);
	if (tokens.rows > SMALL_ROWS)
		return cache_key(shape, tokens_block(tokens, 0), 0);
	return cache_key(shape, tokens.first + tokens_in_row(tokens, view - VIEW_KEYS), 0);
}
