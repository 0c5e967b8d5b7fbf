// SPDX-License-Identifier: MIT
/* RoPE: the heads times the cosines, plus the heads times the sines turned by a quarter. */
#include "rope.h"

/* The last run overlaps the one before it if the head is not whole runs. */
static struct cube run_of(struct cube cube, u32 first)
{
	return cube_channels(cube, min(first, cube.planes * ATOM_HALVES - RUN_CHANNELS),
			     RUN_CHANNELS);
}

/* Seen with only the tile's rows, a run of a head cube has the channels [plane][head][8]. */
static struct address spread_over_heads(struct lowering *lowering, u32 heads)
{
	struct matrix copies = matrix_start(lowering, RUN_CHANNELS * heads, RUN_CHANNELS);

	for (u32 output = 0; output < copies.outputs; output++)
		matrix_set(copies, output,
			   output / (heads * ATOM_HALVES) * ATOM_HALVES + output % ATOM_HALVES, 1);
	return matrix_finish(lowering, copies);
}

/* @out = @x * @factors, which has the rows of one head. */
static void multiply_heads(struct lowering *lowering, struct cube out, struct cube x,
			   struct cube factors)
{
	u32 rows = factors.rows, heads = x.rows / rows;
	struct task task = { .op = OP_MULTIPLY };

	if (heads == 1) {
		emit_binary(lowering, OP_MULTIPLY, out, x, factors);
		return;
	}
	if (rows == 1 && heads <= MAX_PASS_ROWS) {
		emit_pass(lowering, (struct task){
			.in = x,
			.op = OP_MULTIPLY_PLANES,
			.operand = factors,
			.out = out,
		});
		return;
	}
	task.weights = spread_over_heads(lowering, heads);
	for (u32 first = 0; first < x.planes * ATOM_HALVES; first += RUN_CHANNELS) {
		task.in = run_of(factors, first);
		task.operand = cube_reshape(run_of(x, first), rows);
		task.out = cube_reshape(run_of(out, first), rows);
		emit_convolution(lowering, task);
	}
}

/* The two halves of every head are the two halves of the cube. */
static void combine_halves(struct lowering *lowering, struct cube out, struct cube cosines,
			   struct cube sines)
{
	u32 half = out.planes / 2;

	emit_binary(lowering, OP_SUBTRACT, cube_planes(out, 0, half), cube_planes(cosines, 0, half),
		    cube_planes(sines, half, half));
	emit_binary(lowering, OP_ADD, cube_planes(out, half, half),
		    cube_planes(cosines, half, half), cube_planes(sines, 0, half));
}

/* Neighbours share an atom, so only a convolution can swap them. */
static void combine_neighbours(struct lowering *lowering, struct cube out, struct cube cosines,
			       struct cube sines)
{
	struct matrix swap = matrix_start(lowering, RUN_CHANNELS, RUN_CHANNELS);
	struct task task = { .op = OP_ADD };

	for (u32 channel = 0; channel < RUN_CHANNELS; channel++)
		matrix_set(swap, channel, channel ^ 1, channel % 2 ? 1 : -1);
	task.weights = matrix_finish(lowering, swap);
	for (u32 first = 0; first < out.planes * ATOM_HALVES; first += RUN_CHANNELS) {
		task.in = run_of(sines, first);
		task.operand = run_of(cosines, first);
		task.out = run_of(out, first);
		emit_convolution(lowering, task);
	}
}

void lower_rope(struct lowering *lowering, const struct step *step)
{
	struct cube x = step->in[0], angles = step->in[1];
	struct cube cosines = scratch_like(lowering, x), sines = scratch_like(lowering, x);

	multiply_heads(lowering, cosines, x, cube_planes(angles, 0, x.planes));
	multiply_heads(lowering, sines, x, cube_planes(angles, x.planes, x.planes));
	if (step->node->rope->pairing == SALVO_PAIRING_NEOX)
		combine_halves(lowering, step->out, cosines, sines);
	else
		combine_neighbours(lowering, step->out, cosines, sines);
	scratch_give_back(lowering, cosines);
	scratch_give_back(lowering, sines);
}
