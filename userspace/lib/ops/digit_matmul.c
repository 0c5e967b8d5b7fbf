// SPDX-License-Identifier: MIT
/* A product with int8 weights. Each token is two rows of digits, whose sums are joined in fp16. */
#include "digit_matmul.h"

#include <math.h>

#include "half.h"
#include "matmul.h"
#include "quantize.h"
#include "tables.h"

/* Room is left for the low digit's sum. */
#define MAX_DIRECT_SUM	64000.0

/*
 * Low digits are rounding errors, so their sum has this deviation over the length of the weights.
 * The table's range is narrow and holds 8 of them. The direct route holds 20, and then overflows.
 */
#define LOW_DEVIATION	18.5
#define TABLE_SPAN	8
#define DIRECT_SPAN	20

/*
 * Scaling sums as they are made saves a pass. But they are then stored as integers in one unit, so
 * the longest row of weights must be at most this many times as long as their mean.
 */
#define MAX_SPREAD	4.0

#define SCALE_BITS	14
#define MAX_SCALE_LOG2	15

/* Some of the columns, which one convolution makes for each slice. */
struct product {
	struct lowering *lowering;
	const struct salvo_weights *weights;
	struct cube digits;
	struct digit_scale scale;
	u32 rows;
	struct column_range columns;
	/* Of those columns. */
	float largest_scale;
	/* What the convolution multiplies its sums by. */
	struct integer_stage shrink;
	/* What its stored sums must be multiplied by to be those again. */
	double restore;
	/* What joined sums are worth, in the column with the largest scale if they still differ. */
	double factor;
};

static struct address make_channel_factors(const struct product *product, double largest)
{
	const float *scales = product->weights->scales + product->columns.first;
	u32 groups = product->columns.count / ATOM_HALVES;
	struct channel_factors *data = constant_start(product->lowering, groups * sizeof(*data));

	for (u32 i = 0; data && i < product->columns.count; i++)
		data[i / ATOM_HALVES].factors[i % ATOM_HALVES] =
			(s16)lrint(largest * scales[i] / product->largest_scale);
	return constant_finish(product->lowering, data, groups, sizeof(*data) / ATOM_BYTES, 0).at;
}

/* Returns the largest factor with which the sums stay within what the route holds. */
static double choose_shrink(struct product *product)
{
	const struct salvo_weights *weights = product->weights;
	const float *lengths = weights->lengths + product->columns.first;
	const float *scales = weights->scales + product->columns.first;
	double high = MAX_HIGH_DIGIT + 1 + sqrt(weights->inputs) / 2, factor;
	float steps = 1, longest = 0, total = 0;

	for (u32 i = 0; i < product->columns.count; i++) {
		product->largest_scale = max(product->largest_scale, scales[i]);
		steps = scales[i] ? max(steps, lengths[i] / scales[i]) : steps;
		longest = max(longest, lengths[i]);
		total += lengths[i];
	}
	product->largest_scale = product->largest_scale ?: 1;
	product->shrink.has_factors = product->rows > 1 &&
				      longest <= MAX_SPREAD * total / product->columns.count;
	if (product->shrink.has_factors)
		steps = max(longest / product->largest_scale, 1.0f);

	if (product->lowering->route == ROUTE_TABLE)
		factor = LUT_REACH / fmax(high, TABLE_SPAN * LOW_DEVIATION) / steps;
	else
		factor = MAX_DIRECT_SUM / fmax(high, DIRECT_SPAN * LOW_DEVIATION) / steps;
	product->shrink.shift = SCALE_BITS - ilogb(factor);
	product->shrink.scale = (u16)ldexp(factor, product->shrink.shift);
	if (product->shrink.has_factors)
		product->shrink.factors = make_channel_factors(product, product->shrink.scale);
	return ldexp(product->shrink.scale, -product->shrink.shift);
}

/* Returns scratch with one slice's sums. */
static struct cube multiply(const struct product *product, u32 slice)
{
	struct lowering *lowering = product->lowering;
	struct task task = matmul_slice(lowering, product->weights, product->digits, slice,
					product->columns.first);

	task.precision = lowering->route == ROUTE_TABLE ? INT8_TO_INT16 : INT8_TO_FP16;
	task.lut = lowering->route == ROUTE_TABLE ? &half_table : NULL;
	task.integer = product->shrink;
	task.out = scratch_take(lowering, product->columns.count / ATOM_HALVES, 2 * product->rows);
	emit_convolution(lowering, task);
	return task.out;
}

/* A task that takes @sums as lines and makes @planes atoms of each. It has no output yet. */
static struct task join(const struct product *product, struct cube sums, u32 planes)
{
	struct task task = { .in = cube_lines(sums, 2 * planes) };
	struct matrix weights;

	/* They were written before the digits were, so any cut has been made. */
	if (product->scale.joining_weights.planes) {
		task.weights = product->scale.joining_weights.at;
		return task;
	}
	weights = matrix_start(product->lowering, planes * ATOM_HALVES, 2 * planes * ATOM_HALVES);
	for (u32 output = 0; output < weights.outputs; output++) {
		matrix_set(weights, output, high_digit_input(output), 1);
		matrix_set(weights, output, high_digit_input(output) + ATOM_HALVES,
			   1.0f / DIGIT_BASE);
	}
	task.weights = matrix_finish(product->lowering, weights);
	return task;
}

/*
 * Has @task multiply by @factor and by each column's share of the largest scale. The operand has
 * that many @rows, and takes the columns a row at a time.
 */
static void scale_columns(const struct product *product, struct task *task, u32 rows,
			  double factor)
{
	struct column_range columns = product->columns;
	int lift = min(max(ilogb(factor) + 20, 0), MAX_SCALE_LOG2);
	u32 width = rows > 1 ? GROUP_CHANNELS : columns.count;
	u16 *data = constant_start(product->lowering, sizeof(u16) * columns.count);
	const float *scales = product->weights->scales + columns.first;
	float unit = ldexpf(1, lift) / product->largest_scale;

	for (u32 i = 0; data && i < columns.count; i++)
		data[cube_index(i / width, i % width, rows)] = half_from_float(scales[i] * unit);
	task->operand = constant_finish(product->lowering, data, width / ATOM_HALVES, rows, 0);
	task_scale(task, ldexp(factor, -lift));
}

/* With one row, the task that joins the sums scales them too. */
static void finish_one_row(const struct product *product, struct cube out)
{
	struct cube sums = multiply(product, 0);
	struct task task = join(product, sums, GROUP_PLANES);

	task.op = OP_MULTIPLY;
	task.out = cube_lines(out, GROUP_PLANES);
	scale_columns(product, &task, task.out.rows, product->restore * product->factor);
	emit_convolution(product->lowering, task);
	scratch_give_back(product->lowering, sums);
}

/* @out = the joined sums of all slices, times @factor. */
static void join_slices(const struct product *product, struct cube out, double factor)
{
	struct lowering *lowering = product->lowering;
	u32 slices = weights_slices(product->weights);
	u32 planes = product->rows > 1 ? 2 * RUN_PLANES : GROUP_PLANES;
	struct cube so_far = {};

	for (u32 slice = 0; slice < slices; slice++) {
		struct cube sums = multiply(product, slice), next = {};
		struct task task = join(product, sums, planes);

		/* An operand cannot be row-major. */
		if (slice + 1 < slices)
			next = scratch_like(lowering, cube_fold(out, planes));
		task.out = next.planes ? next : cube_lines(out, planes);
		task.op = slice ? OP_ADD : OP_NONE;
		task.operand = so_far;
		task_scale(&task, product->restore * factor);
		emit_convolution(lowering, task);
		scratch_give_back(lowering, sums);
		scratch_replace(lowering, &so_far, next);
	}
}

/* @out = the joined sums, times their columns' shares of the largest scale and @factor. */
static void join_and_scale(const struct product *product, struct cube out, double factor)
{
	/* Joining weights that have the row's factor leave no room to put off the rest. */
	double early = product->scale.joining_weights.planes ? factor : 1;
	struct task scale = { .op = OP_MULTIPLY_PLANES, .out = out };

	if (product->shrink.has_factors) {
		join_slices(product, out, factor);
		return;
	}
	scale.in = scratch_like(product->lowering, out);
	join_slices(product, scale.in, early);
	scale_columns(product, &scale, 1, factor / early);
	emit_pass(product->lowering, scale);
	scratch_give_back(product->lowering, scale.in);
}

static void finish_with_row_factors(const struct product *product, struct cube out)
{
	struct task task = {
		.in = product->scale.row_factors,
		.op = OP_MULTIPLY,
		.operand = scratch_like(product->lowering, out),
		.out = out,
	};

	join_and_scale(product, task.operand, 1);
	task_scale(&task, product->factor);
	emit_broadcast(product->lowering, task, 0, 1, 1);
	scratch_give_back(product->lowering, task.operand);
}

/* Two matrices may differ in scale, so with more than one row no convolution has part of both. */
static struct column_range next_columns(const struct step *step, u32 first)
{
	u32 second = step->node->weights->second;
	u32 end = step->rows > 1 && first < second ? second : step->columns.count;

	return (struct column_range){ first, min(MAX_TASK_OUTPUTS, end - first) };
}

void lower_digit_matmul(struct lowering *lowering, const struct step *step)
{
	const struct salvo_weights *weights = step->node->weights;
	struct digit_scale scale = quantize_scale(step->source, step->in[0]);
	struct cube bias = matmul_bias(lowering, weights, step->columns, step->rows);
	struct cube out = bias.planes ? scratch_like(lowering, step->out) : step->out;

	for (u32 first = 0; first < step->columns.count;) {
		struct product product = {
			.lowering = lowering,
			.weights = weights,
			.digits = cube_reshape(step->in[1], 2 * step->rows),
			.scale = scale,
			.rows = step->rows,
			.columns = next_columns(step, first),
			.restore = lowering->route == ROUTE_TABLE ? 1 / HALF_TABLE_UNIT : 1,
		};
		struct cube part = cube_channels(out, first, product.columns.count);

		product.factor = DIGIT_BASE * scale.unit / choose_shrink(&product);
		product.factor *= (double)product.largest_scale * (step->node->factor ?: 1);
		if (step->rows == 1 && weights_slices(weights) == 1)
			finish_one_row(&product, part);
		else if (scale.row_factors.planes)
			finish_with_row_factors(&product, part);
		else
			join_and_scale(&product, part, product.factor);
		first += product.columns.count;
	}
	if (!bias.planes)
		return;
	emit_binary(lowering, OP_ADD, step->out, out, bias);
	scratch_give_back(lowering, out);
	scratch_give_back(lowering, bias);
}
