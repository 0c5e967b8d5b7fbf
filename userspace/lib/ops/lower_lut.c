// SPDX-License-Identifier: MIT
/*
 * SiLU and softmax, which look values up. The table's integers are stored as they are, because the
 * output converter's scaling turns a zero into a large number. The next task scales them.
 */
#include <math.h>

#include "half.h"
#include "lower.h"

/* Both tables span 32 units of their argument. */
#define INDICES_PER_UNIT	1024
#define LUT_SPAN		(2.0f * LUT_REACH / INDICES_PER_UNIT)

#define RUN_PLANES		(RUN_CHANNELS / ATOM_HALVES)

/* What stands for 1 among the exponentials. */
#define EXP_ONE			16384.0f

/* These keep 1 / sum finite for a hidden row, and normal for a long one. */
#define SUM_FLOOR		(1.0f / 8192)
#define HEADROOM		4.0f

/* Both ends are exact, so far from zero SiLU is 0 or x itself: 32767 is 2^15 in fp16. */
static double sigmoid_at(int index)
{
	return fmin(32768 / (1 + exp(-(double)index / INDICES_PER_UNIT)), INT16_MAX);
}

/* The square root of exp(), whose square resolves far smaller values than a table could hold. */
static double half_exp_at(int index)
{
	return EXP_ONE * exp((double)(index - LUT_REACH) / INDICES_PER_UNIT / 2);
}

static const struct lut sigmoid = { sigmoid_at };
static const struct lut half_exp = { half_exp_at };

void lower_silu(struct lowering *lowering, const struct step *step)
{
	struct cube gates = scratch_like(lowering, step->out);

	emit_pass(lowering, (struct task){
		.in = step->in[0],
		.bn.multiply = INDICES_PER_UNIT,
		.lut = &sigmoid,
		.out = gates,
	});
	/* 2^-15 is subnormal, so it comes as two factors. */
	emit_pass(lowering, (struct task){
		.in = gates,
		.bs.multiply = 1.0f / 256,
		.bn.multiply = 1.0f / 128,
		.op = OP_MULTIPLY,
		.operand = step->in[0],
		.out = step->out,
	});
	scratch_give_back(lowering, gates);
}

/* Moves on from a cube of our own to its successor. */
static void replace(struct lowering *lowering, struct cube *old, struct cube successor)
{
	scratch_give_back(lowering, *old);
	*old = successor;
}

/* Into @scores: x + mask, with minus infinity in the padding. */
static void apply_masks(struct lowering *lowering, const struct step *step, struct cube scores)
{
	u32 kept = step->tensor->columns % RUN_CHANNELS;
	u32 whole = kept ? scores.planes - RUN_PLANES : scores.planes;
	enum task_op op = step->tensor->operands[1] ? OP_ADD : OP_NONE;
	u16 padding[RUN_CHANNELS];
	struct cube last;

	emit_binary(lowering, op, cube_planes(scores, 0, whole), step->in[0], step->in[1]);
	if (!kept)
		return;
	for (u32 channel = 0; channel < RUN_CHANNELS; channel++)
		padding[channel] = half_from_float(channel < kept ? 0 : -INFINITY);
	last = scratch_take(lowering, RUN_PLANES, step->rows);
	emit_binary(lowering, op, last, cube_planes(step->in[0], whole, RUN_PLANES),
		    cube_planes(step->in[1], whole, RUN_PLANES));
	emit_binary(lowering, OP_ADD, cube_planes(scores, whole, RUN_PLANES), last,
		    constant_rows(lowering, padding, RUN_PLANES, step->rows));
	scratch_give_back(lowering, last);
}

/* Returns a run of scratch with each row's maximum in every channel. */
static struct cube row_maxima(struct lowering *lowering, struct cube scores)
{
	struct cube maxima = {}, next;

	/* Fold the planes in half, where the halves may overlap. */
	while (scores.planes > RUN_PLANES) {
		u32 half = max_t(u32, DIV_ROUND_UP(scores.planes, 2), RUN_PLANES);

		next = scratch_take(lowering, half, scores.rows);
		emit_binary(lowering, OP_MAX, next, scores,
			    cube_planes(scores, scores.planes - half, half));
		replace(lowering, &maxima, next);
		scores = next;
	}
	/* A convolution would multiply an infinity by zero. */
	next = scratch_like(lowering, scores);
	emit_binary(lowering, OP_MAX, next, scores,
		    constant_filled(lowering, -HALF_MAX, RUN_PLANES, scores.rows));
	replace(lowering, &maxima, next);

	for (u32 distance = 1; distance < RUN_CHANNELS; distance *= 2) {
		struct matrix swap = matrix_start(lowering, RUN_CHANNELS, RUN_CHANNELS);

		for (u32 channel = 0; channel < RUN_CHANNELS; channel++)
			matrix_set(swap, channel, channel ^ distance, 1);
		next = scratch_like(lowering, maxima);
		emit_convolution(lowering, (struct task){
			.in = maxima,
			.weights = matrix_finish(lowering, swap),
			.op = OP_MAX,
			.operand = maxima,
			.out = next,
		});
		replace(lowering, &maxima, next);
	}
	return maxima;
}

/* Returns scratch with each score less its row's maximum. */
static struct cube shifted_scores(struct lowering *lowering, const struct step *step)
{
	struct cube scores = step->in[0], masked = {}, maxima, shifted;

	if (step->tensor->operands[1] || step->tensor->columns % RUN_CHANNELS) {
		masked = scratch_like(lowering, scores);
		apply_masks(lowering, step, masked);
		scores = masked;
	}
	maxima = row_maxima(lowering, scores);
	shifted = scratch_like(lowering, scores);
	emit_broadcast(lowering, (struct task){
		.in = maxima,
		.op = OP_ADD,
		.operand = scores,
		.out = shifted,
	}, 0, -1);
	scratch_give_back(lowering, maxima);
	scratch_give_back(lowering, masked);
	return shifted;
}

/* Returns a run of scratch with each row's sum in every channel. */
static struct cube row_sums(struct lowering *lowering, struct cube exps)
{
	u32 channels = exps.planes * ATOM_HALVES;
	struct cube sums = {};

	for (u32 first = 0; first < channels; first += MAX_SLICE_INPUTS) {
		u32 count = min(MAX_SLICE_INPUTS, channels - first);
		struct matrix ones = matrix_start(lowering, RUN_CHANNELS, count);
		struct cube next = scratch_take(lowering, RUN_PLANES, exps.rows);

		for (u32 lane = 0; lane < RUN_CHANNELS; lane++)
			for (u32 input = 0; input < count; input++)
				matrix_set(ones, lane, input, 1 / EXP_ONE);
		emit_convolution(lowering, (struct task){
			.in = cube_channels(exps, first, count),
			.weights = matrix_finish(lowering, ones),
			.bs.add = first ? 0 : SUM_FLOOR,
			.op = first ? OP_ADD : OP_NONE,
			.operand = sums,
			.out = next,
		});
		replace(lowering, &sums, next);
	}
	return sums;
}

void lower_softmax(struct lowering *lowering, const struct step *step)
{
	struct cube exps = shifted_scores(lowering, step), sums, scales;

	/* The ReLU keeps minus infinity from the table. The output holds the roots for a while. */
	emit_pass(lowering, (struct task){
		.in = exps,
		.bs = { .add = LUT_SPAN, .relu = true },
		.bn = { .multiply = INDICES_PER_UNIT, .add = -LUT_REACH },
		.lut = &half_exp,
		.out = step->out,
	});
	emit_pass(lowering, (struct task){
		.in = step->out,
		.bs.multiply = 1 / EXP_ONE,
		.op = OP_MULTIPLY,
		.operand = step->out,
		.out = exps,
	});

	sums = row_sums(lowering, exps);
	scales = scratch_like(lowering, sums);
	emit_binary(lowering, OP_DIVIDE, scales,
		    constant_filled(lowering, HEADROOM, RUN_PLANES, step->rows), sums);
	emit_broadcast(lowering, (struct task){
		.in = scales,
		.bs.multiply = 1 / HEADROOM,
		.op = OP_MULTIPLY,
		.operand = exps,
		.out = step->out,
	}, 0, 1 / EXP_ONE);
	scratch_give_back(lowering, scales);
	scratch_give_back(lowering, sums);
	scratch_give_back(lowering, exps);
}
