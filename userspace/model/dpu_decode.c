// SPDX-License-Identifier: MIT
/* The DPU's registers, as a pipeline. */
#include "model.h"

#define MAX_STANDALONE_WIDTH	8175
#define OUTPUT_TO_MEMORY	2
#define ALU_ADD			2
#define ALU_SUBTRACT		4

static const struct unknown_mode unknown_modes[] = {
	UNKNOWN_FIELD(DPU_FEATURE_MODE_CFG, COMB_USE),
	UNKNOWN_FIELD(DPU_FEATURE_MODE_CFG, TP_EN),
	UNKNOWN_FIELD(DPU_FEATURE_MODE_CFG, RGP_TYPE),
	UNKNOWN_FIELD(DPU_FEATURE_MODE_CFG, NONALIGN),
	UNKNOWN_FIELD(DPU_FEATURE_MODE_CFG, SURF_LEN),
	UNKNOWN_FIELD(DPU_DATA_FORMAT, MC_SURF_OUT),
	UNKNOWN_FIELD(DPU_DATA_CUBE_HEIGHT, MINMAX_CTL),
	UNKNOWN_FIELD(DPU_BS_OW_CFG, RGP_CNTER),
	UNKNOWN_FIELD(DPU_BS_OW_CFG, TP_ORG_EN),
	UNKNOWN_FIELD(DPU_WDMA_SIZE_0, TP_PRECISION),
	UNKNOWN_FIELD(DPU_WDMA_SIZE_0, SIZE_C_WDMA),
	UNKNOWN_REGISTER(DPU_UNNAMED_40C4),
};

static const struct unknown_mode unknown_ew_modes[] = {
	UNKNOWN_FIELD(DPU_EW_CFG, EW_CVT_ROUND),
	UNKNOWN_FIELD(DPU_EW_CFG, EW_EQUAL_EN),
	UNKNOWN_FIELD(DPU_EW_CFG, EW_BINARY_EN),
	UNKNOWN_FIELD(DPU_EW_CFG, EW_MUL_PRELU),
	UNKNOWN_FIELD(DPU_EW_CVT_SCALE_VALUE, EW_TRUNCATE),
	UNKNOWN_FIELD(DPU_DATA_FORMAT, EW_TRUNCATE_NEG),
};

/* The one arrangement of the tables that any known program uses. */
static const struct {
	u32 reg, value;
} lut_settings[] = {
	{ DPU_LUT_CFG, 0x68 }, { DPU_LUT_INFO, 0x050500 },
	{ DPU_LUT_LE_START, -LUT_RANGE }, { DPU_LUT_LE_END, 0 },
	{ DPU_LUT_LO_START, 0 }, { DPU_LUT_LO_END, LUT_RANGE },
};

static const u8 precision_sizes[8] = {
	[NPU_PRECISION_INT8] = 1, [NPU_PRECISION_INT16] = 2, [NPU_PRECISION_FP16] = 2,
	[NPU_PRECISION_INT32] = 4, [NPU_PRECISION_FP32] = 4,
};

static bool decode_precisions(struct core *core, struct dpu *dpu)
{
	u32 in = FIELD(core, DPU_DATA_FORMAT, IN_PRECISION);
	u32 out = FIELD(core, DPU_DATA_FORMAT, OUT_PRECISION);
	const struct format *format = core->task.conv.format;
	bool known;

	dpu->is_float = dpu->fused ? format->is_float : in == NPU_PRECISION_FP16;
	dpu->in_size = precision_sizes[in];
	dpu->out_size = precision_sizes[out];
	dpu->out_precision = out;
	if (in != FIELD(core, DPU_DATA_FORMAT, PROC_PRECISION) || (!dpu->fused && in != out))
		return hang(core, "the DPU's precisions disagree");
	if (dpu->fused && format->only_output)
		known = out == format->only_output;
	else
		known = dpu->in_size && dpu->in_size <= 2 && dpu->out_size &&
			(!dpu->is_float || out == NPU_PRECISION_FP16 || out == NPU_PRECISION_FP32);
	if (!known || (core->task.conv.depthwise && in != out))
		return undefined(core, "no known task turns precision %u into %u", in, out);
	if (!dpu->fused)
		dpu->lanes = ATOM / dpu->in_size;
	return true;
}

static bool decode_output(struct core *core, struct dpu *dpu)
{
	u32 notch = FIELD(core, DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_0);
	u32 width = FIELD(core, DPU_DATA_CUBE_WIDTH, WIDTH) + 1;
	u32 size_e = dpu->lanes * dpu->out_size / ATOM - 1;

	dpu->pixels = width * (FIELD(core, DPU_DATA_CUBE_HEIGHT, HEIGHT) + 1);
	dpu->channels = FIELD(core, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1;
	dpu->real_channels = FIELD(core, DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL) + 1;
	dpu->filler = FIELD(core, DPU_OFFSET_PEND, OFFSET_PEND);
	dpu->output.address = reg(core, DPU_DST_BASE_ADDR);
	dpu->output.pitch = FIELD(core, DPU_DST_SURF_STRIDE, DST_SURF_STRIDE) * ATOM;
	dpu->group_pitch = FIELD(core, DPU_SURFACE_ADD, SURF_ADD) * ATOM;
	dpu->pixel_pitch = (1 + notch) * ATOM;
	if (FIELD(core, DPU_FEATURE_MODE_CFG, OUTPUT_MODE) != OUTPUT_TO_MEMORY)
		return undefined(core, "the DPU's output does not go to memory alone");
	if (notch != FIELD(core, DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_1) || (notch && width > 1))
		return undefined(core, "the output's notches differ, or it is wider than 1");
	if (size_e != FIELD(core, DPU_BS_OW_CFG, SIZE_E_0) ||
	    size_e != FIELD(core, DPU_BS_OW_CFG, SIZE_E_1) ||
	    size_e != FIELD(core, DPU_BS_OW_CFG, SIZE_E_2))
		return undefined(core, "all three SIZE_E should be %u", size_e);
	if (dpu->real_channels > dpu->channels)
		return undefined(core, "ORIG_CHANNEL is above CHANNEL");
	if (width > MAX_STANDALONE_WIDTH)
		return undefined(core, "a width of %u gives wrong elements", width);
	return true;
}

/* BN's registers have the layout of BS's, from @cfg_reg on. */
static bool decode_stage(struct core *core, struct stage *stage, u32 cfg_reg, u32 negative_shift)
{
	u32 cfg = reg(core, cfg_reg), mul = reg(core, cfg_reg + DPU_BS_MUL_CFG - DPU_BS_CFG);
	u32 algorithm = FIELD_GET(DPU_BS_CFG_BS_ALU_ALGO, cfg);
	const char *name = cfg_reg == DPU_BS_CFG ? "BS" : "BN";

	if (cfg & DPU_BS_CFG_BS_BYPASS)
		return true;
	stage->add = !(cfg & DPU_BS_CFG_BS_ALU_BYPASS);
	stage->subtract = algorithm == ALU_SUBTRACT;
	stage->addend_in_memory = stage->add && (cfg & DPU_BS_CFG_BS_ALU_SRC);
	stage->addend = reg(core, cfg_reg + DPU_BS_ALU_CFG - DPU_BS_CFG);
	stage->multiply = !(cfg & DPU_BS_CFG_BS_MUL_BYPASS);
	stage->prelu = cfg & DPU_BS_CFG_BS_MUL_PRELU;
	stage->factor_in_memory = stage->multiply && (mul & DPU_BS_MUL_CFG_BS_MUL_SRC);
	stage->factor = FIELD_GET(DPU_BS_MUL_CFG_BS_MUL_OPERAND, mul);
	stage->shift = FIELD_GET(DPU_BS_MUL_CFG_BS_MUL_SHIFT_VALUE, mul);
	stage->negative_shift = negative_shift;
	stage->relu.on = !(cfg & DPU_BS_CFG_BS_RELU_BYPASS);
	stage->relu.capped = cfg & DPU_BS_CFG_BS_RELUX_EN;
	stage->relu.cap = reg(core, cfg_reg + DPU_BS_RELUX_CMP_VALUE - DPU_BS_CFG);
	if (stage->add && algorithm != ALU_ADD && algorithm != ALU_SUBTRACT)
		return undefined(core, "%s has no known ALU operation %u", name, algorithm);
	if (stage->multiply && (mul & DPU_BS_MUL_CFG_BS_TRUNCATE_SRC))
		return undefined(core, "%s takes its shift from memory", name);
	if (stage->multiply && core->task.dpu.is_float && (stage->shift || negative_shift))
		return undefined(core, "%s shifts a float", name);
	return true;
}

static bool decode_weight_offset(struct core *core, struct dpu *dpu)
{
	if (FIELD(core, DPU_BS_OW_CFG, OD_BYPASS))
		return true;
	dpu->offset_in_memory = FIELD(core, DPU_BS_OW_CFG, OW_SRC);
	dpu->weight_offset = (s16)FIELD(core, DPU_BS_OW_OP, OW_OP);
	if (!dpu->fused && !dpu->is_float && dpu->weight_offset)
		return undefined(core, "a weight offset applies to a task without weights");
	return true;
}

static bool decode_lut(struct core *core, struct dpu *dpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(lut_settings); i++)
		if (reg(core, lut_settings[i].reg) != lut_settings[i].value)
			return undefined(core, "the LUT is known only with register %#x at %#x",
					 lut_settings[i].reg, lut_settings[i].value);
	if (dpu->ew.in_memory)
		return undefined(core, "the order of the EW operation and the LUT is unknown");
	dpu->below.scale = (s16)FIELD(core, DPU_LUT_LE_SLOPE_SCALE, LUT_LE_SLOPE_UFLOW_SCALE);
	dpu->below.shift = FIELD(core, DPU_LUT_LE_SLOPE_SHIFT, LUT_LE_SLOPE_UFLOW_SHIFT);
	dpu->above.scale = (s16)FIELD(core, DPU_LUT_LO_SLOPE_SCALE, LUT_LO_SLOPE_OFLOW_SCALE);
	dpu->above.shift = FIELD(core, DPU_LUT_LO_SLOPE_SHIFT, LUT_LO_SLOPE_OFLOW_SHIFT);
	return true;
}

static bool decode_ew_operation(struct core *core, struct dpu *dpu)
{
	u32 algorithm = FIELD(core, DPU_EW_CFG, EW_ALU_ALGO);
	struct ew *ew = &dpu->ew;

	if (!check_modes(core, unknown_ew_modes, ARRAY_SIZE(unknown_ew_modes)))
		return false;
	if (FIELD(core, DPU_EW_CFG, EW_OP_TYPE))
		ew->op = EW_MULTIPLY;
	else if (algorithm <= EW_CEIL && (dpu->is_float || algorithm != EW_DIVIDE))
		ew->op = algorithm;
	else
		return undefined(core, "EW has no known operation %u on this data", algorithm);
	if (!ew->in_memory && (ew->op < EW_ABS || ew->op > EW_CEIL))
		return undefined(core, "the format of EW's register operand is unknown");
	ew->convert = ew->in_memory && !dpu->is_float && !FIELD(core, DPU_EW_CFG, EW_OP_CVT_BYPASS);
	ew->offset = (s32)reg(core, DPU_EW_CVT_OFFSET_VALUE);
	ew->scale = (s16)FIELD(core, DPU_EW_CVT_SCALE_VALUE, EW_OP_CVT_SCALE);
	ew->shift = FIELD(core, DPU_EW_CVT_SCALE_VALUE, EW_OP_CVT_SHIFT);
	if (ew->convert && !FIELD(core, DPU_EW_CFG, EW_CVT_TYPE))
		return undefined(core, "EW's operand converter is known only with EW_CVT_TYPE 1");
	return true;
}

static bool decode_ew(struct core *core, struct dpu *dpu)
{
	bool operates = !FIELD(core, DPU_EW_CFG, EW_OP_BYPASS);
	struct ew *ew = &dpu->ew;

	ew->op = EW_NONE;
	if (FIELD(core, DPU_EW_CFG, EW_BYPASS))
		return true;
	ew->in_memory = operates && FIELD(core, DPU_EW_CFG, EW_OP_SRC);
	ew->lut = !FIELD(core, DPU_EW_CFG, EW_LUT_BYPASS);
	ew->relu.on = !FIELD(core, DPU_EW_CFG, EW_RELU_BYPASS);
	ew->relu.capped = FIELD(core, DPU_EW_CFG, EW_RELUX_EN);
	ew->relu.cap = reg(core, DPU_EW_RELUX_CMP_VALUE);
	/* Working programs leave a register operation on beside the LUT, and it has no effect. */
	if (ew->lut)
		return decode_lut(core, dpu);
	return !operates || decode_ew_operation(core, dpu);
}

static bool is_idle(const struct stage *stage)
{
	return !stage->add && !stage->multiply && !stage->relu.on;
}

static bool check_plain_matmul(struct core *core, const struct dpu *dpu)
{
	const struct format *format = core->task.conv.format;

	if (dpu->fused && format->only_output &&
	    (!is_idle(&dpu->bs) || !is_idle(&dpu->bn) || dpu->ew.op != EW_NONE || dpu->ew.lut ||
	     dpu->ew.relu.on || (!dpu->is_float && offsets_weights(dpu))))
		return undefined(core, "no stage of the DPU is known behind precision %u",
				 format->precision);
	return true;
}

/* Division alone stays in fp16 from end to end. */
static bool check_float_width(struct core *core, const struct dpu *dpu)
{
	bool widens = dpu->fused || FIELD(core, RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN);
	bool narrows = FIELD(core, DPU_OUT_CVT_SCALE, FP32TOFP16_EN);

	if (dpu->ew.op == EW_DIVIDE) {
		if (widens || narrows || !is_idle(&dpu->bs) || !is_idle(&dpu->bn) ||
		    dpu->ew.relu.on)
			return undefined(core, "division is known only alone, on fp16 throughout");
		return true;
	}
	if (!widens || (!dpu->fused && !narrows))
		return undefined(core, "a DPU task must widen and narrow its fp16 data");
	if (narrows && dpu->out_precision == NPU_PRECISION_FP32)
		return undefined(core, "FP32TOFP16_EN is set for an fp32 output");
	return true;
}

static bool decode_converter(struct core *core, struct dpu *dpu)
{
	struct converter *converter = &dpu->converter;
	bool to_fp16 = dpu->out_precision == NPU_PRECISION_FP16;

	converter->offset = (s32)reg(core, DPU_OUT_CVT_OFFSET);
	converter->scale = (s16)FIELD(core, DPU_OUT_CVT_SCALE, OUT_CVT_SCALE);
	converter->shift = FIELD(core, DPU_OUT_CVT_SHIFT, OUT_CVT_SHIFT);
	converter->minus_exp = FIELD(core, DPU_OUT_CVT_SHIFT, MINUS_EXP);
	converter->offset_first = FIELD(core, DPU_OUT_CVT_SHIFT, CVT_TYPE);
	converter->round_away = FIELD(core, DPU_OUT_CVT_SHIFT, CVT_ROUND);
	if (dpu->fused && to_fp16 && !FIELD(core, DPU_OUT_CVT_SCALE, FP32TOFP16_EN))
		return hang(core, "an fp16 output lacks FP32TOFP16_EN");
	if (!dpu->is_float) {
		if (converter->offset_first && converter->round_away)
			return undefined(core, "CVT_TYPE and CVT_ROUND are both set");
		return true;
	}
	if (converter->shift || (!dpu->ew.lut && (converter->offset || converter->minus_exp)))
		return undefined(core, "the output converter shifts or offsets a float");
	if (dpu->ew.lut && !to_fp16)
		return undefined(core, "the LUT is not known to give fp32");
	return check_float_width(core, dpu);
}

bool dpu_decode(struct core *core, struct task *task)
{
	struct dpu *dpu = &task->dpu;

	dpu->fused = task->engines != ENGINES_DPU;
	if (!check_modes(core, unknown_modes, ARRAY_SIZE(unknown_modes)))
		return false;
	if (dpu->fused == FIELD(core, DPU_FEATURE_MODE_CFG, FLYING_MODE))
		return hang(core, "FLYING_MODE makes the DPU wait for an engine that is off");
	if (!dpu->fused && FIELD(core, DPU_FEATURE_MODE_CFG, CONV_MODE))
		return undefined(core, "CONV_MODE is set without a convolution");
	return decode_precisions(core, dpu) && decode_output(core, dpu) &&
	       decode_stage(core, &dpu->bs, DPU_BS_CFG,
			    FIELD(core, DPU_DATA_FORMAT, BS_MUL_SHIFT_VALUE_NEG)) &&
	       decode_stage(core, &dpu->bn, DPU_BN_CFG,
			    FIELD(core, DPU_DATA_FORMAT, BN_MUL_SHIFT_VALUE_NEG)) &&
	       decode_weight_offset(core, dpu) && decode_ew(core, dpu) &&
	       check_plain_matmul(core, dpu) && decode_converter(core, dpu) &&
	       rdma_decode(core, task);
}
