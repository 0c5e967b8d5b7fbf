// SPDX-License-Identifier: MIT
#include "cache.h"

#include <stdlib.h>

#include "memory.h"

/* A sequence doubles as it fills: llama.cpp asks for a model's whole context, often gigabytes. */
#define FIRST_CAPACITY	512U

#define COPY_CELLS	256U

/* See salvo_sequence_feed(). */
#define SPOILED_CELLS	31U

/* Which side has a cell's true content, in every layer. */
enum holder { HELD_BY_CPU, HELD_BY_NPU, HELD_BY_BOTH };

struct cache_stream {
	struct salvo_sequence *sequence;
	uint32_t capacity;
};

struct cache {
	struct salvo_decoder *decoder;
	uint32_t tensor_count;	/* K and V of each layer in turn */
	char **tensors;
	uint32_t cells;		/* of a stream */
	size_t cell_bytes;
	uint32_t stream_count;
	struct cache_stream *streams;
	uint8_t *holders;
	bool lost;
	struct cache *next;
};

static struct cache *caches;

static size_t tensor_bytes(const struct cache *cache)
{
	return cache->cell_bytes * cache->cells * cache->stream_count;
}

static void cache_destroy(struct cache *cache)
{
	for (uint32_t i = 0; cache->streams && i < cache->stream_count; i++)
		salvo_sequence_destroy(cache->streams[i].sequence);
	free(cache->streams);
	free(cache->holders);
	free(cache->tensors);
	free(cache);
}

static struct cache *cache_create(struct salvo_decoder *decoder, const struct pattern *pattern)
{
	const struct ggml_tensor *first = pattern->layers->caches[0];
	struct cache *cache = allocate(1, sizeof(*cache));

	if (!cache)
		return NULL;
	*cache = (struct cache){
		.decoder = decoder,
		.tensor_count = 2 * pattern->shape.layers,
		.tensors = allocate(2 * pattern->shape.layers, sizeof(char *)),
		.cells = first->ne[1],
		.cell_bytes = first->nb[1],
		.stream_count = first->ne[2],
		.streams = allocate(first->ne[2], sizeof(*cache->streams)),
		.holders = allocate(first->ne[2], first->ne[1]),
		.next = caches,
	};
	if (!cache->tensors || !cache->streams || !cache->holders) {
		cache_destroy(cache);
		return NULL;
	}
	for (uint32_t i = 0; i < cache->tensor_count; i++)
		cache->tensors[i] = pattern->layers[i / 2].caches[i % 2]->data;
	caches = cache;
	return cache;
}

struct cache *cache_get(struct salvo_decoder *decoder, const struct pattern *pattern,
			char *obstacle)
{
	struct cache *cache = caches;

	while (cache && cache->tensors[0] != pattern->layers->caches[0]->data)
		cache = cache->next;
	cache = cache ?: cache_create(decoder, pattern);
	if (cache && cache->decoder == decoder)
		return cache;
	obstacle_set(obstacle, cache ? "two models share a cache" : "memory ran out");
	return NULL;
}

static int move_cells(const struct cache *cache, size_t first, uint32_t count, enum holder from)
{
	struct salvo_sequence *sequence = cache->streams[first / cache->cells].sequence;
	uint32_t row = first % cache->cells;

	for (uint32_t i = 0; i < cache->tensor_count; i++) {
		char *data = cache->tensors[i] + first * cache->cell_bytes;
		struct salvo_array array = { data, SALVO_F16, 0 };
		int err;

		if (from == HELD_BY_CPU)
			err = salvo_sequence_write_cache(sequence, i % 2, i / 2, row, count, array);
		else
			err = salvo_sequence_read_cache(sequence, i % 2, i / 2, row, count, data,
							SALVO_F16, 0);
		if (err)
			return -1;
	}
	memset(cache->holders + first, HELD_BY_BOTH, count);
	return 0;
}

/* Gives the other side those cells of a range that only @from has. */
static int share_cells(const struct cache *cache, size_t first, size_t end, enum holder from)
{
	while (first < end) {
		const uint8_t *found = memchr(cache->holders + first, from, end - first);
		size_t next;

		if (!found)
			break;
		first = found - cache->holders;
		next = first + 1;
		while (next < end && next % cache->cells && cache->holders[next] == from)
			next++;
		if (move_cells(cache, first, next - first, from))
			return -1;
		first = next;
	}
	return 0;
}

static int copy_sequence(const struct cache *cache, const struct cache_stream *from,
			 struct salvo_sequence *to)
{
	void *data = allocate(COPY_CELLS, cache->cell_bytes);
	struct salvo_array array = { data, SALVO_F16, 0 };
	int err = data ? 0 : -1;

	for (uint32_t i = 0; i < cache->tensor_count; i++) {
		for (uint32_t row = 0; row < from->capacity && !err; row += COPY_CELLS) {
			uint32_t count = MIN(COPY_CELLS, from->capacity - row);

			err = salvo_sequence_read_cache(from->sequence, i % 2, i / 2, row, count,
							data, SALVO_F16, 0) ?:
			      salvo_sequence_write_cache(to, i % 2, i / 2, row, count, array);
		}
	}
	free(data);
	return err;
}

static int grow(const struct cache *cache, struct cache_stream *stream, uint32_t length,
		char *obstacle)
{
	uint32_t capacity = FIRST_CAPACITY;
	struct salvo_sequence *larger;

	while (capacity < length)
		capacity *= 2;
	capacity = MIN(capacity, cache->cells);
	if (capacity * cache->cell_bytes * cache->tensor_count > memory_available()) {
		obstacle_set(obstacle, "a cache of %u tokens does not fit in memory", capacity);
		return -1;
	}
	larger = salvo_sequence_create(cache->decoder, capacity);
	if (!larger || copy_sequence(cache, stream, larger)) {
		obstacle_set(obstacle, "the NPU cannot hold a cache of %u tokens: %s", capacity,
			     salvo_last_error());
		salvo_sequence_destroy(larger);
		return -1;
	}
	salvo_sequence_destroy(stream->sequence);
	*stream = (struct cache_stream){ larger, capacity };
	return 0;
}

struct salvo_sequence *cache_prepare(struct cache *cache, const struct cell_run *run,
				     char *obstacle)
{
	struct cache_stream *stream = &cache->streams[run->stream];
	size_t base = (size_t)run->stream * cache->cells;

	if (run->length > stream->capacity && grow(cache, stream, run->length, obstacle))
		return NULL;
	/* If the feed fails, nothing that it left in these cells may be read. */
	memset(cache->holders + base + run->first, HELD_BY_CPU, run->count);
	if (share_cells(cache, base, base + run->first, HELD_BY_CPU) ||
	    share_cells(cache, base + run->first + run->count, base + run->length, HELD_BY_CPU) ||
	    salvo_sequence_seek(stream->sequence, run->first)) {
		obstacle_set(obstacle, "the NPU cannot take the cache: %s", salvo_last_error());
		return NULL;
	}
	return stream->sequence;
}

void cache_filled(struct cache *cache, const struct cell_run *run)
{
	memset(cache->holders + (size_t)run->stream * cache->cells + run->first, HELD_BY_NPU,
	       run->count);
}

void cache_overflowed(struct cache *cache, const struct cell_run *run)
{
	uint32_t first = run->first - MIN(run->first, SPOILED_CELLS);
	uint32_t end = MIN(cache->cells, run->first + run->count + SPOILED_CELLS);

	cache->lost = memchr(cache->holders + (size_t)run->stream * cache->cells + first,
			     HELD_BY_NPU, end - first);
}

int cache_check(const struct cache *cache)
{
	if (cache->lost)
		return fail("fp16 overflowed and spoiled the cache; use the matmul placement");
	return 0;
}

static int fetch_cells(const struct cache *cache, size_t first, size_t end)
{
	if (cache_check(cache))
		return -1;
	if (share_cells(cache, first, end, HELD_BY_NPU))
		return fail("cannot read the cache from the NPU: %s", salvo_last_error());
	return 0;
}

int caches_fetch(const void *start, size_t size, bool will_change)
{
	for (const struct cache *cache = caches; cache; cache = cache->next) {
		for (uint32_t i = 0; i < cache->tensor_count; i++) {
			uintptr_t base = (uintptr_t)cache->tensors[i], from = (uintptr_t)start;
			size_t first, end;

			if (!overlap(cache->tensors[i], tensor_bytes(cache), start, size))
				continue;
			first = (MAX(from, base) - base) / cache->cell_bytes;
			end = MIN(from + size - base, tensor_bytes(cache));
			end = (end + cache->cell_bytes - 1) / cache->cell_bytes;
			if (fetch_cells(cache, first, end))
				return -1;
			if (will_change)
				memset(cache->holders + first, HELD_BY_CPU, end - first);
		}
	}
	return 0;
}

static void remove_cache(struct cache **link)
{
	struct cache *cache = *link;

	*link = cache->next;
	cache_destroy(cache);
}

void caches_forget(const void *start, size_t size)
{
	for (struct cache **link = &caches; *link;) {
		if (overlap((*link)->tensors[0], 1, start, size))
			remove_cache(link);
		else
			link = &(*link)->next;
	}
}

int caches_leave(const struct salvo_decoder *decoder)
{
	int err = 0;

	for (struct cache **link = &caches; *link;) {
		const struct cache *cache = *link;

		if (cache->decoder != decoder) {
			link = &(*link)->next;
			continue;
		}
		err = fetch_cells(cache, 0, (size_t)cache->cells * cache->stream_count) ?: err;
		remove_cache(link);
	}
	return err;
}
