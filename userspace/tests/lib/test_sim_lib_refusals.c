// SPDX-License-Identifier: MIT
/* Each wrong use gets its errno and a message that names the cause. */
#include "tests/lib/support.h"

#define WIDTH	256
#define EPSILON	0.00001f

static const struct salvo_array none;
static float values[WIDTH * WIDTH];
static struct salvo_chain *chain;
static struct salvo_tensor *x;

static void start_chain(u32 rows)
{
	salvo_chain_destroy(chain);
	chain = assert_made(salvo_chain_create(device, rows));
	x = assert_made(salvo_chain_input(chain, SALVO_F16, WIDTH));
	memset(values, 0, sizeof(values));
}

/* The step fails, and so does all that follows, with the same message. */
#define assert_step_refused(step, words) do {					\
	start_chain(2);								\
	assert_refused(!(step), EINVAL, words);					\
	assert_refused(!salvo_chain_silu(chain, x), EINVAL, words);		\
	assert_refused(salvo_chain_compile(chain, NULL), EINVAL, words);	\
} while (0)

static struct salvo_tensor *input(enum salvo_type type, u32 columns)
{
	return salvo_chain_input(chain, type, columns);
}

static void opening(void **state __maybe_unused)
{
	struct salvo_weights_desc desc = { sizeof(desc), 1, 1, .matrix = floats(values) };
	char *node = strdup(getenv("SALVO_DEVICE") ?: "");

	assert_refused(!salvo_device_open("/dev/null"), ENODEV, "/dev/null is not a DRM device");
	setenv("SALVO_DEVICE", "/nonexistent", 1);
	assert_refused(!salvo_device_open(NULL), ENOENT, "SALVO_DEVICE: cannot open /nonexistent");
	setenv("SALVO_DEVICE", node, 1);
	free(node);
	/* The failure survives weights and a chain that are built on it. */
	assert_refused(!salvo_weights_create(NULL, &desc), ENOENT, "nonexistent");
	assert_refused(salvo_chain_compile(salvo_chain_create(NULL, 1), NULL), ENOENT,
		       "nonexistent");
	assert_refused(salvo_device_set_dispatch(device, 4), EINVAL, "unknown dispatch mode 4");
}

static void operations(void **state __maybe_unused)
{
	struct salvo_rope *rope = create_rope(&(struct rope_config){ .theta = 100 }, 96, 0);
	struct salvo_chain *other = salvo_chain_create(device, 2);

	assert_refused(!salvo_chain_create(device, 0), EINVAL, "rows, not 0");
	assert_step_refused(input(SALVO_F32, 8), "fp16 or int8, not fp32");
	assert_step_refused(input(SALVO_F16, 0), "columns, not 0");
	assert_step_refused(salvo_chain_add(chain, x, input(SALVO_F16, 8)), "256 and 8 columns");
	assert_step_refused(salvo_chain_add(chain, x, NULL), "not one of this chain's");
	assert_step_refused(salvo_chain_silu(chain, salvo_chain_input(other, SALVO_F16, 8)),
			    "not one of this chain's");
	assert_step_refused(salvo_chain_silu(chain, input(SALVO_I8, 8)),
			    "is int8, and must be fp16");
	assert_step_refused(salvo_chain_rms_norm(chain, x, 96, none, EPSILON), "must divide 256");
	assert_step_refused(salvo_chain_rms_norm(chain, x, 8, none, EPSILON), "multiples of 16");
	assert_step_refused(salvo_chain_rms_norm(chain, x, WIDTH, none, 0), "epsilon is 0");
	assert_step_refused(salvo_chain_rms_norm(chain, x, WIDTH, none, NAN), "epsilon is nan");
	assert_step_refused(salvo_chain_rms_norm(chain, input(SALVO_F16, 8193), 8193, none,
						 EPSILON),
			    "1 to 8192 values");
	assert_step_refused(salvo_chain_rope(chain, x, rope), "not whole heads of 96");
	assert_step_refused(salvo_chain_softmax(chain, input(SALVO_F16, 32769), NULL), "32768");
	assert_step_refused(salvo_chain_output(chain, x), "is an input");
	assert_step_refused(!salvo_chain_compile(chain, NULL), "no output");
	salvo_chain_destroy(other);
	salvo_rope_destroy(rope);
}

static void layers(void **state __maybe_unused)
{
	struct salvo_weights_desc desc = { sizeof(desc), 3, 100, .matrix = floats(values) };
	struct salvo_weights_desc empty = { .size = sizeof(empty) };
	struct salvo_device *other = assert_made(salvo_device_open(NULL));
	struct salvo_weights *foreign = assert_made(salvo_weights_create(other, &desc));
	struct salvo_weights *narrow = assert_made(salvo_weights_create(device, &desc));

	assert_step_refused(salvo_chain_matmul(chain, x, salvo_weights_create(device, &empty)),
			    "the matrix has 0 outputs");
	assert_step_refused(salvo_chain_matmul(chain, x, foreign), "not on the chain's device");
	assert_step_refused(salvo_chain_matmul(chain, x, narrow), "256 columns, the weights 100");
	values[299] = 65520;
	assert_refused(!salvo_weights_create(device, &desc), ERANGE, "row 2 of the matrix");
	desc.bias = floats(&values[297]);
	assert_refused(!salvo_weights_create(device, &desc), ERANGE, "the bias of the matrix");
	desc.matrix.stride = 399;
	assert_refused(!salvo_weights_create(device, &desc), EINVAL, "stride of 399");
	desc.matrix.type = SALVO_I8;
	assert_refused(!salvo_weights_create(device, &desc), EINVAL, "takes no bias");
	desc.inputs = 131072;
	assert_refused(!salvo_weights_create(device, &desc), EINVAL, "1 to 131071");
	desc = (struct salvo_weights_desc){ sizeof(desc), 1 << 20, 1 << 20,
					    .matrix = floats(values) };
	assert_refused(!salvo_weights_create(device, &desc), ENOSPC, "address space");
	salvo_weights_destroy(foreign);
	salvo_weights_destroy(narrow);
	salvo_device_close(other);
}

static void structures_may_grow(void **state __maybe_unused)
{
	struct {
		struct salvo_rope_desc desc;
		u64 later;
	} longer = { .desc = { .size = sizeof(longer), .head_dim = 64, .theta = 100 } };

	salvo_rope_destroy(assert_made(salvo_rope_create(&longer.desc)));
	longer.later = 1;
	assert_refused(!salvo_rope_create(&longer.desc), E2BIG, "a field that libsalvo");
	longer.desc.size = 0;
	assert_refused(!salvo_rope_create(&longer.desc), EINVAL, "set it to its sizeof");
}

static void ropes(void **state __maybe_unused)
{
	static const double frequencies[] = { 1, NAN };
	static const struct {
		struct salvo_rope_desc desc;
		const char *words;
	} cases[] = {
		{ { .head_dim = 71, .theta = 1 }, "head_dim is 71" },
		{ { .head_dim = 1026, .theta = 1 }, "head_dim is 1026" },
		{ { .head_dim = 64, .theta = 1, .magnitude = -1 }, "magnitude is -1" },
		{ { .head_dim = 4, .frequencies = frequencies }, "pair 1 overflow" },
		{ { .head_dim = 64 }, "theta is 0" },
		{ { .head_dim = 64, .theta = 1, .pairing = 2 }, "pairing 2" },
		{ { .head_dim = 64, .theta = 1, .scaling = 3 }, "scaling 3" },
		{ { .head_dim = 64, .theta = 1, .scaling = 1 }, "factor is 0" },
		{ { 0, 64, 0, 1, SALVO_ROPE_SCALING_LLAMA3, 0, 8, 1, .high_freq_factor = 4 },
		  "original number" },
		{ { 0, 64, 0, 1, SALVO_ROPE_SCALING_LLAMA3, 8192, 8, 4, .high_freq_factor = 1 },
		  "low_freq_factor 4" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct salvo_rope_desc desc = cases[i].desc;

		desc.size = sizeof(desc);
		assert_refused(!salvo_rope_create(&desc), desc.frequencies ? ERANGE : EINVAL,
			       cases[i].words);
	}
}

static void fronts(void **state __maybe_unused)
{
	struct salvo_front_desc desc = {
		.size = sizeof(desc), .hidden = 64, .q_heads = 1, .kv_heads = 1, .epsilon = EPSILON,
		.norm_gain = floats(values), .q_matrix = floats(values), .k_matrix = floats(values),
	};
	struct salvo_tensor *qkv[3];
	struct salvo_front *front;

	start_chain(1);
	desc.rope = salvo_rope_create(&(struct salvo_rope_desc){ .size = 0 });
	assert_refused(!salvo_front_create(device, &desc), EINVAL, "salvo_rope_desc");
	desc.rope = create_rope(&(struct rope_config){ .theta = 100 }, 72, 0);
	assert_refused(!salvo_front_create(device, &desc), EINVAL, "head_dim is 72");
	salvo_rope_destroy(desc.rope);
	desc.rope = create_rope(&(struct rope_config){ .theta = 100 }, 64, 0);
	assert_refused(!salvo_front_create(device, &desc), EINVAL, "v_matrix is missing");
	desc.v_matrix = floats(values);
	assert_refused(!salvo_front_create(salvo_device_open("/dev/null"), &desc), ENODEV,
		       "not a DRM device");
	front = assert_made(salvo_front_create(device, &desc));
	assert_step_refused(!salvo_chain_front(chain, x, front, qkv), "hidden size is 64");
	desc.kv_heads = 0;
	assert_refused(!salvo_front_create(device, &desc), EINVAL, "0 key heads");
	desc.hidden = 8224;
	assert_refused(!salvo_front_create(device, &desc), EINVAL, "hidden size is 8224");
	salvo_front_destroy(front);
	salvo_rope_destroy(desc.rope);
}

static void compiling(void **state __maybe_unused)
{
	struct salvo_chain_options options = { .size = sizeof(options), .core_mask = 8 };

	start_chain(1);
	salvo_chain_output(chain, salvo_chain_silu(chain, x));
	assert_refused(salvo_chain_compile(chain, &options), EINVAL, "absent core");
	assert_refused(salvo_chain_run(chain), EINVAL, "not compiled");

	start_chain(1 << 20);
	salvo_chain_output(chain, salvo_chain_silu(chain, input(SALVO_F16, 1 << 20)));
	assert_refused(salvo_chain_compile(chain, NULL), ENOSPC, "address space");

	start_chain(1 << 20);
	for (int i = 0; i < 10; i++)
		x = salvo_chain_silu(chain, x);
	salvo_chain_output(chain, x);
	assert_refused(salvo_chain_compile(chain, NULL), E2BIG, "65536 tasks");
}

/* Each product has weights of its own. */
static int compile_products(u32 rows, u32 width, u32 count)
{
	struct salvo_weights_desc desc = { sizeof(desc), width, width, .matrix = floats(values) };

	start_chain(rows);
	x = input(SALVO_F16, width);
	while (count--) {
		struct salvo_weights *weights = assert_made(salvo_weights_create(device, &desc));

		x = salvo_chain_matmul(chain, x, weights);
		salvo_weights_destroy(weights);
	}
	salvo_chain_output(chain, x);
	return salvo_chain_compile(chain, NULL);
}

static void the_drivers_limits_in_a_chains_terms(void **state __maybe_unused)
{
	assert_ok(compile_products(1, 1, 1023));
	assert_refused(compile_products(1, 1, 1024), E2BIG, "at most 1023 weights");
	assert_refused(compile_products(1 << 16, WIDTH, 200), E2BIG, "use fewer rows");
	assert_non_null(strstr(salvo_last_error(), "timeout"));
}

static void reading_and_writing(void **state __maybe_unused)
{
	struct salvo_tensor *inner, *y;

	start_chain(2);
	inner = salvo_chain_name(chain, salvo_chain_silu(chain, x), "gate");
	y = salvo_chain_output(chain, salvo_chain_silu(chain, inner));
	assert_refused(salvo_tensor_write(x, floats(values)), EINVAL, "not compiled");
	assert_ok(salvo_chain_compile(chain, NULL));
	assert_refused(!salvo_chain_silu(chain, x), EINVAL, "already compiled");
	assert_refused(!salvo_chain_get_stage(chain, 2), EINVAL, "no stage 2");
	assert_refused(salvo_tensor_read(y, values, SALVO_F32, 0), ENODATA, "until a run");
	assert_refused(salvo_chain_wait(chain, 0), EINVAL, "no run in flight");
	assert_refused(salvo_tensor_write(y, floats(values)), EINVAL, "not an input");
	assert_refused(salvo_tensor_write(x, (struct salvo_array){ values, SALVO_I8, 0 }), EINVAL,
		       "holds int8");
	assert_ok(salvo_chain_set_position(chain, SALVO_POSITION_LIMIT - 2));
	assert_refused(salvo_chain_set_position(chain, UINT32_MAX), ERANGE, "position 4294967296");
	assert_refused(salvo_chain_set_positions(chain, (u32[]){ 0, 1 << 24 }), ERANGE, "of row 1");
	assert_ok(salvo_chain_run(chain));
	assert_refused(salvo_tensor_read(inner, values, SALVO_F32, 0), EINVAL,
		       "gate was not marked");
	assert_refused(salvo_tensor_read(y, values, SALVO_I32, 0), EINVAL, "read as int32");
	assert_refused(salvo_tensor_read(y, values, SALVO_F32, 8), EINVAL, "stride of 8");
}

static void a_row_past_the_norms_range(void **state __maybe_unused)
{
	float *row = &values[200 * WIDTH];
	struct salvo_tensor *y;

	start_chain(WIDTH);
	y = salvo_chain_output(chain, salvo_chain_rms_norm(chain, x, WIDTH, none, EPSILON));
	assert_ok(salvo_chain_compile(chain, NULL));
	for (int i = 0; i < WIDTH; i++)
		row[i] = -32432;
	assert_refused(salvo_tensor_write(x, floats(values)), ERANGE,
		       "row 200 of input is past the norm's range: its magnitudes");
	assert_refused(salvo_chain_run(chain), ERANGE, "refused");
	row[9] = 70000;
	assert_refused(salvo_tensor_write(x, floats(values)), ERANGE, "column 9 is not finite");
	row[9] = NAN;
	assert_refused(salvo_tensor_write(x, floats(values)), ERANGE, "column 9 is not finite");

	for (int i = 0; i < WIDTH; i++)
		row[i] = -32416;
	assert_ok(salvo_tensor_write(x, floats(values)));
	assert_ok(salvo_chain_run(chain));
	assert_ok(salvo_tensor_read(y, values, SALVO_F32, 0));
	assert_float_equal(row[0], -1, 0.003);
}

static void programs_and_jobs(void **state __maybe_unused)
{
	struct salvo_commands *commands = assert_made(salvo_commands_create());
	struct salvo_buffer *buffer = assert_made(salvo_buffer_create(device, 100));

	salvo_commands_write(commands, SALVO_BLOCK_DPU, 0x4030, 0);
	salvo_commands_write(commands, SALVO_BLOCK_CNA, 0x4030, 0);
	salvo_commands_wait(commands);
	assert_refused(!salvo_program_create(device, commands), EINVAL, "word 1");
	assert_refused(!salvo_buffer_create(device, 0), EINVAL, "empty");
	assert_ok(salvo_buffer_clean(buffer, 99, 1));
	assert_refused(salvo_buffer_invalidate(buffer, 99, 2), ERANGE, "100-byte buffer");
	assert_refused(!salvo_queue_create(device, 8, 0), EINVAL, "absent core");
	assert_refused(!salvo_queue_create(device, 0, 3), EINVAL, "unknown priority 3");
	assert_refused(salvo_jobs_submit(NULL, 0, NULL), EINVAL, "not 0");
	assert_refused(salvo_jobs_wait(NULL, 65, 0), E2BIG, "not 65");
	salvo_buffer_destroy(buffer);
	salvo_commands_destroy(commands);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opening),
		cmocka_unit_test(operations),
		cmocka_unit_test(layers),
		cmocka_unit_test(structures_may_grow),
		cmocka_unit_test(ropes),
		cmocka_unit_test(fronts),
		cmocka_unit_test(compiling),
		cmocka_unit_test(the_drivers_limits_in_a_chains_terms),
		cmocka_unit_test(reading_and_writing),
		cmocka_unit_test(a_row_past_the_norms_range),
		cmocka_unit_test(programs_and_jobs),
	};
	int failures = run_on_device(argc, argv, tests);

	salvo_chain_destroy(chain);
	return failures;
}
