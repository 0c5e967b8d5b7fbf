// SPDX-License-Identifier: MIT
/* Any number of cubes, added in fp32 by one convolution that takes each as a run of channels. */
#include "sum.h"

struct task sum_task(struct lowering *lowering, struct cube out, struct address first, u32 count)
{
	struct matrix identities = matrix_start(lowering, RUN_CHANNELS, count * RUN_CHANNELS);

	for (u32 input = 0; input < identities.inputs; input++)
		matrix_set(identities, input % RUN_CHANNELS, input, 1);
	return (struct task){
		.in = cube_at(first, count * RUN_PLANES, cube_atoms(out) / RUN_PLANES),
		.weights = matrix_finish(lowering, identities),
		.out = cube_fold(out, RUN_PLANES),
	};
}

void lower_sum(struct lowering *lowering, const struct step *step)
{
	struct task task;

	if (step->node->operand_count == 1) {
		emit_copy(lowering, step->out, step->in[0]);
		return;
	}
	task = sum_task(lowering, step->out, step->in[0].at, step->node->operand_count);
	task.in = step_piece(step, task.in);
	task.out = step_piece(step, task.out);
	emit_convolution(lowering, task);
}
