// SPDX-License-Identifier: MIT
/* The registers of the probes' tasks. The probes lie below the encoder, which relies on them. */
#include "probe_task.h"

#include "half.h"
#include "salvo_regs.h"

#define CBUF_BANKS	12U
#define CBUF_ENTRY	64U
#define BANK_ENTRIES	512U
#define TABLE_RANGE	16384
#define LONGEST_BURST	15
#define ALU_ADD		2

#define set_all(probe, settings) set_each(probe, settings, ARRAY_SIZE(settings))

static const struct {
	u32 precision, size;
} types[] = {
	[PROBE_F16] = { NPU_PRECISION_FP16, 2 },
	[PROBE_I8] = { NPU_PRECISION_INT8, 1 },
	[PROBE_I16] = { NPU_PRECISION_INT16, 2 },
	[PROBE_F32] = { NPU_PRECISION_FP32, 4 },
};

static u32 take(u32 *end, u32 bytes)
{
	u32 at = *end;

	*end += ALIGN(bytes, CBUF_ENTRY);
	return at;
}

u32 probe_input(struct probe *probe, u32 bytes)
{
	return take(&probe->inputs_end, bytes);
}

u32 probe_result(struct probe *probe, u32 bytes)
{
	return PROBE_RESULTS + take(&probe->results_end, bytes);
}

static enum salvo_block block_of(u32 reg)
{
	return BIT(8 + (reg >> 12)) | 1;
}

static void set(struct probe *probe, u32 reg, u32 value)
{
	salvo_commands_write(probe->commands, block_of(reg), reg, value);
}

static void set_each(struct probe *probe, const u32 (*settings)[2], size_t count)
{
	for (size_t i = 0; i < count; i++)
		set(probe, settings[i][0], settings[i][1]);
}

static void point(struct probe *probe, u32 reg, u32 offset)
{
	salvo_commands_address(probe->commands, block_of(reg), reg, 0, offset);
}

/* Most size registers hold two of them. */
static u32 pair(u32 high, u32 low)
{
	return high << 16 | low;
}

static void set_convolution(struct probe *probe, const struct probe_task *task)
{
	const u32 precision = types[task->in_type].precision, rows = task->rows;
	const u32 row_bytes = task->channels * types[task->in_type].size;
	const u32 entries = DIV_ROUND_UP(row_bytes, CBUF_ENTRY);
	const u32 banks = DIV_ROUND_UP(rows * entries, BANK_ENTRIES);
	const u32 settings[][2] = {
		{ CNA_CONV_CON1, FIELD_PREP(CNA_CONV_CON1_PROC_PRECISION, precision) |
				 FIELD_PREP(CNA_CONV_CON1_IN_PRECISION, precision) |
				 FIELD_PREP(CNA_CONV_CON1_GROUP_LINE_OFF, task->rows_in) },
		{ CNA_CONV_CON2, FIELD_PREP(CNA_CONV_CON2_FEATURE_GRAINS, rows + 1) },
		{ CNA_CONV_CON3, FIELD_PREP(CNA_CONV_CON3_CONV_X_STRIDE, 1) |
				 FIELD_PREP(CNA_CONV_CON3_CONV_Y_STRIDE, 1) },
		{ CNA_DATA_SIZE0, pair(1, rows) },
		{ CNA_DATA_SIZE1, pair(task->channels - 1, task->channels) },
		{ CNA_DATA_SIZE2, 1 },
		{ CNA_DATA_SIZE3, rows },
		{ CNA_WEIGHT_SIZE0, task->kernels * row_bytes },
		{ CNA_WEIGHT_SIZE1, row_bytes },
		{ CNA_WEIGHT_SIZE2, FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_WIDTH, 1) |
				    FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_HEIGHT, 1) | task->kernels },
		{ CNA_CBUF_CON0,
		  FIELD_PREP(CNA_CBUF_CON0_WEIGHT_BANK, CBUF_BANKS - banks) | banks },
		{ CNA_CBUF_CON1, entries },
		{ CNA_CVT_CON0, CNA_CVT_CON0_DATA_SIGN | CNA_CVT_CON0_CVT_TYPE |
				CNA_CVT_CON0_CVT_BYPASS },
		{ CNA_CVT_CON1, pair(1, 0) },
		{ CNA_CVT_CON2, pair(1, 0) },
		{ CNA_CVT_CON3, pair(1, 0) },
		{ CNA_CVT_CON4, pair(1, 0) },
		{ CNA_DMA_CON0, pair(LONGEST_BURST, LONGEST_BURST) },
		{ CNA_DMA_CON1, task->rows_in ? row_bytes / PROBE_ATOM : 4 },
		{ CNA_DMA_CON2, task->rows_in ? 0 : (rows - 4) & CNA_DMA_CON2_SURF_STRIDE },
		{ CNA_FC_DATA_SIZE0, pair(1, rows) },
		{ CNA_FC_DATA_SIZE1, task->channels },
		{ CORE_MISC_CFG, FIELD_PREP(CORE_MISC_CFG_PROC_PRECISION, precision) |
				 CORE_MISC_CFG_QD_EN },
		{ CORE_DATAOUT_SIZE_0, pair(rows - 1, 0) },
		{ CORE_DATAOUT_SIZE_1, task->kernels - 1 },
	};

	set_all(probe, settings);
	point(probe, CNA_FEATURE_DATA_ADDR, task->in);
	point(probe, CNA_DCOMP_ADDR0, task->weights);
}

/* BN's registers have the layout of BS's. */
static void set_stage(struct probe *probe, u32 reg, struct probe_stage stage)
{
	u32 config = DPU_BS_CFG_BS_RELU_BYPASS;

	config |= stage.add ? FIELD_PREP(DPU_BS_CFG_BS_ALU_ALGO, ALU_ADD) :
			      DPU_BS_CFG_BS_ALU_BYPASS;
	config |= stage.multiply ? 0 : DPU_BS_CFG_BS_MUL_BYPASS;
	config |= stage.add || stage.multiply ? 0 : DPU_BS_CFG_BS_BYPASS;
	set(probe, reg, config);
	set(probe, reg + DPU_BS_ALU_CFG - DPU_BS_CFG, float_to_bits(stage.add));
	set(probe, reg + DPU_BS_MUL_CFG - DPU_BS_CFG,
	    FIELD_PREP(DPU_BS_MUL_CFG_BS_MUL_OPERAND, half_from_float(stage.multiply)));
}

/* BN scales the sum to the table's index. */
static void set_table(struct probe *probe, const struct probe_task *task)
{
	const u16 *entries = task->table;
	const u32 settings[][2] = {
		{ DPU_BN_CFG, DPU_BN_CFG_BN_RELU_BYPASS | DPU_BN_CFG_BN_ALU_BYPASS },
		{ DPU_BN_MUL_CFG, FIELD_PREP(DPU_BN_MUL_CFG_BN_MUL_OPERAND, task->scale) |
				  FIELD_PREP(DPU_BN_MUL_CFG_BN_MUL_SHIFT_VALUE, task->shift) },
		{ DPU_EW_CFG, 0x302 },
		{ DPU_LUT_CFG, 0x68 },
		{ DPU_LUT_INFO, 0x050500 },
		{ DPU_LUT_LE_START, -TABLE_RANGE },
		{ DPU_LUT_LO_END, TABLE_RANGE },
	};

	for (u32 table = 0; table < 2; table++) {
		set(probe, DPU_LUT_ACCESS_CFG, DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE |
		    FIELD_PREP(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, table));
		for (u32 i = 0; i < PROBE_TABLE_ENTRIES; i++)
			set(probe, DPU_LUT_ACCESS_DATA, *entries++);
	}
	set_all(probe, settings);
}

/* A CONV has its rows along the height, and a PASS along the width. */
struct extent {
	u32 last_x, last_y, last_channel;
	bool narrows;
};

static void set_dpu(struct probe *probe, const struct probe_task *task, struct extent extent)
{
	static const u32 ew_configs[] = {
		[PROBE_NONE] = 0x383, [PROBE_ADD] = 0x108202c0, [PROBE_MULTIPLY] = 0x108003c4,
		[PROBE_MULTIPLY_PLANES] = 0x108003c4, [PROBE_DIVIDE] = 0x108303c0,
	};
	const u32 in = types[task->in_type].precision, out_size = types[task->out_type].size;
	const u32 group = task->kernels ? 2 * out_size / types[task->in_type].size : 1;
	const u32 pitch = task->out_pitch ?: PROBE_ATOM * (task->rows_out ? 1 : task->rows);
	const u32 table_shift = task->table ? task->shift : 0;
	const u32 notch = task->rows_out ? task->kernels * out_size / PROBE_ATOM - 1 : 0;
	const u32 settings[][2] = {
		{ DPU_FEATURE_MODE_CFG,
		  0x1e4 | FIELD_PREP(DPU_FEATURE_MODE_CFG_FLYING_MODE, !task->kernels) },
		{ DPU_DATA_FORMAT,
		  FIELD_PREP(DPU_DATA_FORMAT_OUT_PRECISION, types[task->out_type].precision) |
		  FIELD_PREP(DPU_DATA_FORMAT_BN_MUL_SHIFT_VALUE_NEG, table_shift) |
		  FIELD_PREP(DPU_DATA_FORMAT_IN_PRECISION, in) | in },
		{ DPU_DST_SURF_STRIDE, pitch },
		{ DPU_DATA_CUBE_WIDTH, extent.last_x },
		{ DPU_DATA_CUBE_HEIGHT, extent.last_y },
		{ DPU_DATA_CUBE_NOTCH_ADDR, pair(notch, notch) },
		{ DPU_DATA_CUBE_CHANNEL, pair(extent.last_channel, extent.last_channel) },
		{ DPU_BS_OW_CFG, FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_0, group - 1) |
				 FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_1, group - 1) |
				 FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_2, group - 1) |
				 FIELD_PREP(DPU_BS_OW_CFG_OD_BYPASS, task->in_type != PROBE_I8) },
		{ DPU_WDMA_SIZE_0, extent.last_channel },
		{ DPU_WDMA_SIZE_1, pair(extent.last_y, extent.last_x) },
		{ DPU_EW_CFG, ew_configs[task->op] },
		{ DPU_OUT_CVT_SCALE, pair(extent.narrows, task->table ? 1 : task->scale ?: 1) },
		{ DPU_OUT_CVT_SHIFT, task->table ? 0 : task->shift },
		{ DPU_SURFACE_ADD, group * pitch },
	};

	set_all(probe, settings);
	point(probe, DPU_DST_BASE_ADDR, task->out);
	set_stage(probe, DPU_BS_CFG, task->bs);
	set_stage(probe, DPU_BN_CFG, task->bn);
	if (task->table)
		set_table(probe, task);
}

/* Behind a CONV, the two readers take the operand's planes in turn. */
static void set_readers(struct probe *probe, const struct probe_task *task, struct extent extent)
{
	const u32 precision = types[task->in_type].precision, plane = task->rows * PROBE_ATOM;
	const u32 skip = task->kernels ? plane : 0;
	const u32 settings[][2] = {
		{ RDMA_DATA_CUBE_WIDTH, extent.last_x },
		{ RDMA_DATA_CUBE_HEIGHT, extent.last_y },
		{ RDMA_DATA_CUBE_CHANNEL, extent.last_channel },
		{ RDMA_ERDMA_CFG, !task->op ? RDMA_ERDMA_CFG_ERDMA_DISABLE :
		  FIELD_PREP(RDMA_ERDMA_CFG_ERDMA_DATA_MODE, task->op != PROBE_MULTIPLY_PLANES) |
		  FIELD_PREP(RDMA_ERDMA_CFG_ERDMA_DATA_SIZE, 2) },
		{ RDMA_EW_SURF_STRIDE, plane },
		{ RDMA_FEATURE_MODE_CFG, task->kernels ? 0x17d40 : 0x7801 |
		  FIELD_PREP(RDMA_FEATURE_MODE_CFG_IN_PRECISION, precision) |
		  FIELD_PREP(RDMA_FEATURE_MODE_CFG_PROC_PRECISION, precision) |
		  FIELD_PREP(RDMA_FEATURE_MODE_CFG_MRDMA_FP16TOFP32_EN, extent.narrows) },
		{ RDMA_SURF_NOTCH, skip },
		{ RDMA_EW_SURF_NOTCH, skip },
	};

	set_all(probe, settings);
	point(probe, RDMA_SRC_BASE_ADDR, task->kernels ? task->operand : task->in);
	if (task->op)
		point(probe, RDMA_EW_BASE_ADDR, task->operand + skip);
}

u32 probe_task(struct probe *probe, struct probe_task task)
{
	const struct extent extent = {
		.last_x = task.kernels ? 0 : task.rows - 1,
		.last_y = task.kernels ? task.rows - 1 : 0,
		.last_channel = (task.kernels ?: task.channels) - 1,
		.narrows = task.out_type == PROBE_F16 && task.op != PROBE_DIVIDE,
	};

	if (task.kernels)
		set_convolution(probe, &task);
	set_dpu(probe, &task, extent);
	if (!task.kernels || task.op)
		set_readers(probe, &task, extent);
	salvo_commands_wait(probe->commands);
	return task.out;
}

u32 probe_pool(struct probe *probe, struct probe_pool pool)
{
	const u32 width = pool.width / pool.window_width;
	const u32 height = (pool.height - pool.window_height) / pool.step_down + 1;
	const u32 last_channel = PROBE_ATOM / sizeof(u16) - 1, plane = width * height * PROBE_ATOM;
	const u32 window = (pool.window_height - 1) << 8 | (pool.window_width - 1);
	const u32 settings[][2] = {
		{ PPU_DATA_CUBE_IN_WIDTH, pool.width - 1 },
		{ PPU_DATA_CUBE_IN_HEIGHT, pool.height - 1 },
		{ PPU_DATA_CUBE_IN_CHANNEL, last_channel },
		{ PPU_DATA_CUBE_OUT_WIDTH, width - 1 },
		{ PPU_DATA_CUBE_OUT_HEIGHT, height - 1 },
		{ PPU_DATA_CUBE_OUT_CHANNEL, last_channel },
		{ PPU_OPERATION_MODE_CFG, PPU_OPERATION_MODE_CFG_FLYING_MODE |
					  FIELD_PREP(PPU_OPERATION_MODE_CFG_POOLING_METHOD, 1) },
		{ PPU_POOLING_KERNEL_CFG, window |
		  FIELD_PREP(PPU_POOLING_KERNEL_CFG_KERNEL_STRIDE_WIDTH, pool.window_width - 1) |
		  FIELD_PREP(PPU_POOLING_KERNEL_CFG_KERNEL_STRIDE_HEIGHT, pool.step_down - 1) },
		{ PPU_PADDING_VALUE_1_CFG, HALF_SIGN | HALF_INFINITY },
		{ PPU_DST_SURF_STRIDE, plane },
		{ PPU_DATA_FORMAT, plane | NPU_PRECISION_FP16 },
		{ PPU_MISC_CTRL, 3 },
		{ PPU_RDMA_CUBE_IN_WIDTH, pool.width - 1 },
		{ PPU_RDMA_CUBE_IN_HEIGHT, pool.height - 1 },
		{ PPU_RDMA_CUBE_IN_CHANNEL, last_channel },
		{ PPU_RDMA_SRC_LINE_STRIDE, pool.width * PROBE_ATOM },
		{ PPU_RDMA_SRC_SURF_STRIDE, pool.width * pool.height * PROBE_ATOM },
		{ PPU_RDMA_DATA_FORMAT, NPU_PRECISION_FP16 },
	};

	set_all(probe, settings);
	point(probe, PPU_DST_BASE_ADDR, pool.out);
	point(probe, PPU_RDMA_SRC_BASE_ADDR, pool.in);
	salvo_commands_wait(probe->commands);
	return pool.out;
}
