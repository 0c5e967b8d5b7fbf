// SPDX-License-Identifier: MIT
/* The DPU's four readers. A reader with no consumer hangs the core, and so does the reverse. */
#include "model.h"

/* COMB_USE: the main reader fetches every other plane of the EW operand. */
#define SHARED_OPERAND	5
#define PER_CHANNEL	0
#define PER_ELEMENT	1
/* BRDMA_DATA_USE */
#define USE_ADDEND	BIT(0)
#define USE_OFFSET	BIT(1)
#define USE_FACTOR	BIT(2)

static const struct unknown_mode unknown_modes[] = {
	UNKNOWN_FIELD(RDMA_DATA_CUBE_HEIGHT, EW_LINE_NOTCH_ADDR),
	UNKNOWN_FIELD(RDMA_NRDMA_CFG, NRDMA_DATA_USE),
	UNKNOWN_FIELD(RDMA_ERDMA_CFG, ERDMA_SURF_MODE),
	UNKNOWN_FIELD(RDMA_ERDMA_CFG, ERDMA_NONALIGN),
	UNKNOWN_FIELD(RDMA_ERDMA_CFG, OV4K_BYPASS),
	UNKNOWN_REGISTER(RDMA_SRC_DMA_CFG),
	UNKNOWN_REGISTER(RDMA_PAD_CFG),
};

static bool same_as_dpu(const struct core *core)
{
	return FIELD(core, RDMA_DATA_CUBE_WIDTH, WIDTH) ==
		       FIELD(core, DPU_DATA_CUBE_WIDTH, WIDTH) &&
	       FIELD(core, RDMA_DATA_CUBE_HEIGHT, HEIGHT) ==
		       FIELD(core, DPU_DATA_CUBE_HEIGHT, HEIGHT) &&
	       FIELD(core, RDMA_DATA_CUBE_CHANNEL, CHANNEL) ==
		       FIELD(core, DPU_DATA_CUBE_CHANNEL, CHANNEL) &&
	       FIELD(core, RDMA_FEATURE_MODE_CFG, FLYING_MODE) ==
		       FIELD(core, DPU_FEATURE_MODE_CFG, FLYING_MODE) &&
	       FIELD(core, RDMA_FEATURE_MODE_CFG, CONV_MODE) ==
		       FIELD(core, DPU_FEATURE_MODE_CFG, CONV_MODE);
}

static u32 bias_use(const struct dpu *dpu)
{
	return (dpu->bs.addend_in_memory ? USE_ADDEND : 0) |
	       (dpu->offset_in_memory ? USE_OFFSET : 0) |
	       (dpu->bs.factor_in_memory ? USE_FACTOR : 0);
}

static bool decode_bias(struct core *core, struct dpu *dpu)
{
	u32 use = FIELD(core, RDMA_BRDMA_CFG, BRDMA_DATA_USE);

	if (use != bias_use(dpu))
		return hang(core, "BRDMA reads operands %#x and BS wants %#x", use, bias_use(dpu));
	if (use && (!dpu->fused || dpu->is_float ||
		    (use != USE_ADDEND && use != (USE_ADDEND | USE_OFFSET | USE_FACTOR))))
		return undefined(core, "the layout of BS operands %#x is unknown here", use);
	dpu->bias_address = reg(core, RDMA_BS_BASE_ADDR);
	return true;
}

static bool decode_main(struct core *core, struct dpu *dpu)
{
	u32 comb_use = FIELD(core, RDMA_FEATURE_MODE_CFG, COMB_USE);
	u32 precision = FIELD(core, DPU_DATA_FORMAT, IN_PRECISION);
	u32 notch = FIELD(core, RDMA_SURF_NOTCH, SURF_NOTCH_ADDR);
	bool on = !FIELD(core, RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE);
	bool lent = dpu->fused && dpu->ew.in_memory;

	if (on != (!dpu->fused || lent))
		return hang(core, on ? "MRDMA is on with nothing to read" : "MRDMA is off");
	if (comb_use != (lent ? SHARED_OPERAND : 0))
		return undefined(core, "COMB_USE %u is not known for this task", comb_use);
	if (on && (precision != FIELD(core, RDMA_FEATURE_MODE_CFG, IN_PRECISION) ||
		   precision != FIELD(core, RDMA_FEATURE_MODE_CFG, PROC_PRECISION)))
		return hang(core, "the precisions of MRDMA and the DPU disagree");
	dpu->input.address = reg(core, RDMA_SRC_BASE_ADDR);
	dpu->input.pitch = (u64)ATOM * (dpu->pixels + notch);
	return true;
}

/* Nobody knows whether the stride or the notch sets the pitch, so the two must agree. */
static bool decode_operand_planes(struct core *core, struct dpu *dpu)
{
	u64 notched = ((u64)dpu->pixels + FIELD(core, RDMA_EW_SURF_NOTCH, EW_SURF_NOTCH)) * ATOM;
	struct planes *operand = &dpu->operand;

	operand->address = reg(core, RDMA_EW_BASE_ADDR);
	operand->pitch = FIELD(core, RDMA_EW_SURF_STRIDE, EW_SURF_STRIDE) * ATOM;
	if (!dpu->fused) {
		if (!dpu->ew.per_channel && dpu->channels > dpu->lanes && operand->pitch != notched)
			return undefined(core, "the EW operand's stride and notch disagree");
		return true;
	}
	if (operand->address != dpu->input.address + operand->pitch ||
	    notched != 2 * operand->pitch || dpu->input.pitch != notched)
		return undefined(core, "MRDMA and ERDMA do not take the operand's planes in turn");
	operand->address = dpu->input.address;
	return true;
}

static bool decode_operand(struct core *core, struct dpu *dpu)
{
	u32 mode = FIELD(core, RDMA_ERDMA_CFG, ERDMA_DATA_MODE);
	bool on = !FIELD(core, RDMA_ERDMA_CFG, ERDMA_DISABLE);

	if (on != dpu->ew.in_memory)
		return hang(core, on ? "ERDMA is on with nothing to read" : "ERDMA is off");
	if (!on)
		return true;
	if (mode != PER_CHANNEL && mode != PER_ELEMENT)
		return hang(core, "ERDMA is in mode %u", mode);
	if (FIELD(core, RDMA_ERDMA_CFG, ERDMA_DATA_SIZE) != dpu->in_size ||
	    FIELD(core, DPU_EW_CFG, EDATA_SIZE) != dpu->in_size ||
	    FIELD(core, DPU_EW_CFG, EW_DATA_MODE) != PER_ELEMENT)
		return undefined(core, "the EW operand's size or mode is not the input's");
	dpu->ew.per_channel = mode == PER_CHANNEL;
	if (dpu->ew.per_channel && (dpu->fused || dpu->ew.op != EW_MULTIPLY))
		return undefined(core, "a per-channel operand works only in a standalone multiply");
	return decode_operand_planes(core, dpu);
}

bool rdma_decode(struct core *core, struct task *task)
{
	struct dpu *dpu = &task->dpu;

	if (dpu->bn.addend_in_memory || dpu->bn.factor_in_memory)
		return hang(core, "BN wants an operand from memory");
	if (!(task->engines & NPU_ENABLE_RDMA)) {
		if (bias_use(dpu) || dpu->ew.in_memory)
			return hang(core, "a stage wants an operand from memory, and RDMA is off");
		return true;
	}
	if (!check_modes(core, unknown_modes, ARRAY_SIZE(unknown_modes)))
		return false;
	if (!same_as_dpu(core))
		return hang(core, "the sizes or modes of RDMA and the DPU disagree");
	return decode_bias(core, dpu) && decode_main(core, dpu) && decode_operand(core, dpu);
}
