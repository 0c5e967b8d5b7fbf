// SPDX-License-Identifier: MIT
/* The names under which decode, report and export show an operation. */
#include <stdio.h>

#include "operation.h"

const char *operation_kind_name(u32 kind)
{
	static const char *const names[OPERATION_KINDS] = {
		"unknown", "matmul", "conv", "depthwise", "ew", "lut", "lut-load", "copy", "pool",
	};

	return names[kind];
}

const char *precision_name(u32 precision)
{
	static const char *const names[] = {
		[NPU_PRECISION_INT8] = "int8", [NPU_PRECISION_INT16] = "int16",
		[NPU_PRECISION_FP16] = "fp16", [NPU_PRECISION_BF16] = "bf16",
		[NPU_PRECISION_INT32] = "int32", [NPU_PRECISION_FP32] = "fp32",
		[NPU_PRECISION_INT4] = "int4", [NPU_PRECISION_TF32] = "tf32",
	};

	return names[precision];
}

static const char *stage_name(const struct operation *operation, enum stage stage)
{
	static const char *const functions[EW_MULTIPLY + 1] = {
		"max", "min", "add", "div", "sub", "abs", "neg", "floor", "ceil",
		[EW_MULTIPLY] = "mul",
	};
	static const char *const stages[STAGE_COUNT] = {
		"bias", "scale", "relu", "scale", "bias", "relu", NULL, "relu", "lut", "pool",
	};

	return stages[stage] ?: functions[operation->ew_function] ?: "unknown";
}

/* The stages in front of the LUT only form its index, and are not worth a mention. */
static u32 named_stages(const struct operation *operation)
{
	u32 index_stages = BIT(STAGE_BN_MUL) | BIT(STAGE_BN_ADD);

	return operation->stages & BIT(STAGE_LUT) ? operation->stages & ~index_stages :
						    operation->stages;
}

/* The stage after which a standalone task is named, as a bit. */
static u32 main_stage(const struct operation *operation)
{
	if (operation->kind == OPERATION_LUT)
		return BIT(STAGE_LUT);
	if (operation->kind != OPERATION_EW)
		return 0;
	return operation->stages & BIT(STAGE_EW) ?: operation->stages & -operation->stages;
}

static const char *function_name(const struct operation *operation)
{
	static const char *const methods[] = { "avg", "max", "min", "unknown" };

	if (operation->kind == OPERATION_POOL)
		return methods[operation->pool_method];
	if (operation->kind == OPERATION_EW)
		return stage_name(operation, __builtin_ctz(main_stage(operation)));
	return NULL;
}

void operation_shape(const struct operation *operation, char text[OPERATION_TEXT_SIZE])
{
	const struct operation *op = operation;

	if (op->kind == OPERATION_UNKNOWN)
		*text = '\0';
	else if (op->kind == OPERATION_MATMUL)
		sprintf(text, "%ux%ux%u", op->height, op->channels, op->kernels);
	else if (op->kernel_width)
		sprintf(text, "%ux%ux%u", op->height, op->width, op->channels);
	else
		sprintf(text, "%ux%u", op->height * op->width, op->channels);
}

void operation_describe(const struct operation *operation, char text[OPERATION_TEXT_SIZE])
{
	const struct operation *op = operation;
	u32 further_stages = named_stages(op) & ~main_stage(op);
	const char *function = function_name(op);

	text = stpcpy(text, operation_kind_name(op->kind));
	if (op->kind == OPERATION_UNKNOWN || op->kind == OPERATION_LUT_LOAD)
		return;
	if (function)
		text += sprintf(text, " %s", function);
	text += sprintf(text, " %s ", precision_name(op->in_precision));
	operation_shape(op, text);
	text += strlen(text);

	if (op->kind == OPERATION_CONV)
		text += sprintf(text, " to %u channels", op->kernels);
	if (op->kind != OPERATION_MATMUL && op->kernel_width)
		text += sprintf(text, ", kernel %ux%u, stride %ux%u", op->kernel_height,
				op->kernel_width, op->stride_y, op->stride_x);
	if (op->kernels || op->out_precision != op->in_precision)
		text += sprintf(text, " -> %s", precision_name(op->out_precision));
	for (u32 stage = 0; stage < STAGE_COUNT; stage++)
		if (further_stages & BIT(stage))
			text += sprintf(text, " + %s%s", stage == STAGE_EW ? "ew " : "",
					stage_name(op, stage));
}

const char *output_stage_purpose(u32 reg)
{
	switch (reg) {
	case DPU_DATA_CUBE_CHANNEL:
		return "channels computed";
	case DPU_WDMA_SIZE_0:
		return "channels written";
	case DPU_WDMA_SIZE_1:
		return "rows and columns written";
	case DPU_OUT_CVT_OFFSET:
		return "offset added to each result";
	case DPU_OUT_CVT_SCALE:
		return "multiplier of each result";
	case DPU_OUT_CVT_SHIFT:
		return "right shift of each result";
	default:
		return NULL;
	}
}
