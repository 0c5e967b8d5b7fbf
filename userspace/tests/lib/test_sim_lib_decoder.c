// SPDX-License-Identifier: MIT
/* A decoder's logits, against float64. */
#include "talk.h"

static const enum salvo_type types[] = { SALVO_F16, SALVO_I8 };

/* Every size of program and of head, from aligned rows and others, and over a bucket's edge. */
static void converse(struct talk *talk)
{
	static const u32 feeds[][2] = {
		{ 1, 1 }, { 1, 1 }, { 3, 3 }, { 8, 8 }, { 15, 1 }, { 7, 2 }, { 28, 0 }, { 1, 1 },
		{ 1, 1 }, { 40, 5 }, { 2, 1 }, { 146, 146 }, { 6, 6 }, { 1, 0 }, { 1, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(feeds); i++)
		talk_feed(talk, feeds[i][0], feeds[i][1]);
	assert_ok(salvo_sequence_seek(talk->sequence, 45));
	talk_feed(talk, 1, 1);
	talk_feed(talk, 20, 20);
}

static void each_family(void **state __maybe_unused)
{
	const struct toy *toys[] = { &toy_llama, &toy_mistral, &toy_qwen2, &toy_qwen3, &toy_odd };
	struct talk talk;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(toys); i++) {
		talk_start(&talk, *toys[i / 2], types[i % 2], 300);
		converse(&talk);
		print_message("# toy %zu, %s: worst KL %.1e\n", i / 2,
			      salvo_decoder_get_info(talk.decoder)->route, talk.worst);
		talk_end(&talk);
	}
}

static u64 digest_on(enum salvo_type weights, u32 core_mask, u32 flags)
{
	struct toy toy = toy_qwen3;
	struct talk talk;

	toy.desc.core_mask = core_mask;
	toy.desc.flags = flags;
	talk_start(&talk, toy, weights, 160);
	talk_feed(&talk, 128, 1);
	talk_feed(&talk, 1, 1);
	talk_feed(&talk, 5, 5);
	talk_end(&talk);
	return talk.digest;
}

static void any_cores_and_any_order_give_the_same_bytes(void **state __maybe_unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		u64 digest = digest_on(types[i], 0, 0);

		assert_int_equal(digest_on(types[i], 5, SALVO_DECODER_SPREAD), digest);
		assert_int_equal(digest_on(types[i], 0, SALVO_DECODER_SPREAD), digest);
		control_model("strands=reverse");
		assert_int_equal(digest_on(types[i], 0, SALVO_DECODER_SPREAD), digest);
		control_model("strands=written");
		assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_STEPPED));
		assert_int_equal(digest_on(types[i], 0, SALVO_DECODER_SPREAD), digest);
		assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_LINKED));
	}
}

/* Past the five-task norm, with sliced matrices; and with more parts than cores. */
static void wide_models(void **state __maybe_unused)
{
	static const u32 sizes[][2] = { { 8192, 64 }, { 5120, 32 }, { 32, 12320 } };
	struct talk talk;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct toy toy = toy_mistral;

		toy.desc.layers = 1;
		toy.desc.q_heads = 1;
		toy.desc.vocabulary = 40;
		toy.desc.hidden = sizes[i / 2][0];
		toy.desc.intermediate = sizes[i / 2][1];
		toy.desc.flags = SALVO_DECODER_SPREAD;
		talk_start(&talk, toy, types[i % 2], 64);
		talk_feed(&talk, 9, 2);
		talk_feed(&talk, 1, 1);
		talk_end(&talk);
	}
}

static void scaled_toy(struct talk *talk, enum salvo_type weights, u32 parts, float factor)
{
	*talk = (struct talk){ .toy = toy_llama };
	talk->toy.desc.weights = weights;
	talk->toy.desc.epsilon = 0.0001f;
	toy_seed(&talk->toy, 64);
	for (u32 part = 0; part < TOY_PARTS; part++)
		if (parts & BIT(part))
			toy_scale(&talk->toy, part, factor);
	talk_open(talk, device);
}

/* At 2^16 the state passes both 65,504 and the five-task norm's range. */
static void states_of_any_size(void **state __maybe_unused)
{
	static const float factors[] = { 1.0f / 256, 256, 65536 };
	struct talk talk;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(factors); i++) {
		u32 writers = BIT(SALVO_PART_O) | BIT(SALVO_PART_DOWN) |
			      (factors[i / 2] < 1000 ? BIT(SALVO_PART_EMBEDDING) : 0);

		scaled_toy(&talk, types[i % 2], writers, factors[i / 2]);
		talk_feed(&talk, 1, 1);
		talk_feed(&talk, 12, 12);
		talk_feed(&talk, 1, 1);
		talk_end(&talk);
	}
}

static void every_overflow_is_an_error(void **state __maybe_unused)
{
	static const struct {
		u32 parts;
		float factor;
	} cases[] = {
		{ BIT(SALVO_PART_Q) | BIT(SALVO_PART_K), 400 },
		{ BIT(SALVO_PART_K), 1e5f },
		{ BIT(SALVO_PART_V), 1e5f },
		{ BIT(SALVO_PART_GATE) | BIT(SALVO_PART_UP), 3000 },
		{ BIT(SALVO_PART_UP) | BIT(SALVO_PART_DOWN), 10000 },
		{ BIT(SALVO_PART_HEAD), 4e4f },
	};
	static const u32 counts[] = { 1, 4, 20 };
	struct talk talk;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		scaled_toy(&talk, types[i % 2], cases[i / 2].parts, cases[i / 2].factor);
		for (size_t j = 0; j < ARRAY_SIZE(counts); j++) {
			struct salvo_feed feed = talk_prepare(&talk, counts[j], 1);

			assert_refused(salvo_sequence_feed(talk.sequence, &feed), ERANGE,
				       "fp16 overflowed");
			assert_int_equal(salvo_sequence_position(talk.sequence), 0);
		}
		talk_end(&talk);
	}
}

/* Returns whether it ran. A probe is cached by its handle, so each run opens one. */
static bool right_or_refused(enum salvo_type weights, const char *name)
{
	struct salvo_device *handle = assert_made(salvo_device_open(NULL));
	struct talk talk = { .toy = toy_qwen3 };
	struct salvo_decoder *trial;

	talk.toy.desc.weights = weights;
	talk.toy.desc.flags = SALVO_DECODER_SPREAD;
	toy_seed(&talk.toy, 64);
	trial = toy_create(&talk.toy, handle);
	if (trial) {
		talk_open(&talk, handle);
		talk_feed(&talk, 33, 1);
		talk_feed(&talk, 1, 1);
		talk_feed(&talk, 4, 4);
	} else {
		assert_refused(true, EOPNOTSUPP, name);
	}
	salvo_decoder_destroy(trial);
	salvo_device_close(handle);
	talk_end(&talk);
	return trial;
}

static void each_false_assumption_is_avoided_or_named(void **state __maybe_unused)
{
	const u32 refused = BIT(SALVO_ASSUME_CONSTANT_WITH_OPERAND) | BIT(SALVO_ASSUME_SUBNORMALS) |
			    BIT(SALVO_ASSUME_PASS_PITCH) | BIT(SALVO_ASSUME_TALL_POOL);
	char command[64];

	for (u32 i = 0; salvo_assumption_name(i); i++) {
		const char *name = i ? salvo_assumption_name(i) : "stale-chain";

		snprintf(command, sizeof(command), "%s=%s", name, i ? "off" : "on");
		control_model(command);
		assert_int_equal(right_or_refused(SALVO_F16, name), !(refused & BIT(i)));
		assert_int_equal(right_or_refused(SALVO_I8, name),
				 !(refused & BIT(i)) && i != SALVO_ASSUME_DIGITS);
		snprintf(command, sizeof(command), "%s=%s", name, i ? "on" : "off");
		control_model(command);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_family),
		cmocka_unit_test(any_cores_and_any_order_give_the_same_bytes),
		cmocka_unit_test(wide_models),
		cmocka_unit_test(states_of_any_size),
		cmocka_unit_test(every_overflow_is_an_error),
		cmocka_unit_test(each_false_assumption_is_avoided_or_named),
	};

	return run_on_device(argc, argv, tests);
}
