// SPDX-License-Identifier: MIT
/* Rows that are chosen when the job runs. Each plane is a row to weights that the CPU writes. */
#include "pick.h"

#include "half.h"

void lower_pick(struct lowering *lowering, const struct step *step)
{
	struct cube x = step->in[0];
	struct task task = {
		.in = cube_lines(x, x.rows),
		.weights = step->in[1].at,
		.out = cube_lines(step->out, step->rows),
	};

	/* A convolution makes at least two atoms of a row. */
	if (step->rows == 1)
		task.out = scratch_take(lowering, GROUP_PLANES, x.planes);
	emit_convolution(lowering, task);
	if (step->rows > 1)
		return;
	emit_copy(lowering, step->out, task.out);
	scratch_give_back(lowering, task.out);
}

u32 pick_input_size(u32 rows, u32 picked)
{
	return ALIGN(picked * ATOM_HALVES, GROUP_CHANNELS) * rows * ATOM_HALVES;
}

void pick_fill(u16 *input, u32 rows, u32 picked, u32 last)
{
	memset(input, 0, sizeof(*input) * pick_input_size(rows, picked));
	for (u32 output = 0; output < picked * ATOM_HALVES; output++) {
		u32 back = picked - 1 - output / ATOM_HALVES, row = last - min(back, last);

		input[weight_index(output, row * ATOM_HALVES + output % ATOM_HALVES,
				   rows * ATOM_HALVES)] = half_from_float(1);
	}
}
