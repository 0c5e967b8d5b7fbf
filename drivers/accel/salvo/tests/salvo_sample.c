// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The formulas here are a generator's. They share no code with the rules that they test. */
#include "salvo_sample.h"

#define SET(reg, name, value)	sample_set(sample, FIELD_AT(reg, reg##_##name), value)
#define SET_WHOLE(reg, value)	sample_set(sample, WHOLE(reg), value)

#define TYPES(in, sums, out, ...) \
	{ NPU_PRECISION_##in, NPU_PRECISION_##sums, NPU_PRECISION_##out, __VA_ARGS__ }

static const struct types {
	u8 in, sums, out;
	u8 in_bits, out_bytes;
	u8 group_kernels;
} types[SAMPLE_TYPES] = {
	[SAMPLE_FP16] = TYPES(FP16, FP16, FP16, 16, 2, 16),
	[SAMPLE_INT8] = TYPES(INT8, INT8, INT8, 8, 1, 32),
	[SAMPLE_INT16] = TYPES(INT16, INT16, INT16, 16, 2, 16),
	[SAMPLE_FP16_TO_FP32] = TYPES(FP16, FP16, FP32, 16, 4, 16),
	[SAMPLE_INT8_TO_INT16] = TYPES(INT8, INT8, INT16, 8, 2, 32),
	[SAMPLE_INT8_TO_INT32] = TYPES(INT8, INT8, INT32, 8, 4, 32),
	[SAMPLE_INT8_TO_FP16] = TYPES(INT8, INT8, FP16, 8, 2, 32),
	[SAMPLE_INT8_TO_FP32] = TYPES(INT8, INT8, FP32, 8, 4, 32),
	[SAMPLE_BF16_TO_FP32] = TYPES(BF16, BF16, FP32, 16, 4, 16),
	[SAMPLE_TF32_TO_FP32] = TYPES(TF32, FP32, FP32, 32, 4, 16),
	[SAMPLE_INT4_TO_INT16] = TYPES(INT4, INT4, INT16, 4, 2, 64),
};

/* What the DPU is given. */
struct cube {
	u32 width, height, channels, real_channels;
	u32 group_planes;
};

void sample_init(struct sample *sample, u64 *words, struct drm_salvo_reloc *relocs)
{
	u32 i;

	sample->words = words;
	sample->relocs = relocs;
	sample->source = (struct salvo_source) {
		.words = words,
		.relocs = relocs,
		.slots = sample->slots,
		.slot_count = SAMPLE_SLOTS,
	};
	for (i = 0; i < SAMPLE_SLOTS; i++)
		sample->slots[i] = (struct drm_salvo_slot) {
			.size = U32_MAX,
			.access = DRM_SALVO_ACCESS_READ | DRM_SALVO_ACCESS_WRITE,
		};
}

void sample_set(struct sample *sample, u64 field, u32 value)
{
	u32 *reg = &sample->values[REG_INDEX(field >> 32)];
	u32 mask = field;

	*reg = (*reg & ~mask) | (value << __ffs(mask) & mask);
}

static void set_address(struct sample *sample, u32 reg, enum sample_slot slot, u32 offset)
{
	sample->values[REG_INDEX(reg)] = offset;
	sample->address_slots[REG_INDEX(reg)] = slot;
}

static u32 outputs_along(const struct sample_axis *axis)
{
	u32 window = (axis->kernel - 1) * axis->dilation + 1;
	u32 padded = axis->size + 2 * axis->pad;

	return padded < window ? 1 : (padded - window) / axis->stride + 1;
}

static void describe_conv_input(struct sample *sample, const struct sample_task *task)
{
	u32 pixel_bytes = task->channels * types[task->types].in_bits / 8;
	u32 atoms = DIV_ROUND_UP(pixel_bytes, 16), row = task->x.size + task->slack;
	u32 entries = atoms / 4 * row + (atoms % 4 == 3 ? row : DIV_ROUND_UP(atoms % 4 * row, 4));
	u32 data_banks = task->data_banks ?: DIV_ROUND_UP(task->y.size * entries, 512);

	SET(CNA_CONV_CON1, GROUP_LINE_OFF, task->row_major);
	SET(CNA_CONV_CON2, FEATURE_GRAINS, task->y.size + 1);
	SET_WHOLE(CNA_DATA_SIZE0, row << 16 | task->y.size);
	SET_WHOLE(CNA_FC_DATA_SIZE0, task->x.size << 16 | task->y.size);
	SET(CNA_DATA_SIZE1, DATAIN_CHANNEL, task->channels);
	SET(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL, task->channels - 1);
	SET(CNA_FC_DATA_SIZE1, DMA_CHANNEL, task->channels);
	SET(CNA_CBUF_CON0, DATA_BANK, data_banks);
	SET(CNA_CBUF_CON0, WEIGHT_BANK, 12 - data_banks);
	SET(CNA_CBUF_CON1, DATA_ENTRIES, entries);
	SET_WHOLE(CNA_CVT_CON0, 0xb);
	SET_WHOLE(CNA_DMA_CON0, 0xf000f);
	SET(CNA_DMA_CON1, LINE_STRIDE, task->row_major ? pixel_bytes / 16 : 4 * task->x.size);
	SET(CNA_DMA_CON2, SURF_STRIDE, task->row_major ? 0 : task->x.size * (task->y.size - 4));
	set_address(sample, CNA_FEATURE_DATA_ADDR, SLOT_INPUT, 0);
}

static void describe_conv_window(struct sample *sample, const struct sample_task *task)
{
	u32 kernels = task->kind == SAMPLE_DEPTHWISE ? 1 : task->kernels;
	u32 kernel_bytes = task->x.kernel * task->y.kernel * task->channels *
			   types[task->types].in_bits / 8;

	SET(CNA_CONV_CON3, CONV_X_STRIDE, task->x.stride);
	SET(CNA_CONV_CON3, CONV_Y_STRIDE, task->y.stride);
	SET(CNA_CONV_CON3, ATROUS_X_DILATION, task->x.dilation - 1);
	SET(CNA_CONV_CON3, ATROUS_Y_DILATION, task->y.dilation - 1);
	SET(CNA_PAD_CON0, PAD_LEFT, task->x.pad);
	SET(CNA_PAD_CON0, PAD_TOP, task->y.pad);
	SET_WHOLE(CNA_WEIGHT_SIZE0, kernels * kernel_bytes);
	SET(CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL, kernel_bytes);
	SET(CNA_WEIGHT_SIZE2, WEIGHT_WIDTH, task->x.kernel);
	SET(CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT, task->y.kernel);
	SET(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS, kernels);
	set_address(sample, CNA_DCOMP_ADDR0, SLOT_WEIGHTS, 0);
}

static struct cube describe_conv(struct sample *sample, const struct sample_task *task)
{
	const struct types *type = &types[task->types];
	bool depthwise = task->kind == SAMPLE_DEPTHWISE;
	u32 group_kernels = depthwise ? 512 / type->in_bits : type->group_kernels;
	struct cube cube = {
		.width = outputs_along(&task->x),
		.height = outputs_along(&task->y),
		.real_channels = depthwise ? task->channels : task->kernels,
		.group_planes = depthwise ? 4 : group_kernels * type->out_bytes / 16,
	};

	cube.channels = ALIGN(cube.real_channels, group_kernels);
	cube.real_channels -= task->unreal_channels;
	describe_conv_input(sample, task);
	describe_conv_window(sample, task);
	SET(CNA_CONV_CON1, IN_PRECISION, type->in);
	SET(CNA_CONV_CON1, PROC_PRECISION, type->in);
	SET(CNA_CONV_CON1, CONV_MODE, depthwise ? 3 : 0);
	SET(CNA_DATA_SIZE2, DATAOUT_WIDTH, cube.width);
	SET(CNA_DATA_SIZE3, DATAOUT_ATOMICS, cube.width * cube.height);
	SET(CORE_MISC_CFG, PROC_PRECISION, type->in);
	SET(CORE_MISC_CFG, DW_EN, depthwise);
	SET(CORE_MISC_CFG, QD_EN, 1);
	SET(CORE_DATAOUT_SIZE_0, DATAOUT_WIDTH, cube.width - 1);
	SET(CORE_DATAOUT_SIZE_0, DATAOUT_HEIGHT, cube.height - 1);
	SET(CORE_DATAOUT_SIZE_1, DATAOUT_CHANNEL, cube.channels - 1);
	SET(DPU_FEATURE_MODE_CFG, CONV_MODE, depthwise ? 3 : 0);
	SET(RDMA_FEATURE_MODE_CFG, CONV_MODE, depthwise ? 3 : 0);
	SET(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE, 1);
	sample->enable = task->rdma ? ENABLE_CONV_RDMA : ENABLE_CONV;
	return cube;
}

static struct cube describe_standalone(struct sample *sample, const struct sample_task *task)
{
	SET(DPU_FEATURE_MODE_CFG, FLYING_MODE, 1);
	SET(RDMA_FEATURE_MODE_CFG, FLYING_MODE, 1);
	SET(RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN,
	    task->types == SAMPLE_FP16 && task->ew != SAMPLE_DIV);
	set_address(sample, RDMA_SRC_BASE_ADDR, SLOT_INPUT, 0);
	sample->enable = ENABLE_STANDALONE;
	return (struct cube){ task->x.size, task->y.size, task->channels, task->channels, 1 };
}

static void describe_output(struct sample *sample, const struct sample_task *task,
			    const struct cube *cube)
{
	const struct types *type = &types[task->types];
	u32 row_atoms = DIV_ROUND_UP(cube->channels * type->out_bytes, 16);
	u32 pitch = task->row_major ? 16 : 16 * cube->width * cube->height;

	SET(DPU_FEATURE_MODE_CFG, BURST_LEN, 15);
	SET(DPU_FEATURE_MODE_CFG, OUTPUT_MODE, 2);
	SET(DPU_DATA_FORMAT, IN_PRECISION, type->sums);
	SET(DPU_DATA_FORMAT, PROC_PRECISION, type->sums);
	SET(DPU_DATA_FORMAT, OUT_PRECISION, type->out);
	SET(DPU_DATA_CUBE_WIDTH, WIDTH, cube->width - 1);
	SET(DPU_DATA_CUBE_HEIGHT, HEIGHT, cube->height - 1);
	SET(DPU_DATA_CUBE_CHANNEL, CHANNEL, cube->channels - 1);
	SET(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL, cube->real_channels - 1);
	SET(DPU_WDMA_SIZE_0, CHANNEL_WDMA, cube->channels - 1);
	SET(DPU_WDMA_SIZE_1, WIDTH_WDMA, cube->width - 1);
	SET(DPU_WDMA_SIZE_1, HEIGHT_WDMA, cube->height - 1);
	SET_WHOLE(DPU_DATA_CUBE_NOTCH_ADDR, task->row_major ? (row_atoms - 1) * 0x10001 : 0);
	SET_WHOLE(DPU_DST_SURF_STRIDE, pitch);
	SET_WHOLE(DPU_SURFACE_ADD, pitch * cube->group_planes);
	SET_WHOLE(DPU_BS_OW_CFG, (cube->group_planes - 1) * 0x124);
	SET(DPU_BS_OW_CFG, OD_BYPASS,
	    type->in != NPU_PRECISION_INT8 || task->kind == SAMPLE_STANDALONE);
	SET(DPU_OUT_CVT_SCALE, OUT_CVT_SCALE, 1);
	SET(DPU_OUT_CVT_SCALE, FP32TOFP16_EN,
	    type->out == NPU_PRECISION_FP16 && task->ew != SAMPLE_DIV);
	set_address(sample, DPU_DST_BASE_ADDR, SLOT_OUTPUT, 0);

	SET(RDMA_DATA_CUBE_WIDTH, WIDTH, cube->width - 1);
	SET(RDMA_DATA_CUBE_HEIGHT, HEIGHT, cube->height - 1);
	SET(RDMA_DATA_CUBE_CHANNEL, CHANNEL, cube->channels - 1);
	SET(RDMA_FEATURE_MODE_CFG, BURST_LEN, 15);
	SET(RDMA_FEATURE_MODE_CFG, IN_PRECISION, type->sums);
	SET(RDMA_FEATURE_MODE_CFG, PROC_PRECISION, type->sums);
	SET_WHOLE(RDMA_WEIGHT, 0x01010101);
}

static void describe_bs(struct sample *sample, const struct sample_task *task)
{
	static const u32 stages[SAMPLE_BSS] = { 0x53, 0x20040, 0x20150, 0x20140 };
	u32 one = types[task->types].in == NPU_PRECISION_FP16 ? 0x3c00 : 1;
	bool scale = task->bs == SAMPLE_BIAS_SCALE;

	SET_WHOLE(DPU_BS_CFG, stages[task->bs]);
	SET_WHOLE(DPU_BN_CFG, stages[task->bs == SAMPLE_REGISTERS]);
	SET(DPU_BS_MUL_CFG, BS_MUL_OPERAND, one);
	SET(DPU_BN_MUL_CFG, BN_MUL_OPERAND, one);
	if (task->bs < SAMPLE_BIAS)
		return;

	SET(DPU_BS_MUL_CFG, BS_MUL_SRC, scale);
	SET(DPU_BS_OW_CFG, OW_SRC, scale);
	SET(RDMA_BRDMA_CFG, BRDMA_DATA_USE, scale ? 7 : 1);
	set_address(sample, RDMA_BS_BASE_ADDR, SLOT_BIAS, 0);
	sample->enable |= NPU_ENABLE_RDMA;
}

static void describe_operand(struct sample *sample, const struct sample_task *task, u32 plane)
{
	SET(DPU_EW_CFG, EDATA_SIZE, types[task->types].in_bits / 8);
	SET(DPU_EW_CFG, EW_CVT_TYPE, types[task->types].in != NPU_PRECISION_FP16);
	SET(RDMA_ERDMA_CFG, ERDMA_DATA_SIZE, types[task->types].in_bits / 8);
	SET(RDMA_ERDMA_CFG, ERDMA_DATA_MODE, task->ew != SAMPLE_CHANNEL_MUL);
	SET_WHOLE(RDMA_EW_SURF_STRIDE, plane);
	set_address(sample, RDMA_EW_BASE_ADDR, SLOT_OPERAND, 0);
	if (task->kind == SAMPLE_STANDALONE)
		return;

	SET(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE, 0);
	SET(RDMA_FEATURE_MODE_CFG, COMB_USE, 5);
	SET_WHOLE(RDMA_SURF_NOTCH, plane);
	SET_WHOLE(RDMA_EW_SURF_NOTCH, plane);
	set_address(sample, RDMA_SRC_BASE_ADDR, SLOT_OPERAND, 0);
	set_address(sample, RDMA_EW_BASE_ADDR, SLOT_OPERAND, plane);
	sample->enable |= NPU_ENABLE_RDMA;
}

static void describe_ew(struct sample *sample, const struct sample_task *task,
			const struct cube *cube)
{
	static const u32 operations[SAMPLE_EWS] = {
		[SAMPLE_NO_EW] = 0x383,
		[SAMPLE_ADD] = 0x100202c0,
		[SAMPLE_MUL] = 0x100003c4,
		[SAMPLE_DIV] = 0x100303c0,
		[SAMPLE_CHANNEL_MUL] = 0x100003c4,
		[SAMPLE_ABS] = 0x50380,
		[SAMPLE_LUT] = 0x302,
	};

	SET_WHOLE(DPU_EW_CFG, operations[task->ew]);
	SET_WHOLE(DPU_EW_CVT_SCALE_VALUE, 1);
	if (operations[task->ew] & DPU_EW_CFG_EW_OP_SRC)
		describe_operand(sample, task, 16 * cube->width * cube->height);
	else
		SET(RDMA_ERDMA_CFG, ERDMA_DISABLE, 1);

	if (task->ew == SAMPLE_LUT) {
		SET_WHOLE(DPU_LUT_CFG, 0x68);
		SET_WHOLE(DPU_LUT_INFO, 0x050500);
		SET_WHOLE(DPU_LUT_LE_START, -16384);
		SET_WHOLE(DPU_LUT_LO_END, 16384);
	}
}

static void describe_pool(struct sample *sample, const struct sample_task *task)
{
	u32 width = outputs_along(&task->x), height = outputs_along(&task->y);
	u32 pitch = 16 * (width * height + task->slack);

	SET_WHOLE(PPU_DATA_CUBE_IN_WIDTH, task->x.size - 1);
	SET_WHOLE(PPU_DATA_CUBE_IN_HEIGHT, task->y.size - 1);
	SET_WHOLE(PPU_DATA_CUBE_IN_CHANNEL, task->channels - 1);
	SET_WHOLE(PPU_DATA_CUBE_OUT_WIDTH, width - 1);
	SET_WHOLE(PPU_DATA_CUBE_OUT_HEIGHT, height - 1);
	SET_WHOLE(PPU_DATA_CUBE_OUT_CHANNEL, task->channels - 1);
	SET_WHOLE(PPU_OPERATION_MODE_CFG, 0x11);
	SET(PPU_POOLING_KERNEL_CFG, KERNEL_WIDTH, task->x.kernel - 1);
	SET(PPU_POOLING_KERNEL_CFG, KERNEL_HEIGHT, task->y.kernel - 1);
	SET(PPU_POOLING_KERNEL_CFG, KERNEL_STRIDE_WIDTH, task->x.stride - 1);
	SET(PPU_POOLING_KERNEL_CFG, KERNEL_STRIDE_HEIGHT, task->y.stride - 1);
	SET_WHOLE(PPU_POOLING_PADDING_CFG, task->x.pad * 0x0101 | task->y.pad * 0x1010);
	SET_WHOLE(PPU_DST_SURF_STRIDE, pitch);
	SET_WHOLE(PPU_DATA_FORMAT, pitch + NPU_PRECISION_FP16);
	SET_WHOLE(PPU_MISC_CTRL, 3);
	set_address(sample, PPU_DST_BASE_ADDR, SLOT_OUTPUT, 0);

	SET_WHOLE(PPU_RDMA_CUBE_IN_WIDTH, task->x.size - 1);
	SET_WHOLE(PPU_RDMA_CUBE_IN_HEIGHT, task->y.size - 1);
	SET_WHOLE(PPU_RDMA_CUBE_IN_CHANNEL, task->channels - 1);
	SET_WHOLE(PPU_RDMA_SRC_LINE_STRIDE, 16 * task->x.size);
	SET_WHOLE(PPU_RDMA_SRC_SURF_STRIDE, 16 * task->x.size * task->y.size);
	SET_WHOLE(PPU_RDMA_DATA_FORMAT, NPU_PRECISION_FP16);
	set_address(sample, PPU_RDMA_SRC_BASE_ADDR, SLOT_INPUT, 0);
	sample->enable = ENABLE_POOL;
}

static void complete_axis(struct sample_axis *axis)
{
	axis->size = axis->size ?: 1;
	axis->kernel = axis->kernel ?: 1;
	axis->stride = axis->stride ?: 1;
	axis->dilation = axis->dilation ?: 1;
}

void sample_describe(struct sample *sample, const struct sample_task *task)
{
	struct sample_task whole = *task;
	struct cube cube;

	complete_axis(&whole.x);
	complete_axis(&whole.y);
	whole.channels = task->channels ?: 32;
	whole.kernels = task->kernels ?: max_t(u32, 32, types[task->types].group_kernels);
	memset(sample->values, 0, sizeof(sample->values));
	memset(sample->address_slots, 0xff, sizeof(sample->address_slots));

	if (task->kind == SAMPLE_POOL) {
		describe_pool(sample, &whole);
		return;
	}
	if (task->kind == SAMPLE_STANDALONE)
		cube = describe_standalone(sample, &whole);
	else
		cube = describe_conv(sample, &whole);
	describe_output(sample, &whole, &cube);
	describe_bs(sample, &whole);
	describe_ew(sample, &whole, &cube);
}

void sample_word(struct sample *sample, u64 word)
{
	sample->words[sample->source.word_count++] = word;
}

void sample_write(struct sample *sample, u32 reg, u32 value)
{
	sample_word(sample, salvo_word(salvo_units[UNIT_OF(reg)].target, reg, value));
}

void sample_address(struct sample *sample, u32 reg, u32 slot, u32 offset)
{
	if (slot != DRM_SALVO_NONE)
		sample->relocs[sample->source.reloc_count++] =
			(struct drm_salvo_reloc){ .word = sample->source.word_count, .slot = slot };
	sample_write(sample, reg, offset);
}

/* A ramp that crosses both tables. */
void sample_upload(struct sample *sample, u32 table)
{
	u32 i;

	sample_write(sample, DPU_LUT_ACCESS_CFG, 0x20000 | table << 16);
	for (i = 0; i < LUT_ENTRIES; i++)
		sample_write(sample, DPU_LUT_ACCESS_DATA, 1 + table * (LUT_ENTRIES - 1) + i);
}

void sample_registers(struct sample *sample)
{
	const struct salvo_unit *unit;
	u32 reg;

	for (unit = salvo_units; unit < salvo_units + UNIT_COUNT; unit++) {
		if (!(sample->enable & unit->enable))
			continue;
		for (reg = unit->first; reg <= unit->last; reg += sizeof(u32))
			if (salvo_registers[REG_INDEX(reg)].kind != SALVO_REG_FORBIDDEN)
				sample_address(sample, reg, sample->address_slots[REG_INDEX(reg)],
					       sample->values[REG_INDEX(reg)]);
	}
}

void sample_add(struct sample *sample, const struct sample_task *task)
{
	u32 table;

	for (table = 0; task->ew == SAMPLE_LUT && table < LUT_TABLES; table++)
		sample_upload(sample, table);
	sample_describe(sample, task);
	sample_registers(sample);
	sample_word(sample, DRM_SALVO_WAIT_WORD);
}
