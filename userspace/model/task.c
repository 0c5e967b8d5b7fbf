// SPDX-License-Identifier: MIT
/* What all kinds of task share: their hazards and their interrupts. */
#include "model.h"

/* The bits of register group 0. */
#define IRQ_CNA			(BIT(0) | BIT(2) | BIT(4))
#define IRQ_CORE		BIT(6)
#define IRQ_DPU			BIT(8)
#define IRQ_PPU			BIT(10)

bool check_modes(struct core *core, const struct unknown_mode *modes, size_t count)
{
	for (const struct unknown_mode *mode = modes; mode < modes + count; mode++)
		if (reg(core, mode->reg) & mode->bits)
			return undefined(core, "%s is set (%#x), to unknown effect", mode->name,
					 reg(core, mode->reg));
	return true;
}

static bool is_integer(const struct task *task)
{
	return task->engines != ENGINES_POOL && !task->dpu.is_float;
}

/* Orders of tasks that others have seen fail on silicon, or that a switch makes fail. */
static bool check_transition(struct core *core, const struct task *task)
{
	const struct history *previous = &core->pc.previous;
	const struct dpu *dpu = &task->dpu;
	bool after_int8_conv = previous->conv && previous->integer;

	if (!core->npu->switches.holds.mixed_precision && previous->chained &&
	    previous->integer != is_integer(task))
		return hang(core, "float and integer tasks share a kick");
	if (task->engines == ENGINES_POOL)
		return true;
	if (!previous->chained) {
		if (core->npu->switches.int8_hang && previous->conv && !dpu->fused &&
		    dpu->in_size == 1)
			return hang(core, "an int8 DPU task is kicked after a convolution");
		return true;
	}
	if (after_int8_conv && !dpu->fused && !dpu->is_float && dpu->in_size == 2 &&
	    dpu->ew.per_channel)
		return hang(core, "an int16 per-channel task is chained to an int8 convolution");
	if (previous->lut_upload && dpu->ew.lut && (core->pc.task_con & PC_TASK_CON_TASK_PP_EN))
		return hang(core, "the previous task uploaded the LUT, and ping-pong is on");
	if (after_int8_conv && dpu->fused && !dpu->is_float &&
	    !FIELD(core, CORE_MISC_CFG, QD_EN) && FIELD(core, DPU_BS_OW_CFG, OD_BYPASS))
		return undefined(core, "integer convolutions chained with QD_EN 0 and OD_BYPASS 1");
	if (!dpu->fused && (core->pc.pointers_written & ENGINES_DPU) != ENGINES_DPU)
		return undefined(core, "a chained DPU task must write both of its S_POINTERs");
	return true;
}

bool task_decode(struct core *core, u32 engines)
{
	struct task *task = &core->task;
	bool is_conv = (engines & ~NPU_ENABLE_RDMA) == ENGINES_CONV;

	*task = (struct task){ .engines = engines };
	if (!is_conv && engines != ENGINES_DPU && engines != ENGINES_POOL)
		return undefined(core, "no known task enables the engines %#x", engines);
	if (!units_start(core, engines) || (is_conv && !conv_decode(core, task)))
		return false;
	if (!(engines == ENGINES_POOL ? pool_decode(core, task) : dpu_decode(core, task)) ||
	    !check_transition(core, task))
		return false;
	doubt_task(&core->npu->switches.holds, task);
	core->pc.previous = (struct history){
		.chained = true,
		.conv = is_conv,
		.integer = is_integer(task),
		.lut_upload = core->pc.table_words,
	};
	return true;
}

bool task_run(struct core *core)
{
	if (core->task.engines == ENGINES_POOL)
		return pool_run(core);
	return core->task.engines == ENGINES_DPU ? dpu_run_alone(core) : conv_run(core);
}

u32 task_irqs(const struct core *core)
{
	static const u32 irqs[UNITS] = {
		[UNIT_OF(CNA_S_STATUS)] = IRQ_CNA,
		[UNIT_OF(CORE_S_STATUS)] = IRQ_CORE,
		[UNIT_OF(DPU_S_STATUS)] = IRQ_DPU,
		[UNIT_OF(PPU_S_STATUS)] = IRQ_PPU,
	};
	u32 raised = 0;

	for (unsigned int unit = 1; unit < UNITS; unit++)
		if (core->task.engines & UNIT_BIT(unit))
			raised |= irqs[unit] << core->units[unit].active;
	return raised;
}
