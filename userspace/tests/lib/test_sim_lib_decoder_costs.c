// SPDX-License-Identifier: MIT
/* What a decoder's feeds cost, counted by this program and by the model. */
#include "calls.h"
#include "talk.h"

static struct salvo_feed_cost estimate(struct salvo_decoder *decoder, u32 position, u32 count,
				       u32 logit_rows)
{
	struct salvo_feed_cost cost = { .size = sizeof(cost) };

	assert_ok(salvo_decoder_estimate(decoder, position, count, logit_rows, NULL, &cost));
	return cost;
}

/* Returns the ioctls of a feed, and holds its estimate to what the model counts. */
static u32 count_feed(struct talk *talk, u32 count)
{
	struct salvo_feed_cost cost =
		estimate(talk->decoder, salvo_sequence_position(talk->sequence), count, 1);
	struct salvo_feed feed = talk_prepare(talk, count, 1);
	u32 calls;

	control_model("clear");
	ioctls = 0;
	allocations = 0;
	assert_ok(salvo_sequence_feed(talk->sequence, &feed));
	calls = ioctls;
	assert_true(calls > 2 * cost.jobs || !allocations);
	assert_int_equal(model_count("tasks"), cost.tasks);
	assert_int_equal(model_count("irqs"), cost.kicks);
	assert_int_equal(model_count("dram_read") + model_count("dram_write"),
			 cost.weight_bytes + cost.other_bytes);
	return calls;
}

static void a_step_is_two_calls_but_once_a_bucket(void **state __maybe_unused)
{
	struct toy toy = toy_mistral;
	struct talk talk;

	for (u32 i = 0; i < 2; i++) {
		u32 compiled = 0;

		toy.desc.flags = i ? SALVO_DECODER_SPREAD : 0;
		talk_start(&talk, toy, i ? SALVO_I8 : SALVO_F16, 600);
		count_feed(&talk, 240);
		for (u32 step = 0; step < 40; step++) {
			compiled += count_feed(&talk, 1) > 2;
			assert_true(i || model_count("kicks") == 1);
		}
		assert_int_equal(compiled, 2);
		talk_end(&talk);
	}
}

static void a_tile_too_large_for_one_job_is_cut_smaller(void **state __maybe_unused)
{
	struct salvo_feed feed;
	struct talk talk;

	talk_start(&talk, toy_llama, SALVO_F16, 256);
	programs_to_refuse = 2;
	talk_feed(&talk, 128, 128);
	assert_int_equal(programs_to_refuse, 0);

	/* One row cannot be cut. */
	programs_to_refuse = 1;
	feed = talk_prepare(&talk, 1, 1);
	assert_refused(salvo_sequence_feed(talk.sequence, &feed), E2BIG, "too large");
	talk_feed(&talk, 1, 1);
	talk_end(&talk);
}

/* With no matrix, which an estimate does not need. */
static struct salvo_decoder *create(struct toy toy, enum salvo_type weights, u32 flags)
{
	static const float gain[128];
	struct salvo_decoder *decoder;

	toy.desc.size = sizeof(toy.desc);
	toy.desc.epsilon = 0.000001f;
	toy.desc.weights = weights;
	toy.desc.flags = flags;
	decoder = assert_made(toy_create(&toy, device));
	for (u32 i = 0; toy.extras && i < 2 * toy.desc.layers; i++)
		assert_ok(salvo_decoder_load(decoder, SALVO_PART_Q_NORM + i % 2, i / 2,
					     floats(gain)));
	return decoder;
}

static const struct toy smollm2 = {
	.desc = { 0, 30, 576, 1536, 9, 3, .vocabulary = 49152 }, .head_dim = 64,
};

static const struct toy qwen3 = {
	.desc = { 0, 28, 1024, 3072, 16, 8, .vocabulary = 151936 },
	.head_dim = 128,
	.extras = TOY_HEAD_NORMS,
};

static void tasks_of_a_layer_on_one_core(void **state __maybe_unused)
{
	for (u32 i = 0; i < 2; i++) {
		struct salvo_decoder *decoder = create(i ? qwen3 : smollm2, SALVO_F16, 0);
		struct salvo_feed_cost step = estimate(decoder, 127, 1, 1);
		struct salvo_feed_cost part = estimate(decoder, 0, 40, 1);
		struct salvo_feed_cost whole = estimate(decoder, 0, 64, 1);
		double ratio = (double)(part.weight_bytes + part.other_bytes) /
			       (whole.weight_bytes + whole.other_bytes);

		print_message("# %u tasks a layer, %u in all; 40 tokens move %.3f of 64's bytes\n",
			      step.layer_tasks, step.tasks, ratio);
		assert_in_range(step.layer_tasks, 1, i ? 138 : 105);
		assert_int_equal(step.kicks, DIV_ROUND_UP(step.tasks, 4095));
		assert_true(ratio <= 1.1);
		salvo_decoder_destroy(decoder);
	}
}

static void three_cores_read_each_weight_once(void **state __maybe_unused)
{
	struct salvo_decoder *decoder = create(qwen3, SALVO_I8, SALVO_DECODER_SPREAD);
	struct salvo_feed_cost step = estimate(decoder, 128, 1, 1);

	assert_int_equal(step.jobs, 1);
	assert_int_equal(step.kicks, 171);
	assert_int_equal(step.weight_bytes, 28 * 15728640 + 151936 * 1024);
	assert_true(step.busiest_core_bytes <= 0.37 * (step.weight_bytes + step.other_bytes));
	assert_int_equal(estimate(decoder, 0, 128, 1).jobs, 1);
	assert_int_equal(estimate(decoder, 30, 8, 8).jobs, 1);
	salvo_decoder_destroy(decoder);
}

static void sequences_share_all_but_their_caches(void **state __maybe_unused)
{
	const u64 cache = TOY_LAYERS * 2 * 256 * 3 * 32 * sizeof(u16);
	struct salvo_sequence *first;
	struct talk talk;
	u64 before;

	talk_start(&talk, toy_llama, SALVO_F16, 256);
	talk_feed(&talk, 1, 1);
	before = salvo_decoder_get_info(talk.decoder)->memory_bytes;
	first = talk.sequence;
	talk.sequence = assert_made(salvo_sequence_create(talk.decoder, 256));
	assert_int_equal(count_feed(&talk, 1), 2);
	assert_in_range(salvo_decoder_get_info(talk.decoder)->memory_bytes - before, cache,
			cache + 8192);
	salvo_sequence_destroy(first);
	assert_int_equal(salvo_decoder_get_info(talk.decoder)->memory_bytes, before);
	talk_end(&talk);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_step_is_two_calls_but_once_a_bucket),
		cmocka_unit_test(a_tile_too_large_for_one_job_is_cut_smaller),
		cmocka_unit_test(tasks_of_a_layer_on_one_core),
		cmocka_unit_test(three_cores_read_each_weight_once),
		cmocka_unit_test(sequences_share_all_but_their_caches),
	};

	return run_on_device(argc, argv, tests);
}
