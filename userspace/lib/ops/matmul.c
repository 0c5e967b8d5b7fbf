// SPDX-License-Identifier: MIT
/* Products in fp16, and in int8 with exact sums. */
#include "matmul.h"

static u32 atom_inputs(const struct salvo_weights *weights)
{
	return weights->integer ? ATOM_BYTES : ATOM_HALVES;
}

u32 matmul_max_rows(const struct salvo_weights *weights)
{
	return task_max_rows(weights->slice_inputs / atom_inputs(weights), weights->integer);
}

struct task matmul_slice(struct lowering *lowering, const struct salvo_weights *weights,
			 struct cube x, u32 slice, u32 output)
{
	struct address start = lowering_bind(lowering, (struct binding){
		.buffer = weights->buffer,
		.size = weights->buffer ? weights->buffer->size : 0,
	});

	return (struct task){
		.in = cube_planes(x, slice * weights->slice_inputs / atom_inputs(weights),
				  weights_slice_inputs(weights, slice) / atom_inputs(weights)),
		.weights = address_plus(start, weights_offset(weights, slice, output)),
		.callers_weights = true,
	};
}

struct cube matmul_bias(struct lowering *lowering, const struct salvo_weights *weights,
			struct column_range columns, u32 rows)
{
	u32 planes = columns.count / ATOM_HALVES;
	struct cube bias;

	if (!weights->bias)
		return (struct cube){};
	if (rows <= SMALL_ROWS)
		return constant_rows(lowering, weights->bias + columns.first, planes, rows);
	/* As a constant, a tile of it would take as much memory for every layer. */
	bias = scratch_take(lowering, planes, rows);
	emit_binary(lowering, OP_MULTIPLY_PLANES, bias, constant_filled(lowering, 1, planes, rows),
		    constant_rows(lowering, weights->bias + columns.first, planes, 1));
	return bias;
}

/* No task is known to add int32 values, so each slice's sums wait for salvo_tensor_read(). */
static void lower_int8(struct lowering *lowering, const struct step *step)
{
	const struct salvo_weights *weights = step->node->weights;

	for (u32 slice = 0; slice < weights_slices(weights); slice++) {
		struct task task = matmul_slice(lowering, weights, step->in[0], slice,
						step->columns.first);

		task.precision = INT8_TO_INT32;
		task.out = step->out;
		task.out.at.offset += slice * step->slice_bytes;
		emit_convolution(lowering, task);
	}
}

/* @out = the product for one slice of the inputs + @sum, which is plain and may be empty. */
static void add_slice(struct lowering *lowering, const struct step *step, u32 slice,
		      struct cube sum, struct cube out, u32 head_dim)
{
	u32 width = head_dim ?: step->columns.count;

	for (u32 column = 0; column < step->columns.count; column += width) {
		struct task task = matmul_slice(lowering, step->node->weights, step->in[0], slice,
						step->columns.first + column);

		if (step->node->factor)
			task_scale(&task, step->node->factor);
		task.op = sum.planes ? OP_ADD : OP_NONE;
		task.operand = cube_channels(sum, column, width);
		task.out = cube_rows(out, column / width * step->rows, step->rows);
		emit_convolution(lowering, task);
	}
}

void lower_matmul(struct lowering *lowering, const struct step *step)
{
	const struct salvo_weights *weights = step->node->weights;
	u32 planes = step->columns.count / ATOM_HALVES, last = weights_slices(weights) - 1;
	struct cube sum;

	if (weights->integer) {
		lower_int8(lowering, step);
		return;
	}
	sum = matmul_bias(lowering, weights, step->columns, step->rows);
	for (u32 slice = 0; slice < last; slice++) {
		struct cube next = scratch_take(lowering, planes, step->rows);

		add_slice(lowering, step, slice, sum, next, 0);
		scratch_replace(lowering, &sum, next);
	}
	add_slice(lowering, step, last, sum, step->out, step->head_dim);
	scratch_give_back(lowering, sum);
}
