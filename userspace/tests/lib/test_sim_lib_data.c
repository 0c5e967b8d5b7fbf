// SPDX-License-Identifier: MIT
/* The caller's data in every type, stride and alignment, and rows that must not affect others. */
#include "tests/lib/support.h"

#define ROWS		11
#define COLUMNS		1061
#define GUARD		0xa5

static size_t size_of(enum salvo_type type)
{
	return type == SALVO_F32 ? sizeof(float) : sizeof(u16);
}

/* Exact in all three types. */
static float value_at(size_t row, size_t column)
{
	return (float)((row * 31 + column * 7) % 255) / 8 - 16;
}

/* At an odd address and an odd stride, with guard bytes between the rows. */
static struct salvo_array awkward_array(u8 *memory, size_t size, enum salvo_type type, float factor)
{
	struct salvo_array array = { memory + 1, type, COLUMNS * size_of(type) + 3 };

	memset(memory, GUARD, size);
	for (size_t row = 0; row < ROWS; row++) {
		for (size_t column = 0; column < COLUMNS; column++) {
			float value = factor * value_at(row, column);
			u16 bits = type == SALVO_F16 ? half_from_float(value) :
						       float_to_bits(value) >> 16;

			memcpy(memory + 1 + row * array.stride + column * size_of(type),
			       type == SALVO_F32 ? (void *)&value : &bits, size_of(type));
		}
	}
	return array;
}

static u8 given[ROWS * (COLUMNS * 4 + 3) + 1], got[sizeof(given)], want[sizeof(given)];

static void inputs_and_outputs(void **state __maybe_unused)
{
	struct salvo_chain *chain = salvo_chain_create(device, ROWS);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, COLUMNS);
	struct salvo_tensor *y = salvo_chain_output(chain, salvo_chain_add(chain, x, x));

	assert_ok(salvo_chain_compile(chain, SPREAD));
	for (enum salvo_type in = SALVO_F16; in <= SALVO_F32; in++) {
		float factor = 1 << in;

		assert_ok(salvo_tensor_write(x, awkward_array(given, sizeof(given), in, factor)));
		assert_ok(salvo_chain_run(chain));
		for (enum salvo_type out = SALVO_F16; out <= SALVO_F32; out += 2) {
			size_t stride = awkward_array(want, sizeof(want), out, 2 * factor).stride;

			memset(got, GUARD, sizeof(got));
			assert_ok(salvo_tensor_read(y, got + 1, out, stride));
			assert_memory_equal(got, want, sizeof(got));
		}
	}
	salvo_chain_destroy(chain);
}

static void weights(void **state __maybe_unused)
{
	static float picker[COLUMNS] = { [COLUMNS - 1] = 1 };

	for (enum salvo_type type = SALVO_F16; type <= SALVO_F32; type++) {
		struct salvo_array array = awkward_array(given, sizeof(given), type, 1);
		struct salvo_weights_desc desc = { sizeof(desc), ROWS, COLUMNS, array,
						   .bias = array };
		struct salvo_weights *layer = assert_made(salvo_weights_create(device, &desc));
		struct salvo_chain *chain = salvo_chain_create(device, 1);
		struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, COLUMNS);
		struct salvo_tensor *y = salvo_chain_matmul(chain, x, layer);
		float result[ROWS];

		salvo_chain_output(chain, y);
		salvo_weights_destroy(layer);
		assert_ok(salvo_chain_compile(chain, NULL));
		assert_ok(salvo_tensor_write(x, floats(picker)));
		assert_ok(salvo_chain_run(chain));
		assert_ok(salvo_tensor_read(y, result, SALVO_F32, 0));
		for (size_t i = 0; i < ROWS; i++)
			assert_float_equal(result[i], value_at(i, COLUMNS - 1) + value_at(0, i), 0);
		salvo_chain_destroy(chain);
	}
}

static void quantising(void **state __maybe_unused)
{
	static s8 steps[ROWS * COLUMNS];
	float scales[ROWS], result[4], flat[2] = {};

	for (enum salvo_type type = SALVO_F16; type <= SALVO_F32; type++) {
		struct salvo_array array = awkward_array(given, sizeof(given), type, 1);

		assert_ok(salvo_quantize(array, ROWS, COLUMNS, steps, scales));
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			assert_float_equal(scales[i / COLUMNS], 16.0f / 127, 0);
			assert_float_equal(steps[i], value_at(i / COLUMNS, i % COLUMNS) * 127 / 16,
					   0.5);
		}
	}
	assert_ok(salvo_quantize(floats(flat), 1, 2, steps, scales));
	assert_true(!steps[0] && !steps[1] && !scales[0]);
	flat[1] = NAN;
	assert_refused(salvo_quantize(floats(flat), 2, 1, steps, scales), ERANGE, "row 1");

	salvo_dequantize((s32[]){ 1, 2, 3, -4 }, 2, 2, (float[]){ 1, 10 }, (float[]){ 2, 3 },
			 result);
	assert_memory_equal(result, ((float[]){ 2, 6, 60, -120 }), sizeof(result));
}

static void rotate(struct salvo_rope_desc desc, u32 position, float *head)
{
	struct salvo_rope *rope = assert_made(salvo_rope_create(&desc));
	struct salvo_chain *chain = salvo_chain_create(device, 1);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, desc.head_dim);
	struct salvo_tensor *y = salvo_chain_output(chain, salvo_chain_rope(chain, x, rope));

	for (u32 i = 0; i < desc.head_dim; i++)
		head[i] = i < desc.head_dim / 2;
	assert_ok(salvo_chain_compile(chain, NULL));
	assert_ok(salvo_tensor_write(x, floats(head)));
	if (position)
		assert_ok(salvo_chain_set_position(chain, position));
	assert_ok(salvo_chain_run(chain));
	assert_ok(salvo_tensor_read(y, head, SALVO_F32, 0));
	salvo_chain_destroy(chain);
	salvo_rope_destroy(rope);
}

static void linear_rope_scaling(void **state __maybe_unused)
{
	struct salvo_rope_desc desc = { sizeof(desc), 1024, .theta = 10000, .factor = 4,
					.scaling = SALVO_ROPE_SCALING_LINEAR };
	float head[1024];

	for (u32 position = 0; position < 2000; position += 1001) {
		rotate(desc, position, head);
		for (int i = 0; i < 512; i++) {
			double angle = position / 4.0 * pow(10000, -i / 512.0);

			assert_float_equal(head[i], cos(angle), 0.0003);
			assert_float_equal(head[512 + i], sin(angle), 0.0003);
		}
	}
}

/* Every operation that mixes channels, at a head size that is not whole runs. */
static struct salvo_tensor *mix(struct salvo_chain *chain, struct salvo_tensor *x)
{
	const struct rope_config config = { .theta = 99 };

	for (enum salvo_pairing pairing = 0; pairing < 2; pairing++) {
		struct salvo_rope *rope = create_rope(&config, 80, pairing);

		x = salvo_chain_rope(chain, x, rope);
		salvo_rope_destroy(rope);
	}
	x = salvo_chain_rms_norm(chain, x, 80, (struct salvo_array){}, 0.001f);
	x = salvo_chain_rms_norm(chain, x, 240, (struct salvo_array){}, 0.001f);
	return salvo_chain_softmax(chain, x, NULL);
}

static void a_nan_spoils_only_its_own_row_of_its_own_run(void **state __maybe_unused)
{
	struct salvo_chain *chain = salvo_chain_create(device, 3);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, 240);
	struct salvo_tensor *y = salvo_chain_output(chain, mix(chain, x));
	float values[3][240], results[3][3][240];

	assert_ok(salvo_chain_compile(chain, NULL));
	for (int run = 0; run < 3; run++) {
		for (size_t i = 0; i < 3 * 240; i++)
			values[i / 240][i % 240] = run == 1 && i / 240 == 1 ? NAN : value_at(0, i);
		assert_ok(salvo_tensor_write(x, floats(*values)));
		assert_ok(salvo_chain_run(chain));
		assert_ok(salvo_tensor_read(y, results[run], SALVO_F32, 0));
	}
	assert_true(results[0][1][0] > 0);
	assert_memory_not_equal(results[1][1], results[0][1], sizeof(**results));
	assert_memory_equal(results[1][0], results[0][0], sizeof(**results));
	assert_memory_equal(results[1][2], results[0][2], sizeof(**results));
	assert_memory_equal(results[2], results[0], sizeof(*results));
	salvo_chain_destroy(chain);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inputs_and_outputs),
		cmocka_unit_test(weights),
		cmocka_unit_test(quantising),
		cmocka_unit_test(linear_rope_scaling),
		cmocka_unit_test(a_nan_spoils_only_its_own_row_of_its_own_run),
	};

	return run_on_device(argc, argv, tests);
}
