// SPDX-License-Identifier: MIT
/*
 * The probes. Each departs as little as it can from what boards have run, so that its answer is its
 * own. Memory starts as zeros, which is what a task finds if it reads early.
 */
#include "probe_programs.h"

#include <math.h>

#include "half.h"

/* Most tasks take a cube of this shape to another. */
#define ROWS		4U
#define CHANNELS	32U
#define VALUES		(ROWS * CHANNELS)
#define CUBE_BYTES	(VALUES * sizeof(u16))
#define LANES		8U
/* A race may be lost only now and then. */
#define REPEATS		4U

/* The int8 product: two rows of digits, and more kernels than the one group known to give fp16. */
#define DIGITS		64U
#define PRODUCTS	128U
#define INT8_TILE	32U

/* The table turns an index into the fp16 value of this many times it. */
#define TABLE_UNIT	(1.0f / BIT(19))
#define TABLE_STEP	32

#define ROUNDER		(1.5f * BIT(23))

static u16 *halves(u8 *memory, u32 at)
{
	return (u16 *)(memory + at);
}

static float value_at(const struct probe *probe, u32 at, u32 index)
{
	return half_to_float(halves(probe->memory, at)[index]);
}

static void want(struct probe *probe, u32 at, u32 index, float value)
{
	halves(probe->wanted, at)[index] = half_from_float(value);
}

/* An odd number within @limit of zero, which differs from place to place. */
static int odd_number(u32 place, int limit)
{
	return (int)((place * 2654435761U >> 12) % (limit + 1)) * 2 - limit;
}

static u32 add_values(struct probe *probe, u32 count, int limit, float unit)
{
	u32 at = probe_input(probe, count * sizeof(u16));

	for (u32 i = 0; i < count; i++)
		halves(probe->memory, at)[i] =
			half_from_float((float)odd_number(at + i, limit) * unit);
	return at;
}

static u32 add_bytes(struct probe *probe, u32 count, int limit)
{
	u32 at = probe_input(probe, count);

	for (u32 i = 0; i < count; i++)
		probe->memory[at + i] = odd_number(at + i, limit);
	return at;
}

/* Weights that multiply each channel by @factor. */
static u32 add_diagonal(struct probe *probe, float factor)
{
	u32 at = probe_input(probe, CHANNELS * CHANNELS * sizeof(u16));

	for (u32 i = 0; i < CHANNELS; i++)
		halves(probe->memory, at)[i * CHANNELS + i] = half_from_float(factor);
	return at;
}

/* A task from a cube to a new one, which is a CONV if it has weights. */
static u32 on_cube(struct probe *probe, struct probe_task task)
{
	task.rows = ROWS;
	task.channels = CHANNELS;
	task.kernels = task.weights ? CHANNELS : 0;
	task.out = probe_result(probe, CUBE_BYTES);
	return probe_task(probe, task);
}

#define cube_task(probe, ...) on_cube(probe, (struct probe_task){ __VA_ARGS__ })
#define any_task(probe, ...) probe_task(probe, (struct probe_task){ __VA_ARGS__ })
#define pool_task(probe, ...) probe_pool(probe, (struct probe_pool){ __VA_ARGS__ })

/* Each kind of fp16 task feeds a CONV and a PASS, as the input and as the operand. */
void probe_linked(struct probe *probe)
{
	u32 first = add_values(probe, VALUES, 7, 0.25f), x = first;
	u32 weights = add_values(probe, CHANNELS * CHANNELS, 3, 1.0f / 16);

	x = cube_task(probe, .in = x, .op = PROBE_MULTIPLY, .operand = x);
	x = cube_task(probe, .in = x, .weights = weights);
	x = cube_task(probe, .in = x, .op = PROBE_DIVIDE, .operand = first);
	x = cube_task(probe, .in = x, .weights = weights);
	x = cube_task(probe, .in = first, .weights = weights, .op = PROBE_MULTIPLY, .operand = x);
	x = cube_task(probe, .in = x, .weights = weights);
	x = cube_task(probe, .in = first, .op = PROBE_MULTIPLY_PLANES, .operand = x);
	x = cube_task(probe, .in = x, .op = PROBE_ADD, .operand = first);
	cube_task(probe, .in = first, .weights = weights, .op = PROBE_ADD, .operand = x);
}

/* The same addresses take new weights again and again, and those written last are read first. */
void probe_written_weights(struct probe *probe)
{
	const u32 matrix = CHANNELS * CHANNELS, copied = 8 * matrix;
	u32 x = add_values(probe, VALUES, 7, 1), identity = add_diagonal(probe, 1);
	u32 source = add_values(probe, copied + REPEATS * VALUES, 7, 1);
	u32 copy = probe_input(probe, copied * sizeof(u16));
	u32 weights = copy + (copied - matrix) * sizeof(u16);

	for (u32 i = 0; i < REPEATS; i++, source += CUBE_BYTES) {
		any_task(probe, .in = source, .out = copy, .rows = copied / LANES,
			 .channels = LANES);
		cube_task(probe, .in = x, .weights = weights);
		any_task(probe, .in = source, .out = weights, .rows = CHANNELS, .rows_out = true,
			 .channels = CHANNELS, .weights = identity, .kernels = CHANNELS);
		cube_task(probe, .in = x, .weights = weights);
	}
}

/* The window is square, and the pool leaves one cube's worth. */
void probe_pool_in_chain(struct probe *probe)
{
	u32 identity = add_diagonal(probe, 1);

	for (u32 i = 0; i < 2 * REPEATS; i++) {
		u32 x = add_values(probe, 4 * VALUES, 255, 1);

		x = any_task(probe, .in = x, .out = probe_result(probe, 4 * CUBE_BYTES),
			     .rows = 4 * ROWS, .channels = CHANNELS, .weights = identity,
			     .kernels = CHANNELS);
		x = pool_task(probe, .in = x, .out = probe_result(probe, CUBE_BYTES), .width = 8,
			      .height = 8, .window_width = 2, .window_height = 2, .step_down = 2);
		cube_task(probe, .in = x, .weights = i % 2 ? 0 : identity);
	}
}

void probe_constant_with_operand(struct probe *probe)
{
	static const enum probe_op ops[] = { PROBE_ADD, PROBE_MULTIPLY, PROBE_MULTIPLY_PLANES };
	u32 x = add_values(probe, VALUES, 15, 1), y = add_values(probe, VALUES, 7, 1);
	u32 identity = add_diagonal(probe, 1);

	/* A CONV cannot multiply by planes. */
	for (u32 kind = 0; kind < 5; kind++) {
		enum probe_op op = ops[kind / 2];
		u32 out = cube_task(probe, .in = x, .weights = kind % 2 ? identity : 0,
				    .bs = { 3, 0.5f }, .bn = { 0.25f, -3 }, .op = op, .operand = y);

		for (u32 i = 0; i < VALUES; i++) {
			u32 channel = i / (ROWS * LANES) * LANES + i % LANES;
			float a = (value_at(probe, x, i) + 3) * 0.5f * -3 + 0.25f;
			float b = value_at(probe, y, op == PROBE_MULTIPLY_PLANES ? channel : i);

			want(probe, out, i, op == PROBE_ADD ? a + b : a * b);
		}
	}
}

void probe_subnormals(struct probe *probe)
{
	const float least = 1.0f / BIT(24), large = 4096;
	u32 small = add_values(probe, VALUES, 255, least), x = add_values(probe, VALUES, 7, 1024);
	u32 as_input = cube_task(probe, .in = small, .weights = add_diagonal(probe, large));
	u32 as_weights = cube_task(probe, .in = x, .weights = add_diagonal(probe, 3 * least));
	u32 as_factor = cube_task(probe, .in = small, .op = PROBE_MULTIPLY, .operand = x);
	u32 as_operand = cube_task(probe, .in = x, .op = PROBE_MULTIPLY, .operand = small);
	u32 as_result = cube_task(probe, .in = small, .op = PROBE_ADD, .operand = small);

	for (u32 i = 0; i < VALUES; i++) {
		float a = value_at(probe, small, i), b = value_at(probe, x, i);

		want(probe, as_input, i, a * large);
		want(probe, as_weights, i, b * 3 * least);
		want(probe, as_factor, i, a * b);
		want(probe, as_operand, i, a * b);
		want(probe, as_result, i, a + a);
	}
}

/* The gaps are compared too. */
void probe_pass_pitch(struct probe *probe)
{
	static const struct {
		u32 rows, pitch;
	} shapes[] = { { 1, 48 }, { 4, 1024 }, { 4, 2048 }, { 64, 8192 } };
	const u32 planes = CHANNELS / LANES;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		u32 rows = shapes[i].rows, pitch = shapes[i].pitch, plane = rows * PROBE_ATOM;
		u32 in = add_values(probe, rows * CHANNELS, 255, 1);
		u32 out = probe_result(probe, planes * pitch);

		any_task(probe, .in = in, .out = out, .rows = rows, .channels = CHANNELS,
			 .out_pitch = pitch);
		for (u32 left = planes; left; left--, in += plane, out += pitch)
			memcpy(probe->wanted + out, probe->memory + in, plane);
	}
}

static void pool_columns(struct probe *probe, u32 in, u32 width, u32 window, u32 step,
			 u32 windows)
{
	u32 row = width * LANES, out = probe_result(probe, windows * width * PROBE_ATOM);

	pool_task(probe, .in = in, .out = out, .width = width, .window_width = 1,
		  .height = (windows - 1) * step + window, .window_height = window,
		  .step_down = step);
	for (u32 i = 0; i < windows * row; i++) {
		float most = -INFINITY;

		for (u32 y = i / row * step; y < i / row * step + window; y++)
			most = max(most, value_at(probe, in, y * row + i % row));
		want(probe, out, i, most);
	}
}

void probe_tall_pool(struct probe *probe)
{
	const u32 widest = 512, tallest = 16;
	u32 in = add_values(probe, widest * tallest * LANES, 1023, 1);

	for (u32 window = 2; window <= tallest; window++) {
		pool_columns(probe, in, 1 + window % 5, window, window, 1 + window % 3);
		pool_columns(probe, in, 1 + window % 4, window, 1 + window / 2 - window % 2, 3);
	}
	pool_columns(probe, in, 1, tallest, tallest, 32);
	pool_columns(probe, in, 192, tallest, tallest - 1, 2);
	pool_columns(probe, in, widest, 2, 2, 2);
	pool_columns(probe, in, widest, tallest, tallest, 1);
}

static s8 *int8_weight(const struct probe *probe, u32 weights, u32 kernel, u32 channel)
{
	u32 tile = kernel / INT8_TILE * (DIGITS / INT8_TILE) + channel / INT8_TILE;

	return (s8 *)probe->memory + weights + (tile * INT8_TILE + kernel % INT8_TILE) * INT8_TILE +
	       channel % INT8_TILE;
}

/* An int8 CONV that keeps the even bytes of each row of a cube. */
static u32 pick_even_bytes(struct probe *probe, u32 in, bool rows_out)
{
	u32 weights = probe_input(probe, INT8_TILE * DIGITS);

	for (u32 n = 0; n < INT8_TILE; n++)
		*int8_weight(probe, weights, n, 2 * n) = 1;
	return any_task(probe, .in = in, .out = probe_result(probe, ROWS * INT8_TILE), .rows = ROWS,
			.channels = DIGITS, .weights = weights, .kernels = INT8_TILE,
			.in_type = PROBE_I8, .out_type = PROBE_I8, .rows_out = rows_out);
}

/* Half of the values are ties. From ROUNDER on, a float's low bits are a whole number's. */
void probe_digits(struct probe *probe)
{
	u32 x = add_values(probe, VALUES, 1023, 0.25f), y = add_values(probe, VALUES, 63, 2);
	u32 bytes = add_bytes(probe, ROWS * DIGITS, 127), out;

	for (u32 i = 0; i < VALUES; i += 2)
		halves(probe->memory, x)[i] = half_from_float(2 * value_at(probe, x, i));
	out = any_task(probe, .in = x, .out = probe_result(probe, VALUES * sizeof(float)),
		       .rows = ROWS, .channels = CHANNELS, .weights = add_diagonal(probe, 1),
		       .kernels = CHANNELS, .out_type = PROBE_F32, .bn = { .add = ROUNDER },
		       .op = PROBE_ADD, .operand = y);
	for (u32 i = 0; i < VALUES; i++) {
		u32 atom = (i / (ROWS * LANES) * 2 + i % LANES / 4) * ROWS + i / LANES % ROWS;
		float sum = value_at(probe, x, i) + ROUNDER + value_at(probe, y, i);

		memcpy(probe->wanted + out + (atom * 4 + i % 4) * sizeof(sum), &sum, sizeof(sum));
	}

	out = pick_even_bytes(probe, bytes, true);
	for (u32 i = 0; i < ROWS * INT8_TILE; i++) {
		u32 row = i / INT8_TILE, channel = 2 * (i % INT8_TILE);
		u32 atom = channel / PROBE_ATOM * ROWS + row;

		probe->wanted[out + i] =
			probe->memory[bytes + atom * PROBE_ATOM + channel % PROBE_ATOM];
	}
}

/* Two rows of digits at @in times small weights, into a cube of 16-bit values. */
static struct probe_task int8_product(struct probe *probe, u32 in)
{
	struct probe_task product = {
		.in = in, .rows = 2, .channels = DIGITS, .rows_in = true, .kernels = PRODUCTS,
		.in_type = PROBE_I8, .out_type = PROBE_I16,
	};

	product.weights = add_bytes(probe, PRODUCTS * DIGITS, 3);
	product.out = probe_result(probe, 2 * PRODUCTS * sizeof(u16));
	return product;
}

/* Value @index of the product's output, before it is stored. */
static float int8_result(const struct probe *probe, const struct probe_task *product, u32 index)
{
	u32 row = index / LANES % 2, kernel = index / (2 * LANES) * LANES + index % LANES;
	const s8 *digits = (const s8 *)probe->memory + product->in + row * DIGITS;
	int sum = 0;

	for (u32 k = 0; k < DIGITS; k++)
		sum += digits[k] * *int8_weight(probe, product->weights, kernel, k);
	return (float)lrint(sum * (double)product->scale / BIT(product->shift));
}

void probe_int8_to_fp16(struct probe *probe)
{
	struct probe_task product = int8_product(probe, add_bytes(probe, 2 * DIGITS, 9));

	product.out_type = PROBE_F16;
	product.scale = 17001;
	product.shift = 9;
	probe_task(probe, product);
	for (u32 i = 0; i < 2 * PRODUCTS; i++)
		want(probe, product.out, i, int8_result(probe, &product, i));
}

/*
 * fp16's bits are linear between powers of two, so interpolating them converts an integer. The
 * indices are multiples of four that fp16 holds, so no rounding enters.
 */
static void convert_by_table(struct probe_task *product, u16 table[2 * PROBE_TABLE_ENTRIES])
{
	const int last = PROBE_TABLE_ENTRIES - 1;

	for (int i = 0; i <= last; i++) {
		table[last + 1 + i] = half_from_float((float)(i * TABLE_STEP) * TABLE_UNIT);
		table[last - i] = table[last + 1 + i] | HALF_SIGN;
	}
	product->table = table;
	product->scale = BIT(14);
	product->shift = 12;
}

void probe_int16_table(struct probe *probe)
{
	struct probe_task product = int8_product(probe, add_bytes(probe, 2 * DIGITS, 9));
	u16 table[2 * PROBE_TABLE_ENTRIES];

	convert_by_table(&product, table);
	probe_task(probe, product);
	for (u32 i = 0; i < 2 * PRODUCTS; i++)
		want(probe, product.out, i, int8_result(probe, &product, i) * TABLE_UNIT);
}

/* Each kind of fp16 task comes before an int8 CONV, and after one with and without the table. */
void probe_mixed_precision(struct probe *probe)
{
	u32 identity = add_diagonal(probe, 1);
	u16 table[2 * PROBE_TABLE_ENTRIES];

	for (u32 i = 0; i < 2 * REPEATS; i++) {
		/* From 1024 on, the low byte of an fp16 value is a whole number's. */
		u32 x = cube_task(probe, .in = add_values(probe, VALUES, 9, 1), .bn = { 1536, 1 },
				  .weights = i & 1 ? identity : 0);
		struct probe_task product = int8_product(probe, pick_even_bytes(probe, x, false));

		/* Without the table, the product's bits are no fp16 numbers. */
		if (i & 2 && probe->has_int16_table) {
			convert_by_table(&product, table);
			x = product.out;
		}
		probe_task(probe, product);
		cube_task(probe, .in = x, .weights = i & 4 ? identity : 0);
	}
}
