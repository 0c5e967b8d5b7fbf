// SPDX-License-Identifier: GPL-2.0-only
/* Markers and restarts: where they may stand, what they forget, and the strands that they make. */
#include "salvo_image_fixture.h"

#define CUT	DRM_SALVO_CUT_WORD
#define STRAND	DRM_SALVO_STRAND_WORD
#define BARRIER	DRM_SALVO_BARRIER_WORD

static const struct marker_row {
	const char *name;
	u64 word;
	bool forgets;
} marker_rows[] = {
	{ "cut", CUT },
	{ "strand", STRAND, true },
	{ "barrier", BARRIER, true },
};

KUNIT_ARRAY_PARAM_DESC(marker, marker_rows, name);

static void expect_strand(struct kunit *test, const struct salvo_strand *strand, u32 first_kick,
			  u32 kick_count, bool starts_phase)
{
	KUNIT_EXPECT_EQ(test, strand->first_kick, first_kick);
	KUNIT_EXPECT_EQ(test, strand->kick_count, kick_count);
	KUNIT_EXPECT_EQ(test, strand->starts_phase, starts_phase);
}

/* Tasks 0 1 | 2, then 3 in the same phase, then 4 5 in the next. */
static struct sample *add_two_phases(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK(SAMPLE_POOL));
	fixture_repeat(sample, 1);
	sample_word(sample, CUT);
	fixture_repeat(sample, 1);
	sample_word(sample, STRAND);
	fixture_repeat(sample, 1);
	sample_word(sample, BARRIER);
	fixture_repeat(sample, 2);
	return sample;
}

static u32 count_links(const struct salvo_image *image)
{
	u32 links = 0;

	for (u32 i = 0; i < image->word_count; i++)
		links += salvo_word_is(image->words[i], NPU_TARGET_PC, PC_BASE_ADDRESS);
	return links;
}

static void markers_end_kicks_and_make_strands(struct kunit *test)
{
	static const u32 first_tasks[] = { 0, 2, 3, 4 };
	struct salvo_image *image;

	add_two_phases(test);
	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->kick_count, ARRAY_SIZE(first_tasks));
	for (u32 i = 0; i < ARRAY_SIZE(first_tasks); i++)
		KUNIT_EXPECT_EQ(test, image->kicks[i].first_task, first_tasks[i]);
	KUNIT_EXPECT_EQ(test, count_links(image), 2);

	KUNIT_ASSERT_EQ(test, image->strand_count, 3);
	expect_strand(test, &image->strands[0], 0, 2, true);
	expect_strand(test, &image->strands[1], 2, 1, false);
	expect_strand(test, &image->strands[2], 3, 1, true);
}

static void stepped_programs_keep_their_strands(struct kunit *test)
{
	struct salvo_image *image;

	add_two_phases(test)->source.dispatch = DRM_SALVO_DISPATCH_STEPPED;
	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->strand_count, 3);
	expect_strand(test, &image->strands[0], 0, 3, true);
	expect_strand(test, &image->strands[1], 3, 1, false);
	expect_strand(test, &image->strands[2], 4, 2, true);
}

static void strongest_of_several_markers_counts(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);
	struct salvo_image *image;

	sample_add(sample, TASK(SAMPLE_POOL));
	sample_word(sample, STRAND);
	sample_word(sample, 0);
	sample_word(sample, BARRIER);
	sample_word(sample, CUT);
	fixture_repeat(sample, 1);

	image = fixture_accept(test);
	KUNIT_ASSERT_EQ(test, image->strand_count, 2);
	expect_strand(test, &image->strands[1], 1, 1, true);
}

static void expect_misplaced(struct kunit *test, struct sample *sample, u64 marker, bool close)
{
	u32 place = sample->source.word_count;
	const struct drm_salvo_refusal *refusal;

	sample_word(sample, marker);
	if (close)
		sample_add(sample, TASK());
	refusal = fixture_refuse(test, REASON(MARKER));
	KUNIT_EXPECT_EQ(test, refusal->word, place);
	KUNIT_EXPECT_EQ(test, refusal->value, marker);
}

static struct sample *restart_with_task(struct kunit *test)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK());
	return sample;
}

static void marker_stands_only_between_tasks(struct kunit *test)
{
	const struct marker_row *row = test->param_value;
	struct sample *sample;

	expect_misplaced(test, fixture_restart(test), row->word, true);
	expect_misplaced(test, restart_with_task(test), row->word, false);

	sample = restart_with_task(test);
	sample_write(sample, DPU_OFFSET_PEND, 0);
	expect_misplaced(test, sample, row->word, true);

	sample = restart_with_task(test);
	sample_upload(sample, 0);
	sample->source.word_count--;
	expect_misplaced(test, sample, row->word, true);

	sample = restart_with_task(test);
	sample->source.dispatch = DRM_SALVO_DISPATCH_INLINE;
	expect_misplaced(test, sample, row->word, true);
}

static void words_near_a_marker_are_no_markers(struct kunit *test)
{
	static const u64 words[] = { CUT - 1, BARRIER + 1, STRAND | BIT(16), STRAND | BIT_ULL(48) };

	for (u32 i = 0; i < ARRAY_SIZE(words); i++) {
		struct sample *sample = restart_with_task(test);

		sample_word(sample, words[i]);
		fixture_repeat(sample, 1);
		fixture_refuse(test, REASON(TARGET));
	}
}

static void new_strand_has_no_lut(struct kunit *test)
{
	const struct marker_row *row = test->param_value;
	struct sample *sample = fixture_restart(test);

	sample_add(sample, TASK(SAMPLE_STANDALONE, .ew = SAMPLE_LUT));
	sample_word(sample, row->word);
	fixture_repeat(sample, 1);
	if (row->forgets)
		KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(LUT_EMPTY))->task, 1);
	else
		fixture_accept(test);

	sample->source.word_count--;
	sample_add(sample, TASK(SAMPLE_STANDALONE, .ew = SAMPLE_LUT));
	fixture_accept(test);
}

static void reuse_weights(struct sample *sample)
{
	sample_set(sample, FIELD(CNA_CBUF_CON0, WEIGHT_REUSE), 1);
	fixture_close(sample);
}

static void new_strand_has_nothing_in_cbuf(struct kunit *test)
{
	const struct marker_row *row = test->param_value;
	struct sample *sample = restart_with_task(test);

	sample_word(sample, row->word);
	reuse_weights(sample);
	if (row->forgets)
		KUNIT_EXPECT_EQ(test, fixture_refuse(test, REASON(REUSE))->limit, DRM_SALVO_NONE);
	else
		fixture_accept(test);
}

static void restart_here(struct sample *sample, u32 *place)
{
	*place = sample->source.word_count;
	sample->source.restarts = place;
	sample->source.restart_count = 1;
}

static void restart_forgets_everything_and_keeps_the_kick(struct kunit *test)
{
	struct sample *sample = restart_with_task(test);
	u32 place;

	restart_here(sample, &place);
	sample_add(sample, TASK());
	KUNIT_EXPECT_EQ(test, fixture_accept(test)->kick_count, 1);

	sample = restart_with_task(test);
	restart_here(sample, &place);
	reuse_weights(sample);
	fixture_refuse(test, REASON(REUSE));

	sample = fixture_restart(test);
	sample_add(sample, TASK(SAMPLE_STANDALONE, .ew = SAMPLE_LUT));
	restart_here(sample, &place);
	fixture_close(sample);
	fixture_refuse(test, REASON(LUT_EMPTY));

	sample = restart_with_task(test);
	restart_here(sample, &place);
	sample_add(sample, TASK());
	sample->words[fixture_last_write(sample, DPU_DST_BASE_ADDR)] = 0;
	sample->source.reloc_count--;
	fixture_refuse(test, REASON(NO_RELOC));
}

static void moved_copy_equals_one_placed_there(struct kunit *test)
{
	struct salvo_image *image;
	u64 *first, *moved, *placed;

	add_two_phases(test);
	image = fixture_accept(test);
	first = kunit_kcalloc(test, 3 * image->word_count, sizeof(u64), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, first);
	moved = first + image->word_count;
	placed = moved + image->word_count;

	salvo_image_place(image, first, 0x90000);
	salvo_image_bind(image, first, SLOT_INPUT, 0x7000);
	salvo_image_move(image, moved, first, 0x3000 - 0x90000);
	salvo_image_place(image, placed, 0x3000);
	salvo_image_bind(image, moved, SLOT_INPUT, 0x8000);
	salvo_image_bind(image, placed, SLOT_INPUT, 0x8000);
	KUNIT_EXPECT_MEMEQ(test, moved, placed, image->word_count * sizeof(u64));
}

static void task_counter_stays_within_its_kick(struct kunit *test)
{
	const struct salvo_kick kick = { .first_task = 10, .task_count = 4 };

	KUNIT_EXPECT_EQ(test, salvo_kick_task(&kick, 0), 10);
	KUNIT_EXPECT_EQ(test, salvo_kick_task(&kick, 3), 13);
	KUNIT_EXPECT_EQ(test, salvo_kick_task(&kick, 4), 13);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(markers_end_kicks_and_make_strands),
	KUNIT_CASE(stepped_programs_keep_their_strands),
	KUNIT_CASE(strongest_of_several_markers_counts),
	KUNIT_CASE_PARAM(marker_stands_only_between_tasks, marker_gen_params),
	KUNIT_CASE(words_near_a_marker_are_no_markers),
	KUNIT_CASE_PARAM(new_strand_has_no_lut, marker_gen_params),
	KUNIT_CASE_PARAM(new_strand_has_nothing_in_cbuf, marker_gen_params),
	KUNIT_CASE(restart_forgets_everything_and_keeps_the_kick),
	KUNIT_CASE(moved_copy_equals_one_placed_there),
	KUNIT_CASE(task_counter_stays_within_its_kick),
	{}
};

static struct kunit_suite strand_suite = {
	.name = "salvo_strand",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(strand_suite);
