// SPDX-License-Identifier: MIT
#include "load.h"

#include "timing.h"

#define TABLE_WORDS	((LUT_REACH >> LUT_STEP_LOG2) + 1)

struct salvo_task_load task_load(const struct task *task)
{
	u64 values = (u64)task_out_channels(task) * task->out.rows;
	struct salvo_task_load load = {
		.size = sizeof(load),
		.written = cube_bytes(task->out),
		.looked_up = task->lut ? values : 0,
		.table_words = __builtin_popcount(task->uploads) * TABLE_WORDS,
		.fetches_operand = task->kind == TASK_PASS || task->op || task->integer.has_factors,
	};

	if (task->op)
		load.read = sizeof(u16) *
			    (task->op == OP_MULTIPLY_PLANES ? task_out_channels(task) : values);
	if (task->integer.has_factors)
		load.read += task_out_channels(task) / ATOM_HALVES * sizeof(struct channel_factors);
	if (task->reuse != REUSE_INPUT)
		load.read += cube_bytes(task->in);
	if (task->reuse != REUSE_WEIGHTS)
		load.read += task_weight_bytes(task);
	if (task->kind == TASK_CONV)
		load.cycles = values * task->in.planes * ATOM_BYTES / (u64)TIMING_KERNEL_BYTES;
	return load;
}
