// SPDX-License-Identifier: MIT
/* The norms of all query and key heads at once. The weights bound them, so nothing is prescaled. */
#include "head_norm.h"

#include <math.h>

#include "half.h"
#include "rsqrt.h"

void lower_head_norm(struct lowering *lowering, const struct step *step)
{
	const struct node *node = step->node;
	u32 channels = node->heads.cache.head_dim;
	u32 query_rows = node->heads.count * node->heads.group * step->rows;
	struct matrix gains = matrix_start(lowering, channels, RUN_CHANNELS);
	struct task apply = {
		.op = OP_MULTIPLY,
		.operand = cube_fold(step->in[0], channels / ATOM_HALVES),
		.out = cube_fold(step->out, channels / ATOM_HALVES),
	};
	double numerator;

	apply.in = emit_inverse_lengths(lowering, apply.operand, node->peak,
					(double)node->width * node->epsilon, query_rows,
					&numerator);
	for (u32 channel = 0; channel < channels; channel++) {
		matrix_fill(gains, channel, 0, RSQRT_TERMS, half_to_float(node->gain[channel]));
		matrix_fill(gains, channel, RSQRT_TERMS, RUN_CHANNELS,
			    half_to_float(node->key_gain[channel]));
	}
	apply.weights = matrix_finish(lowering, gains);
	task_scale(&apply, sqrt(node->width) / numerator);
	emit_convolution(lowering, apply);
	scratch_give_back(lowering, apply.in);
}
