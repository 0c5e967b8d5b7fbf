/* SPDX-License-Identifier: MIT */
/* What the planner knows of each operation. */
#ifndef SALVO_LIB_OPS_OPERATIONS_H
#define SALVO_LIB_OPS_OPERATIONS_H

#include "step.h"

/* How strands can share a node's work. */
enum division {
	/* They cannot, so each strand that needs the result makes it. */
	DIVIDE_NOT,
	DIVIDE_COLUMNS,
	DIVIDE_ROWS,
	/* In a way of the operation's own, after which the result is only of use whole. */
	DIVIDE_PIECES,
	/* The node is one strand's, because it has a part. */
	DIVIDE_PART,
};

void lower_step(struct lowering *lowering, const struct step *step);

/* How a node in that layout can be divided. */
enum division operation_division(const struct node *node, u32 head_dim);

/* The planes that the node's result takes for that many channels. */
u32 operation_planes(const struct node *node, u32 channels);

/* Whether the node's first operand must lie in an operation_home(). */
bool operation_needs_home(const struct node *node);

/* A workspace of @lead planes, the one row that is @user's operand, and what must follow that. */
struct cube operation_home(struct lowering *lowering, const struct node *user, u32 lead,
			   enum purpose purpose);

#endif
