// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Judging one task: its register bits, the engines' rules, then every access against its slot. */
#include "rules.h"

const struct salvo_engine *const salvo_engines[SALVO_ENGINE_COUNT] = {
	&salvo_conv_engine,
	/* The readers' description builds on the DPU's. */
	&salvo_dpu_engine,
	&salvo_rdma_engine,
	&salvo_pool_engine,
};

SALVO_EXPORT_FOR_TESTS(salvo_engines);

const struct salvo_dma_channel salvo_dma_channels[SALVO_DMA_COUNT] = {
	[SALVO_DMA_FEATURES] = { CNA_FEATURE_DATA_ADDR, DRM_SALVO_ACCESS_READ },
	[SALVO_DMA_WEIGHTS] = { CNA_DCOMP_ADDR0, DRM_SALVO_ACCESS_READ },
	[SALVO_DMA_OUTPUT] = { DPU_DST_BASE_ADDR, DRM_SALVO_ACCESS_WRITE },
	[SALVO_DMA_MAIN] = { RDMA_SRC_BASE_ADDR, DRM_SALVO_ACCESS_READ },
	[SALVO_DMA_BS] = { RDMA_BS_BASE_ADDR, DRM_SALVO_ACCESS_READ },
	[SALVO_DMA_EW] = { RDMA_EW_BASE_ADDR, DRM_SALVO_ACCESS_READ },
	[SALVO_DMA_POOL_OUTPUT] = { PPU_DST_BASE_ADDR, DRM_SALVO_ACCESS_WRITE },
	[SALVO_DMA_POOL_INPUT] = { PPU_RDMA_SRC_BASE_ADDR, DRM_SALVO_ACCESS_READ },
};

static int check_bits(const struct salvo_task *task, const struct salvo_unit *unit)
{
	size_t first = REG_INDEX(unit->first), last = REG_INDEX(unit->last), i = first;
	u32 reg;

	while (i <= last && !(task->values[i] & salvo_registers[i].forbidden_bits))
		i++;
	if (i > last)
		return 0;

	reg = unit->first + (i - first) * sizeof(u32);
	if (salvo_registers[i].kind == SALVO_REG_ZERO)
		return salvo_refuse_field(task, WHOLE(reg), DRM_SALVO_REASON_UNBOUNDED, 0);
	return salvo_refuse_register(task, reg, DRM_SALVO_REASON_RESERVED,
				     ~salvo_registers[i].forbidden_bits);
}

static u64 limit_of(const struct salvo_rule *rule, const struct salvo_task *task,
		    const struct salvo_shape *shape)
{
	u64 limit = rule->demand.limit;

	if (limit <= U32_MAX)
		return limit;
	if (limit >> 32 == FACT_REGISTER)
		return shape->facts[(u32)limit];
	return salvo_task_field(task, limit);
}

static bool meets(enum drm_salvo_reason demand, u32 value, u64 limit)
{
	switch (demand) {
	case DRM_SALVO_REASON_CODE:
		return value < 32 && limit & BIT(value);
	case DRM_SALVO_REASON_TOO_SMALL:
	case DRM_SALVO_REASON_BANKS:
		return value >= limit;
	case DRM_SALVO_REASON_TOO_LARGE:
		return value <= limit;
	case DRM_SALVO_REASON_NOT_MULTIPLE:
		/* Every step is a power of two. */
		return !(value & (limit - 1));
	default:
		return value == limit;
	}
}

/* Returns the first rule that @task breaks, or NULL. */
const struct salvo_rule *salvo_task_broken_rule(const struct salvo_task *task,
						const struct salvo_shape *shape)
{
	const struct salvo_rule *rule;
	u32 i;

	for (i = 0; i < SALVO_ENGINE_COUNT; i++) {
		const struct salvo_engine *engine = salvo_engines[i];

		if (!(task->enable & engine->enable))
			continue;
		for (rule = engine->rules; rule < engine->rules + engine->rule_count; rule++)
			if (salvo_shape_is(shape, rule->when) &&
			    !meets(rule->demand.reason, salvo_task_field(task, rule->field),
				   limit_of(rule, task, shape)))
				return rule;
	}
	return NULL;
}

SALVO_EXPORT_FOR_TESTS(salvo_task_broken_rule);

static int check_rules(const struct salvo_task *task, const struct salvo_shape *shape)
{
	const struct salvo_rule *rule = salvo_task_broken_rule(task, shape);

	if (!rule)
		return 0;
	return salvo_refuse_field(task, rule->field, rule->demand.reason,
				  limit_of(rule, task, shape));
}

static int check_reach(const struct salvo_task *task, const struct drm_salvo_slot *slots,
		       const struct salvo_dma_channel *channel, u64 size)
{
	u64 offset = salvo_task_value(task, channel->reg);
	u32 slot = salvo_task_slot(task, channel->reg);
	u64 end;
	int ret;

	if (slot == DRM_SALVO_NONE)
		return salvo_refuse_register(task, channel->reg, DRM_SALVO_REASON_NO_RELOC, 0);
	if (!IS_ALIGNED(offset, ATOM_BYTES))
		return salvo_refuse_field(task, WHOLE(channel->reg), DRM_SALVO_REASON_NOT_MULTIPLE,
					  ATOM_BYTES);

	if (!(slots[slot].access & channel->access))
		ret = salvo_refuse_register(task, channel->reg, DRM_SALVO_REASON_ACCESS,
					    slots[slot].access);
	else if (check_add_overflow(offset, size, &end) || end > slots[slot].size)
		ret = salvo_refuse_register(task, channel->reg, DRM_SALVO_REASON_EXTENT,
					    slots[slot].size);
	else
		return 0;

	task->refusal->slot = slot;
	task->refusal->access = channel->access;
	task->refusal->size = size;
	return ret;
}

/* A job binds each slot anywhere, so the distance between two addresses holds only within one. */
static int check_fused_operand(const struct salvo_task *task, const struct salvo_shape *shape)
{
	u32 even = salvo_task_slot(task, RDMA_SRC_BASE_ADDR);
	u32 odd = salvo_task_slot(task, RDMA_EW_BASE_ADDR);

	if (!salvo_shape_is(shape, IF(CONV) | IF(EW_MEMORY)) || even == odd)
		return 0;
	task->refusal->slot = odd;
	return salvo_refuse_register(task, RDMA_EW_BASE_ADDR, DRM_SALVO_REASON_SPLIT_OPERAND, even);
}

/* The tables outlive a job, so one that this program has not filled holds another client's. */
static int check_lut_loaded(const struct salvo_task *task, const struct salvo_shape *shape)
{
	if (!salvo_shape_is(shape, IF(LUT)) || task->lut_loaded == GENMASK(LUT_TABLES - 1, 0))
		return 0;
	task->refusal->reg = DPU_EW_CFG;
	return salvo_refuse_task(task, DRM_SALVO_REASON_LUT_EMPTY, !!task->lut_loaded, LUT_TABLES);
}

void salvo_task_describe(const struct salvo_task *task, struct salvo_shape *shape)
{
	u32 i;

	memset(shape, 0, sizeof(*shape));
	for (i = 0; i < SALVO_ENGINE_COUNT; i++)
		if (task->enable & salvo_engines[i]->enable)
			salvo_engines[i]->describe(task, shape);
}

SALVO_EXPORT_FOR_TESTS(salvo_task_describe);

/* Units that the task does not enable are never emitted, so their registers may hold anything. */
int salvo_task_check(const struct salvo_task *task, const struct drm_salvo_slot *slots,
		     struct salvo_shape *shape)
{
	int ret = 0;
	u32 i;

	salvo_task_describe(task, shape);

	for (i = 0; !ret && i < UNIT_COUNT; i++)
		if (task->enable & salvo_units[i].enable)
			ret = check_bits(task, &salvo_units[i]);
	ret = ret ?: check_rules(task, shape);
	for (i = 0; !ret && i < SALVO_DMA_COUNT; i++)
		if (shape->reach[i])
			ret = check_reach(task, slots, &salvo_dma_channels[i], shape->reach[i]);

	return ret ?: check_fused_operand(task, shape) ?: check_lut_loaded(task, shape);
}
