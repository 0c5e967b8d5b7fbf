// SPDX-License-Identifier: MIT
/* Any number of cubes, added in fp32 by one convolution that takes each as a run of channels. */
#include "sum.h"

void lower_sum(struct lowering *lowering, const struct step *step)
{
	u32 count = step->node->operand_count;
	struct cube out = cube_fold(step->out, RUN_PLANES);
	struct cube stack = cube_at(step->in[0].at, count * RUN_PLANES, out.rows);
	u32 first = out.rows * step->share / step->shares;
	u32 rows = out.rows * (step->share + 1) / step->shares - first;
	struct matrix identities;

	if (count == 1) {
		emit_copy(lowering, step->out, step->in[0]);
		return;
	}
	identities = matrix_start(lowering, RUN_CHANNELS, count * RUN_CHANNELS);
	for (u32 input = 0; input < identities.inputs; input++)
		matrix_set(identities, input % RUN_CHANNELS, input, 1);
	emit_convolution(lowering, (struct task){
		.in = cube_rows(stack, first, rows),
		.weights = matrix_finish(lowering, identities),
		.out = cube_rows(out, first, rows),
	});
}
