// SPDX-License-Identifier: MIT
/* What can be done to a sequence besides feeding it in order, and what is refused. */
#include <poll.h>
#include <unistd.h>

#include "talk.h"

#define CAPACITY	320
#define ROW_WIDTH	(5 * 50)

static float rows[TOY_LAYERS][2][CAPACITY][ROW_WIDTH];
static struct talk talk;

static void read_all(float (*to)[2][CAPACITY][ROW_WIDTH])
{
	for (u32 i = 0; i < 2 * TOY_LAYERS; i++)
		assert_ok(salvo_sequence_read_cache(talk.sequence, i % 2, i / 2, 0, CAPACITY,
						    to[i / 2][i % 2], SALVO_F32,
						    sizeof(rows[0][0][0])));
}

static void the_cache_is_in_the_models_own_order(void **state __maybe_unused)
{
	for (u32 pairing = 0; pairing < 2; pairing++) {
		struct toy toy = toy_odd;

		toy.pairing = pairing;
		talk_start(&talk, toy, SALVO_F16, CAPACITY);
		talk_feed(&talk, 270, 0);
		read_all(rows);
		for (u32 i = 0; i < 2 * TOY_LAYERS; i++)
			for (u32 j = 0; j < 270 * ROW_WIDTH; j++)
				assert_float_equal(rows[i / 2][i % 2][j / ROW_WIDTH][j % ROW_WIDTH],
						   talk.toy.cache[i / 2][i % 2][j], 0.03);

		/* Restored into another sequence, in parts that share tiles and pages. */
		salvo_sequence_destroy(talk.sequence);
		talk.sequence = assert_made(salvo_sequence_create(talk.decoder, 2 * CAPACITY));
		for (u32 i = 0; i < 4 * TOY_LAYERS; i++) {
			u32 first = i % 2 ? 0 : 37, count = i % 2 ? 37 : 233;
			u32 half = i / 2 % 2, layer = i / 4;
			const float *saved = rows[layer][half][first];

			assert_ok(salvo_sequence_write_cache(talk.sequence, half, layer, first,
							     count, floats(saved)));
		}
		assert_ok(salvo_sequence_seek(talk.sequence, 270));
		talk_feed(&talk, 3, 3);
		talk_end(&talk);
	}
}

static void a_feed_changes_no_other_row(void **state __maybe_unused)
{
	static const u32 feeds[][2] = {
		{ 250, 9 }, { 254, 3 }, { 100, 64 }, { 64, 32 }, { 31, 1 },
	};
	static float after[TOY_LAYERS][2][CAPACITY][ROW_WIDTH];

	talk_start(&talk, toy_odd, SALVO_I8, CAPACITY);
	talk_feed(&talk, CAPACITY, 0);
	for (size_t i = 0; i < ARRAY_SIZE(feeds); i++) {
		read_all(rows);
		assert_ok(salvo_sequence_seek(talk.sequence, feeds[i][0]));
		talk_feed(&talk, feeds[i][1], 1);
		read_all(after);
		for (u32 j = 0; j < 2 * TOY_LAYERS * CAPACITY; j++) {
			u32 row = j % CAPACITY, half = j / CAPACITY;
			bool same = true;

			for (u32 k = 0; k < ROW_WIDTH; k++)
				same &= rows[half / 2][half % 2][row][k] ==
					after[half / 2][half % 2][row][k];
			/* In the first layer, a row stays if it gets the same token again. */
			if (row - feeds[i][0] >= feeds[i][1] || half >= 2)
				assert_int_equal(same, row - feeds[i][0] >= feeds[i][1]);
		}
	}
	talk_end(&talk);
}

/* Two conversations in one cache: rows of one parity, and rows past the feed's own. */
static void masks_and_positions(void **state __maybe_unused)
{
	static const u32 counts[] = { 1, 6, 140 };
	static float mask[140][CAPACITY];
	u32 positions[140];

	talk_start(&talk, toy_qwen2, SALVO_F16, CAPACITY);
	talk_feed(&talk, CAPACITY, 0);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct salvo_feed feed = talk_prepare(&talk, counts[i], counts[i]);

		for (u32 token = 0; token < feed.count; token++) {
			positions[token] = 100000 + token / 2;
			for (u32 row = 0; row < CAPACITY; row++)
				mask[token][row] = row % 2 == token % 2 &&
						   (row <= 10 + token || row > 300) ? 0 : -INFINITY;
		}
		feed.positions = positions;
		feed.mask = floats(mask[0]);
		feed.mask_length = CAPACITY;
		assert_ok(salvo_sequence_seek(talk.sequence, 10));
		assert_ok(salvo_sequence_feed(talk.sequence, &feed));
		talk_check(&talk, &feed, 10);
	}
	talk_end(&talk);
}

static void a_feed_in_flight(void **state __maybe_unused)
{
	static const u32 zeros[100];
	struct pollfd fence = { .events = POLLIN };
	struct salvo_sequence *other;
	struct salvo_feed feed;

	talk_start(&talk, toy_llama, SALVO_F16, CAPACITY);
	other = assert_made(salvo_sequence_create(talk.decoder, CAPACITY));
	feed = talk_prepare(&talk, 2, 2);
	control_model("task-ns=2000000");
	assert_ok(salvo_sequence_submit(talk.sequence, &feed, &fence.fd));
	assert_int_equal(poll(&fence, 1, 0), 0);
	assert_refused(salvo_sequence_wait(talk.sequence, 0), ETIME, "not ended");
	assert_refused(salvo_sequence_feed(talk.sequence, &feed), EBUSY, "in flight");
	assert_refused(salvo_sequence_seek(talk.sequence, 0), EBUSY, "in flight");
	control_model("task-ns=0");

	/* The other's turn overwrites the scratch, and loses nothing of ours. */
	assert_ok(salvo_sequence_submit(other, &(struct salvo_feed){
		.size = sizeof(feed), .count = 100, .ids = zeros,
	}, NULL));
	assert_int_equal(poll(&fence, 1, 0), 1);
	assert_ok(salvo_sequence_wait(talk.sequence, 0));
	talk_check(&talk, &feed, 0);
	assert_refused(salvo_sequence_wait(talk.sequence, 0), EINVAL, "no feed in flight");
	salvo_sequence_destroy(other);
	talk_feed(&talk, 1, 1);
	close(fence.fd);
	talk_end(&talk);
}

static void a_failed_feed_can_be_repeated(void **state __maybe_unused)
{
	static const u32 counts[] = { 1, 7, 150 };
	struct toy toy = toy_llama;

	toy.desc.flags = SALVO_DECODER_SPREAD;
	talk_start(&talk, toy, SALVO_I8, CAPACITY);
	talk_feed(&talk, 29, 1);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		struct salvo_feed feed = talk_prepare(&talk, counts[i], 1);
		u32 first = salvo_sequence_position(talk.sequence);

		control_model("inject=dma-error,task=25");
		assert_refused(salvo_sequence_feed(talk.sequence, &feed), EIO, "the job");
		assert_int_equal(salvo_sequence_position(talk.sequence), first);
		assert_ok(salvo_sequence_feed(talk.sequence, &feed));
		talk_check(&talk, &feed, first);
	}
	talk_end(&talk);
}

/* A key that makes its score overflow spoils the next layer's rows, and their neighbours. */
static void an_overflow_leaves_a_cache_that_works(void **state __maybe_unused)
{
	float huge[3 * 32];
	struct salvo_feed feed;

	talk_start(&talk, toy_llama, SALVO_F16, CAPACITY);
	talk_feed(&talk, 40, 1);
	for (size_t i = 0; i < ARRAY_SIZE(huge); i++)
		huge[i] = i % 3 ? 60000 : -60000;
	assert_ok(salvo_sequence_write_cache(talk.sequence, SALVO_CACHE_K, 0, 39, 1, floats(huge)));
	feed = talk_prepare(&talk, 1, 1);
	assert_refused(salvo_sequence_feed(talk.sequence, &feed), ERANGE, "position is now 32");
	talk_feed(&talk, 8, 8);
	talk_feed(&talk, 1, 1);
	talk_end(&talk);
}

#define assert_feed_refused(change, code, words) do {				\
	struct salvo_feed feed = talk_prepare(&talk, 2, 1);			\
	change;									\
	assert_refused(salvo_sequence_feed(talk.sequence, &feed), code, words);	\
} while (0)

static void set_mask(struct salvo_feed *feed, const float *mask)
{
	feed->mask = floats(mask);
	feed->mask_length = 2;
}

static void set_embeddings(struct salvo_feed *feed, float value)
{
	rows[0][0][1][0] = value;
	feed->ids = NULL;
	feed->embeddings = (struct salvo_array){ rows, SALVO_F32, sizeof(rows[0][0][0]) };
}

static void bad_feeds(void **state __maybe_unused)
{
	static const float masks[][4] = { { 0, 0, 0, 0 }, { 0, -INFINITY, -INFINITY, -INFINITY },
					  { 0, -INFINITY, NAN, 0 } };

	talk_start(&talk, toy_llama, SALVO_F16, 3);
	assert_feed_refused(feed.count = 0, EINVAL, "a feed of 0 tokens");
	assert_feed_refused(feed.logits = NULL, EINVAL, "logits is missing");
	assert_feed_refused(feed.ids = NULL, EINVAL, "either ids or embeddings");
	assert_feed_refused(talk.ids[1] = 256, ERANGE, "token 1 has id 256");
	assert_feed_refused(feed.positions = ((u32[]){ 0, 1 << 24 }), ERANGE, "of token 1");
	assert_feed_refused(set_mask(&feed, masks[0]), EINVAL, "token 0 a later one");
	assert_feed_refused(set_mask(&feed, masks[1]), EINVAL, "every row from token 1");
	assert_feed_refused(set_mask(&feed, masks[2]), EINVAL, "nan for token 1");
	assert_feed_refused(set_embeddings(&feed, 1e30f), ERANGE, "an embedding is too large");
	talk_feed(&talk, 2, 1);
	assert_feed_refused(feed.count = 2, ENOSPC, "capacity of 3");
	assert_refused(salvo_sequence_seek(talk.sequence, 4), ERANGE, "position 4");
	assert_refused(salvo_sequence_read_cache(talk.sequence, 0, 0, 2, 2, rows, SALVO_F32, 0),
		       ERANGE, "2 rows from row 2");
	assert_refused(salvo_sequence_write_cache(talk.sequence, 0, 0, 0, 3, floats(rows[0][0][0])),
		       ERANGE, "row 2 for the cache");
	talk_feed(&talk, 1, 1);
	talk_end(&talk);
}

static int fail_to_read(void *context __maybe_unused, u32 first __maybe_unused,
			u32 count __maybe_unused, void *to __maybe_unused)
{
	errno = ENOLINK;
	return -1;
}

static void bad_models(void **state __maybe_unused)
{
	struct salvo_decoder *decoder;
	struct toy toy = toy_qwen3, other;
	float **tensors = toy.tensors[1];

	toy_seed(&toy, 1);
	other = toy;
	other.desc.kv_heads = 3;
	assert_refused(!toy_create(&other, device), EINVAL, "8 query heads do not divide among 3");
	other = toy;
	other.desc.hidden = 8193;
	assert_refused(!toy_create(&other, device), EINVAL, "the hidden size is 8193");
	other.desc.hidden = 8192;
	other.desc.layers = 1000;
	assert_refused(!toy_create(&other, device), ENOSPC, "address space");

	decoder = assert_made(toy_create(&toy, device));
	assert_refused(salvo_decoder_load(decoder, SALVO_PART_UP, 1,
					  floats(tensors[SALVO_PART_UP])),
		       EINVAL, "the up matrix of layer 1 needs the gain");
	assert_refused(salvo_decoder_load(decoder, SALVO_PART_HEAD, 1, floats(tensors[0])), EINVAL,
		       "the head has no layer 1");
	assert_refused(salvo_decoder_load_rows(decoder, SALVO_PART_O, 1, fail_to_read, NULL),
		       ENOLINK, "row 0 of the O matrix of layer 1");
	tensors[SALVO_PART_DOWN][999] = NAN;
	assert_refused(salvo_decoder_load(decoder, SALVO_PART_DOWN, 1,
					  floats(tensors[SALVO_PART_DOWN])),
		       ERANGE, "the down matrix of layer 1 has values that are not finite");
	assert_refused(!salvo_sequence_create(decoder, 1), ENODATA, "norm of layer 0 has not been");
	tensors[SALVO_PART_DOWN][999] = 0;
	toy_load(&toy, decoder);
	assert_refused(!salvo_sequence_create(decoder, 32769), EINVAL, "1 to 32768 tokens");
	assert_refused(!salvo_sequence_create(decoder, 0), EINVAL, "1 to 32768 tokens");
	assert_refused(salvo_decoder_estimate(decoder, UINT32_MAX, 2, 1, NULL,
					      &(struct salvo_feed_cost){
						      .size = sizeof(struct salvo_feed_cost) }),
		       EINVAL, "not 4294967297");
	/* A sequence that was refused leaves the decoder open to more tensors. */
	assert_refused(salvo_decoder_load(decoder, 0, 1, floats(tensors[0])), EEXIST, "already");
	salvo_sequence_destroy(assert_made(salvo_sequence_create(decoder, 1)));
	assert_refused(salvo_decoder_load(decoder, SALVO_PART_Q_BIAS, 1, floats(tensors[1])), EBUSY,
		       "has had a sequence");
	salvo_decoder_destroy(decoder);
	toy_free(&toy);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cache_is_in_the_models_own_order),
		cmocka_unit_test(a_feed_changes_no_other_row),
		cmocka_unit_test(masks_and_positions),
		cmocka_unit_test(a_feed_in_flight),
		cmocka_unit_test(a_failed_feed_can_be_repeated),
		cmocka_unit_test(an_overflow_leaves_a_cache_that_works),
		cmocka_unit_test(bad_feeds),
		cmocka_unit_test(bad_models),
	};

	return run_on_device(argc, argv, tests);
}
