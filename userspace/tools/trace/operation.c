// SPDX-License-Identifier: MIT
#include "operation.h"

#define CONV_MODE_DEPTHWISE	3

/* Until a trace shows what the other group holds, this value is the best guess for both. */
static void write_register(struct core_state *core, u32 reg, u32 value)
{
	struct unit_state *unit = &core->units[unit_of(reg)];
	u32 index = INDEX_OF(reg), other = !unit->group;

	unit->values[unit->group][index] = value;
	unit->written[index] |= BIT(unit->group);
	if (!(unit->written[index] & BIT(other)))
		unit->values[other][index] = value;
}

static bool is_unit_write(u64 word)
{
	return word_is_write(word) && INDEX_OF(word_reg(word)) < UNIT_REGISTERS;
}

/* BS and BN share a layout, with the addend in the register after @reg. Adding zero is no work. */
static u32 linear_stages(const struct core_state *core, u32 reg, enum stage add,
			 enum stage multiply, enum stage relu)
{
	u32 config = read_or(core, reg, DPU_BS_CFG_BS_BYPASS);
	bool has_addend = config & DPU_BS_CFG_BS_ALU_SRC || read_or(core, reg + sizeof(u32), 0);

	if (config & DPU_BS_CFG_BS_BYPASS)
		return 0;
	return (config & DPU_BS_CFG_BS_ALU_BYPASS || !has_addend ? 0 : BIT(add)) |
	       (config & DPU_BS_CFG_BS_MUL_BYPASS ? 0 : BIT(multiply)) |
	       (config & DPU_BS_CFG_BS_RELU_BYPASS ? 0 : BIT(relu));
}

static void decode_ew_stage(struct operation *operation, u32 config)
{
	bool lut = !(config & DPU_EW_CFG_EW_LUT_BYPASS);
	/* Working LUT programs leave an operation on a register enabled, to no effect. */
	bool operates = !(config & DPU_EW_CFG_EW_OP_BYPASS) &&
			(!lut || config & DPU_EW_CFG_EW_OP_SRC);

	if (config & DPU_EW_CFG_EW_BYPASS)
		return;
	operation->stages |= (lut ? BIT(STAGE_LUT) : 0) | (operates ? BIT(STAGE_EW) : 0) |
			     (config & DPU_EW_CFG_EW_RELU_BYPASS ? 0 : BIT(STAGE_EW_RELU));
	if (operates)
		operation->ew_function = config & DPU_EW_CFG_EW_OP_TYPE ?
			EW_MULTIPLY : FIELD_GET(DPU_EW_CFG_EW_ALU_ALGO, config);
}

static void decode_dpu(struct operation *operation, const struct core_state *core)
{
	u32 scale = read_or(core, DPU_OUT_CVT_SCALE, 1) & DPU_OUT_CVT_SCALE_OUT_CVT_SCALE;

	operation->out_precision = FIELD(core, DPU_DATA_FORMAT, OUT_PRECISION);
	operation->stages =
		linear_stages(core, DPU_BS_CFG, STAGE_BS_ADD, STAGE_BS_MUL, STAGE_BS_RELU) |
		linear_stages(core, DPU_BN_CFG, STAGE_BN_ADD, STAGE_BN_MUL, STAGE_BN_RELU);
	decode_ew_stage(operation, read_or(core, DPU_EW_CFG, DPU_EW_CFG_EW_BYPASS));
	/* Float programs may leave the scale at zero, and it is then ignored. */
	operation->rescales = scale > 1 || read_or(core, DPU_OUT_CVT_OFFSET, 0) ||
			      FIELD(core, DPU_OUT_CVT_SHIFT, OUT_CVT_SHIFT) ||
			      FIELD(core, DPU_OUT_CVT_SHIFT, MINUS_EXP);
}

static void decode_convolution(struct operation *operation, const struct core_state *core)
{
	operation->in_precision = FIELD(core, CNA_CONV_CON1, IN_PRECISION);
	operation->width = FIELD(core, CNA_DATA_SIZE0, DATAIN_WIDTH);
	operation->height = FIELD(core, CNA_DATA_SIZE0, DATAIN_HEIGHT);
	operation->channels = FIELD(core, CNA_DATA_SIZE1, DATAIN_CHANNEL);
	operation->kernels = FIELD(core, CNA_WEIGHT_SIZE2, WEIGHT_KERNELS);
	operation->kernel_width = FIELD(core, CNA_WEIGHT_SIZE2, WEIGHT_WIDTH);
	operation->kernel_height = FIELD(core, CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT);
	operation->stride_x = FIELD(core, CNA_CONV_CON3, CONV_X_STRIDE);
	operation->stride_y = FIELD(core, CNA_CONV_CON3, CONV_Y_STRIDE);

	if (FIELD(core, CNA_CONV_CON1, CONV_MODE) == CONV_MODE_DEPTHWISE) {
		operation->kind = OPERATION_DEPTHWISE;
	} else if (operation->kernel_width != 1 || operation->kernel_height != 1 ||
		   operation->stride_x > 1 || operation->stride_y > 1 ||
		   read_or(core, CNA_PAD_CON0, 0) || FIELD(core, CNA_CONV_CON1, DECONV)) {
		operation->kind = OPERATION_CONV;
	} else {
		operation->kind = OPERATION_MATMUL;
		operation->height *= operation->width;
		operation->width = 1;
	}
}

static void decode_standalone(struct operation *operation, const struct core_state *core,
			      bool uploads_lut)
{
	operation->in_precision = FIELD(core, DPU_DATA_FORMAT, IN_PRECISION);
	operation->width = FIELD(core, DPU_DATA_CUBE_WIDTH, WIDTH) + 1;
	operation->height = FIELD(core, DPU_DATA_CUBE_HEIGHT, HEIGHT) + 1;
	operation->channels = FIELD(core, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1;

	if (operation->stages & BIT(STAGE_LUT))
		operation->kind = OPERATION_LUT;
	else if (operation->stages)
		operation->kind = OPERATION_EW;
	else
		operation->kind = uploads_lut ? OPERATION_LUT_LOAD : OPERATION_COPY;
}

static void decode_pool(struct operation *operation, const struct core_state *core)
{
	*operation = (struct operation){
		.kind = OPERATION_POOL,
		.in_precision = FIELD(core, PPU_DATA_FORMAT, PROC_PRECISION),
		.out_precision = FIELD(core, PPU_DATA_FORMAT, PROC_PRECISION),
		.width = FIELD(core, PPU_DATA_CUBE_IN_WIDTH, CUBE_IN_WIDTH) + 1,
		.height = FIELD(core, PPU_DATA_CUBE_IN_HEIGHT, CUBE_IN_HEIGHT) + 1,
		.channels = FIELD(core, PPU_DATA_CUBE_IN_CHANNEL, CUBE_IN_CHANNEL) + 1,
		.kernel_width = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_WIDTH) + 1,
		.kernel_height = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_HEIGHT) + 1,
		.stride_x = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_STRIDE_WIDTH) + 1,
		.stride_y = FIELD(core, PPU_POOLING_KERNEL_CFG, KERNEL_STRIDE_HEIGHT) + 1,
		.pool_method = FIELD(core, PPU_OPERATION_MODE_CFG, POOLING_METHOD),
	};
}

/* A task that relies on registers which were set before the trace began stays unknown. */
static void decode_engines(struct operation *operation, const struct core_state *core, u32 engines,
			   bool uploads_lut)
{
	if (!(engines & (NPU_ENABLE_CNA | NPU_ENABLE_DPU))) {
		if (engines & NPU_ENABLE_PPU && is_known(core, PPU_POOLING_KERNEL_CFG))
			decode_pool(operation, core);
		return;
	}
	if (!(engines & NPU_ENABLE_DPU) || !is_known(core, DPU_DATA_FORMAT) ||
	    (engines & NPU_ENABLE_CNA && !is_known(core, CNA_WEIGHT_SIZE2)))
		return;

	decode_dpu(operation, core);
	if (engines & NPU_ENABLE_PPU)
		operation->stages |= BIT(STAGE_POOL);
	if (engines & NPU_ENABLE_CNA)
		decode_convolution(operation, core);
	else
		decode_standalone(operation, core, uploads_lut);
}

static bool starts_engines(const u64 *words, size_t count)
{
	return count && word_target(words[task_length(words, count) - 1]) == NPU_TARGET_ENABLE;
}

void operation_decode(struct operation *operation, struct timing_load *load,
		      struct core_state *core, enum inheritance inheritance, const u64 *words,
		      size_t count)
{
	u32 configured = 0, engines = 0, lut_entries = 0;
	size_t next = 0;

	*operation = (struct operation){ .kind = OPERATION_UNKNOWN };
	while (next < count) {
		u64 word = words[next++];

		if (is_unit_write(word)) {
			write_register(core, word_reg(word), word_value(word));
			configured |= unit_enable_bit(unit_of(word_reg(word)));
			lut_entries += word_reg(word) == DPU_LUT_ACCESS_DATA;
		} else if (word == DRM_SALVO_WAIT_WORD) {
			engines = configured;
			inheritance = INHERIT_PREVIOUS;
			break;
		} else if (word_target(word) == NPU_TARGET_ENABLE) {
			engines = word_value(word);
			break;
		}
	}
	/* Every full task writes the LUT's data port once. */
	decode_engines(operation, core, engines, lut_entries > 1);
	*load = operation->kind == OPERATION_UNKNOWN ? (struct timing_load){ 0 } :
						       load_of(core, engines);
	load->table_words = lut_entries > 1 ? lut_entries : 0;
	/* Only the first start is decoded, which cannot show that the task does nothing else. */
	if (operation_is_plain_matmul(operation) && starts_engines(words + next, count - next))
		*operation = (struct operation){ .kind = OPERATION_UNKNOWN };

	for (u32 unit = 1; inheritance == INHERIT_ALTERNATE && unit < UNIT_COUNT; unit++)
		core->units[unit].group ^= !!(engines & unit_enable_bit(unit));
}

bool operation_is_plain_matmul(const struct operation *operation)
{
	return operation->kind == OPERATION_MATMUL && !operation->stages;
}
