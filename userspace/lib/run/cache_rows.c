// SPDX-License-Identifier: MIT
/* The CPU's access to the rows of a cache. */
#include "cache_rows.h"

#include "half.h"
#include "host/convert.h"

struct cache_rows {
	struct salvo_sequence *sequence;
	enum salvo_cache cache;
	u32 layer;
	u32 first;
	u32 count;
};

static u16 *stored(const struct cache_rows *rows, u32 token, u32 head, u32 channel)
{
	const struct cache_shape *shape = &rows->sequence->shape;
	u8 *data = rows->sequence->cache->data;

	if (rows->cache == SALVO_CACHE_K)
		return (u16 *)(data + cache_key_head(shape, rows->layer, head) +
			       cache_key(shape, token, channel));
	return (u16 *)(data + cache_value_head(shape, rows->layer, head) +
		       cache_value(shape, token, channel));
}

/* The same for a @channel in the model's own order. */
static u16 *element(const struct cache_rows *rows, u32 token, u32 head, u32 channel)
{
	if (rows->cache == SALVO_CACHE_K)
		channel = rope_padded_channel(rows->sequence->rope, channel);
	return stored(rows, token, head, channel);
}

/* Keys lie together by head, and values by page. */
static int maintain(const struct cache_rows *rows,
		    int (*operation)(struct salvo_buffer *buffer, size_t offset, size_t size))
{
	const struct cache_shape *shape = &rows->sequence->shape;
	struct salvo_buffer *buffer = rows->sequence->cache;
	u32 first = rows->first - rows->first % GROUP_CHANNELS, end = rows->first + rows->count;
	u32 key_bytes = cache_key(shape, ALIGN(end, GROUP_CHANNELS) - first, 0);

	for (u32 head = 0; rows->cache == SALVO_CACHE_K && head < shape->heads; head++)
		if (operation(buffer, cache_key_head(shape, rows->layer, head) +
			      cache_key(shape, first, 0), key_bytes))
			return -1;
	for (first -= first % PAGE_TOKENS; rows->cache == SALVO_CACHE_V && first < end;
	     first += PAGE_TOKENS)
		if (operation(buffer, cache_value_head(shape, rows->layer, 0) +
			      cache_value(shape, first, 0), cache_value_head(shape, 1, 0)))
			return -1;
	return 0;
}

static int check_rows(const struct cache_rows *rows)
{
	const struct salvo_sequence *sequence = rows->sequence;

	if (sequence_check_idle(sequence))
		return -1;
	if (rows->cache > SALVO_CACHE_V)
		return fail(EINVAL, "unknown cache %u", rows->cache);
	if (rows->layer >= sequence->shape.layers)
		return fail(EINVAL, "there is no layer %u in a decoder of %u", rows->layer,
			    sequence->shape.layers);
	if ((u64)rows->first + rows->count > sequence->capacity)
		return fail(ERANGE, "%u rows from row %u pass the sequence's %u", rows->count,
			    rows->first, sequence->capacity);
	return 0;
}

int salvo_sequence_read_cache(struct salvo_sequence *sequence, enum salvo_cache cache,
			      uint32_t layer, uint32_t first, uint32_t count, void *data,
			      enum salvo_type type, size_t stride)
{
	struct cache_rows rows = { sequence, cache, layer, first, count };
	struct salvo_array array = { data, type, stride };
	u16 halves[MAX_HEAD_DIM];
	u32 width;

	if (check_rows(&rows))
		return -1;
	width = sequence->rope->head_dim;
	if (type != SALVO_F16 && type != SALVO_F32)
		return fail(EINVAL, "the cache cannot be read as %s", type_name(type));
	if (array_check_rows(&array, sequence->shape.heads * width, "the array to read into") ||
	    (count && maintain(&rows, salvo_buffer_invalidate)))
		return -1;
	for (size_t i = 0; i < (size_t)count * sequence->shape.heads; i++) {
		size_t row = i / sequence->shape.heads, head = i % sequence->shape.heads;
		u8 *to = (u8 *)data + row * array.stride + head * width * type_size(type);

		for (u32 channel = 0; channel < width; channel++)
			halves[channel] = *element(&rows, first + row, head, channel);
		if (type == SALVO_F32)
			best_movers.to_f32(to, (const u8 *)halves, width);
		else
			memcpy(to, halves, width * sizeof(*halves));
	}
	return 0;
}

/* Checks the values, or stores them. */
static int put_rows(const struct cache_rows *rows, struct salvo_array values, bool store)
{
	u32 heads = rows->sequence->shape.heads, width = rows->sequence->rope->head_dim;
	u16 halves[MAX_HEAD_DIM];

	for (size_t i = 0; i < (size_t)rows->count * heads; i++) {
		const u8 *from = (const u8 *)values.data + i / heads * values.stride +
				 i % heads * width * type_size(values.type);

		if (round_to_halves(halves, RUN_CHANNELS * sizeof(*halves), from, values.type,
				    width) >= HALF_INFINITY)
			return fail(ERANGE, "row %zu for the cache is not finite in fp16",
				    i / heads);
		for (u32 channel = 0; store && channel < width; channel++)
			*element(rows, rows->first + i / heads, i % heads, channel) =
				halves[channel];
	}
	return 0;
}

int salvo_sequence_write_cache(struct salvo_sequence *sequence, enum salvo_cache cache,
			       uint32_t layer, uint32_t first, uint32_t count,
			       struct salvo_array values)
{
	struct cache_rows rows = { sequence, cache, layer, first, count };

	if (check_rows(&rows) ||
	    array_check(&values, sequence->shape.heads * sequence->rope->head_dim, false,
			"the array to write"))
		return -1;
	if (!count)
		return 0;
	/* Other rows share its cache lines. */
	return put_rows(&rows, values, false) ?: maintain(&rows, salvo_buffer_invalidate) ?:
	       put_rows(&rows, values, true) ?: maintain(&rows, salvo_buffer_clean);
}

static bool scrub_row(const struct cache_rows *rows, u32 token)
{
	const struct cache_shape *shape = &rows->sequence->shape;
	bool spoilt = false;

	for (u32 i = 0; i < shape->heads * shape->head_dim; i++) {
		u16 *half = stored(rows, token, i / shape->head_dim, i % shape->head_dim);

		if ((*half & HALF_INFINITY) == HALF_INFINITY) {
			*half = 0;
			spoilt = true;
		}
	}
	return spoilt;
}

int sequence_scrub(struct salvo_sequence *sequence, u32 first, u32 end)
{
	u32 lowest = end;

	for (u32 i = 0; i < 2 * sequence->shape.layers; i++) {
		struct cache_rows rows = { sequence, i % 2, i / 2, first, end - first };

		if (maintain(&rows, salvo_buffer_invalidate))
			return -1;
		for (u32 token = first; token < end; token++)
			if (scrub_row(&rows, token))
				lowest = min(lowest, token);
		if (maintain(&rows, salvo_buffer_clean))
			return -1;
	}
	return (int)lowest;
}
