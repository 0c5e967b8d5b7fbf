// SPDX-License-Identifier: MIT
/* Cutting work down to the size of a task, and appending it to the job's plan. */
#include "ops/lower.h"

/* With more, one task would stream more weights than anyone has reported for fp16. */
#define MAX_TASK_OUTPUTS	1024U

void emit_task(struct lowering *lowering, struct task task)
{
	struct job_plan *plan = &lowering->plans[lowering->job];

	task.stage = lowering->stage;
	if (plan->tasks.count == SALVO_MAX_TASKS)
		lowering_fail(lowering, E2BIG, "the chain needs over %u tasks; use fewer rows",
			      SALVO_MAX_TASKS);
	if (!lowering->failed && !array_append(&plan->tasks, task))
		lowering_fail(lowering, ENOMEM, "out of memory");
}

static struct task task_rows(struct task task, u32 first, u32 most)
{
	u32 count = min(most, task.out.rows - first);

	task.in = cube_rows(task.in, first, count);
	task.out = cube_rows(task.out, first, count);
	task.operand = cube_rows(task.operand, first, count);
	return task;
}

static struct cube one_plane(struct cube cube, u32 rows)
{
	return (struct cube){ cube.at, 1, rows, rows };
}

void emit_pass(struct lowering *lowering, struct task task)
{
	task.out = one_plane(task.out, task.out.planes * task.out.rows);
	for (u32 first = 0; first < task.out.rows; first += MAX_PASS_ROWS) {
		struct task part = task_rows(task, first, MAX_PASS_ROWS);

		part.in = one_plane(part.in, part.out.rows);
		part.operand = one_plane(part.operand, part.out.rows);
		part.out.pitch = part.out.rows;
		emit_task(lowering, part);
	}
}

void emit_binary(struct lowering *lowering, enum task_op op, struct cube out, struct cube a,
		 struct cube b)
{
	emit_pass(lowering, (struct task){ .out = out, .in = a, .op = op, .operand = b });
}

static void emit_blocks(struct lowering *lowering, struct task task, u32 weights_step)
{
	u32 most_rows = task_max_rows(task.in.planes, task.integer);
	u32 most_planes = MAX_TASK_OUTPUTS / (task.integer ? ATOM_HALVES / 2 : ATOM_HALVES);

	task.convolve = true;
	for (u32 row = 0; row < task.out.rows; row += most_rows) {
		struct task rows = task_rows(task, row, most_rows), part = rows;

		for (u32 plane = 0; plane < task.out.planes; plane += most_planes) {
			u32 planes = min(most_planes, task.out.planes - plane);

			part.out = cube_planes(rows.out, plane, planes);
			part.operand = cube_planes(rows.operand, plane, planes);
			emit_task(lowering, part);
			part.weights.offset += weights_step;
		}
	}
}

void emit_convolution(struct lowering *lowering, struct task task)
{
	emit_blocks(lowering, task, MAX_TASK_OUTPUTS * task.in.planes * ATOM_BYTES);
}

void emit_broadcast(struct lowering *lowering, struct task task, u32 lane, float factor)
{
	u32 outputs = min(task.out.planes * ATOM_HALVES, MAX_TASK_OUTPUTS);
	struct matrix copies = matrix_start(lowering, outputs, RUN_CHANNELS);

	for (u32 output = 0; output < outputs; output++)
		matrix_set(copies, output, lane, factor);
	task.weights = matrix_finish(lowering, copies);
	emit_blocks(lowering, task, 0);
}
