// SPDX-License-Identifier: MIT
#include "elementwise.h"

void lower_add(struct lowering *lowering, const struct step *step)
{
	emit_binary(lowering, OP_ADD, step->out, step->in[0], step->in[1]);
}

void lower_multiply(struct lowering *lowering, const struct step *step)
{
	emit_binary(lowering, OP_MULTIPLY, step->out, step->in[0], step->in[1]);
}
