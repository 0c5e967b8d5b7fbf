/* SPDX-License-Identifier: MIT */
/* A node of a graph, with all that the planner has decided about it. */
#ifndef SALVO_LIB_PLAN_VALUE_H
#define SALVO_LIB_PLAN_VALUE_H

#include "ops/operations.h"

struct value {
	/* Its operands count among the values. */
	struct node node;
	/* Zero in the plain layout. */
	u32 head_dim;
	/* An input whose whole rows a norm takes. */
	bool feeds_norm;
	/* Where an input or an output lies. */
	u32 offset;

	enum division division;
	u32 phase;
	/* Bit N is set if strand N of its phase makes it, or a share. Zero if nothing needs it. */
	u32 strands;
	/* The last phase that reads it, and in its own phase each strand's last value that does. */
	u32 last_phase;
	u32 last_user[SALVO_MAX_CORES];
	u32 stage;
};

/* Rows that go through all the operations together. */
struct tile {
	u32 first_row;
	u32 rows;
	/* The strand that takes it, if the strands share no tile. */
	u32 strand;
};

struct plan {
	u32 rows;
	DECLARE_ARRAY(struct value, values);
	/* For each node of the graph, its value. */
	u32 *value_of;
	DECLARE_ARRAY(struct tile, tiles);
	/* How many strands share each tile, and the phases that it takes. */
	u32 shares;
	u32 phases;
	/* The inputs come first. Outputs follow, and then whatever the operations leave. */
	u32 input_bytes;
	u32 output_end;
	DECLARE_ARRAY(struct salvo_stage, stages);
	struct lowering lowering;
};

static inline struct value *plan_value(const struct plan *plan, u32 node)
{
	return &plan->values.items[plan->value_of[node]];
}

static inline struct value *value_operand(const struct plan *plan, const struct value *value, u32 i)
{
	return &plan->values.items[value->node.operands[i].node];
}

static inline bool value_is_io(const struct value *value)
{
	return node_is_input(&value->node) || value->node.is_output;
}

#endif
