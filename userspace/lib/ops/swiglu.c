// SPDX-License-Identifier: MIT
#include "swiglu.h"

#include "tables.h"

void lower_swiglu(struct lowering *lowering, const struct step *step)
{
	struct cube gates = scratch_like(lowering, step->out);

	emit_silu(lowering, gates, step->in[0], true);
	emit_pass(lowering, (struct task){
		.in = gates,
		.bs.multiply = step->node->factor,
		.op = OP_MULTIPLY,
		.operand = step->in[1],
		.out = step->out,
	});
	scratch_give_back(lowering, gates);
}
