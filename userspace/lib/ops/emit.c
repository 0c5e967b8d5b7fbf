// SPDX-License-Identifier: MIT
#include "emit.h"

#include <string.h>

/* Larger constant weights would cost more to read than the tasks that they save. */
#define MAX_BROADCAST_OUTPUTS	1024U

static struct task task_planes(struct task task, u32 first, u32 most)
{
	u32 count = min(most, task.out.planes - first);

	if (task.kind == TASK_PASS)
		task.in = cube_planes(task.in, first, count);
	task.out = cube_planes(task.out, first, count);
	task.operand = cube_planes(task.operand, first, count);
	return task;
}

/* That many planes of @rows atoms, from atom @first of a cube with no gaps. */
static struct cube flat_part(struct cube cube, u32 first, u32 planes, u32 rows)
{
	return cube_at(address_plus(cube.at, (u64)first * ATOM_BYTES), planes, rows);
}

/* Planes of equal length if there are few, and else full ones and then the rest. */
static void emit_flat(struct lowering *lowering, struct task task)
{
	u32 atoms = cube_atoms(task.out);

	for (u32 first = 0; first < atoms;) {
		u32 left = atoms - first, least = DIV_ROUND_UP(left, MAX_PASS_ROWS), planes = least;
		struct task part = task;
		u32 rows;

		while (planes < 2 * least && left % planes)
			planes++;
		rows = left / planes;
		if (left % planes || planes > MAX_PASS_PLANES) {
			planes = min(left / MAX_PASS_ROWS, MAX_PASS_PLANES);
			rows = MAX_PASS_ROWS;
		}
		part.in = flat_part(task.in, first, planes, rows);
		part.out = flat_part(task.out, first, planes, rows);
		part.operand = flat_part(task.operand, first, planes, rows);
		emit_task(lowering, part);
		first += planes * rows;
	}
}

void emit_pass(struct lowering *lowering, struct task task)
{
	if (task.op != OP_MULTIPLY_PLANES && !cube_has_gaps(task.in) && !cube_has_gaps(task.out)) {
		emit_flat(lowering, task);
		return;
	}
	for (u32 plane = 0; plane < task.out.planes; plane += MAX_PASS_PLANES)
		emit_task(lowering, task_planes(task, plane, MAX_PASS_PLANES));
}

void emit_binary(struct lowering *lowering, enum task_op op, struct cube out, struct cube a,
		 struct cube b)
{
	emit_pass(lowering, (struct task){ .out = out, .in = a, .op = op, .operand = b });
}

void emit_copy(struct lowering *lowering, struct cube out, struct cube in)
{
	emit_pass(lowering, (struct task){ .out = out, .in = in });
}

static void emit_blocks(struct lowering *lowering, struct task task, u32 outputs, u32 weights_step)
{
	u32 most_rows = task_max_rows(task.in.planes, task_is_integer(&task));
	u32 most_planes = outputs * task.out.planes / task_out_channels(&task);

	task.kind = TASK_CONV;
	for (u32 row = 0; row < task.out.rows; row += most_rows) {
		u32 count = min(most_rows, task.out.rows - row);
		struct task rows = task;

		rows.in = cube_rows(task.in, row, count);
		rows.out = cube_rows(task.out, row, count);
		rows.operand = cube_rows(task.operand, row, count);
		for (u32 plane = 0; plane < task.out.planes; plane += most_planes) {
			emit_task(lowering, task_planes(rows, plane, most_planes));
			rows.weights.offset += weights_step;
			rows.written_weights = false;
		}
		task.written_weights = false;
	}
}

void emit_convolution(struct lowering *lowering, struct task task)
{
	emit_blocks(lowering, task, MAX_TASK_OUTPUTS,
		    MAX_TASK_OUTPUTS * task.in.planes * ATOM_BYTES);
}

struct broadcast {
	u32 outputs;
	u32 first_lane;
	u32 lanes;
	float factor;
};

static struct address make_broadcast(struct lowering *lowering, const void *settings)
{
	const struct broadcast *broadcast = settings;
	struct matrix copies = matrix_start(lowering, broadcast->outputs, RUN_CHANNELS);

	for (u32 output = 0; output < copies.outputs; output++)
		matrix_fill(copies, output, broadcast->first_lane,
			    broadcast->first_lane + broadcast->lanes, broadcast->factor);
	return matrix_finish(lowering, copies);
}

void emit_broadcast(struct lowering *lowering, struct task task, u32 first_lane, u32 lanes,
		    float factor)
{
	struct broadcast broadcast = {
		min(task.out.planes * ATOM_HALVES, MAX_BROADCAST_OUTPUTS),
		first_lane,
		lanes,
		factor,
	};

	task.weights = matrix_once(lowering, make_broadcast, &broadcast, sizeof(broadcast));
	emit_blocks(lowering, task, MAX_BROADCAST_OUTPUTS, 0);
}

struct slice_sums {
	u32 lanes;
	u32 inputs;
	u32 lead;
	float weights[RUN_CHANNELS];
	float offsets[RUN_CHANNELS];
};

_Static_assert(sizeof(struct slice_sums) + sizeof(void *) <= MAX_RECIPE_BYTES, "it is a recipe");

static struct address make_sums(struct lowering *lowering, const void *settings)
{
	const struct slice_sums *sums = settings;
	struct matrix matrix = matrix_start(lowering, sums->lanes, sums->inputs);

	for (u32 lane = 0; lane < sums->lanes; lane++) {
		matrix_fill(matrix, lane, sums->lead, sums->inputs, sums->weights[lane]);
		if (sums->lead)
			matrix_set(matrix, lane, sums->lead - 1, sums->offsets[lane]);
	}
	return matrix_finish(lowering, matrix);
}

static struct address sum_weights(struct lowering *lowering, const struct lane_sums *sums,
				  u32 lanes, u32 inputs, u32 lead)
{
	struct slice_sums slice = { .lanes = lanes, .inputs = inputs, .lead = lead };

	memcpy(slice.weights, sums->weights, lanes * sizeof(float));
	if (sums->offsets)
		memcpy(slice.offsets, sums->offsets, lanes * sizeof(float));
	return matrix_once(lowering, make_sums, &slice, sizeof(slice));
}

void emit_lane_sums(struct lowering *lowering, struct task task, const struct lane_sums *sums)
{
	u32 channels = task.in.planes * ATOM_HALVES, lanes = task.out.planes * ATOM_HALVES;
	u32 slices = DIV_ROUND_UP(channels, sums->most_inputs);
	u32 slice = ALIGN(DIV_ROUND_UP(channels, slices), RUN_CHANNELS);
	struct cube so_far = {};
	struct task part = task;

	part.bs.ceiling /= (float)slices;
	for (u32 first = 0; first < channels; first += slice) {
		u32 count = min(slice, channels - first);
		bool last = first + count == channels;

		part.in = cube_channels(task.in, first, count);
		part.weights = sum_weights(lowering, sums, lanes, count, first ? 0 : sums->lead);
		part.out = last ? task.out : scratch_like(lowering, task.out);
		emit_convolution(lowering, part);
		scratch_replace(lowering, &so_far, last ? (struct cube){} : part.out);
		part.op = OP_ADD;
		part.operand = so_far;
		part.bs.add = 0;
	}
}
