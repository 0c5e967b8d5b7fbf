// SPDX-License-Identifier: MIT
#include "task.h"

#include <math.h>

#include "half.h"

#define BANK_BYTES		32768
#define ENTRY_BYTES		64
#define BANK_ENTRIES		(BANK_BYTES / ENTRY_BYTES)
#define FACTOR_TRIES		32

static u32 row_entries(u32 planes)
{
	return DIV_ROUND_UP(planes * ATOM_BYTES, ENTRY_BYTES);
}

u32 task_max_rows(u32 planes, bool integer)
{
	/* With fewer banks for its weights, a task hangs. */
	u32 weight_banks = max(2U, DIV_ROUND_UP(32 * planes * ATOM_BYTES, BANK_BYTES)) + integer;
	u32 rows = (CBUF_BANKS - weight_banks) * BANK_ENTRIES / row_entries(planes);

	return min(rows, MAX_CONV_ROWS) & ~3U ?: rows;
}

u32 task_row_entries(const struct task *task)
{
	return row_entries(task->in.planes);
}

u32 task_data_banks(const struct task *task)
{
	return DIV_ROUND_UP(task->in.rows * task_row_entries(task), BANK_ENTRIES);
}

u32 task_out_channels(const struct task *task)
{
	static const u8 sizes[] = {
		[FP16] = 2, [FP16_TO_FP32] = 4, [INT8_TO_INT8] = 1,
		[INT8_TO_INT16] = 2, [INT8_TO_INT32] = 4, [INT8_TO_FP16] = 2,
	};

	return task->out.planes * ATOM_BYTES / sizes[task->precision];
}

u32 task_weight_bytes(const struct task *task)
{
	return task->kind == TASK_CONV ? task_out_channels(task) * task->in.planes * ATOM_BYTES : 0;
}

static bool same_address(struct address a, struct address b)
{
	return a.region == b.region && a.offset == b.offset;
}

/* What the previous task left in CBUF need not be fetched again. No task writes its own input. */
static enum reuse find_reuse(const struct task *task, const struct task *previous)
{
	if (!previous || task->kind != TASK_CONV || previous->kind != TASK_CONV ||
	    previous->precision != task->precision || previous->in.planes != task->in.planes ||
	    task_data_banks(previous) != task_data_banks(task))
		return REUSE_NOTHING;
	/* Nobody has reported using both bits at once. */
	if (same_address(previous->weights, task->weights) &&
	    previous->out.planes == task->out.planes &&
	    task_weight_bytes(task) <= (CBUF_BANKS - task_data_banks(task)) * BANK_BYTES)
		return REUSE_WEIGHTS;
	if (same_address(previous->in.at, task->in.at) && previous->in.rows == task->in.rows &&
	    previous->in.pitch == task->in.pitch && previous->in.line == task->in.line)
		return REUSE_INPUT;
	return REUSE_NOTHING;
}

void task_follow(struct task *task, const struct task *previous, struct loaded_tables *tables)
{
	task->reuse = find_reuse(task, previous);
	task->uploads = 0;
	for (u32 table = 0; task->lut && table < LUT_TABLES; table++) {
		const struct lut *loaded = tables->luts[table];

		/* The driver wants both tables filled, whether or not they are read. */
		if (loaded == task->lut || (loaded && !table && task->lut->upper_only))
			continue;
		tables->luts[table] = task->lut;
		task->uploads |= BIT(table);
	}
}

static bool has_constants(const struct scalar_stage *stage)
{
	return stage->add || stage->multiply || stage->ceiling || stage->relu;
}

u32 task_assumptions(const struct task *task)
{
	bool multiplies = task->kind == TASK_CONV || task->op == OP_MULTIPLY ||
			  task->op == OP_MULTIPLY_PLANES;
	u32 mask = 0;

	if (task->op && (has_constants(&task->bs) || has_constants(&task->bn)))
		mask |= BIT(SALVO_ASSUME_CONSTANT_WITH_OPERAND);
	if (multiplies && !task_is_integer(task))
		mask |= BIT(SALVO_ASSUME_SUBNORMALS);
	if (task->kind == TASK_PASS && cube_has_gaps(task->out))
		mask |= BIT(SALVO_ASSUME_PASS_PITCH);
	if (task->kind == TASK_POOL)
		mask |= BIT(SALVO_ASSUME_TALL_POOL);
	if (task->precision == FP16_TO_FP32 || task->precision == INT8_TO_INT8)
		mask |= BIT(SALVO_ASSUME_DIGITS);
	if (task->precision == INT8_TO_FP16)
		mask |= BIT(SALVO_ASSUME_INT8_TO_FP16);
	if (task_is_integer(task) && task->lut)
		mask |= BIT(SALVO_ASSUME_INT16_TABLE);
	return mask;
}

u32 task_chain_assumptions(const struct task *task, const struct task *previous)
{
	u32 mask = 0;

	if (task->written_weights)
		mask |= BIT(SALVO_ASSUME_WRITTEN_WEIGHTS);
	if (task_is_integer(task) != task_is_integer(previous))
		mask |= BIT(SALVO_ASSUME_MIXED_PRECISION);
	if (previous->kind == TASK_POOL && task->kind != TASK_POOL)
		mask |= BIT(SALVO_ASSUME_POOL_IN_CHAIN);
	return mask;
}

void task_scale(struct task *task, double factor)
{
	double base = exp2(floor(logb(factor) / 2)), least = INFINITY;

	for (int i = 0; i < FACTOR_TRIES && least > 0; i++) {
		float first = (float)(base * (1 + (double)i / FACTOR_TRIES));
		float second = half_to_float(half_from_float((float)(factor / first)));
		double error = fabs((double)first * second - factor);

		if (error < least) {
			least = error;
			task->bs.multiply = first;
			task->bn.multiply = second;
		}
	}
}
