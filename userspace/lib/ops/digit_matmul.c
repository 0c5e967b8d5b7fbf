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

#define SCALE_BITS	14
#define MAX_SCALE_LOG2	15

struct product {
	struct lowering *lowering;
	const struct salvo_weights *weights;
	struct digits digits;
	u32 rows;
	/* What the convolution multiplies its sums by. */
	struct integer_stage shrink;
	/* What its stored sums must be multiplied by to be those again. */
	double restore;
	/* What joined sums are worth in the column with the largest scale, which is that one. */
	double factor;
	float largest_scale;
};

/* The largest factor with which the sums stay within what the route holds. */
static double choose_shrink(struct product *product)
{
	const struct salvo_weights *weights = product->weights;
	double longest = fmax(weights->longest_steps, 1);
	double high = (MAX_HIGH_DIGIT + 1 + sqrt(weights->inputs) / 2) * longest, factor;

	if (product->lowering->route == ROUTE_TABLE)
		factor = LUT_REACH / fmax(high, TABLE_SPAN * LOW_DEVIATION * longest);
	else
		factor = MAX_DIRECT_SUM / fmax(high, DIRECT_SPAN * LOW_DEVIATION * longest);
	factor = fmin(factor, 1 << SCALE_BITS);
	product->shrink.shift = SCALE_BITS - ilogb(factor);
	product->shrink.scale = (u16)ldexp(factor, product->shrink.shift);
	return ldexp(product->shrink.scale, -product->shrink.shift);
}

/* Returns scratch with one slice's sums. */
static struct cube multiply(const struct product *product, struct column_range columns, u32 slice)
{
	struct lowering *lowering = product->lowering;
	struct task task = matmul_slice(lowering, product->weights, product->digits.cube, slice,
					columns.first);

	task.precision = lowering->route == ROUTE_TABLE ? INT8_TO_INT16 : INT8_TO_FP16;
	task.lut = lowering->route == ROUTE_TABLE ? &half_table : NULL;
	task.integer = product->shrink;
	task.out = scratch_take(lowering, columns.count / ATOM_HALVES, 2 * product->rows);
	emit_convolution(lowering, task);
	return task.out;
}

/* A task that takes @sums as lines and makes @planes atoms of each. It has no output yet. */
static struct task join(const struct product *product, struct cube sums, u32 planes)
{
	struct task task = { .in = cube_lines(sums, 2 * planes) };
	struct matrix weights;

	/* They were written before the digits were, so any cut has been made. */
	if (product->digits.joining_weights.planes) {
		task.weights = product->digits.joining_weights.at;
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
 * @planes planes, and takes the columns a row at a time.
 */
static void scale_columns(const struct product *product, struct task *task,
			  struct column_range columns, u32 planes, double factor)
{
	int lift = min(max(ilogb(factor) + 20, 0), MAX_SCALE_LOG2);
	u32 width = planes * ATOM_HALVES, rows = columns.count / width;
	u16 *data = constant_start(product->lowering, sizeof(u16) * columns.count);
	const float *scales = product->weights->scales + columns.first;
	float unit = ldexpf(1, lift) / product->largest_scale;

	for (u32 i = 0; data && i < columns.count; i++)
		data[cube_index(i / width, i % width, rows)] = half_from_float(scales[i] * unit);
	task->operand = constant_finish(product->lowering, data, planes, rows, 0);
	task_scale(task, ldexp(factor, -lift));
}

/* With one row, the task that joins the sums scales them too. */
static void finish_one_row(const struct product *product, struct column_range columns,
			   struct cube out)
{
	struct cube sums = multiply(product, columns, 0);
	struct task task = join(product, sums, GROUP_PLANES);

	task.op = OP_MULTIPLY;
	task.out = cube_lines(out, GROUP_PLANES);
	scale_columns(product, &task, columns, GROUP_PLANES, product->restore * product->factor);
	emit_convolution(product->lowering, task);
	scratch_give_back(product->lowering, sums);
}

/* Returns scratch with the joined sums of all slices, times @factor. */
static struct cube join_slices(const struct product *product, struct column_range columns,
			       double factor)
{
	struct lowering *lowering = product->lowering;
	u32 slices = weights_slices(product->weights);
	u32 planes = product->rows > 1 ? 2 * RUN_PLANES : GROUP_PLANES;
	struct cube so_far = {};

	for (u32 slice = 0; slice < slices; slice++) {
		struct cube sums = multiply(product, columns, slice);
		struct cube next = scratch_take(lowering, sums.planes, product->rows);
		struct task task = join(product, sums, planes);

		/* An operand cannot be row-major. */
		task.out = slice + 1 < slices ? cube_fold(next, planes) : cube_lines(next, planes);
		task.op = slice ? OP_ADD : OP_NONE;
		task.operand = cube_fold(so_far, planes);
		task_scale(&task, factor);
		emit_convolution(lowering, task);
		scratch_give_back(lowering, sums);
		scratch_replace(lowering, &so_far, next);
	}
	return so_far;
}

static void finish_rows(const struct product *product, struct column_range columns, struct cube out)
{
	struct lowering *lowering = product->lowering;
	struct cube row_factors = product->digits.row_factors;
	/* Joining weights that have the row's factor leave no room to put off the rest. */
	double early = product->digits.joining_weights.planes ? product->factor : 1;
	struct task scale = {
		.in = join_slices(product, columns, product->restore * early),
		.op = OP_MULTIPLY_PLANES,
		.out = row_factors.planes ? scratch_like(lowering, out) : out,
	};
	struct task restore = {
		.in = row_factors,
		.op = OP_MULTIPLY,
		.operand = scale.out,
		.out = out,
	};

	scale_columns(product, &scale, columns, out.planes,
		      row_factors.planes ? 1 : product->factor / early);
	emit_pass(lowering, scale);
	scratch_give_back(lowering, scale.in);
	if (!row_factors.planes)
		return;
	task_scale(&restore, product->factor);
	emit_broadcast(lowering, restore, 0, 1, 1);
	scratch_give_back(lowering, scale.out);
}

void lower_digit_matmul(struct lowering *lowering, const struct step *step)
{
	const struct salvo_weights *weights = step->node->weights;
	struct product product = {
		.lowering = lowering,
		.weights = weights,
		.digits = emit_digits(lowering, step->source, step->in[0]),
		.rows = step->rows,
		.restore = lowering->route == ROUTE_TABLE ? 1 / HALF_TABLE_UNIT : 1,
	};
	struct cube bias = matmul_bias(lowering, weights, step->columns, step->rows);
	struct cube out = bias.planes ? scratch_like(lowering, step->out) : step->out;

	for (u32 i = 0; i < weights->outputs; i++)
		product.largest_scale = fmaxf(product.largest_scale, weights->scales[i]);
	product.largest_scale = product.largest_scale ?: 1;
	product.factor = DIGIT_BASE * product.digits.unit * product.largest_scale *
			 (step->node->factor ?: 1) / choose_shrink(&product);

	for (u32 first = 0; first < step->columns.count; first += MAX_TASK_OUTPUTS) {
		struct column_range columns = {
			first, min(MAX_TASK_OUTPUTS, step->columns.count - first)
		};
		struct cube part = cube_channels(out, first, columns.count);

		if (step->rows == 1 && weights_slices(weights) == 1)
			finish_one_row(&product, columns, part);
		else
			finish_rows(&product, columns, part);
	}
	scratch_give_back(lowering, product.digits.cube);
	if (!bias.planes)
		return;
	emit_binary(lowering, OP_ADD, step->out, out, bias);
	scratch_give_back(lowering, out);
	scratch_give_back(lowering, bias);
}
