// SPDX-License-Identifier: MIT
/* The registers of a task. Those that no task here sets keep the driver's defaults. */
#include "task.h"

#include <math.h>

#include "half.h"
#include "salvo_regs.h"

#define CBUF_BANKS		12
#define BANK_BYTES		32768
#define ENTRY_BYTES		64
#define BANK_ENTRIES		(BANK_BYTES / ENTRY_BYTES)
#define MAX_CONV_ROWS		512
#define BURST			15
#define OUTPUT_TO_MEMORY	2
#define OPERAND_16_BITS		2
#define BOTH_READERS_ON_OPERAND	5
#define LUT_STEP_LOG2		5

enum { ALU_MAX = 0, ALU_ADD = 2, ALU_DIVIDE = 3, ALU_SUBTRACT = 4 };

#define cna(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_CNA, reg, value)
#define core(reg, value)	salvo_commands_write(commands, SALVO_BLOCK_CORE, reg, value)
#define dpu(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_DPU, reg, value)
#define rdma(reg, value)	salvo_commands_write(commands, SALVO_BLOCK_DPU_RDMA, reg, value)

static void write_address(const struct task_encoder *encoder, enum salvo_block block, u16 reg,
			  struct address at)
{
	u32 slot = at.region < REGION_WEIGHTS ? 0 : 1 + at.region - REGION_WEIGHTS;

	if (at.region == REGION_SCRATCH)
		at.offset += encoder->scratch_offset;
	salvo_commands_address(encoder->commands, block, reg, slot, at.offset);
}

static u32 row_entries(u32 planes)
{
	return DIV_ROUND_UP(planes * ATOM_BYTES, ENTRY_BYTES);
}

u32 task_max_rows(u32 planes, bool integer)
{
	/* With fewer banks for its weights, a task hangs. */
	u32 weight_banks = max(2U, DIV_ROUND_UP(32 * planes * ATOM_BYTES, BANK_BYTES)) + integer;
	u32 rows = (CBUF_BANKS - weight_banks) * BANK_ENTRIES / row_entries(planes);

	return min_t(u32, rows, MAX_CONV_ROWS) & ~3U;
}

static u32 data_banks(const struct task *task)
{
	return DIV_ROUND_UP(task->in.rows * row_entries(task->in.planes), BANK_ENTRIES);
}

static u32 out_channels(const struct task *task)
{
	return task->out.planes * ATOM_BYTES / (task->integer ? sizeof(s32) : sizeof(u16));
}

static u32 weight_bytes(const struct task *task)
{
	return out_channels(task) * task->in.planes * ATOM_BYTES;
}

static u32 in_precision(const struct task *task)
{
	return task->integer ? NPU_PRECISION_INT8 : NPU_PRECISION_FP16;
}

static bool same_address(struct address a, struct address b)
{
	return a.region == b.region && a.offset == b.offset;
}

/* What the previous task left in CBUF need not be fetched again. No task writes its own input. */
static u32 reuse_bits(const struct task *previous, const struct task *task)
{
	if (!previous || !previous->convolve || previous->integer != task->integer ||
	    previous->in.planes != task->in.planes || previous->in.rows != task->in.rows)
		return 0;
	/* Nobody has reported using both bits at once. */
	if (same_address(previous->weights, task->weights) &&
	    previous->out.planes == task->out.planes &&
	    weight_bytes(task) <= (CBUF_BANKS - data_banks(task)) * BANK_BYTES)
		return CNA_CBUF_CON0_WEIGHT_REUSE;
	if (same_address(previous->in.at, task->in.at) && previous->in.pitch == task->in.pitch)
		return CNA_CBUF_CON0_DATA_REUSE;
	return 0;
}

/* A 1x1 convolution over an image that is one pixel wide. */
static void write_convolution(struct task_encoder *encoder, const struct task *task, u32 reuse)
{
	struct salvo_commands *commands = encoder->commands;
	u32 row_bytes = task->in.planes * ATOM_BYTES;
	u32 channels = task->integer ? row_bytes : row_bytes / sizeof(u16);
	u32 precision = in_precision(task);
	u32 rows = task->in.rows;

	cna(CNA_CONV_CON1, FIELD_PREP(CNA_CONV_CON1_PROC_PRECISION, precision) |
	    FIELD_PREP(CNA_CONV_CON1_IN_PRECISION, precision));
	cna(CNA_CONV_CON2, FIELD_PREP(CNA_CONV_CON2_FEATURE_GRAINS, rows + 1));
	cna(CNA_CONV_CON3, FIELD_PREP(CNA_CONV_CON3_CONV_Y_STRIDE, 1) |
	    FIELD_PREP(CNA_CONV_CON3_CONV_X_STRIDE, 1));
	cna(CNA_DATA_SIZE0, FIELD_PREP(CNA_DATA_SIZE0_DATAIN_WIDTH, 1) | rows);
	cna(CNA_DATA_SIZE1, FIELD_PREP(CNA_DATA_SIZE1_DATAIN_CHANNEL_REAL, channels - 1) |
	    channels);
	cna(CNA_DATA_SIZE2, 1);
	cna(CNA_DATA_SIZE3, rows);
	cna(CNA_WEIGHT_SIZE0, weight_bytes(task));
	cna(CNA_WEIGHT_SIZE1, row_bytes);
	cna(CNA_WEIGHT_SIZE2, FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_WIDTH, 1) |
	    FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_HEIGHT, 1) | out_channels(task));
	cna(CNA_CBUF_CON0, reuse | data_banks(task) |
	    FIELD_PREP(CNA_CBUF_CON0_WEIGHT_BANK, CBUF_BANKS - data_banks(task)));
	cna(CNA_CBUF_CON1, row_entries(task->in.planes));
	cna(CNA_CVT_CON0, CNA_CVT_CON0_DATA_SIGN | CNA_CVT_CON0_CVT_TYPE | CNA_CVT_CON0_CVT_BYPASS);
	for (u16 reg = CNA_CVT_CON1; reg <= CNA_CVT_CON4; reg += sizeof(u32))
		cna(reg, FIELD_PREP(CNA_CVT_CON1_CVT_SCALE0, 1));
	write_address(encoder, SALVO_BLOCK_CNA, CNA_FEATURE_DATA_ADDR, task->in.at);
	cna(CNA_DMA_CON0, FIELD_PREP(CNA_DMA_CON0_WEIGHT_BURST_LEN, BURST) |
	    FIELD_PREP(CNA_DMA_CON0_DATA_BURST_LEN, BURST));
	/* Rows come four at a time, and the step from there to the next plane is signed. */
	cna(CNA_DMA_CON1, 4);
	cna(CNA_DMA_CON2, FIELD_PREP(CNA_DMA_CON2_SURF_STRIDE, task->in.pitch - 4));
	cna(CNA_FC_DATA_SIZE0, FIELD_PREP(CNA_FC_DATA_SIZE0_DMA_WIDTH, 1) | rows);
	cna(CNA_FC_DATA_SIZE1, channels);
	write_address(encoder, SALVO_BLOCK_CNA, CNA_DCOMP_ADDR0, task->weights);

	core(CORE_MISC_CFG, FIELD_PREP(CORE_MISC_CFG_PROC_PRECISION, precision) |
	     CORE_MISC_CFG_QD_EN);
	core(CORE_DATAOUT_SIZE_0, FIELD_PREP(CORE_DATAOUT_SIZE_0_DATAOUT_HEIGHT, rows - 1));
	core(CORE_DATAOUT_SIZE_1, out_channels(task) - 1);
}

/* Rows run down the height behind a convolution, and along the width otherwise. */
static u32 last_column(const struct task *task)
{
	return task->convolve ? 0 : task->out.rows - 1;
}

static u32 last_line(const struct task *task)
{
	return task->convolve ? task->out.rows - 1 : 0;
}

static void write_output(struct task_encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;
	u32 group_planes = !task->convolve ? 1 : task->integer ? 8 : 2;
	u32 out_precision = task->integer ? NPU_PRECISION_INT32 : NPU_PRECISION_FP16;
	u32 last_channel = out_channels(task) - 1;
	/* A division stays in fp16, so there is nothing to narrow. */
	bool narrow = !task->integer && task->op != OP_DIVIDE;

	dpu(DPU_FEATURE_MODE_CFG, FIELD_PREP(DPU_FEATURE_MODE_CFG_BURST_LEN, BURST) |
	    FIELD_PREP(DPU_FEATURE_MODE_CFG_OUTPUT_MODE, OUTPUT_TO_MEMORY) |
	    FIELD_PREP(DPU_FEATURE_MODE_CFG_FLYING_MODE, !task->convolve));
	dpu(DPU_DATA_FORMAT, FIELD_PREP(DPU_DATA_FORMAT_OUT_PRECISION, out_precision) |
	    FIELD_PREP(DPU_DATA_FORMAT_IN_PRECISION, in_precision(task)) |
	    FIELD_PREP(DPU_DATA_FORMAT_PROC_PRECISION, in_precision(task)));
	write_address(encoder, SALVO_BLOCK_DPU, DPU_DST_BASE_ADDR, task->out.at);
	dpu(DPU_DST_SURF_STRIDE, task->out.pitch * ATOM_BYTES);
	dpu(DPU_DATA_CUBE_WIDTH, last_column(task));
	dpu(DPU_DATA_CUBE_HEIGHT, last_line(task));
	dpu(DPU_DATA_CUBE_CHANNEL, FIELD_PREP(DPU_DATA_CUBE_CHANNEL_ORIG_CHANNEL, last_channel) |
	    last_channel);
	dpu(DPU_BS_OW_CFG, FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_2, group_planes - 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_1, group_planes - 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_0, group_planes - 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_OD_BYPASS, !task->integer));
	dpu(DPU_WDMA_SIZE_0, last_channel);
	dpu(DPU_WDMA_SIZE_1, FIELD_PREP(DPU_WDMA_SIZE_1_HEIGHT_WDMA, last_line(task)) |
	    last_column(task));
	dpu(DPU_OUT_CVT_SCALE, FIELD_PREP(DPU_OUT_CVT_SCALE_FP32TOFP16_EN, narrow) | 1);
	dpu(DPU_SURFACE_ADD, group_planes * task->out.pitch * ATOM_BYTES);
}

/* BN's registers are BS's, @shift bytes further on. */
static void write_scalar_stage(struct salvo_commands *commands, u16 shift,
			       const struct scalar_stage *stage)
{
	bool relu = stage->relu || stage->ceiling;

	dpu(DPU_BS_CFG + shift,
	    (stage->add ? FIELD_PREP(DPU_BS_CFG_BS_ALU_ALGO, ALU_ADD) : DPU_BS_CFG_BS_ALU_BYPASS) |
	    FIELD_PREP(DPU_BS_CFG_BS_MUL_BYPASS, !stage->multiply) |
	    FIELD_PREP(DPU_BS_CFG_BS_RELU_BYPASS, !relu) |
	    FIELD_PREP(DPU_BS_CFG_BS_RELUX_EN, !!stage->ceiling) |
	    FIELD_PREP(DPU_BS_CFG_BS_BYPASS, !stage->add && !stage->multiply && !relu));
	dpu(DPU_BS_ALU_CFG + shift, float_to_bits(stage->add));
	dpu(DPU_BS_MUL_CFG + shift,
	    FIELD_PREP(DPU_BS_MUL_CFG_BS_MUL_OPERAND, half_from_float(stage->multiply)));
	dpu(DPU_BS_RELUX_CMP_VALUE + shift, float_to_bits(stage->ceiling));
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
static void load_lut(struct salvo_commands *commands, const struct lut *lut)
{
	for (int table = 0; table < 2; table++) {
		dpu(DPU_LUT_ACCESS_CFG, DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE |
		    FIELD_PREP(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, table));
		for (int step = 0; step <= LUT_REACH; step += 1 << LUT_STEP_LOG2)
			dpu(DPU_LUT_ACCESS_DATA, lrint(lut->value_at(step - !table * LUT_REACH)));
	}
	dpu(DPU_LUT_CFG, DPU_LUT_CFG_LUT_HYBRID_PRIORITY | DPU_LUT_CFG_LUT_OFLOW_PRIORITY |
	    FIELD_PREP(DPU_LUT_CFG_LUT_LO_LE_MUX, 2));
	dpu(DPU_LUT_INFO, FIELD_PREP(DPU_LUT_INFO_LUT_LO_INDEX_SELECT, LUT_STEP_LOG2) |
	    FIELD_PREP(DPU_LUT_INFO_LUT_LE_INDEX_SELECT, LUT_STEP_LOG2));
	dpu(DPU_LUT_LE_START, -LUT_REACH);
	dpu(DPU_LUT_LO_END, LUT_REACH);
}

static void write_readers(struct task_encoder *encoder, const struct task *task)
{
	struct salvo_commands *commands = encoder->commands;
	u32 plane_bytes = task->out.rows * ATOM_BYTES;
	u32 mode = FIELD_PREP(RDMA_FEATURE_MODE_CFG_IN_PRECISION, NPU_PRECISION_FP16) |
		   FIELD_PREP(RDMA_FEATURE_MODE_CFG_PROC_PRECISION, NPU_PRECISION_FP16) |
		   FIELD_PREP(RDMA_FEATURE_MODE_CFG_BURST_LEN, BURST);
	struct address main = task->in.at, operand = task->operand.at;
	u32 operand_pitch = plane_bytes, main_gap, operand_gap = 0;

	if (task->convolve) {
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

	rdma(RDMA_DATA_CUBE_WIDTH, last_column(task));
	rdma(RDMA_DATA_CUBE_HEIGHT, last_line(task));
	rdma(RDMA_DATA_CUBE_CHANNEL, out_channels(task) - 1);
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

static void count_traffic(const struct task *task, u32 reuse, struct salvo_stage *stage)
{
	stage->tasks++;
	stage->other_bytes += cube_bytes(task->out) + (task->op ? cube_bytes(task->operand) : 0);
	if (reuse != CNA_CBUF_CON0_DATA_REUSE)
		stage->other_bytes += cube_bytes(task->in);
	if (!task->convolve || reuse == CNA_CBUF_CON0_WEIGHT_REUSE)
		return;
	if (task->weights.region >= REGION_WEIGHTS)
		stage->weight_bytes += weight_bytes(task);
	else
		stage->other_bytes += weight_bytes(task);
}

void task_configure(struct task_encoder *encoder, const struct task *task,
		    struct salvo_stage *stage)
{
	struct salvo_commands *commands = encoder->commands;
	u32 reuse = task->convolve ? reuse_bits(encoder->previous, task) : 0;

	if (task->lut && task->lut != encoder->loaded_lut) {
		load_lut(commands, task->lut);
		encoder->loaded_lut = task->lut;
	}
	if (task->convolve)
		write_convolution(encoder, task, reuse);
	write_output(encoder, task);
	write_scalar_stage(commands, 0, &task->bs);
	write_scalar_stage(commands, DPU_BN_CFG - DPU_BS_CFG, &task->bn);
	dpu(DPU_EW_CFG, ew_config(task));
	/* The wait word starts only the units that were written. */
	if (!task->convolve || task->op)
		write_readers(encoder, task);

	count_traffic(task, reuse, stage);
	encoder->previous = task;
}

void task_encode(struct task_encoder *encoder, const struct task *task, struct salvo_stage *stage)
{
	task_configure(encoder, task, stage);
	salvo_commands_wait(encoder->commands);
}
