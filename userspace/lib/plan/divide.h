/* SPDX-License-Identifier: MIT */
/* Dividing a graph's work into tiles, strands and phases. */
#ifndef SALVO_LIB_PLAN_DIVIDE_H
#define SALVO_LIB_PLAN_DIVIDE_H

#include "value.h"

enum strategy {
	/* Each strand takes whole tiles, and reads all the weights. */
	STRATEGY_TILES,
	/* Each takes columns or a part. What all need whole, each makes for itself. */
	STRATEGY_COLUMNS,
	/* As that, but they share norms and sums too, at the cost of barriers. */
	STRATEGY_EVERYTHING,
	STRATEGY_COUNT,
};

/* Whether the strategy can be tried, and could be the best. */
bool strategy_suits(enum strategy strategy, const struct graph *graph, u32 strands);

int divide_work(struct plan *plan, enum strategy strategy, u32 strands);

/* Whether the value takes only its own columns of its operands. */
static inline bool value_by_columns(const struct value *value)
{
	return value->division == DIVIDE_COLUMNS && value->node.operation != OPERATION_MATMUL;
}

#endif
