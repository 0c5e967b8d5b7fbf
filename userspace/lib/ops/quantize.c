// SPDX-License-Identifier: MIT
/*
 * No task is known to convert fp16 to an integer. But a float whose unit in the last place is 1
 * holds one in its low bits, and a later task may read those bytes as int8.
 */
#include "quantize.h"

#include <float.h>
#include <math.h>

#include "half.h"
#include "rms_norm.h"
#include "row_norm.h"
#include "rsqrt.h"

#define MAX_LENGTH	((double)DIGIT_BASE * MAX_HIGH_DIGIT)

/* Adding these rounds to an integer, and leaves the low bits as in two's complement. */
#define HALF_ROUNDER	1536.0f
#define FLOAT_ROUNDER	12582912.0f

/*
 * A length is below 2^(k + 1/2), where k is the top byte of its square in fp32, less TOP_BYTE_BIAS.
 * SQUARE_FLOOR keeps k from falling below -8, and gives an idle lane a low byte of 1.
 */
#define TOP_BYTE	3
#define TOP_BYTE_BIAS	63
#define ONE_BYTE	4
#define SQUARE_FLOOR	((1 + FLT_EPSILON) / 131072)
#define HALF_BIAS	15
#define HALF_EXPONENT	1024
#define HALF_EXPONENTS	32

static bool keeps_scale(const struct node *node)
{
	return !node->epsilon;
}

bool quantize_needs_room(const struct node *node)
{
	return keeps_scale(node) ? node->rows == 1 : row_norm_applies(node);
}

u32 quantize_digit_planes(const struct node *node)
{
	return node->columns / ATOM_HALVES * 2 * (quantize_needs_room(node) ? 2 : 1);
}

/* The digits, and then what goes with them. */
u32 quantize_planes(const struct node *node)
{
	if (!keeps_scale(node))
		return quantize_digit_planes(node);
	return quantize_digit_planes(node) + (node->rows == 1 ? 2 * TILE_ATOMS : RUN_PLANES);
}

/* What a normalised row is multiplied by. */
static float norm_gain(const struct node *node)
{
	return half_to_float(half_from_float((float)(MAX_LENGTH / sqrt(node->width))));
}

/* The first cube of @out takes the high digits of @scaled, and the second its low ones. */
static void split_in_fp16(struct lowering *lowering, struct cube out, struct cube scaled)
{
	struct cube high = cube_planes(out, 0, scaled.planes);

	emit_pass(lowering, (struct task){
		.in = scaled,
		.bn = { .multiply = 1.0f / DIGIT_BASE, .add = HALF_ROUNDER },
		.out = high,
	});
	emit_pass(lowering, (struct task){
		.in = high,
		.bs = { .add = -HALF_ROUNDER, .multiply = -DIGIT_BASE },
		.bn.add = HALF_ROUNDER,
		.op = OP_ADD,
		.operand = scaled,
		.out = cube_planes(out, scaled.planes, scaled.planes),
	});
}

/*
 * One row is scaled and split by one task, which takes it an atom at a time. Kernel i has the scale
 * at input i % 8. The low digit is a signed byte, so the high one's kernels add half a step.
 */
static void split_in_fp32(struct lowering *lowering, const struct step *step,
			  struct address weights, double factor)
{
	u32 atoms = step->in[0].planes;
	u16 half_steps[GROUP_CHANNELS] = {};
	struct task task = {
		.precision = FP16_TO_FP32,
		.in = cube_at(step->in[0].at, RUN_PLANES, atoms),
		.weights = weights,
		.written_weights = true,
		.bn.add = FLOAT_ROUNDER,
		.op = OP_ADD,
		.out = cube_at(step->out.at, 2 * GROUP_PLANES, atoms),
	};

	for (u32 lane = 0; lane < ATOM_HALVES; lane++)
		half_steps[lane] = half_from_float(DIGIT_BASE * BYTE_STEPS / 2.0f);
	task.operand = constant_rows(lowering, half_steps, GROUP_PLANES, atoms);
	task_scale(&task, factor * BYTE_STEPS);
	emit_convolution(lowering, task);
}

static void normalise_one_row(struct lowering *lowering, const struct step *step)
{
	struct cube weights = workspace_rows(lowering, PURPOSE_RECIPROCAL, NULL, TILE_ATOMS, 1);
	struct cube first_atoms = cube_pitched(weights.at, GROUP_CHANNELS, 1, RUN_PLANES);
	double multiple = emit_inverse_rms(lowering, step, first_atoms, true);

	split_in_fp32(lowering, step, weights.at, norm_gain(step->node) / multiple);
}

/* Has an output be 2^(@sign * k + @offset) in fp16, as its exponent's field plus 1. */
static void set_power(struct matrix powers, size_t output, int sign, int offset)
{
	matrix_set(powers, output, TOP_BYTE, (float)sign);
	matrix_set(powers, output, ONE_BYTE,
		   (float)(HALF_BIAS + 1 + offset - sign * TOP_BYTE_BIAS));
}

/*
 * Makes two sets of weights from the bytes of a square: one to scale the row by 2^(1 - k), and one
 * to join its sums and multiply by 2^k. Past the range that is an infinity, which spreads.
 */
static void make_powers(struct lowering *lowering, struct cube out, struct cube square)
{
	u32 tile = GROUP_CHANNELS * RUN_CHANNELS;
	struct matrix powers = matrix_start_int8(lowering, 2 * tile, RUN_CHANNELS);

	for (u32 output = 0; output < powers.outputs; output++)
		matrix_set(powers, output, ONE_BYTE, 1);
	for (u32 kernel = 0; kernel < GROUP_CHANNELS; kernel++) {
		size_t high = tile + weight_index(kernel, high_digit_input(kernel), RUN_CHANNELS);

		set_power(powers, weight_index(kernel, kernel % ATOM_HALVES, RUN_CHANNELS), -1, 1);
		set_power(powers, high, 1, 0);
		set_power(powers, high + ATOM_HALVES, 1, -__builtin_ctz(DIGIT_BASE));
	}
	emit_convolution(lowering, (struct task){
		.precision = INT8_TO_INT16,
		.in = cube_planes(square, 0, RUN_CHANNELS / ATOM_BYTES),
		.weights = matrix_finish(lowering, powers),
		.integer = { .ceiling = HALF_EXPONENTS, .scale = HALF_EXPONENT,
			     .offset = -HALF_EXPONENT },
		.out = out,
	});
}

static void scale_one_row(struct lowering *lowering, const struct step *step)
{
	struct cube x = step->in[0], square = scratch_take(lowering, 2 * GROUP_PLANES, 1);
	struct cube powers =
		cube_planes(step->out, quantize_digit_planes(step->node), 2 * TILE_ATOMS);
	u32 runs = x.planes / RUN_PLANES;
	struct cube kernel = workspace_rows(lowering, PURPOSE_KERNEL, NULL, runs, TILE_ATOMS);

	emit_copy(lowering, cube_rows(kernel, 0, RUN_PLANES), cube_fold(x, runs));
	emit_convolution(lowering, (struct task){
		.precision = FP16_TO_FP32,
		.in = x,
		.weights = kernel.at,
		.written_weights = true,
		.bs.add = SQUARE_FLOOR,
		.out = square,
	});
	make_powers(lowering, powers, square);
	split_in_fp32(lowering, step, powers.at, MAX_LENGTH / M_SQRT2 / 2);
	scratch_give_back(lowering, square);
}

/* A row's factor is its length over the node's peak, times this. */
#define ROW_FACTOR	32.0

static void scale_rows(struct lowering *lowering, const struct step *step, struct cube scaled)
{
	struct task apply = { .op = OP_MULTIPLY, .operand = step->in[0], .out = scaled };
	struct task total = { .out = scratch_take(lowering, RUN_PLANES, step->rows) };
	double peak = step->node->peak, floor = inverse_length_floor(step->node->columns, peak);
	double numerator;

	apply.in = emit_inverse_lengths(lowering, step->in[0], peak, floor, step->rows, &numerator);
	task_scale(&apply, MAX_LENGTH / numerator);
	emit_broadcast(lowering, apply, 0, RSQRT_TERMS, 1);

	total.in = apply.in;
	task_scale(&total, peak / ROW_FACTOR / numerator);
	emit_broadcast(lowering, total, 0, RSQRT_TERMS, 1);
	emit_binary(lowering, OP_DIVIDE,
		    cube_planes(step->out, quantize_digit_planes(step->node), RUN_PLANES),
		    constant_filled(lowering, 1, RUN_PLANES, step->rows), total.out);
	scratch_give_back(lowering, apply.in);
	scratch_give_back(lowering, total.out);
}

void lower_quantize(struct lowering *lowering, const struct step *step)
{
	const struct node *node = step->node;
	struct cube scaled;

	if (quantize_needs_room(node)) {
		(keeps_scale(node) ? scale_one_row : normalise_one_row)(lowering, step);
		return;
	}
	scaled = scratch_like(lowering, step->in[0]);
	if (keeps_scale(node))
		scale_rows(lowering, step, scaled);
	else
		emit_rms_norm(lowering, step, scaled, norm_gain(node));
	split_in_fp16(lowering, step->out, scaled);
	scratch_give_back(lowering, scaled);
}

struct digit_scale quantize_scale(const struct node *node, struct cube result)
{
	u32 planes = quantize_digit_planes(node);
	struct digit_scale scale = {};

	if (!keeps_scale(node)) {
		scale.unit = 1 / (double)norm_gain(node);
	} else if (node->rows == 1) {
		scale.unit = M_SQRT2 / MAX_LENGTH;
		scale.joining_weights = cube_planes(result, planes + TILE_ATOMS, TILE_ATOMS);
	} else {
		scale.unit = node->peak / ROW_FACTOR / MAX_LENGTH;
		scale.row_factors = cube_planes(result, planes, RUN_PLANES);
	}
	return scale;
}
