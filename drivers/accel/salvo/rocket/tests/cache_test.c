// SPDX-License-Identifier: GPL-2.0-only
/* The cache finds a program by all of its content, and stays inside its bounds. */
#include <kunit/test.h>

#include "../cache.h"

struct key {
	u64 words[3];
	struct drm_salvo_reloc relocs[2];
	struct drm_salvo_slot slots[2];
	u32 restarts[2];
	struct salvo_source source;
};

struct rig {
	struct salvo_rocket_cache cache;
	struct key key;
	/* A program is the count of its releases. */
	int programs[ROCKET_CACHE_ENTRIES + 2];
};

static void release(void *program)
{
	++*(int *)program;
}

/* Always in the same memory, as a client's commands are. */
static struct salvo_source *key_for(struct rig *rig, u64 number)
{
	struct key *key = &rig->key;

	*key = (struct key){
		.words = { 1, 2, number },
		.relocs = { { 0, 0 }, { 1, 1 } },
		.slots = { { 4096, DRM_SALVO_ACCESS_READ }, { 8192, DRM_SALVO_ACCESS_READ } },
		.restarts = { 1, 2 },
		.source = {
			.words = key->words, .word_count = ARRAY_SIZE(key->words),
			.relocs = key->relocs, .reloc_count = ARRAY_SIZE(key->relocs),
			.slots = key->slots, .slot_count = ARRAY_SIZE(key->slots),
			.restarts = key->restarts, .restart_count = ARRAY_SIZE(key->restarts),
		},
	};
	return &key->source;
}

static void add(struct rig *rig, u32 number, size_t bytes)
{
	salvo_rocket_cache_add(&rig->cache, key_for(rig, number), &rig->programs[number], bytes);
}

static bool has(struct rig *rig, u32 number)
{
	return salvo_rocket_cache_find(&rig->cache, key_for(rig, number)) == &rig->programs[number];
}

#define EXPECT_MISS_AFTER(change) do {							\
	key_for(rig, 0);								\
	rig->key.change;								\
	KUNIT_EXPECT_NULL(test, salvo_rocket_cache_find(&rig->cache, &rig->key.source));\
} while (0)

static void any_difference_is_a_miss(struct kunit *test)
{
	struct rig *rig = test->priv;

	add(rig, 0, 0);
	EXPECT_MISS_AFTER(words[0] ^= BIT_ULL(63));
	EXPECT_MISS_AFTER(words[2]++);
	EXPECT_MISS_AFTER(relocs[1].word++);
	EXPECT_MISS_AFTER(relocs[1].slot--);
	EXPECT_MISS_AFTER(slots[1].size -= 4096);
	EXPECT_MISS_AFTER(slots[1].access |= DRM_SALVO_ACCESS_WRITE);
	EXPECT_MISS_AFTER(restarts[1]++);
	EXPECT_MISS_AFTER(source.word_count--);
	EXPECT_MISS_AFTER(source.reloc_count--);
	EXPECT_MISS_AFTER(source.slot_count--);
	EXPECT_MISS_AFTER(source.restart_count--);
	EXPECT_MISS_AFTER(source.dispatch = DRM_SALVO_DISPATCH_STEPPED);
	KUNIT_EXPECT_TRUE(test, has(rig, 0));
}

static void the_least_recently_used_leaves(struct kunit *test)
{
	struct rig *rig = test->priv;

	for (u32 i = 0; i < ROCKET_CACHE_ENTRIES; i++)
		add(rig, i, 0);
	KUNIT_EXPECT_TRUE(test, has(rig, 0));
	add(rig, ROCKET_CACHE_ENTRIES, 0);

	for (u32 i = 0; i <= ROCKET_CACHE_ENTRIES; i++) {
		KUNIT_EXPECT_EQ(test, has(rig, i), i != 1);
		KUNIT_EXPECT_EQ(test, rig->programs[i], i == 1);
	}
	salvo_rocket_cache_clear(&rig->cache);
	for (u32 i = 0; i <= ROCKET_CACHE_ENTRIES; i++)
		KUNIT_EXPECT_EQ(test, rig->programs[i], 1);
	KUNIT_EXPECT_EQ(test, rig->cache.bytes, 0);
}

static void bytes_are_bounded(struct kunit *test)
{
	const size_t most = ROCKET_CACHE_BYTES - offsetof(struct key, source);
	struct rig *rig = test->priv;

	add(rig, 0, 0);
	add(rig, 1, 0);
	add(rig, 2, most + 1);
	KUNIT_EXPECT_EQ(test, rig->programs[2], 1);
	KUNIT_EXPECT_TRUE(test, has(rig, 0) && has(rig, 1) && !has(rig, 2));

	add(rig, 3, most);
	KUNIT_EXPECT_TRUE(test, has(rig, 3) && !has(rig, 0) && !has(rig, 1));
	KUNIT_EXPECT_EQ(test, rig->cache.bytes, ROCKET_CACHE_BYTES);
}

static int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	if (!rig)
		return -ENOMEM;
	rig->cache.release = release;
	test->priv = rig;
	return 0;
}

static void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (rig)
		salvo_rocket_cache_clear(&rig->cache);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(any_difference_is_a_miss),
	KUNIT_CASE(the_least_recently_used_leaves),
	KUNIT_CASE(bytes_are_bounded),
	{}
};

static struct kunit_suite cache_suite = {
	.name = "salvo_rocket_cache",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(cache_suite);
