// SPDX-License-Identifier: MIT
/* Registers that no task here sets keep the driver's defaults. */
#include "encode.h"

#include <math.h>

#include "half.h"
#include "salvo_regs.h"

#define BURST			15
#define OUTPUT_TO_MEMORY	2
#define OPERAND_16_BITS		2
#define BOTH_READERS_ON_OPERAND	5
#define ALL_CHANNEL_OPERANDS	7
#define POOL_MAX		1
#define POOL_BURST		3

enum { ALU_MAX = 0, ALU_ADD = 2, ALU_DIVIDE = 3, ALU_SUBTRACT = 4 };

#define cna(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_CNA, reg, value)
#define core(reg, value)	salvo_commands_write(commands, SALVO_BLOCK_CORE, reg, value)
#define dpu(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_DPU, reg, value)
#define rdma(reg, value)	salvo_commands_write(commands, SALVO_BLOCK_DPU_RDMA, reg, value)
#define ppu(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_PPU, reg, value)
#define ppu_rdma(reg, value)	salvo_commands_write(commands, SALVO_BLOCK_PPU_RDMA, reg, value)

/* The output's precision, and the planes that a convolution makes of one group of kernels. */
static const struct {
	u8 code, group_planes;
} outputs[] = {
	[FP16] = { NPU_PRECISION_FP16, 2 },
	[FP16_TO_FP32] = { NPU_PRECISION_FP32, 4 },
	[INT8_TO_INT8] = { NPU_PRECISION_INT8, 2 },
	[INT8_TO_INT16] = { NPU_PRECISION_INT16, 4 },
	[INT8_TO_INT32] = { NPU_PRECISION_INT32, 8 },
	[INT8_TO_FP16] = { NPU_PRECISION_FP16, 4 },
};

static void write_address(const struct encoder *encoder, enum salvo_block block, u16 reg,
			  struct address at)
{
	u32 region = min_t(u32, at.region, REGION_BOUND);
	struct region_base base = encoder->bases[region];

	salvo_commands_address(encoder->commands, block, reg, base.slot + at.region - region,
			       base.offset + at.offset);
}

static u32 in_precision(const struct task *task)
{
	return task_is_integer(task) ? NPU_PRECISION_INT8 : NPU_PRECISION_FP16;
}

/* A 1x1 convolution over an image that is one pixel wide. */
static void write_convolution(const struct encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;
	u32 row_bytes = task->in.planes * ATOM_BYTES;
	u32 channels = task_is_integer(task) ? row_bytes : row_bytes / sizeof(u16);
	u32 precision = in_precision(task);
	u32 rows = task->in.rows, banks = task_data_banks(task);

	cna(CNA_CONV_CON1, FIELD_PREP(CNA_CONV_CON1_PROC_PRECISION, precision) |
	    FIELD_PREP(CNA_CONV_CON1_IN_PRECISION, precision) |
	    FIELD_PREP(CNA_CONV_CON1_GROUP_LINE_OFF, !!task->in.line));
	cna(CNA_CONV_CON2, FIELD_PREP(CNA_CONV_CON2_FEATURE_GRAINS, rows + 1));
	cna(CNA_CONV_CON3, FIELD_PREP(CNA_CONV_CON3_CONV_Y_STRIDE, 1) |
	    FIELD_PREP(CNA_CONV_CON3_CONV_X_STRIDE, 1));
	cna(CNA_DATA_SIZE0, FIELD_PREP(CNA_DATA_SIZE0_DATAIN_WIDTH, 1) | rows);
	cna(CNA_DATA_SIZE1, FIELD_PREP(CNA_DATA_SIZE1_DATAIN_CHANNEL_REAL, channels - 1) |
	    channels);
	cna(CNA_DATA_SIZE2, 1);
	cna(CNA_DATA_SIZE3, rows);
	cna(CNA_WEIGHT_SIZE0, task_weight_bytes(task));
	cna(CNA_WEIGHT_SIZE1, row_bytes);
	cna(CNA_WEIGHT_SIZE2, FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_WIDTH, 1) |
	    FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_HEIGHT, 1) | task_out_channels(task));
	cna(CNA_CBUF_CON0, banks | FIELD_PREP(CNA_CBUF_CON0_WEIGHT_BANK, CBUF_BANKS - banks) |
	    FIELD_PREP(CNA_CBUF_CON0_DATA_REUSE, task->reuse == REUSE_INPUT) |
	    FIELD_PREP(CNA_CBUF_CON0_WEIGHT_REUSE, task->reuse == REUSE_WEIGHTS));
	cna(CNA_CBUF_CON1, task_row_entries(task));
	cna(CNA_CVT_CON0, CNA_CVT_CON0_DATA_SIGN | CNA_CVT_CON0_CVT_TYPE | CNA_CVT_CON0_CVT_BYPASS);
	for (u16 reg = CNA_CVT_CON1; reg <= CNA_CVT_CON4; reg += sizeof(u32))
		cna(reg, FIELD_PREP(CNA_CVT_CON1_CVT_SCALE0, 1));
	write_address(encoder, SALVO_BLOCK_CNA, CNA_FEATURE_DATA_ADDR, task->in.at);
	cna(CNA_DMA_CON0, FIELD_PREP(CNA_DMA_CON0_WEIGHT_BURST_LEN, BURST) |
	    FIELD_PREP(CNA_DMA_CON0_DATA_BURST_LEN, BURST));
	/* A cube's rows come four at a time, and the step to the next plane is signed. */
	cna(CNA_DMA_CON1, task->in.line ?: 4);
	cna(CNA_DMA_CON2, task->in.line ? 0 :
	    FIELD_PREP(CNA_DMA_CON2_SURF_STRIDE, task->in.pitch - 4));
	cna(CNA_FC_DATA_SIZE0, FIELD_PREP(CNA_FC_DATA_SIZE0_DMA_WIDTH, 1) | rows);
	cna(CNA_FC_DATA_SIZE1, channels);
	write_address(encoder, SALVO_BLOCK_CNA, CNA_DCOMP_ADDR0, task->weights);

	core(CORE_MISC_CFG, FIELD_PREP(CORE_MISC_CFG_PROC_PRECISION, precision) |
	     CORE_MISC_CFG_QD_EN);
	core(CORE_DATAOUT_SIZE_0, FIELD_PREP(CORE_DATAOUT_SIZE_0_DATAOUT_HEIGHT, rows - 1));
	core(CORE_DATAOUT_SIZE_1, task_out_channels(task) - 1);
}

/* Rows run down the height behind a convolution, and along the width otherwise. */
static u32 last_column(const struct task *task)
{
	return task->kind == TASK_CONV ? 0 : task->out.rows - 1;
}

static u32 last_line(const struct task *task)
{
	return task->kind == TASK_CONV ? task->out.rows - 1 : 0;
}

static void write_output(const struct encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;
	u32 group_planes = task->kind == TASK_CONV ? outputs[task->precision].group_planes : 1;
	u32 last_channel = task_out_channels(task) - 1;
	u32 notch = task->out.line ? task->out.line - 1 : 0;
	u32 channel_shift = task->integer.has_factors ? task->integer.shift : 0;
	u32 table_shift = task->lut ? task->integer.shift - channel_shift : 0;

	dpu(DPU_FEATURE_MODE_CFG, FIELD_PREP(DPU_FEATURE_MODE_CFG_BURST_LEN, BURST) |
	    FIELD_PREP(DPU_FEATURE_MODE_CFG_OUTPUT_MODE, OUTPUT_TO_MEMORY) |
	    FIELD_PREP(DPU_FEATURE_MODE_CFG_FLYING_MODE, task->kind == TASK_PASS));
	dpu(DPU_DATA_FORMAT,
	    FIELD_PREP(DPU_DATA_FORMAT_OUT_PRECISION, outputs[task->precision].code) |
	    FIELD_PREP(DPU_DATA_FORMAT_IN_PRECISION, in_precision(task)) |
	    FIELD_PREP(DPU_DATA_FORMAT_BN_MUL_SHIFT_VALUE_NEG, table_shift) |
	    FIELD_PREP(DPU_DATA_FORMAT_BS_MUL_SHIFT_VALUE_NEG, channel_shift) |
	    FIELD_PREP(DPU_DATA_FORMAT_PROC_PRECISION, in_precision(task)));
	write_address(encoder, SALVO_BLOCK_DPU, DPU_DST_BASE_ADDR, task->out.at);
	dpu(DPU_DST_SURF_STRIDE, task->out.pitch * ATOM_BYTES);
	dpu(DPU_DATA_CUBE_WIDTH, last_column(task));
	dpu(DPU_DATA_CUBE_HEIGHT, last_line(task));
	dpu(DPU_DATA_CUBE_NOTCH_ADDR,
	    FIELD_PREP(DPU_DATA_CUBE_NOTCH_ADDR_NOTCH_ADDR_1, notch) | notch);
	dpu(DPU_DATA_CUBE_CHANNEL, FIELD_PREP(DPU_DATA_CUBE_CHANNEL_ORIG_CHANNEL, last_channel) |
	    last_channel);
	dpu(DPU_BS_OW_CFG, FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_2, group_planes - 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_1, group_planes - 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_0, group_planes - 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_OW_SRC, task->integer.has_factors) |
	    FIELD_PREP(DPU_BS_OW_CFG_OD_BYPASS, !task_is_integer(task)));
	dpu(DPU_WDMA_SIZE_0, last_channel);
	dpu(DPU_WDMA_SIZE_1, FIELD_PREP(DPU_WDMA_SIZE_1_HEIGHT_WDMA, last_line(task)) |
	    last_column(task));
	dpu(DPU_SURFACE_ADD, group_planes * task->out.pitch * ATOM_BYTES);
}

/* An integer is scaled here, unless its channel's factor has done that or a table came first. */
static void write_converter(struct salvo_commands *commands, const struct task *task)
{
	bool scaled = task->lut || task->integer.has_factors;
	struct integer_stage stage = scaled ? (struct integer_stage){} : task->integer;
	/* A division stays in fp16, so there is nothing to narrow. */
	bool narrow = outputs[task->precision].code == NPU_PRECISION_FP16 && task->op != OP_DIVIDE;

	dpu(DPU_OUT_CVT_OFFSET, stage.offset);
	dpu(DPU_OUT_CVT_SCALE,
	    FIELD_PREP(DPU_OUT_CVT_SCALE_FP32TOFP16_EN, narrow) | (stage.scale ?: 1));
	dpu(DPU_OUT_CVT_SHIFT, stage.shift);
}

/* A stage's registers, whatever its precision. A zero leaves that step out. */
struct stage_words {
	u32 addend;
	u32 multiplier;
	u32 ceiling;
	bool relu;
	bool addend_in_memory;
};

/* BN's registers are BS's, @shift bytes further on. */
static void write_stage(struct salvo_commands *commands, u16 shift, struct stage_words words)
{
	bool relu = words.relu || words.ceiling, adds = words.addend || words.addend_in_memory;

	dpu(DPU_BS_CFG + shift,
	    FIELD_PREP(DPU_BS_CFG_BS_ALU_ALGO, adds ? ALU_ADD : 0) |
	    FIELD_PREP(DPU_BS_CFG_BS_ALU_SRC, words.addend_in_memory) |
	    FIELD_PREP(DPU_BS_CFG_BS_ALU_BYPASS, !adds) |
	    FIELD_PREP(DPU_BS_CFG_BS_MUL_BYPASS, !words.multiplier) |
	    FIELD_PREP(DPU_BS_CFG_BS_RELU_BYPASS, !relu) |
	    FIELD_PREP(DPU_BS_CFG_BS_RELUX_EN, !!words.ceiling) |
	    FIELD_PREP(DPU_BS_CFG_BS_BYPASS, !adds && !words.multiplier && !relu));
	dpu(DPU_BS_ALU_CFG + shift, words.addend);
	dpu(DPU_BS_MUL_CFG + shift, words.multiplier);
	dpu(DPU_BS_RELUX_CMP_VALUE + shift, words.ceiling);
}

static struct stage_words float_stage(const struct scalar_stage *stage)
{
	return (struct stage_words){
		.addend = float_to_bits(stage->add),
		.multiplier = FIELD_PREP(DPU_BS_MUL_CFG_BS_MUL_OPERAND,
					 half_from_float(stage->multiply)),
		.ceiling = float_to_bits(stage->ceiling),
		.relu = stage->relu,
	};
}

static void write_stages(struct salvo_commands *commands, const struct task *task)
{
	struct stage_words bs = float_stage(&task->bs), bn = float_stage(&task->bn);

	if (task_is_integer(task))
		bs.ceiling = task->integer.ceiling;
	bs.addend_in_memory = task->integer.has_factors;
	if (task->integer.has_factors)
		bs.multiplier = DPU_BS_MUL_CFG_BS_MUL_SRC |
				FIELD_PREP(DPU_BS_MUL_CFG_BS_MUL_SHIFT_VALUE, task->integer.shift);
	else if (task_is_integer(task) && task->lut)
		bn.multiplier = FIELD_PREP(DPU_BN_MUL_CFG_BN_MUL_OPERAND, task->integer.scale) |
				FIELD_PREP(DPU_BN_MUL_CFG_BN_MUL_SHIFT_VALUE, task->integer.shift);
	write_stage(commands, 0, bs);
	write_stage(commands, DPU_BN_CFG - DPU_BS_CFG, bn);
}

static u32 ew_config(const struct task *task)
{
	const u32 unused = DPU_EW_CFG_EW_RELU_BYPASS | DPU_EW_CFG_EW_OP_CVT_BYPASS |
			   DPU_EW_CFG_EW_OP_BYPASS;
	const u32 binary = FIELD_PREP(DPU_EW_CFG_EW_DATA_MODE, 1) |
			   FIELD_PREP(DPU_EW_CFG_EDATA_SIZE, OPERAND_16_BITS) |
			   DPU_EW_CFG_EW_RELU_BYPASS | DPU_EW_CFG_EW_LUT_BYPASS |
			   DPU_EW_CFG_EW_OP_SRC;

	switch (task->op) {
	case OP_ADD:
		return binary | FIELD_PREP(DPU_EW_CFG_EW_ALU_ALGO, ALU_ADD);
	case OP_SUBTRACT:
		return binary | FIELD_PREP(DPU_EW_CFG_EW_ALU_ALGO, ALU_SUBTRACT);
	case OP_MAX:
		return binary | FIELD_PREP(DPU_EW_CFG_EW_ALU_ALGO, ALU_MAX);
	case OP_DIVIDE:
		return binary | DPU_EW_CFG_EW_OP_CVT_BYPASS |
		       FIELD_PREP(DPU_EW_CFG_EW_ALU_ALGO, ALU_DIVIDE);
	case OP_MULTIPLY:
	case OP_MULTIPLY_PLANES:
		return binary | DPU_EW_CFG_EW_OP_CVT_BYPASS | DPU_EW_CFG_EW_OP_TYPE;
	default:
		return unused | (task->lut ? 0 : DPU_EW_CFG_EW_LUT_BYPASS | DPU_EW_CFG_EW_BYPASS);
	}
}

/* Two tables share the indices, below and above zero. Beyond them the result is constant. */
static void upload_tables(struct salvo_commands *commands, const struct task *task)
{
	for (int table = 0; table < LUT_TABLES; table++) {
		if (!(task->uploads & BIT(table)))
			continue;
		dpu(DPU_LUT_ACCESS_CFG, DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE |
		    FIELD_PREP(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, table));
		for (int step = 0; step <= LUT_REACH; step += 1 << LUT_STEP_LOG2) {
			double index = table ? step : -(double)(LUT_REACH - step);

			dpu(DPU_LUT_ACCESS_DATA, (u16)lrint(task->lut->value_at(index)));
		}
	}
	dpu(DPU_LUT_CFG, DPU_LUT_CFG_LUT_HYBRID_PRIORITY | DPU_LUT_CFG_LUT_OFLOW_PRIORITY |
	    FIELD_PREP(DPU_LUT_CFG_LUT_LO_LE_MUX, 2));
	dpu(DPU_LUT_INFO, FIELD_PREP(DPU_LUT_INFO_LUT_LO_INDEX_SELECT, LUT_STEP_LOG2) |
	    FIELD_PREP(DPU_LUT_INFO_LUT_LE_INDEX_SELECT, LUT_STEP_LOG2));
	dpu(DPU_LUT_LE_START, -LUT_REACH);
	dpu(DPU_LUT_LO_END, LUT_REACH);
}

static void write_readers(const struct encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;
	u32 plane_bytes = task->out.rows * ATOM_BYTES;
	u32 mode = FIELD_PREP(RDMA_FEATURE_MODE_CFG_IN_PRECISION, NPU_PRECISION_FP16) |
		   FIELD_PREP(RDMA_FEATURE_MODE_CFG_PROC_PRECISION, NPU_PRECISION_FP16) |
		   FIELD_PREP(RDMA_FEATURE_MODE_CFG_BURST_LEN, BURST);
	struct address main = task->in.at, operand = task->operand.at;
	u32 operand_pitch = plane_bytes, main_gap, operand_gap = 0;

	if (task->kind == TASK_CONV) {
		/* One reader takes the operand's even planes and the other its odd ones. */
		operand_pitch = task->operand.pitch * ATOM_BYTES;
		main = operand;
		operand.offset += operand_pitch;
		main_gap = 2 * operand_pitch - plane_bytes;
		operand_gap = main_gap;
		mode |= FIELD_PREP(RDMA_FEATURE_MODE_CFG_COMB_USE, BOTH_READERS_ON_OPERAND);
	} else {
		main_gap = task->in.pitch * ATOM_BYTES - plane_bytes;
		mode |= RDMA_FEATURE_MODE_CFG_FLYING_MODE;
		if (task->op != OP_DIVIDE)
			mode |= RDMA_FEATURE_MODE_CFG_MRDMA_FP16TOFP32_EN;
	}

	rdma(RDMA_BRDMA_CFG, 0);
	write_address(encoder, SALVO_BLOCK_DPU_RDMA, RDMA_SRC_BASE_ADDR, main);
	if (task->op) {
		rdma(RDMA_ERDMA_CFG, FIELD_PREP(RDMA_ERDMA_CFG_ERDMA_DATA_SIZE, OPERAND_16_BITS) |
		     FIELD_PREP(RDMA_ERDMA_CFG_ERDMA_DATA_MODE, task->op != OP_MULTIPLY_PLANES));
		write_address(encoder, SALVO_BLOCK_DPU_RDMA, RDMA_EW_BASE_ADDR, operand);
	} else {
		rdma(RDMA_ERDMA_CFG, RDMA_ERDMA_CFG_ERDMA_DISABLE);
	}
	rdma(RDMA_EW_SURF_STRIDE, operand_pitch);
	rdma(RDMA_FEATURE_MODE_CFG, mode);
	rdma(RDMA_SURF_NOTCH, main_gap);
	rdma(RDMA_EW_SURF_NOTCH, operand_gap);
}

static void write_factor_reader(const struct encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;

	rdma(RDMA_BRDMA_CFG, FIELD_PREP(RDMA_BRDMA_CFG_BRDMA_DATA_USE, ALL_CHANNEL_OPERANDS));
	write_address(encoder, SALVO_BLOCK_DPU_RDMA, RDMA_BS_BASE_ADDR, task->integer.factors);
	rdma(RDMA_ERDMA_CFG, RDMA_ERDMA_CFG_ERDMA_DISABLE);
	rdma(RDMA_FEATURE_MODE_CFG, FIELD_PREP(RDMA_FEATURE_MODE_CFG_BURST_LEN, BURST) |
	     RDMA_FEATURE_MODE_CFG_MRDMA_DISABLE);
}

/* The PPU sees the cube as one plane, whose rows are our planes. */
static void write_pool(const struct encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;

	ppu(PPU_DATA_CUBE_IN_WIDTH, task->in.rows - 1);
	ppu(PPU_DATA_CUBE_IN_HEIGHT, task->in.planes - 1);
	ppu(PPU_DATA_CUBE_IN_CHANNEL, ATOM_HALVES - 1);
	ppu(PPU_DATA_CUBE_OUT_WIDTH, task->out.rows - 1);
	ppu(PPU_DATA_CUBE_OUT_HEIGHT, task->out.planes - 1);
	ppu(PPU_DATA_CUBE_OUT_CHANNEL, ATOM_HALVES - 1);
	ppu(PPU_OPERATION_MODE_CFG, PPU_OPERATION_MODE_CFG_FLYING_MODE | POOL_MAX);
	ppu(PPU_POOLING_KERNEL_CFG,
	    FIELD_PREP(PPU_POOLING_KERNEL_CFG_KERNEL_STRIDE_HEIGHT, task->window_step - 1) |
	    FIELD_PREP(PPU_POOLING_KERNEL_CFG_KERNEL_HEIGHT, task->window - 1));
	ppu(PPU_PADDING_VALUE_1_CFG, HALF_SIGN | HALF_INFINITY);
	write_address(encoder, SALVO_BLOCK_PPU, PPU_DST_BASE_ADDR, task->out.at);
	ppu(PPU_DST_SURF_STRIDE, cube_bytes(task->out));
	ppu(PPU_DATA_FORMAT,
	    FIELD_PREP(PPU_DATA_FORMAT_INDEX_ADD, cube_atoms(task->out)) | NPU_PRECISION_FP16);
	ppu(PPU_MISC_CTRL, POOL_BURST);

	ppu_rdma(PPU_RDMA_CUBE_IN_WIDTH, task->in.rows - 1);
	ppu_rdma(PPU_RDMA_CUBE_IN_HEIGHT, task->in.planes - 1);
	ppu_rdma(PPU_RDMA_CUBE_IN_CHANNEL, ATOM_HALVES - 1);
	write_address(encoder, SALVO_BLOCK_PPU_RDMA, PPU_RDMA_SRC_BASE_ADDR, task->in.at);
	ppu_rdma(PPU_RDMA_SRC_LINE_STRIDE, task->in.rows * ATOM_BYTES);
	ppu_rdma(PPU_RDMA_SRC_SURF_STRIDE, cube_bytes(task->in));
	ppu_rdma(PPU_RDMA_DATA_FORMAT, NPU_PRECISION_FP16);
}

static void write_dpu_task(const struct encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;

	if (task->uploads)
		upload_tables(commands, task);
	if (task->kind == TASK_CONV)
		write_convolution(encoder, task);
	write_output(encoder, task);
	write_stages(commands, task);
	dpu(DPU_EW_CFG, ew_config(task));
	write_converter(commands, task);
	/* The wait word starts only the units that were written. */
	if (task->kind == TASK_CONV && !task->op && !task->integer.has_factors)
		return;
	rdma(RDMA_DATA_CUBE_WIDTH, last_column(task));
	rdma(RDMA_DATA_CUBE_HEIGHT, last_line(task));
	rdma(RDMA_DATA_CUBE_CHANNEL, task_out_channels(task) - 1);
	if (task->integer.has_factors)
		write_factor_reader(encoder, task);
	else
		write_readers(encoder, task);
}

void task_encode(const struct encoder *encoder, const struct task *task)
{
	if (task->marker == MARKER_CUT)
		salvo_commands_cut(encoder->commands);
	else if (task->marker == MARKER_STRAND)
		salvo_commands_strand(encoder->commands);
	else if (task->marker == MARKER_BARRIER)
		salvo_commands_barrier(encoder->commands);
	if (task->kind == TASK_POOL)
		write_pool(encoder, task);
	else
		write_dpu_task(encoder, task);
	salvo_commands_wait(encoder->commands);
}
