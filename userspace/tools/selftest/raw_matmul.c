// SPDX-License-Identifier: MIT
#include "raw_matmul.h"

#include "salvo_regs.h"

#define ROWS		RAW_MATMUL_ROWS
#define PLANE_BYTES	(ROWS * 16)
#define BURST		15
#define FP16		NPU_PRECISION_FP16

#define cna(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_CNA, reg, value)
#define core(reg, value)	salvo_commands_write(commands, SALVO_BLOCK_CORE, reg, value)
#define dpu(reg, value)		salvo_commands_write(commands, SALVO_BLOCK_DPU, reg, value)

static void write_fetch(struct salvo_commands *commands, const struct raw_matmul *matmul)
{
	u32 inputs = matmul->inputs, row_bytes = inputs * sizeof(u16);

	cna(CNA_CONV_CON1, FIELD_PREP(CNA_CONV_CON1_PROC_PRECISION, FP16) |
	    FIELD_PREP(CNA_CONV_CON1_IN_PRECISION, FP16));
	cna(CNA_CONV_CON2, FIELD_PREP(CNA_CONV_CON2_FEATURE_GRAINS, ROWS + 1));
	cna(CNA_CONV_CON3, FIELD_PREP(CNA_CONV_CON3_CONV_Y_STRIDE, 1) | 1);
	cna(CNA_DATA_SIZE0, FIELD_PREP(CNA_DATA_SIZE0_DATAIN_WIDTH, 1) | ROWS);
	cna(CNA_DATA_SIZE1, FIELD_PREP(CNA_DATA_SIZE1_DATAIN_CHANNEL_REAL, inputs - 1) | inputs);
	cna(CNA_DATA_SIZE2, 1);
	cna(CNA_DATA_SIZE3, ROWS);
	cna(CNA_WEIGHT_SIZE0, matmul->outputs * row_bytes);
	cna(CNA_WEIGHT_SIZE1, row_bytes);
	cna(CNA_WEIGHT_SIZE2, FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_WIDTH, 1) |
	    FIELD_PREP(CNA_WEIGHT_SIZE2_WEIGHT_HEIGHT, 1) | matmul->outputs);
	cna(CNA_CBUF_CON0, FIELD_PREP(CNA_CBUF_CON0_WEIGHT_BANK, 11) | 1);
	cna(CNA_CBUF_CON1, row_bytes / 64);
	cna(CNA_CVT_CON0, CNA_CVT_CON0_DATA_SIGN | CNA_CVT_CON0_CVT_TYPE | CNA_CVT_CON0_CVT_BYPASS);
	for (u16 reg = CNA_CVT_CON1; reg <= CNA_CVT_CON4; reg += sizeof(u32))
		cna(reg, FIELD_PREP(CNA_CVT_CON1_CVT_SCALE0, 1));
	salvo_commands_address(commands, SALVO_BLOCK_CNA, CNA_FEATURE_DATA_ADDR,
			       matmul->source.slot, matmul->source.offset);
	cna(CNA_DMA_CON0, FIELD_PREP(CNA_DMA_CON0_WEIGHT_BURST_LEN, BURST) | BURST);
	cna(CNA_DMA_CON1, ROWS);
	cna(CNA_DMA_CON2, 0);
	cna(CNA_FC_DATA_SIZE0, FIELD_PREP(CNA_FC_DATA_SIZE0_DMA_WIDTH, 1) | ROWS);
	cna(CNA_FC_DATA_SIZE1, inputs);
	salvo_commands_address(commands, SALVO_BLOCK_CNA, CNA_DCOMP_ADDR0, matmul->weights.slot,
			       matmul->weights.offset);
}

static void write_output(struct salvo_commands *commands, const struct raw_matmul *matmul)
{
	const u32 no_stage = DPU_BS_CFG_BS_ALU_BYPASS | DPU_BS_CFG_BS_MUL_BYPASS |
			     DPU_BS_CFG_BS_RELU_BYPASS | DPU_BS_CFG_BS_BYPASS;
	u32 last = matmul->outputs - 1;

	core(CORE_MISC_CFG, FIELD_PREP(CORE_MISC_CFG_PROC_PRECISION, FP16) | CORE_MISC_CFG_QD_EN);
	core(CORE_DATAOUT_SIZE_0, FIELD_PREP(CORE_DATAOUT_SIZE_0_DATAOUT_HEIGHT, ROWS - 1));
	core(CORE_DATAOUT_SIZE_1, last);

	dpu(DPU_FEATURE_MODE_CFG, FIELD_PREP(DPU_FEATURE_MODE_CFG_BURST_LEN, BURST) |
	    FIELD_PREP(DPU_FEATURE_MODE_CFG_OUTPUT_MODE, 2));
	dpu(DPU_DATA_FORMAT, FIELD_PREP(DPU_DATA_FORMAT_OUT_PRECISION, FP16) |
	    FIELD_PREP(DPU_DATA_FORMAT_IN_PRECISION, FP16) | FP16);
	salvo_commands_address(commands, SALVO_BLOCK_DPU, DPU_DST_BASE_ADDR, matmul->result.slot,
			       matmul->result.offset);
	dpu(DPU_DST_SURF_STRIDE, PLANE_BYTES);
	dpu(DPU_DATA_CUBE_WIDTH, 0);
	dpu(DPU_DATA_CUBE_HEIGHT, ROWS - 1);
	dpu(DPU_DATA_CUBE_CHANNEL, FIELD_PREP(DPU_DATA_CUBE_CHANNEL_ORIG_CHANNEL, last) | last);
	dpu(DPU_BS_OW_CFG, FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_2, 1) |
	    FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_1, 1) | FIELD_PREP(DPU_BS_OW_CFG_SIZE_E_0, 1) |
	    DPU_BS_OW_CFG_OD_BYPASS);
	dpu(DPU_WDMA_SIZE_0, last);
	dpu(DPU_WDMA_SIZE_1, FIELD_PREP(DPU_WDMA_SIZE_1_HEIGHT_WDMA, ROWS - 1));
	dpu(DPU_OUT_CVT_SCALE, DPU_OUT_CVT_SCALE_FP32TOFP16_EN | 1);
	dpu(DPU_SURFACE_ADD, 2 * PLANE_BYTES);
	dpu(DPU_BS_CFG, no_stage);
	dpu(DPU_BN_CFG, no_stage);
	dpu(DPU_EW_CFG, DPU_EW_CFG_EW_RELU_BYPASS | DPU_EW_CFG_EW_OP_CVT_BYPASS |
	    DPU_EW_CFG_EW_OP_BYPASS | DPU_EW_CFG_EW_LUT_BYPASS | DPU_EW_CFG_EW_BYPASS);
}

void raw_matmul_write(struct salvo_commands *commands, const struct raw_matmul *matmul)
{
	write_fetch(commands, matmul);
	write_output(commands, matmul);
}
