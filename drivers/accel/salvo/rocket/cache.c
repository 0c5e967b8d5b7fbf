// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Clients rewrite their commands in place, so an address says nothing about a program. There is no
 * hash: a hit has to compare every byte anyway, and a miss mostly ends at the counts.
 */
#include "cache.h"

static bool same_bytes(const void *a, const void *b, size_t size)
{
	return !size || !memcmp(a, b, size);
}

static bool same_source(const struct salvo_source *a, const struct salvo_source *b)
{
	return a->word_count == b->word_count && a->reloc_count == b->reloc_count &&
	       a->slot_count == b->slot_count && a->restart_count == b->restart_count &&
	       a->dispatch == b->dispatch &&
	       same_bytes(a->slots, b->slots, a->slot_count * sizeof(*a->slots)) &&
	       same_bytes(a->restarts, b->restarts, a->restart_count * sizeof(*a->restarts)) &&
	       same_bytes(a->relocs, b->relocs, a->reloc_count * sizeof(*a->relocs)) &&
	       same_bytes(a->words, b->words, a->word_count * sizeof(*a->words));
}

/* Overwrites the entry at @index. */
static void put_first(struct salvo_rocket_cache *cache, struct salvo_rocket_entry entry, u32 index)
{
	memmove(cache->entries + 1, cache->entries, index * sizeof(entry));
	cache->entries[0] = entry;
}

void *salvo_rocket_cache_find(struct salvo_rocket_cache *cache, const struct salvo_source *source)
{
	for (u32 i = 0; i < cache->count; i++) {
		if (same_source(&cache->entries[i].source, source)) {
			put_first(cache, cache->entries[i], i);
			return cache->entries[0].program;
		}
	}
	return NULL;
}

SALVO_EXPORT_FOR_TESTS(salvo_rocket_cache_find);

static void drop_oldest(struct salvo_rocket_cache *cache)
{
	const struct salvo_rocket_entry *entry = &cache->entries[--cache->count];

	cache->bytes -= entry->bytes;
	salvo_client_free((void *)entry->source.words);
	cache->release(entry->program);
}

static const void *append(u8 **end, const void *items, size_t size)
{
	void *copy = *end;

	if (size)
		memcpy(copy, items, size);
	*end += size;
	return copy;
}

void salvo_rocket_cache_add(struct salvo_rocket_cache *cache, const struct salvo_source *source,
			    void *program, size_t program_bytes)
{
	size_t words = source->word_count * sizeof(*source->words);
	size_t slots = source->slot_count * sizeof(*source->slots);
	size_t relocs = source->reloc_count * sizeof(*source->relocs);
	size_t restarts = source->restart_count * sizeof(*source->restarts);
	size_t key_bytes = words + slots + relocs + restarts;
	struct salvo_rocket_entry entry = { *source, program, key_bytes + program_bytes };
	u8 *end = entry.bytes <= ROCKET_CACHE_BYTES ? salvo_client_alloc(key_bytes, 1) : NULL;

	if (!end) {
		cache->release(program);
		return;
	}
	entry.source.words = append(&end, source->words, words);
	entry.source.slots = append(&end, source->slots, slots);
	entry.source.relocs = append(&end, source->relocs, relocs);
	entry.source.restarts = append(&end, source->restarts, restarts);

	while (cache->count == ROCKET_CACHE_ENTRIES ||
	       cache->bytes + entry.bytes > ROCKET_CACHE_BYTES)
		drop_oldest(cache);
	put_first(cache, entry, cache->count++);
	cache->bytes += entry.bytes;
}

SALVO_EXPORT_FOR_TESTS(salvo_rocket_cache_add);

void salvo_rocket_cache_clear(struct salvo_rocket_cache *cache)
{
	while (cache->count)
		drop_oldest(cache);
}

SALVO_EXPORT_FOR_TESTS(salvo_rocket_cache_clear);
