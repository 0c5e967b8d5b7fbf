// SPDX-License-Identifier: MIT
/* Products, and the copy between layouts. Both place one head at a time. */
#include "lower.h"

static struct cube head_of(struct cube heads, u32 head, u32 rows)
{
	return cube_rows(heads, head * rows, rows);
}

static struct task slice_task(const struct step *step, u32 slice)
{
	const struct salvo_weights *weights = step->tensor->weights;
	u32 atom_inputs = weights->integer ? ATOM_BYTES : ATOM_HALVES;

	return (struct task){
		.in = cube_planes(step->in[0], slice * weights->slice_inputs / atom_inputs,
				  weights_slice_inputs(weights, slice) / atom_inputs),
		.integer = weights->integer,
	};
}

/* No task is known to add int32 values, so each slice's sums wait for salvo_tensor_read(). */
static void lower_int8(struct lowering *lowering, const struct step *step)
{
	const struct salvo_weights *weights = step->tensor->weights;

	for (u32 slice = 0; slice < weights_slices(weights); slice++) {
		struct task task = slice_task(step, slice);

		task.weights = weights_address(lowering, weights, slice, step->columns.first);
		task.out = step->out;
		task.out.at.offset += slice * tensor_slice_bytes(step->tensor);
		emit_convolution(lowering, task);
	}
}

/* @out = the product for one slice of the inputs + @sum, which is plain and may be empty. */
static void add_slice(struct lowering *lowering, const struct step *step, u32 slice,
		      struct cube sum, struct cube out, u32 head_dim)
{
	struct task task = slice_task(step, slice);
	u32 width = head_dim ?: step->columns.count;

	task.op = sum.planes ? OP_ADD : OP_NONE;
	for (u32 column = 0; column < step->columns.count; column += width) {
		task.weights = weights_address(lowering, step->tensor->weights, slice,
					       step->columns.first + column);
		task.operand = cube_channels(sum, column, width);
		task.out = head_of(out, column / width, step->rows);
		emit_convolution(lowering, task);
	}
}

void lower_matmul(struct lowering *lowering, const struct step *step)
{
	const struct salvo_weights *weights = step->tensor->weights;
	u32 planes = step->columns.count / ATOM_HALVES, last = weights_slices(weights) - 1;
	struct cube sum = {};

	if (weights->integer) {
		lower_int8(lowering, step);
		return;
	}
	if (weights->bias)
		sum = constant_rows(lowering, weights->bias + step->columns.first, planes,
				    step->rows);
	for (u32 slice = 0; slice < last; slice++) {
		struct cube next = scratch_take(lowering, planes, step->rows);

		add_slice(lowering, step, slice, sum, next, 0);
		scratch_give_back(lowering, sum);
		sum = next;
	}
	add_slice(lowering, step, last, sum, step->out, step->tensor->head_dim);
	scratch_give_back(lowering, sum);
}

void lower_reorder(struct lowering *lowering, const struct step *step)
{
	const struct salvo_tensor *tensor = step->tensor;
	u32 head_dim = tensor->head_dim ?: tensor->operands[0]->head_dim;
	struct cube heads = tensor->head_dim ? step->out : step->in[0];
	struct cube plain = tensor->head_dim ? step->in[0] : step->out;
	u32 padding = step->columns.count - tensor->columns;

	for (u32 column = 0; column < tensor->columns; column += head_dim) {
		struct cube head = head_of(heads, column / head_dim, step->rows);
		struct cube columns = cube_channels(plain, column, head_dim);

		emit_task(lowering, (struct task){
			.in = tensor->head_dim ? columns : head,
			.out = tensor->head_dim ? head : columns,
		});
	}
	if (padding)
		emit_pass(lowering, (struct task){
			.in = constant_filled(lowering, 0, padding / ATOM_HALVES, step->rows),
			.out = cube_channels(plain, tensor->columns, padding),
		});
}
