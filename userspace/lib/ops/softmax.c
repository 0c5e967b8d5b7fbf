// SPDX-License-Identifier: MIT
/* The softmax of rows of any values, with any mask. */
#include "softmax.h"

#include <math.h>

#include "half.h"
#include "tables.h"

/* These keep 1 / sum finite for a hidden row, and normal for a long one. */
#define SUM_FLOOR		(1.0f / 8192)
#define HEADROOM		4.0f

/* Into @scores: x + mask, with minus infinity in the padding. */
static void apply_masks(struct lowering *lowering, const struct step *step, struct cube scores)
{
	u32 kept = step->node->columns % RUN_CHANNELS;
	u32 whole = kept ? scores.planes - RUN_PLANES : scores.planes;
	enum task_op op = step->node->operand_count > 1 ? OP_ADD : OP_NONE;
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
		scratch_replace(lowering, &maxima, next);
		scores = next;
	}
	/* A convolution would multiply an infinity by zero. */
	next = scratch_like(lowering, scores);
	emit_binary(lowering, OP_MAX, next, scores,
		    constant_filled(lowering, -HALF_MAX, RUN_PLANES, scores.rows));
	scratch_replace(lowering, &maxima, next);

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
		scratch_replace(lowering, &maxima, next);
	}
	return maxima;
}

/* Returns scratch with each score less its row's maximum. */
static struct cube shifted_scores(struct lowering *lowering, const struct step *step)
{
	struct cube scores = step->in[0], masked = {}, maxima, shifted;

	if (step->node->operand_count > 1 || step->node->columns % RUN_CHANNELS) {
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
	}, 0, 1, -1);
	scratch_give_back(lowering, maxima);
	scratch_give_back(lowering, masked);
	return shifted;
}

void lower_softmax(struct lowering *lowering, const struct step *step)
{
	struct cube exps = shifted_scores(lowering, step);
	struct cube sums = scratch_take(lowering, RUN_PLANES, step->rows);
	struct cube scales = scratch_like(lowering, sums);
	float weights[RUN_CHANNELS];

	emit_exponentials(lowering, exps, exps, false);
	for (u32 lane = 0; lane < RUN_CHANNELS; lane++)
		weights[lane] = 1 / EXP_ONE;
	emit_lane_sums(lowering, (struct task){ .in = exps, .bs.add = SUM_FLOOR, .out = sums },
		       &(struct lane_sums){ .weights = weights, .most_inputs = MAX_SLICE_INPUTS });
	emit_binary(lowering, OP_DIVIDE, scales,
		    constant_filled(lowering, HEADROOM, RUN_PLANES, step->rows), sums);
	emit_broadcast(lowering, (struct task){
		.in = scales,
		.bs.multiply = 1 / HEADROOM,
		.op = OP_MULTIPLY,
		.operand = exps,
		.out = step->out,
	}, 0, 1, 1 / EXP_ONE);
	scratch_give_back(lowering, scales);
	scratch_give_back(lowering, sums);
	scratch_give_back(lowering, exps);
}
