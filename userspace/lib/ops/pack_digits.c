// SPDX-License-Identifier: MIT
/* An int8 convolution that reads floats as bytes, and picks out those that are digits. */
#include "pack_digits.h"

#include "quantize.h"

#define ATOM_FLOATS	4

/* Each row of the task has an atom from both halves of the columns, for both digits. */
void lower_pack_digits(struct lowering *lowering, const struct step *step)
{
	struct cube values = cube_planes(step->in[0], 0, quantize_digit_planes(step->source));
	bool fp32 = quantize_needs_room(step->source);
	u32 planes = fp32 ? 2 * RUN_PLANES : RUN_PLANES;
	struct matrix picks = matrix_start_int8(lowering, RUN_CHANNELS, planes * ATOM_BYTES);

	for (u32 output = 0; output < RUN_CHANNELS; output++) {
		u32 low = output / GROUP_CHANNELS, half = output / ATOM_HALVES % 2;
		u32 plane = (low * 2 + output / ATOM_FLOATS % 2) * 2 + half;
		u32 byte = plane * ATOM_BYTES + output % ATOM_FLOATS * sizeof(float) + !low;

		matrix_set(picks, output, fp32 ? byte : 2 * output, fp32 && !low ? BYTE_STEPS : 1);
	}
	emit_convolution(lowering, (struct task){
		.precision = INT8_TO_INT8,
		.in = step_piece(step, cube_fold(values, planes)),
		.weights = matrix_finish(lowering, picks),
		.integer.shift = fp32 ? BYTE_STEPS_LOG2 : 0,
		.out = step_piece(step, cube_lines(step->out, 2)),
	});
}
