// SPDX-License-Identifier: MIT
/*
 * RMSNorm of one row in five tasks. The multipliers square x in fp32 if it is both operands, so the
 * first task makes it into weights, once for each term of 1 / rms and at a scale that suits it.
 */
#include "row_norm.h"

#include <math.h>

#include "half.h"
#include "rsqrt.h"

/* The largest rms, in roots of epsilon. */
#define RANGE		4e6

/* Terms up to this one take x unscaled. The others' scales come as multiples of 1 / SCALE_UNIT. */
#define UNSCALED_TERM	2
#define SCALE_UNIT	4096.0f

/* A denominator is this much of (v + pole) / node^2. A term far below the rms overflows to 0. */
#define DENOMINATOR	(1.0 / 4096)
#define NUMERATOR	4.0f

/* The largest of a set of constants that spans most of fp16's range. */
#define TOP_CONSTANT	40000.0

/* The result is this much of sqrt(epsilon) / rms. */
#define RESULT		16384.0

/* This term's node is about the largest rms, so there its quotient has fallen to half. */
#define GUARD_TERM	(RSQRT_TERMS - 2)

struct lanes {
	float scales[RSQRT_TERMS];
	u16 tail[RUN_CHANNELS];
	/* Each lane's sum times its multiplier is its denominator. */
	double multipliers[RSQRT_TERMS];
	/* Each quotient times its coefficient is a term of 1 / rms. */
	double coefficients[RSQRT_TERMS];
};

static void find_lanes(const struct node *node, struct lanes *lanes)
{
	double least = sqrt((double)node->epsilon);
	struct rsqrt_term terms[RSQRT_TERMS];

	*lanes = (struct lanes){};
	rsqrt_terms(terms, least, least * RANGE);
	for (u32 i = 0; i < RSQRT_TERMS; i++) {
		double square = terms[i].node * terms[i].node, gain;
		float scale = (float)fmin(1, terms[UNSCALED_TERM].node / terms[i].node);

		lanes->scales[i] = half_to_float(half_from_float(scale * SCALE_UNIT));
		gain = (double)lanes->scales[i] / SCALE_UNIT * node->width;
		lanes->tail[i] =
			half_from_float((float)sqrt(gain * (terms[i].pole + node->epsilon)));
		lanes->multipliers[i] = DENOMINATOR / (gain * square);
		lanes->coefficients[i] = terms[i].weight * DENOMINATOR / (square * NUMERATOR);
	}
}

void row_norm_tail(const struct node *node, u16 tail[RUN_CHANNELS])
{
	struct lanes lanes;

	find_lanes(node, &lanes);
	memcpy(tail, lanes.tail, sizeof(lanes.tail));
}

/* Returns weights whose kernel i is x times scale i, and then the tail's value i. */
static struct address spread(struct lowering *lowering, struct cube x, const struct lanes *lanes)
{
	struct matrix scales = matrix_start(lowering, RSQRT_TERMS * RUN_CHANNELS, RUN_CHANNELS);
	u32 runs = x.planes / RUN_PLANES, inputs = (runs + 1) * RUN_CHANNELS;
	u16 *data = constant_start(lowering, (u64)(runs + 1) * TILE_BYTES);
	struct cube kernels;

	for (u32 i = 0; data && i < RSQRT_TERMS; i++)
		data[weight_index(i, runs * RUN_CHANNELS + i, inputs)] = lanes->tail[i];
	kernels = constant_finish(lowering, data, runs + 1, TILE_ATOMS, PURPOSE_SPREAD);
	for (u32 output = 0; output < scales.outputs; output++)
		matrix_set(scales, output, output % RUN_CHANNELS,
			   lanes->scales[output / RUN_CHANNELS]);
	emit_convolution(lowering, (struct task){
		.in = cube_lines(x, RUN_PLANES),
		.weights = matrix_finish(lowering, scales),
		.bs.multiply = 1 / SCALE_UNIT,
		.out = row_major(kernels.at, TILE_ATOMS, runs, TILE_ATOMS),
	});
	return kernels.at;
}

/* Returns the guard, a run whose first lanes are the quotients and whose others are 0 / 1. */
static struct cube divide(struct lowering *lowering, struct cube x, struct lanes *lanes)
{
	struct cube guard =
		cube_at((struct address){ REGION_IO, lowering->io_bytes }, RUN_PLANES, 1);
	u16 multipliers[RSQRT_TERMS], numerators[RUN_CHANNELS] = {}, ones[RUN_CHANNELS];
	double unit = lanes->multipliers[0] / TOP_CONSTANT;
	struct task square = {
		.in = cube_planes(x, 0, x.planes + RUN_PLANES),
		.weights = spread(lowering, x, lanes),
		.written_weights = true,
		.op = OP_MULTIPLY,
	};
	struct cube denominators;

	lowering->io_bytes += GUARD_BYTES;
	task_scale(&square, unit);
	unit = (double)square.bs.multiply * square.bn.multiply;
	for (u32 i = 0; i < RSQRT_TERMS; i++) {
		multipliers[i] = half_from_float((float)(lanes->multipliers[i] / unit));
		lanes->coefficients[i] *=
			half_to_float(multipliers[i]) * unit / lanes->multipliers[i];
		numerators[i] = half_from_float(NUMERATOR);
	}
	for (u32 i = 0; i < RUN_CHANNELS; i++)
		ones[i] = half_from_float(1);
	denominators = workspace_rows(lowering, PURPOSE_DENOMINATORS, ones, RUN_PLANES, 1);
	square.operand = constant_rows(lowering, multipliers, GROUP_PLANES, 1);
	square.out = cube_planes(denominators, 0, GROUP_PLANES);
	emit_convolution(lowering, square);
	emit_binary(lowering, OP_DIVIDE, guard, constant_rows(lowering, numerators, RUN_PLANES, 1),
		    denominators);
	return guard;
}

double emit_inverse_rms(struct lowering *lowering, const struct step *step, struct cube out,
			bool one_hot)
{
	struct matrix sums = matrix_start(lowering, out.planes * ATOM_HALVES, RUN_CHANNELS);
	double multiple = RESULT * sqrt((double)step->node->epsilon), unit;
	struct task task = { .out = out };
	struct lanes lanes;

	find_lanes(step->node, &lanes);
	task.in = divide(lowering, step->in[0], &lanes);
	unit = lanes.coefficients[0] / TOP_CONSTANT;
	for (u32 output = 0; output < sums.outputs; output++) {
		if (one_hot && output % ATOM_HALVES != output / ATOM_HALVES % ATOM_HALVES)
			continue;
		for (u32 i = 0; i < RSQRT_TERMS; i++)
			matrix_set(sums, output, i, (float)(lanes.coefficients[i] / unit));
	}
	task.weights = matrix_finish(lowering, sums);
	task_scale(&task, unit * multiple);
	emit_convolution(lowering, task);
	return multiple;
}

void lower_row_norm(struct lowering *lowering, const struct step *step)
{
	struct cube inverse = scratch_take(lowering, GROUP_PLANES, 1);
	struct task apply = {
		.in = cube_fold(step->in[0], 1),
		.op = OP_MULTIPLY_PLANES,
		.operand = inverse,
		.out = cube_fold(step->out, 1),
	};

	task_scale(&apply, 1 / emit_inverse_rms(lowering, step, inverse, false));
	emit_pass(lowering, apply);
	scratch_give_back(lowering, inverse);
}

/* The bits of fp16 values that are not negative are in the order of the values. */
bool row_norm_guard_holds(const u16 *guard)
{
	return guard[GUARD_TERM] >= half_from_float(NUMERATOR / DENOMINATOR / 2);
}
