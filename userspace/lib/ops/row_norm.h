/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_ROW_NORM_H
#define SALVO_LIB_OPS_ROW_NORM_H

#include "step.h"

/* The widest row that one convolution takes with its tail. */
#define MAX_ROW_NORM_WIDTH	5600U

static inline bool row_norm_suits(u32 rows, u32 width)
{
	return rows == 1 && width <= MAX_ROW_NORM_WIDTH;
}

/* For a node that takes a norm. */
static inline bool row_norm_applies(const struct node *node)
{
	return node->guarded && row_norm_suits(node->rows, node->width);
}

/* The run of constants that must follow the node's operand. */
void row_norm_tail(const struct node *node, u16 tail[RUN_CHANNELS]);

/*
 * Writes a multiple of 1 / rms, which it returns. With @one_hot, only lane i % 8 of plane i takes
 * it and the others are zero.
 */
double emit_inverse_rms(struct lowering *lowering, const struct step *step, struct cube out,
			bool one_hot);

void lower_row_norm(struct lowering *lowering, const struct step *step);

/* Each such norm leaves a guard after the outputs. This says whether its row was in range. */
#define GUARD_BYTES	(RUN_CHANNELS * sizeof(u16))
bool row_norm_guard_holds(const u16 *guard);

#endif
