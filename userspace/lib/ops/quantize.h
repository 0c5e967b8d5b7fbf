/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_QUANTIZE_H
#define SALVO_LIB_OPS_QUANTIZE_H

#include "step.h"

/* A row becomes 64 hi + lo, whose length is at most 64 MAX_HIGH_DIGIT. So no value is clipped. */
#define DIGIT_BASE	64
#define MAX_HIGH_DIGIT	126

void lower_quantize(struct lowering *lowering, const struct step *step);

/* The planes of the node's result, where the digits still lie in wider values. */
u32 quantize_planes(const struct node *node);

/* Whether the node's operand must be followed by three times its size of finite values. */
bool quantize_needs_room(const struct node *node);

struct digits {
	/* Scratch in int8, with the high and then the low digits of each row, by digit_column(). */
	struct cube cube;
	/* What a unit of the low digit is worth, but for any factor below. */
	double unit;
	/* One row has its factor in the weights that join its digits' sums, */
	struct cube joining_weights;
	/* and more rows have a run with each one's factor. Either may have no planes. */
	struct cube row_factors;
};

/* Picks the digits out of the @result of such a node. */
struct digits emit_digits(struct lowering *lowering, const struct node *node, struct cube result);

/*
 * Weights that join digits take atoms of high and of low sums in turn. This is the input that has
 * the high sum for an output.
 */
static inline u32 high_digit_input(u32 output)
{
	return output / ATOM_HALVES * 2 * ATOM_HALVES + output % ATOM_HALVES;
}

#endif
