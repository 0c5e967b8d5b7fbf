/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A file's latest programs, found by their whole content. The caller does the locking. */
#ifndef SALVO_ROCKET_CACHE_H
#define SALVO_ROCKET_CACHE_H

#include "../salvo_image.h"

#define ROCKET_CACHE_ENTRIES	32
#define ROCKET_CACHE_BYTES	(16U << 20)

/**
 * struct salvo_rocket_entry - A source that was accepted, and what was made of it.
 * @source: A copy. Its words start the one allocation that holds its arrays.
 * @program: The caller's object.
 * @bytes: What the two cost.
 */
struct salvo_rocket_entry {
	struct salvo_source source;
	void *program;
	size_t bytes;
};

/**
 * struct salvo_rocket_cache - Starts as zeroes, but for @release.
 * @release: Drops a program that leaves the cache.
 * @entries: The most recently used first.
 * @count: How many of @entries are filled.
 * @bytes: What they cost together.
 */
struct salvo_rocket_cache {
	void (*release)(void *program);
	struct salvo_rocket_entry entries[ROCKET_CACHE_ENTRIES];
	u32 count;
	size_t bytes;
};

/* The program that was made of an equal source, or NULL. It stays the cache's. */
void *salvo_rocket_cache_find(struct salvo_rocket_cache *cache, const struct salvo_source *source);

/* Takes over @program, and releases it at once if it is too large or there is no memory. */
void salvo_rocket_cache_add(struct salvo_rocket_cache *cache, const struct salvo_source *source,
			    void *program, size_t program_bytes);

void salvo_rocket_cache_clear(struct salvo_rocket_cache *cache);

#endif
