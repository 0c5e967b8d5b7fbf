// SPDX-License-Identifier: MIT
/*
 * RMSNorm in fp16, for rows of any size. With e = sqrt(width * epsilon) as one more value, the norm
 * is sqrt(width) * x / |[x, e]|, which does not change when the row is scaled. So each row is first
 * scaled to magnitudes that add up to PRESCALED_SUM, where its squares are safe. The result is
 * made from x itself, so that each value is rounded only once.
 */
#include "rms_norm.h"

#include <math.h>

#include "half.h"
#include "row_norm.h"

#define PRESCALED_SUM	128.0f

/* The reciprocal is kept this much too large, so that it is never subnormal. */
#define HEADROOM	4.0f

#define MAX_LIFT	1024.0f
#define FACTOR_TRIES	32

/* The values that there is one of for each row lie in the channels of a small cube. */
#define LANES		16
#define LANE_PLANES	(LANES / ATOM_HALVES)
#define SCALE_LANE	ATOM_HALVES

/* Channels before the squares, which bring sums up to whole runs. The last holds 1. */
#define LEAD		24

/* A sum of more channels is made in slices, which take more rows. */
#define MAX_WHOLE_SUM	4128U
#define SUM_SLICE	2080U

/*
 * 1 / sqrt(v) is within 1.5e-4 of RSQRT_FACTOR * the sum of 1 / (slope * v + offset), for v from 4
 * to 16384. This is the trapezoid rule on the integral of 1 / (v + t * t), with both tails folded
 * into the outer terms.
 */
#define RSQRT_FACTOR	(2 * M_LN2 / M_PI)
static const struct {
	float slope, offset;
} rsqrt_terms[] = {
	{ 1, 1.0f / 7 }, { 1, 1 }, { 1.0f / 2, 2 }, { 1.0f / 4, 4 }, { 1.0f / 8, 8 },
	{ 1.0f / 16, 16 }, { 1.0f / 32, 32 }, { 1.0f / 64, 64 }, { 1.0f / 128, 128 },
	{ 1.0f / 256, 256 }, { 1.0f / 1792, 256 },
};

struct norm {
	struct lowering *lowering;
	const struct node *node;
	/* Whether the CPU has seen that the rows are within range. */
	bool checked;
	/* For each channel, unless the node has its own. */
	float gain;
	struct cube x;
	u32 width;
	/* The width with its padding. */
	u32 channels;
	float e;
	/* [scaled x | lanes | zeros] and [lead | squares of x | squares of e]. */
	struct cube scaled;
	struct cube squares;
	/* What the prescale divides by, in every lane. */
	struct cube divisors;
	/* Two fp16 values whose product is RSQRT_FACTOR * sqrt(width), used early and late. */
	float numerator;
	float multiplier;
};

/*
 * The numerator is lifted until the terms of 1 / rms are as large as they can safely be. Of the
 * pairs near there, the one that rounds best is taken, because its error would be in every result.
 */
static void choose_factors(struct norm *norm)
{
	float lift = fminf(exp2f(logbf(HALF_MAX * sqrtf(norm->node->epsilon))), MAX_LIFT);
	double product = RSQRT_FACTOR * sqrt(norm->width), least = INFINITY;

	for (int i = 0; i < FACTOR_TRIES; i++) {
		float multiplier = (1 + (float)i / FACTOR_TRIES) / lift;
		float numerator = half_to_float(half_from_float(product / multiplier));
		double error = fabs((double)numerator * multiplier - product);

		if (error < least) {
			least = error;
			norm->numerator = numerator;
			norm->multiplier = multiplier;
		}
	}
}

static void find_workspaces(struct norm *norm)
{
	u16 row[LEAD + MAX_NORM_WIDTH + RUN_CHANNELS] = {};

	norm->scaled = workspace_rows(norm->lowering, PURPOSE_SCALED, row,
				      (norm->channels + RUN_CHANNELS) / ATOM_HALVES, norm->x.rows);
	row[LEAD - 1] = half_from_float(1);
	norm->squares = workspace_rows(norm->lowering, PURPOSE_SQUARES, row,
				       (LEAD + norm->channels) / ATOM_HALVES + 1, norm->x.rows);
}

/* The lanes, and the zeros that make them a convolution's input. */
static struct cube lane_run(const struct norm *norm)
{
	return cube_channels(norm->scaled, norm->channels, RUN_CHANNELS);
}

static struct cube constant_lanes(const struct norm *norm, const u16 lanes[LANES])
{
	return constant_rows(norm->lowering, lanes, LANE_PLANES, norm->x.rows);
}

/* Into the lanes of lane_run(). */
static void divide_lanes(const struct norm *norm, struct cube numerators)
{
	emit_binary(norm->lowering, OP_DIVIDE, cube_channels(lane_run(norm), 0, LANES), numerators,
		    norm->divisors);
}

/* Of the first @values squares, or whatever has their place. */
static void sum_squares(const struct norm *norm, struct task task, u32 values, const float *weights,
			const float *offsets)
{
	u32 inputs = ALIGN(values, RUN_CHANNELS), lead = inputs - values;

	task.in = cube_channels(norm->squares, LEAD - lead, inputs);
	emit_lane_sums(norm->lowering, task, &(struct lane_sums){
		.weights = weights,
		.lead = lead,
		.offsets = offsets,
		.most_inputs = inputs > MAX_WHOLE_SUM ? SUM_SLICE : MAX_WHOLE_SUM,
	});
}

/* Every divisor becomes (sum |x| + e) / PRESCALED_SUM. */
static void sum_magnitudes(const struct norm *norm)
{
	struct task task = { .out = norm->divisors, .bs.add = norm->e / PRESCALED_SUM };
	float weights[LANES];

	emit_pass(norm->lowering, (struct task){
		.in = norm->x,
		.bs.multiply = -1,
		.op = OP_MAX,
		.operand = norm->x,
		.out = cube_channels(norm->squares, LEAD, norm->channels),
	});

	for (u32 lane = 0; lane < LANES; lane++)
		weights[lane] = 1 / PRESCALED_SUM;
	/* No one can check a row that was made on the device, so its divisor saturates. */
	if (!norm->checked && norm->width > PRESCALED_SUM)
		task.bs.ceiling = HALF_MAX;
	sum_squares(norm, task, norm->channels, weights, NULL);
}

/* Scales x, and leaves the scaled e in the channels that follow it. */
static void prescale(const struct norm *norm)
{
	struct cube scaled = cube_channels(norm->scaled, 0, norm->channels);
	u16 numerators[LANES];

	/* The square of e is dealt out in unequal parts, whose rounding errors average out. */
	for (int lane = 0; lane < SCALE_LANE; lane++) {
		numerators[lane] = half_from_float(norm->e * sqrtf((lane + 4) / 60.0f));
		numerators[SCALE_LANE + lane] = half_from_float(HEADROOM);
	}
	divide_lanes(norm, constant_lanes(norm, numerators));

	if (norm->x.rows > 1) {
		emit_broadcast(norm->lowering, (struct task){
			.in = lane_run(norm),
			.op = OP_MULTIPLY,
			.operand = norm->x,
			.out = scaled,
		}, SCALE_LANE, 1, 1 / HEADROOM);
		return;
	}
	/* One row has one scale, which needs no weights to spread it. */
	emit_pass(norm->lowering, (struct task){
		.in = cube_fold(norm->x, 1),
		.bs.multiply = 1 / HEADROOM,
		.op = OP_MULTIPLY_PLANES,
		.operand = cube_channels(lane_run(norm), SCALE_LANE, ATOM_HALVES),
		.out = cube_fold(scaled, 1),
	});
}

/* The lanes become terms that add up to 1 / rms, but for the multiplier. */
static void invert_length(const struct norm *norm)
{
	u32 values = norm->channels + ATOM_HALVES;
	struct cube scaled = cube_channels(norm->scaled, 0, values);
	struct cube sums = scratch_like(norm->lowering, norm->divisors);
	struct cube quotients = scratch_like(norm->lowering, norm->divisors);
	float slopes[LANES] = {}, offsets[LANES];
	u16 numerators[LANES] = {};

	emit_binary(norm->lowering, OP_MULTIPLY, cube_channels(norm->squares, LEAD, values), scaled,
		    scaled);

	for (u32 lane = 0; lane < ARRAY_SIZE(rsqrt_terms); lane++) {
		slopes[lane] = rsqrt_terms[lane].slope;
		offsets[lane] = rsqrt_terms[lane].offset;
		numerators[lane] = half_from_float(norm->numerator);
	}
	/* The idle lanes become 0 / 1. */
	for (u32 lane = ARRAY_SIZE(rsqrt_terms); lane < LANES; lane++)
		offsets[lane] = 1;
	sum_squares(norm, (struct task){ .out = sums }, values, slopes, offsets);
	emit_binary(norm->lowering, OP_DIVIDE, quotients, constant_lanes(norm, numerators), sums);
	/* That was for the scaled row. */
	divide_lanes(norm, quotients);
	scratch_give_back(norm->lowering, sums);
	scratch_give_back(norm->lowering, quotients);
}

static void apply_gain(const struct norm *norm, struct cube out)
{
	struct task task = {
		.in = lane_run(norm),
		.bs.multiply = norm->multiplier,
		.op = OP_MULTIPLY,
		.operand = norm->x,
		.out = out,
	};
	struct matrix gains;

	if (!norm->node->gain) {
		emit_broadcast(norm->lowering, task, 0, ARRAY_SIZE(rsqrt_terms), norm->gain);
		return;
	}
	gains = matrix_start(norm->lowering, norm->channels, RUN_CHANNELS);
	for (u32 channel = 0; channel < norm->width; channel++)
		matrix_fill(gains, channel, 0, ARRAY_SIZE(rsqrt_terms),
			    half_to_float(norm->node->gain[channel]));
	task.weights = matrix_finish(norm->lowering, gains);
	emit_convolution(norm->lowering, task);
}

void emit_rms_norm(struct lowering *lowering, const struct step *step, struct cube out, float gain)
{
	struct norm norm = {
		.lowering = lowering,
		.node = step->node,
		.checked = step->source->operation == OPERATION_INPUT && !step->head_dim,
		.gain = gain,
		.x = step->in[0],
		.width = step->node->width,
		.channels = step->in[0].planes * ATOM_HALVES,
		.divisors = scratch_take(lowering, LANE_PLANES, step->in[0].rows),
	};

	norm.e = sqrtf(norm.width * step->node->epsilon);
	choose_factors(&norm);
	find_workspaces(&norm);
	sum_magnitudes(&norm);
	prescale(&norm);
	invert_length(&norm);
	apply_gain(&norm, out);
	scratch_give_back(lowering, norm.divisors);
}

void lower_rms_norm(struct lowering *lowering, const struct step *step)
{
	if (row_norm_applies(step->node))
		lower_row_norm(lowering, step);
	else
		emit_rms_norm(lowering, step, step->out, 1);
}
