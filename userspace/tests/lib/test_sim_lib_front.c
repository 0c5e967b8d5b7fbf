// SPDX-License-Identifier: MIT
/* The attention front against float64, on every class of row that strains fp16. */
#include "tests/lib/support.h"

enum row_class { ORDINARY, TINY, SUBNORMAL, OUTLIER, SINGLE, EQUAL, HUGE, ZERO, CLASSES };

#define OUTLIER_COLUMN	7

static double value_of(u64 *state, enum row_class class, double scale, u32 column)
{
	if (class == EQUAL)
		return random_below(state, 2) ? scale : -scale;
	if (class == SINGLE)
		return column == OUTLIER_COLUMN ? scale : 0;
	if (class == OUTLIER && column == OUTLIER_COLUMN)
		return random_scale(state, 8000, HALF_MAX);
	return class == ZERO ? 0 : scale * random_normal(state);
}

static void fill_rows(u64 *state, struct matrix *x, u32 first_class)
{
	static const double scales[CLASSES][2] = {
		[ORDINARY] = { 0.01, 400 },
		[TINY] = { 0.0001, 0.01 },
		[SUBNORMAL] = { 0.000001, 0.0001 },
		[OUTLIER] = { 0.01, 30 },
		[SINGLE] = { 0.001, HALF_MAX },
		[EQUAL] = { 0.01, 8000 },
		[HUGE] = { 400, 8000 },
		[ZERO] = { 1, 1 },
	};
	u16 *values = x->data;

	for (u32 row = 0; row < x->rows; row++) {
		enum row_class class = (first_class + row) % CLASSES;
		double scale = random_scale(state, scales[class][0], scales[class][1]);

		if (class != SINGLE)
			scale = fmin(scale, 8.2e6 / x->columns);
		for (u32 column = 0; column < x->columns; column++)
			*values++ = half_from_float(value_of(state, class, scale, column));
	}
}

static void set_gain(struct matrix *gain, u32 column, float value)
{
	u16 bits = gain->type == ELEMENT_F16 ? half_from_float(value) : float_to_bits(value) >> 16;

	if (gain->data)
		((u16 *)gain->data)[column] = bits;
}

static void run_rounds(struct pass *pass, u64 *state, struct accuracy *accuracy)
{
	static const u32 positions[] = { 0, 63, 4095, 40000, 1000000, SALVO_POSITION_LIMIT - 512 };
	u32 tokens = pass->inputs[0].rows;

	/* Enough runs for every class to take a turn. */
	for (u32 first = 0; first < CLASSES; first += tokens) {
		fill_rows(state, &pass->inputs[0], first);
		pass->position = tokens < CLASSES ?
			positions[random_below(state, ARRAY_SIZE(positions))] : 40000;
		assert_ok(pass_run(pass));
		pass_check(pass, tokens, accuracy);
	}
}

static void assert_same_outputs(const struct pass *done, const struct salvo_chain_options *options)
{
	struct pass pass = { .layer = done->layer, .position = done->position };

	pass.inputs[0] = done->inputs[0];
	assert_ok(pass_compile(&pass, device, options));
	assert_ok(pass_run(&pass));
	for (u32 i = 0; i < 3; i++)
		assert_true(matrix_equal(&pass.outputs[i], &done->outputs[i]));
	pass.inputs[0] = (struct matrix){};
	pass_free(&pass);
}

static void check_front(const struct model_config *config, u32 tokens, u64 seed)
{
	struct accuracy accuracy[3] = {};
	struct layer layer;
	struct pass pass = { .layer = &layer };
	u64 state = seed * 1000 + tokens;

	layer_seed(&layer, PART_ATTENTION_FRONT, config, &state);
	/* Real models all but silence their outlier channel, and have very large key gains. */
	if (seed % 2) {
		set_gain(&layer.gain, OUTLIER_COLUMN, 0.005f);
		set_gain(&layer.k_gain, 50, 96);
	}
	pass_seed_inputs(&pass, tokens, &state);
	assert_ok(pass_compile(&pass, device, NULL));
	assert_int_equal(salvo_chain_get_info(pass.chain)->jobs, 1);
	assert_int_equal(salvo_chain_get_info(pass.chain)->kicks, 1);
	run_rounds(&pass, &state, accuracy);
	accuracy_merge(&accuracy[0], &accuracy[1]);
	accuracy_merge(&accuracy[0], &accuracy[2]);
	print_message("# hidden %u, %u tokens, %u tasks: error %.2e, 1 - cosine %.1e\n",
		      config->hidden, tokens, salvo_chain_get_info(pass.chain)->tasks,
		      accuracy->error, accuracy->cosine_gap);
	assert_true(accuracy_within_bound(accuracy));

	if (tokens <= 64 && !seed) {
		assert_same_outputs(&pass, SPREAD);
		assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_STEPPED));
		assert_same_outputs(&pass, NULL);
		assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_LINKED));
	}
	pass_free(&pass);
	layer_free(&layer);
}

static void check_token_counts(const char *shape)
{
	for (u32 round = 0; round < test_rounds(1); round++) {
		for (u32 seed = 2 * round; seed < 2 * round + 2; seed++) {
			check_front(layer_shape(shape), 1, seed);
			check_front(layer_shape(shape), 5, seed);
			check_front(layer_shape(shape), 64, seed);
		}
		check_front(layer_shape(shape), 512, round + 1);
	}
}

static void with_head_norm(void **state __maybe_unused)
{
	check_token_counts("qwen3-0.6b");
}

static void without_head_norm(void **state __maybe_unused)
{
	check_token_counts("smollm2-135m");
}

static void with_bias(void **state __maybe_unused)
{
	check_front(layer_shape("qwen2.5-0.5b"), 9, 0);
}

static void with_llama3_scaling(void **state __maybe_unused)
{
	check_front(layer_shape("llama-3.2-1b"), 8, 1);
}

static void with_other_sizes(void **state __maybe_unused)
{
	static const u32 sizes[][4] = {
		{ 4096, 2, 1, 256 }, { 2560, 5, 1, 80 }, { 1000, 7, 7, 96 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct model_config config = *layer_shape("qwen3-0.6b");

		config.hidden = sizes[i][0];
		config.heads = sizes[i][1];
		config.kv_heads = sizes[i][2];
		config.head_dim = sizes[i][3];
		check_front(&config, 17, i);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_head_norm),
		cmocka_unit_test(without_head_norm),
		cmocka_unit_test(with_bias),
		cmocka_unit_test(with_llama3_scaling),
		cmocka_unit_test(with_other_sizes),
	};

	return run_on_device(argc, argv, tests);
}
