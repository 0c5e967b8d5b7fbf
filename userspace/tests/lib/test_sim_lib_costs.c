// SPDX-License-Identifier: MIT
/* What a run costs, counted by this program and by the model. */
#include "calls.h"
#include "tests/lib/support.h"

#define QWEN3_WEIGHT_BYTES	(4096 * 1024 * 2)

static struct layer layer;
static struct pass pass;

/* Compiles, and counts the second run: a new input and position in, and every output out. */
static const struct salvo_chain_info *measure(const char *shape, enum model_part part, u32 tokens,
					      const struct salvo_chain_options *options)
{
	u64 state = 1;

	pass_free(&pass);
	layer_free(&layer);
	layer_seed(&layer, part, layer_shape(shape), &state);
	pass = (struct pass){ .layer = &layer };
	pass_seed_inputs(&pass, tokens, &state);
	allocations = 0;
	assert_ok(pass_compile(&pass, device, options));
	assert_int_not_equal(allocations, 0);
	assert_ok(pass_run(&pass));

	control_model("clear");
	pass.position = 40000;
	ioctls = 0;
	allocations = 0;
	assert_ok(pass_run(&pass));
	assert_int_equal(allocations, 0);
	assert_int_equal(ioctls, 2);
	return salvo_chain_get_info(pass.chain);
}

static u64 data_bytes(void)
{
	return model_count("dram_read") + model_count("dram_write");
}

static u64 all_bytes(void)
{
	return data_bytes() + model_count("command_read");
}

/* Returns the bytes of the caller's weights. The stages must account for all but the commands. */
static u64 check_stages(const struct salvo_chain_info *info)
{
	u64 weights = 0, other = 0;

	for (u32 i = 0; i < info->stages; i++) {
		const struct salvo_stage *stage = salvo_chain_get_stage(pass.chain, i);

		print_message("# %-10s %3u tasks %8ju + %8ju bytes\n", stage->name, stage->tasks,
			      (uintmax_t)stage->weight_bytes, (uintmax_t)stage->other_bytes);
		weights += stage->weight_bytes;
		other += stage->other_bytes;
	}
	print_message("# commands %ju bytes; all but the weights %ju\n",
		      (uintmax_t)model_count("command_read"), (uintmax_t)(all_bytes() - weights));
	assert_int_equal(weights + other, data_bytes());
	assert_int_equal(info->tasks, model_count("tasks"));
	return weights;
}

static void a_front_is_one_kick_and_one_interrupt(void **state __maybe_unused)
{
	static const u32 tokens[] = { 1, 5, 64, 512 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(tokens); i++) {
		measure(i % 2 ? "qwen3-0.6b" : "smollm2-135m", PART_ATTENTION_FRONT, tokens[i / 2],
			NULL);
		assert_int_equal(model_count("kicks"), 1);
		assert_int_equal(model_count("irqs"), 1);
	}
}

static void a_feed_forward_half_is_one_kick_and_one_interrupt(void **state __maybe_unused)
{
	check_stages(measure("smollm2-135m", PART_FEED_FORWARD, 70, NULL));
	assert_int_equal(model_count("kicks"), 1);
	assert_int_equal(model_count("irqs"), 1);
}

static void traffic_of_a_decode_step(void **state __maybe_unused)
{
	assert_int_equal(check_stages(measure("qwen3-0.6b", PART_ATTENTION_FRONT, 1, NULL)),
			 QWEN3_WEIGHT_BYTES);
	assert_in_range(all_bytes() - QWEN3_WEIGHT_BYTES, 0, 410000);
}

static void traffic_of_64_tokens(void **state __maybe_unused)
{
	assert_int_equal(check_stages(measure("qwen3-0.6b", PART_ATTENTION_FRONT, 64, NULL)),
			 QWEN3_WEIGHT_BYTES);
	assert_in_range(all_bytes() - QWEN3_WEIGHT_BYTES, 0, 11100000);
}

static void check_spread(const char *shape, enum model_part part, u32 tokens)
{
	u64 busiest;

	/* Slow enough that the first strand outlasts the start of the last. */
	control_model("task-ns=1000000");
	assert_int_equal(measure(shape, part, tokens, SPREAD)->jobs, 1);
	control_model("task-ns=auto");
	busiest = max(model_count("core0_bytes"), model_count("core1_bytes"));
	busiest = max(busiest, model_count("core2_bytes"));
	print_message("# %s, %u tokens: the busiest core moves %.1f%% of %ju bytes\n", shape,
		      tokens,
		      100.0 * busiest / data_bytes(), (uintmax_t)data_bytes());
	assert_int_equal(model_count("max_busy"), 3);
	assert_int_equal(model_count("irqs"), salvo_chain_get_info(pass.chain)->kicks);
	assert_in_range(busiest, 0, data_bytes() * 2 / 5);
}

static void three_cores_share_the_work(void **state __maybe_unused)
{
	check_spread("qwen3-0.6b", PART_ATTENTION_FRONT, 1);
	assert_int_equal(check_stages(salvo_chain_get_info(pass.chain)), QWEN3_WEIGHT_BYTES);
	check_spread("smollm2-135m", PART_ATTENTION_FRONT, 1);
	check_spread("qwen2.5-0.5b", PART_ATTENTION_FRONT, 1);
	check_spread("smollm2-135m", PART_FEED_FORWARD, 100);
	/* Barriers let the strands exchange operands, so each weight is read once. */
	check_spread("qwen3-0.6b", PART_FEED_FORWARD, 1);
	assert_int_equal(check_stages(salvo_chain_get_info(pass.chain)),
			 (2048 + 3 * 3072) * 1024 * 2);
}

static u64 scratch_of(u32 operations)
{
	struct salvo_chain *chain = salvo_chain_create(device, 1000);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, 64);
	u64 bytes;

	while (operations--)
		x = salvo_chain_add(chain, x, x);
	salvo_chain_output(chain, x);
	assert_ok(salvo_chain_compile(chain, NULL));
	bytes = salvo_chain_get_info(chain)->scratch_bytes;
	salvo_chain_destroy(chain);
	return bytes;
}

static void scratch_is_shared_by_lifetime(void **state __maybe_unused)
{
	assert_int_equal(scratch_of(1), 0);
	assert_in_range(scratch_of(2), 1, 1000 * 64 * 2 / 3);
	assert_int_equal(scratch_of(50), 2 * scratch_of(2));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_front_is_one_kick_and_one_interrupt),
		cmocka_unit_test(a_feed_forward_half_is_one_kick_and_one_interrupt),
		cmocka_unit_test(traffic_of_a_decode_step),
		cmocka_unit_test(traffic_of_64_tokens),
		cmocka_unit_test(three_cores_share_the_work),
		cmocka_unit_test(scratch_is_shared_by_lifetime),
	};

	return run_on_device(argc, argv, tests);
}
