// SPDX-License-Identifier: MIT
/* How long a task takes: the estimator's formula, on what the registers ask for. */
#include "model.h"
#include "timing.h"

static struct timing_load pool_load(const struct pool *pool)
{
	return (struct timing_load){
		.read = (u64)pool->planes * ATOM * pool->x.in * pool->y.in,
		.written = (u64)pool->planes * ATOM * pool->x.out * pool->y.out,
		.fetches_operand = true,
	};
}

static struct timing_load dpu_load(const struct dpu *dpu)
{
	u64 values = (u64)dpu->pixels * dpu->channels, inputs = dpu->fused ? 0 : values;
	u64 bias_size = sizeof(s32) * (dpu->bs.addend_in_memory + dpu->bs.factor_in_memory);

	if (dpu->ew.in_memory)
		inputs += dpu->ew.per_channel ? dpu->channels : values;
	return (struct timing_load){
		.read = inputs * dpu->in_size + dpu->channels * bias_size,
		.written = values * dpu->out_size,
		.looked_up = dpu->ew.lut ? values : 0,
		.fetches_operand = inputs,
	};
}

static struct timing_load conv_load(const struct conv *conv, const struct dpu *dpu)
{
	u64 kernel_bytes = (u64)conv_positions(conv) * conv->pixel_bytes;
	/* Each value of a depthwise convolution takes one channel of the one kernel. */
	u64 values = (u64)dpu->pixels * (conv->depthwise ? 1 : dpu->channels);
	struct timing_load load = dpu_load(dpu);

	load.cycles = values * kernel_bytes / (u64)TIMING_KERNEL_BYTES;
	if (!conv->reuse_data)
		load.read += (u64)conv->x.in * conv->y.in * conv->pixel_bytes;
	if (!conv->reuse_weights)
		load.read += conv->weight_bytes;
	return load;
}

u64 task_duration_ns(const struct core *core)
{
	const struct task *task = &core->task;
	const struct npu *npu = core->npu;
	const struct timing_board board = {
		npu->board.rate_hz / 1e6, TIMING_DRAM_MHZ, TIMING_TASK_US
	};
	struct timing_load load;
	u32 cores = 0;

	if (npu->switches.task_ns != NPU_NEVER)
		return npu->switches.task_ns;
	if (task->engines == ENGINES_POOL)
		load = pool_load(&task->pool);
	else
		load = task->dpu.fused ? conv_load(&task->conv, &task->dpu) : dpu_load(&task->dpu);
	load.table_words = core->pc.table_words;
	for (unsigned int i = 0; i < NPU_CORES; i++)
		cores += core_is_working(&npu->cores[i]);
	return llround(1000 * timing_task_us(&load, cores, board));
}
