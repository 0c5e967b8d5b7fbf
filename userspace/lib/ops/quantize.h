/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_QUANTIZE_H
#define SALVO_LIB_OPS_QUANTIZE_H

#include "step.h"

/* A row becomes 64 hi + lo, whose length is at most 64 MAX_HIGH_DIGIT. So no value is clipped. */
#define DIGIT_BASE	64
#define MAX_HIGH_DIGIT	126

/* In fp32 the digits are whole bytes, so the low one has this many more steps. */
#define BYTE_STEPS_LOG2	2
#define BYTE_STEPS	(1 << BYTE_STEPS_LOG2)

void lower_quantize(struct lowering *lowering, const struct step *step);

/* The planes of the node's result, and the first of them, which have the digits in wider values. */
u32 quantize_planes(const struct node *node);
u32 quantize_digit_planes(const struct node *node);

/*
 * Whether the node's operand must be followed by three times its size of finite values. Its digits
 * are then in fp32, and otherwise in fp16.
 */
bool quantize_needs_room(const struct node *node);

struct digit_scale {
	/* What a unit of the low digit is worth, but for any factor below. */
	double unit;
	/* One row has its factor in the weights that join its digits' sums, */
	struct cube joining_weights;
	/* and more rows have a run with each one's factor. Either may have no planes. */
	struct cube row_factors;
};

struct digit_scale quantize_scale(const struct node *node, struct cube result);

/*
 * Weights that join digits take atoms of high and of low sums in turn. This is the input that has
 * the high sum for an output.
 */
static inline u32 high_digit_input(u32 output)
{
	return output / ATOM_HALVES * 2 * ATOM_HALVES + output % ATOM_HALVES;
}

#endif
