// SPDX-License-Identifier: GPL-2.0-only
/* Every rule in the engines' tables, at its limit and one past it. */
#include "../image/rules.h"
#include "salvo_image_fixture.h"

struct row {
	const char *name;
	u64 field;
	const struct sample_task *task;
	u32 good;
	u32 bad;
	enum drm_salvo_reason reason;
	/* Where the step past the limit takes another task, and not just another value. */
	const struct sample_task *bad_task;
	/* A second field that both sides need. */
	u64 with;
	u32 with_value;
};

/* Both start a row: its name and its field. */
#define F(reg, field)	.name = #reg "." #field, FIELD_AT(reg, reg##_##field)
#define R(reg)		.name = #reg, FIELD_AT(reg, U32_MAX)

static const struct sample_task
	matmul = {},
	matmul_rdma = { .rdma = true },
	rows = { .row_major = true },
	to_fp32 = { .types = SAMPLE_FP16_TO_FP32 },
	int8 = { .types = SAMPLE_INT8 },
	bf16 = { .types = SAMPLE_BF16_TO_FP32 },
	tf32 = { .types = SAMPLE_TF32_TO_FP32, .channels = 16 },
	int4 = { .types = SAMPLE_INT4_TO_INT16 },
	wide_rows = { .types = SAMPLE_INT8, .x = { 8 }, .y = { 8 }, .channels = 64, .slack = 8 },
	partial_depthwise = { SAMPLE_DEPTHWISE, SAMPLE_INT8, .channels = 144 },
	int8_stages = { .types = SAMPLE_INT8, .bs = SAMPLE_REGISTERS },
	bias = { .types = SAMPLE_INT8, .bs = SAMPLE_BIAS },
	bias_scale = { .types = SAMPLE_INT8, .bs = SAMPLE_BIAS_SCALE },
	unpadded = { .x = { 8, 3 }, .y = { 8, 3 } },
	padded = { .x = { 8, 3, .pad = 2 }, .y = { 8, 3, .pad = 2 } },
	strided = { .x = { 9, 2, 3, 2 }, .y = { 9, 2, 3, 2 } },
	depthwise = { .kind = SAMPLE_DEPTHWISE },
	fused = { .ew = SAMPLE_ADD, .y = { 4 } },
	copy = { .kind = SAMPLE_STANDALONE },
	copy_int8 = { .kind = SAMPLE_STANDALONE, .types = SAMPLE_INT8 },
	stages = { .kind = SAMPLE_STANDALONE, .bs = SAMPLE_REGISTERS },
	add = { .kind = SAMPLE_STANDALONE, .ew = SAMPLE_ADD },
	add_int8 = { .kind = SAMPLE_STANDALONE, .ew = SAMPLE_ADD, .types = SAMPLE_INT8 },
	divide = { .kind = SAMPLE_STANDALONE, .ew = SAMPLE_DIV },
	unary = { .kind = SAMPLE_STANDALONE, .ew = SAMPLE_ABS },
	lut = { .kind = SAMPLE_STANDALONE, .ew = SAMPLE_LUT },
	pool = { .kind = SAMPLE_POOL, .x = { 7, 3, 2 }, .y = { 5, 3, 2 } },
	pool_apart = { .kind = SAMPLE_POOL, .x = { 4, 2 }, .y = { 4, 2 }, .slack = 3 },
	pool_all = { .kind = SAMPLE_POOL, .x = { 2, 4, .pad = 1 }, .y = { 2, 4, .pad = 1 } };

static const struct row table[] = {
	/* Convolution: modes and precisions */
	{ F(CNA_CONV_CON1, NONALIGN_DMA), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON1, DECONV), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON1, ARGB_IN), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON2, KERNEL_GROUP), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON2, CSC_WO_EN), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON2, CSC_DO_EN), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON2, CMD_FIFO_SRST), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON3, NN_MODE), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON3, DECONV_X_STRIDE), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON3, DECONV_Y_STRIDE), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_DATA_SIZE3, SURF_MODE), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_DMA_CON0, OV4K_BYPASS), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CORE_MISC_CFG, SOFT_GATING), &matmul, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_CONV_CON1, CONV_MODE), &matmul, 0, 1, REASON(CODE) },
	{ F(CNA_CONV_CON1, CONV_MODE), &depthwise, 3, 4, REASON(CODE) },
	{ F(DPU_FEATURE_MODE_CFG, CONV_MODE), &matmul, 0, 3, REASON(MISMATCH) },
	{ F(CORE_MISC_CFG, DW_EN), &depthwise, 1, 0, REASON(MISMATCH) },
	{ F(CORE_MISC_CFG, DW_EN), &matmul, 0, 1, REASON(MISMATCH) },
	{ F(CNA_CONV_CON1, IN_PRECISION), &int8, 0, 1, REASON(CODE) },
	{ F(CNA_CONV_CON1, IN_PRECISION), &bf16, 3, 4, REASON(CODE) },
	{ F(CNA_CONV_CON1, IN_PRECISION), &int4, 6, 5, REASON(CODE) },
	{ F(CNA_CONV_CON1, PROC_PRECISION), &matmul, 2, 0, REASON(MISMATCH) },
	{ F(CORE_MISC_CFG, PROC_PRECISION), &matmul, 2, 0, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, PROC_PRECISION), &matmul, 2, 0, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, PROC_PRECISION), &bf16, 3, 2, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, PROC_PRECISION), &tf32, 5, 7, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, PROC_PRECISION), &int4, 6, 0, REASON(MISMATCH) },
	{ F(CNA_CONV_CON1, CONV_MODE), &bf16, 0, 3, REASON(UNBOUNDED),
	  TASK(SAMPLE_DEPTHWISE, SAMPLE_BF16_TO_FP32) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_WIDTH), &tf32, 1, 2, REASON(UNBOUNDED) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT), &int4, 1, 2, REASON(UNBOUNDED) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), &bf16, 5, 2, REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), &tf32, 5, 2, REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), &int4, 1, 4, REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), &depthwise, 2, 5, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), &to_fp32, 5, 4, REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), TASK(.types = SAMPLE_INT8_TO_INT16), 1, 3,
	  REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), TASK(.types = SAMPLE_INT8_TO_FP16), 2, 3,
	  REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), TASK(.types = SAMPLE_INT8_TO_INT32), 4, 7,
	  REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), TASK(.types = SAMPLE_INT8_TO_FP32), 5, 6,
	  REASON(CODE) },
	{ F(CNA_CVT_CON0, CVT_BYPASS), &matmul, 1, 0, REASON(UNDEFINED) },
	{ F(CNA_CVT_CON0, DATA_SIGN), &int8, 1, 0, REASON(UNDEFINED) },
	{ F(CNA_CVT_CON0, DATA_SIGN), &matmul, 0, 0, REASON(UNDEFINED), &int4 },
	{ F(CORE_CLIP_TRUNCATE, CLIP_TRUNCATE), &int8, 1, 1, REASON(UNDEFINED), &matmul },
	{ F(CORE_CLIP_TRUNCATE, CLIP_TRUNCATE), &int8, 31, 1, REASON(UNDEFINED), &int4 },

	/* Convolution: the input */
	{ F(CNA_DATA_SIZE0, DATAIN_WIDTH), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_DATA_SIZE0, DATAIN_HEIGHT), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &matmul, 32, 0, REASON(TOO_SMALL) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &matmul, 32, 48, REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), TASK(.types = SAMPLE_INT8, .channels = 16), 16, 24,
	  REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &partial_depthwise, 144, 136, REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &depthwise, 32, 48, REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &bf16, 32, 48, REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &tf32, 16, 24, REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL), &int4, 32, 48, REASON(NOT_MULTIPLE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), &partial_depthwise, 128, 127, REASON(TOO_SMALL) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), &matmul, 31, 30, REASON(TOO_SMALL) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), &int8, 16, 15, REASON(TOO_SMALL) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), TASK(.channels = 96), 31, 32, REASON(TOO_LARGE) },
	{ F(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), TASK(.channels = 96), 95, 96, REASON(TOO_LARGE) },
	{ F(CNA_FC_DATA_SIZE0, DMA_WIDTH), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_FC_DATA_SIZE0, DMA_WIDTH), &unpadded, 8, 9, REASON(TOO_LARGE) },
	{ F(CNA_FC_DATA_SIZE0, DMA_HEIGHT), &unpadded, 8, 7, REASON(MISMATCH) },
	{ F(CNA_FC_DATA_SIZE1, DMA_CHANNEL), &matmul, 32, 33, REASON(MISMATCH) },
	{ F(CNA_DATA_SIZE0, DATAIN_WIDTH), &rows, 1, 2, REASON(UNBOUNDED),
	  TASK(.row_major = true, .x = { 2 }) },
	{ F(CNA_DMA_CON2, SURF_STRIDE), &rows, 0, 1, REASON(UNBOUNDED) },
	{ F(CNA_DMA_CON1, LINE_STRIDE), &unpadded, 32, 33, REASON(MISMATCH) },
	{ F(CNA_DMA_CON1, LINE_STRIDE), &wide_rows, 32, 64, REASON(MISMATCH) },
	{ F(CNA_DMA_CON2, SURF_STRIDE), &matmul, 0xffffffd, 0xffffffc, REASON(TOO_SMALL) },

	/* Convolution: the weights */
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_WIDTH), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), TASK(.types = SAMPLE_INT8, .kernels = 1), 1, 0,
	  REASON(TOO_SMALL) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), TASK(.types = SAMPLE_INT8, .kernels = 8160), 8160,
	  8161, REASON(TOO_LARGE) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), &depthwise, 1, 2, REASON(MISMATCH) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), TASK(.kernels = 16), 16, 24, REASON(NOT_MULTIPLE) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), TASK(.types = SAMPLE_INT8_TO_INT32), 32, 48,
	  REASON(NOT_MULTIPLE) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), &int4, 64, 96, REASON(NOT_MULTIPLE) },
	{ F(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), &tf32, 32, 40, REASON(NOT_MULTIPLE) },
	{ F(CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL), &unpadded, 576, 577, REASON(MISMATCH) },
	{ F(CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL), &int4, 16, 32, REASON(MISMATCH) },
	{ F(CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL), &tf32, 64, 32, REASON(MISMATCH) },
	{ R(CNA_WEIGHT_SIZE0), &matmul, 2048, 2049, REASON(MISMATCH) },

	/* Convolution: the window and the output */
	{ F(CNA_CONV_CON3, CONV_X_STRIDE), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_CONV_CON3, CONV_Y_STRIDE), &matmul, 1, 0, REASON(TOO_SMALL) },
	{ F(CNA_PAD_CON0, PAD_LEFT), &padded, 2, 3, REASON(TOO_LARGE) },
	{ F(CNA_PAD_CON0, PAD_TOP), &padded, 2, 3, REASON(TOO_LARGE) },
	{ F(DPU_DATA_CUBE_WIDTH, WIDTH), &unpadded, 5, 4, REASON(TOO_SMALL) },
	{ F(DPU_DATA_CUBE_WIDTH, WIDTH), &strided, 2, 1, REASON(TOO_SMALL) },
	{ F(DPU_DATA_CUBE_WIDTH, WIDTH), &padded, 9, 10, REASON(TOO_LARGE) },
	{ F(DPU_DATA_CUBE_WIDTH, WIDTH), &wide_rows, 7, 8, REASON(TOO_LARGE) },
	{ F(CNA_FC_DATA_SIZE0, DMA_WIDTH), TASK(.x = { 8, 3, 2, .pad = 1 }, .slack = 8), 8, 7,
	  REASON(TOO_SMALL), TASK(.x = { 7, 3, 2, .pad = 1 }, .slack = 8) },
	{ F(DPU_DATA_CUBE_HEIGHT, HEIGHT), &unpadded, 5, 4, REASON(TOO_SMALL) },
	{ F(DPU_DATA_CUBE_HEIGHT, HEIGHT), &padded, 9, 10, REASON(TOO_LARGE) },
	{ F(DPU_DATA_CUBE_HEIGHT, HEIGHT), &strided, 2, 3, REASON(TOO_LARGE) },
	{ F(DPU_DATA_CUBE_CHANNEL, CHANNEL), &matmul, 31, 32, REASON(MISMATCH) },
	{ F(DPU_DATA_CUBE_CHANNEL, CHANNEL), &partial_depthwise, 191, 159, REASON(MISMATCH) },
	{ F(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), &matmul, 16, 15, REASON(TOO_SMALL) },
	{ F(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), &partial_depthwise, 128, 127, REASON(TOO_SMALL) },
	{ F(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), &partial_depthwise, 143, 144, REASON(TOO_LARGE) },
	{ F(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), TASK(.types = SAMPLE_INT8, .kernels = 1002), 1000,
	  1002, REASON(TOO_LARGE) },
	{ F(CNA_DATA_SIZE2, DATAOUT_WIDTH), &unpadded, 6, 7, REASON(MISMATCH) },
	{ F(CNA_DATA_SIZE3, DATAOUT_ATOMICS), &unpadded, 36, 37, REASON(MISMATCH) },
	{ F(CORE_DATAOUT_SIZE_0, DATAOUT_WIDTH), &unpadded, 5, 6, REASON(MISMATCH) },
	{ F(CORE_DATAOUT_SIZE_0, DATAOUT_HEIGHT), &unpadded, 5, 6, REASON(MISMATCH) },
	{ F(CORE_DATAOUT_SIZE_1, DATAOUT_CHANNEL), &matmul, 31, 32, REASON(MISMATCH) },

	/* Convolution: CBUF */
	{ F(CNA_CBUF_CON0, FC_DATA_BANK), &matmul, 0, 1, REASON(UNDEFINED) },
	{ F(CNA_CBUF_CON1, DATA_ENTRIES), TASK(.types = SAMPLE_INT8, .channels = 96), 2, 1,
	  REASON(MISMATCH) },
	{ F(CNA_CBUF_CON1, DATA_ENTRIES), TASK(.types = SAMPLE_INT8, .x = { 40 }, .channels = 48),
	  40, 30, REASON(MISMATCH) },
	{ F(CNA_CBUF_CON1, DATA_ENTRIES), TASK(.types = SAMPLE_INT8, .x = { 14 }, .channels = 112),
	  28, 25, REASON(MISMATCH) },
	{ F(CNA_CBUF_CON1, DATA_ENTRIES), TASK(.types = SAMPLE_INT8, .x = { 14 }, .channels = 96),
	  21, 28, REASON(MISMATCH) },
	{ F(CNA_CBUF_CON1, DATA_ENTRIES),
	  TASK(.types = SAMPLE_INT4_TO_INT16, .x = { 8 }, .channels = 96), 8, 6, REASON(MISMATCH) },
	{ F(CNA_CBUF_CON1, DATA_ENTRIES), &wide_rows, 16, 8, REASON(MISMATCH) },
	{ F(CNA_CBUF_CON0, DATA_BANK),
	  TASK(.types = SAMPLE_INT8, .x = { 32 }, .y = { 16 }, .channels = 48), 1, 1, REASON(BANKS),
	  TASK(.types = SAMPLE_INT8, .x = { 32 }, .y = { 17 }, .channels = 48, .data_banks = 1) },
	{ F(CNA_CBUF_CON0, DATA_BANK), TASK(.y = { 512 }), 1, 1, REASON(BANKS),
	  TASK(.y = { 513 }) },
	{ F(CNA_CBUF_CON0, DATA_BANK), TASK(.data_banks = 11), 11, 12, REASON(TOO_LARGE) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK), &matmul, 11, 10, REASON(MISMATCH) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK), TASK(.types = SAMPLE_INT8, .data_banks = 10), 2, 1,
	  REASON(BANKS), TASK(.types = SAMPLE_INT8, .data_banks = 11) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK),
	  TASK(.types = SAMPLE_INT8, .kernels = 1024, .data_banks = 10), 2, 2, REASON(BANKS),
	  TASK(.types = SAMPLE_INT8, .kernels = 1025, .data_banks = 10) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK),
	  TASK(.types = SAMPLE_INT8, .channels = 2048, .kernels = 64, .data_banks = 9), 3, 3,
	  REASON(BANKS),
	  TASK(.types = SAMPLE_INT8, .channels = 2080, .kernels = 64, .data_banks = 9) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK),
	  TASK(.types = SAMPLE_INT4_TO_INT16, .channels = 2048, .kernels = 128, .data_banks = 9),
	  3, 3, REASON(BANKS),
	  TASK(.types = SAMPLE_INT4_TO_INT16, .channels = 2080, .kernels = 128, .data_banks = 9) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK), TASK(.channels = 704, .kernels = 16, .data_banks = 11),
	  1, 1, REASON(BANKS), TASK(.channels = 736, .kernels = 16, .data_banks = 11) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK), TASK(.channels = 1728, .kernels = 16, .data_banks = 10),
	  2, 2, REASON(BANKS), TASK(.channels = 1760, .kernels = 16, .data_banks = 10) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK), TASK(.channels = 5632), 11, 11, REASON(BANKS),
	  TASK(.channels = 5664) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK),
	  TASK(SAMPLE_DEPTHWISE, .x = { 5, 5 }, .y = { 5, 5 }, .channels = 1280, .data_banks = 10),
	  2, 2, REASON(BANKS),
	  TASK(SAMPLE_DEPTHWISE, .x = { 5, 5 }, .y = { 5, 5 }, .channels = 1312,
	       .data_banks = 10) },
	{ F(CNA_CBUF_CON0, WEIGHT_BANK), TASK(.kernels = 5632), 11, 11, REASON(BANKS),
	  TASK(.kernels = 5648), FIELD(CNA_CBUF_CON0, WEIGHT_REUSE), 1 },

	/* DPU: modes, sizes and the writer */
	{ F(DPU_FEATURE_MODE_CFG, COMB_USE), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_FEATURE_MODE_CFG, TP_EN), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_FEATURE_MODE_CFG, RGP_TYPE), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_FEATURE_MODE_CFG, NONALIGN), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_FEATURE_MODE_CFG, SURF_LEN), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_FEATURE_MODE_CFG, OUTPUT_MODE), &copy, 2, 3, REASON(UNBOUNDED) },
	{ F(DPU_DATA_FORMAT, MC_SURF_OUT), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_DATA_CUBE_HEIGHT, MINMAX_CTL), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_BS_OW_CFG, RGP_CNTER), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_BS_OW_CFG, TP_ORG_EN), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_WDMA_SIZE_0, TP_PRECISION), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_WDMA_SIZE_0, SIZE_C_WDMA), &copy, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_FEATURE_MODE_CFG, FLYING_MODE), &matmul, 0, 1, REASON(READER) },
	{ F(DPU_FEATURE_MODE_CFG, FLYING_MODE), &copy, 1, 0, REASON(READER) },
	{ F(DPU_FEATURE_MODE_CFG, CONV_MODE), &copy, 0, 3, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, PROC_PRECISION), &copy, 2, 3, REASON(CODE) },
	{ F(DPU_DATA_FORMAT, PROC_PRECISION), TASK(SAMPLE_STANDALONE, SAMPLE_INT16), 1, 4,
	  REASON(CODE) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), &copy, 2, 5, REASON(MISMATCH) },
	{ F(DPU_DATA_CUBE_WIDTH, WIDTH), TASK(SAMPLE_STANDALONE, .x = { 8000 }), 7999, 8000,
	  REASON(TOO_LARGE) },
	{ F(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), &copy, 31, 30, REASON(MISMATCH) },
	{ F(DPU_DATA_FORMAT, IN_PRECISION), &copy, 2, 1, REASON(MISMATCH) },
	{ F(DPU_WDMA_SIZE_0, CHANNEL_WDMA), &copy, 31, 32, REASON(MISMATCH) },
	{ F(DPU_WDMA_SIZE_1, WIDTH_WDMA), &copy, 0, 1, REASON(MISMATCH) },
	{ F(DPU_WDMA_SIZE_1, HEIGHT_WDMA), &copy, 0, 1, REASON(MISMATCH) },
	{ F(DPU_BS_OW_CFG, SIZE_E_0), &copy, 0, 1, REASON(MISMATCH) },
	{ F(DPU_BS_OW_CFG, SIZE_E_1), &to_fp32, 3, 4, REASON(MISMATCH) },
	{ F(DPU_BS_OW_CFG, SIZE_E_2), &depthwise, 3, 2, REASON(MISMATCH) },
	{ F(DPU_BS_OW_CFG, SIZE_E_0), &int4, 7, 3, REASON(MISMATCH) },
	{ F(DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_0), &unpadded, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_DATA_CUBE_NOTCH_ADDR, NOTCH_ADDR_1), &rows, 3, 4, REASON(MISMATCH) },

	/* DPU: BS and BN */
	{ F(DPU_BS_OW_CFG, OD_BYPASS), &int4, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_BS_CFG, BS_BYPASS), &bf16, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_BN_CFG, BN_BYPASS), &tf32, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_BYPASS), &int4, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_BS_CFG, BS_ALU_SRC), &int8_stages, 0, 1, REASON(READER) },
	{ F(DPU_BS_MUL_CFG, BS_MUL_SRC), &int8_stages, 0, 1, REASON(READER) },
	{ F(DPU_BS_OW_CFG, OW_SRC), &int8, 0, 1, REASON(READER) },
	{ F(DPU_BS_MUL_CFG, BS_TRUNCATE_SRC), &stages, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_BN_CFG, BN_ALU_SRC), &stages, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_BN_MUL_CFG, BN_MUL_SRC), &stages, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_BN_MUL_CFG, BN_TRUNCATE_SRC), &stages, 0, 1, REASON(UNBOUNDED) },
	{ F(DPU_BS_CFG, BS_ALU_ALGO), &stages, 2, 3, REASON(CODE) },
	{ F(DPU_BN_CFG, BN_ALU_ALGO), &stages, 4, 5, REASON(CODE) },
	{ F(DPU_BS_MUL_CFG, BS_MUL_SHIFT_VALUE), &stages, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_DATA_FORMAT, BS_MUL_SHIFT_VALUE_NEG), &stages, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_BN_MUL_CFG, BN_MUL_SHIFT_VALUE), &stages, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_DATA_FORMAT, BN_MUL_SHIFT_VALUE_NEG), &stages, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_BS_OW_OP, OW_OP), &copy_int8, 0, 1, REASON(UNDEFINED),
	  .with = FIELD(DPU_BS_OW_CFG, OD_BYPASS), 0 },

	/* DPU: EW, the LUT and the output converter */
	{ F(DPU_EW_CFG, EW_OP_SRC), TASK(.ew = SAMPLE_ABS), 0, 1, REASON(READER) },
	{ F(DPU_EW_CFG, EW_CVT_ROUND), &add, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_EQUAL_EN), &add, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_BINARY_EN), &add, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_MUL_PRELU), &add, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_EW_CVT_SCALE_VALUE, EW_TRUNCATE), &add, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_DATA_FORMAT, EW_TRUNCATE_NEG), &add, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_OP_TYPE), &unary, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_ALU_ALGO), &unary, 5, 4, REASON(CODE) },
	{ F(DPU_EW_CFG, EW_ALU_ALGO), &add, 8, 9, REASON(CODE) },
	{ F(DPU_EW_CFG, EW_ALU_ALGO), &add_int8, 2, 3, REASON(CODE) },
	{ F(DPU_EW_CFG, EW_ALU_ALGO), &fused, 4, 3, REASON(CODE) },
	{ F(DPU_EW_CFG, EW_DATA_MODE), &add, 1, 2, REASON(UNBOUNDED) },
	{ F(DPU_EW_CFG, EDATA_SIZE), &add, 2, 3, REASON(MISMATCH) },
	{ F(DPU_EW_CFG, EW_CVT_TYPE), &add_int8, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_BS_CFG, BS_BYPASS), &divide, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_BN_CFG, BN_BYPASS), &divide, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_RELU_BYPASS), &divide, 1, 0, REASON(UNDEFINED) },
	{ F(DPU_EW_CFG, EW_LUT_BYPASS), &add, 1, 0, REASON(UNDEFINED) },
	{ R(DPU_LUT_CFG), &lut, 0x68, 0x69, REASON(UNDEFINED) },
	{ F(DPU_LUT_INFO, LUT_LE_INDEX_SELECT), &lut, 5, 4, REASON(UNDEFINED) },
	{ F(DPU_LUT_INFO, LUT_LO_INDEX_SELECT), &lut, 5, 4, REASON(UNDEFINED) },
	{ R(DPU_LUT_LE_START), &lut, -16384, -16385, REASON(UNDEFINED) },
	{ R(DPU_LUT_LE_END), &lut, 0, 1, REASON(UNDEFINED) },
	{ R(DPU_LUT_LO_START), &lut, 0, -1, REASON(UNDEFINED) },
	{ R(DPU_LUT_LO_END), &lut, 16384, 16385, REASON(UNDEFINED) },
	{ F(DPU_DATA_FORMAT, OUT_PRECISION), TASK(.ew = SAMPLE_LUT), 2, 5, REASON(UNDEFINED),
	  TASK(.ew = SAMPLE_LUT, .types = SAMPLE_FP16_TO_FP32) },
	{ F(DPU_OUT_CVT_SCALE, FP32TOFP16_EN), &matmul, 1, 0, REASON(MISMATCH) },
	{ F(DPU_OUT_CVT_SCALE, FP32TOFP16_EN), &to_fp32, 0, 1, REASON(MISMATCH) },
	{ F(DPU_OUT_CVT_SCALE, FP32TOFP16_EN), &divide, 0, 1, REASON(MISMATCH) },
	{ F(DPU_OUT_CVT_SHIFT, OUT_CVT_SHIFT), &lut, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_OUT_CVT_SHIFT, MINUS_EXP), &copy, 0, 1, REASON(UNDEFINED) },
	{ R(DPU_OUT_CVT_OFFSET), &tf32, 0, 1, REASON(UNDEFINED) },
	{ R(DPU_OUT_CVT_OFFSET), &copy, 0, 1, REASON(UNDEFINED) },
	{ F(DPU_OUT_CVT_SHIFT, CVT_ROUND), &int8, 0, 1, REASON(UNDEFINED),
	  .with = FIELD(DPU_OUT_CVT_SHIFT, CVT_TYPE), 1 },

	/* The DPU's readers */
	{ F(RDMA_DATA_CUBE_HEIGHT, EW_LINE_NOTCH_ADDR), &add, 0, 1, REASON(UNBOUNDED) },
	{ F(RDMA_ERDMA_CFG, ERDMA_SURF_MODE), &add, 0, 1, REASON(UNBOUNDED) },
	{ F(RDMA_ERDMA_CFG, ERDMA_NONALIGN), &add, 0, 1, REASON(UNBOUNDED) },
	{ F(RDMA_ERDMA_CFG, OV4K_BYPASS), &add, 0, 1, REASON(UNBOUNDED) },
	{ F(RDMA_ERDMA_CFG, ERDMA_DATA_MODE), &add, 1, 2, REASON(CODE) },
	{ F(RDMA_FEATURE_MODE_CFG, FLYING_MODE), &add, 1, 0, REASON(MISMATCH) },
	{ F(RDMA_FEATURE_MODE_CFG, CONV_MODE), &add, 0, 3, REASON(MISMATCH) },
	{ F(RDMA_DATA_CUBE_WIDTH, WIDTH), &add, 0, 1, REASON(MISMATCH) },
	{ F(RDMA_DATA_CUBE_HEIGHT, HEIGHT), &add, 0, 1, REASON(MISMATCH) },
	{ F(RDMA_DATA_CUBE_CHANNEL, CHANNEL), &add, 31, 32, REASON(MISMATCH) },
	{ F(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE), &copy, 0, 1, REASON(READER) },
	{ F(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE), &fused, 0, 1, REASON(READER) },
	{ F(RDMA_FEATURE_MODE_CFG, MRDMA_DISABLE), &matmul_rdma, 1, 0, REASON(READER) },
	{ F(RDMA_ERDMA_CFG, ERDMA_DISABLE), &add, 0, 1, REASON(READER) },
	{ F(RDMA_ERDMA_CFG, ERDMA_DISABLE), &copy, 1, 0, REASON(READER) },
	{ F(RDMA_FEATURE_MODE_CFG, COMB_USE), &fused, 5, 4, REASON(READER) },
	{ F(RDMA_FEATURE_MODE_CFG, COMB_USE), &add, 0, 5, REASON(READER) },
	{ F(RDMA_FEATURE_MODE_CFG, COMB_USE), &matmul_rdma, 0, 5, REASON(READER) },
	{ F(RDMA_BRDMA_CFG, BRDMA_DATA_USE), &bias, 1, 0, REASON(READER) },
	{ F(RDMA_BRDMA_CFG, BRDMA_DATA_USE), &bias_scale, 7, 15, REASON(READER) },
	{ F(RDMA_BRDMA_CFG, BRDMA_DATA_USE), &bias, 1, 1, REASON(UNBOUNDED),
	  TASK(SAMPLE_STANDALONE, SAMPLE_INT8, .bs = SAMPLE_BIAS) },
	{ F(RDMA_BRDMA_CFG, BRDMA_DATA_USE), &bias, 1, 1, REASON(UNBOUNDED),
	  TASK(.bs = SAMPLE_BIAS) },
	{ F(RDMA_BRDMA_CFG, BRDMA_DATA_USE), &bias, 1, 5, REASON(CODE), &bias_scale,
	  FIELD(DPU_BS_OW_CFG, OD_BYPASS), 1 },
	{ F(RDMA_FEATURE_MODE_CFG, IN_PRECISION), &copy, 2, 1, REASON(MISMATCH) },
	{ F(RDMA_FEATURE_MODE_CFG, PROC_PRECISION), &fused, 2, 1, REASON(MISMATCH) },
	{ F(RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN), &add, 1, 0, REASON(MISMATCH) },
	{ F(RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN), &divide, 0, 1, REASON(MISMATCH) },
	{ F(RDMA_FEATURE_MODE_CFG, MRDMA_FP16TOFP32_EN), &fused, 0, 1, REASON(UNDEFINED) },
	{ F(RDMA_ERDMA_CFG, ERDMA_DATA_SIZE), &add_int8, 1, 2, REASON(MISMATCH) },
	{ R(RDMA_EW_SURF_NOTCH), &add, 0, 16, REASON(UNBOUNDED) },
	{ R(RDMA_EW_SURF_STRIDE), &add, 16, 32, REASON(MISMATCH) },
	{ R(RDMA_EW_SURF_STRIDE), TASK(SAMPLE_STANDALONE, .ew = SAMPLE_ADD, .channels = 8), 48, 16,
	  REASON(MISMATCH), .with = WHOLE(RDMA_EW_SURF_NOTCH), 32 },
	{ F(DPU_EW_CFG, EW_OP_TYPE), TASK(SAMPLE_STANDALONE, .ew = SAMPLE_CHANNEL_MUL), 1, 0,
	  REASON(UNDEFINED) },
	{ F(RDMA_ERDMA_CFG, ERDMA_DATA_MODE), &fused, 1, 0, REASON(UNBOUNDED) },
	{ R(RDMA_EW_SURF_STRIDE), &fused, 64, 48, REASON(TOO_SMALL) },
	{ R(RDMA_SURF_NOTCH), &fused, 64, 80, REASON(MISMATCH) },
	{ R(RDMA_EW_SURF_NOTCH), &fused, 64, 80, REASON(MISMATCH) },
	{ R(RDMA_EW_BASE_ADDR), &fused, 64, 80, REASON(MISMATCH) },

	/* Pooling */
	{ F(PPU_DATA_FORMAT, PROC_PRECISION), &pool, 2, 0, REASON(CODE) },
	{ F(PPU_RDMA_DATA_FORMAT, IN_PRECISION), &pool, 2, 1, REASON(CODE) },
	{ F(PPU_OPERATION_MODE_CFG, POOLING_METHOD), &pool, 2, 3, REASON(CODE) },
	{ F(PPU_OPERATION_MODE_CFG, FLYING_MODE), &pool, 1, 0, REASON(READER) },
	{ F(PPU_DATA_FORMAT, DPU_FLYIN), &pool, 0, 1, REASON(READER) },
	{ F(PPU_OPERATION_MODE_CFG, INDEX_EN), &pool, 0, 1, REASON(UNBOUNDED) },
	{ F(PPU_OPERATION_MODE_CFG, NOTCH_ADDR), &pool, 0, 1, REASON(UNBOUNDED) },
	{ F(PPU_OPERATION_MODE_CFG, USE_CNT), &pool, 0, 1, REASON(UNBOUNDED) },
	{ F(PPU_MISC_CTRL, SURF_LEN), &pool, 0, 1, REASON(UNBOUNDED) },
	{ F(PPU_MISC_CTRL, MC_SURF_OUT), &pool, 0, 1, REASON(UNBOUNDED) },
	{ F(PPU_MISC_CTRL, NONALIGN), &pool, 0, 1, REASON(UNBOUNDED) },
	{ F(PPU_MISC_CTRL, BURST_LEN), &pool, 3, 4, REASON(UNBOUNDED) },
	{ R(PPU_PADDING_VALUE_2_CFG), &pool, 0, 1, REASON(UNDEFINED) },
	{ R(PPU_RDMA_CUBE_IN_WIDTH), &pool, 6, 7, REASON(MISMATCH) },
	{ R(PPU_RDMA_CUBE_IN_HEIGHT), &pool, 4, 5, REASON(MISMATCH) },
	{ R(PPU_RDMA_CUBE_IN_CHANNEL), &pool, 31, 32, REASON(MISMATCH) },
	{ R(PPU_RDMA_SRC_LINE_STRIDE), &pool, 112, 128, REASON(MISMATCH) },
	{ R(PPU_RDMA_SRC_SURF_STRIDE), &pool, 560, 576, REASON(MISMATCH) },
	{ F(PPU_POOLING_KERNEL_CFG, KERNEL_WIDTH), &pool_all, 3, 4, REASON(TOO_LARGE) },
	{ F(PPU_POOLING_KERNEL_CFG, KERNEL_HEIGHT), &pool_all, 3, 4, REASON(TOO_LARGE) },
	{ R(PPU_DATA_CUBE_OUT_WIDTH), &pool, 2, 3, REASON(MISMATCH) },
	{ R(PPU_DATA_CUBE_OUT_HEIGHT), &pool, 1, 2, REASON(MISMATCH) },
	{ R(PPU_DATA_CUBE_OUT_CHANNEL), &pool, 31, 32, REASON(MISMATCH) },
	{ R(PPU_DST_SURF_STRIDE), &pool, 96, 80, REASON(TOO_SMALL) },
	{ F(PPU_DATA_FORMAT, INDEX_ADD), &pool, 6, 7, REASON(MISMATCH) },
	{ F(PPU_DATA_FORMAT, INDEX_ADD), &pool_apart, 12, 9, REASON(MISMATCH) },
};

KUNIT_ARRAY_PARAM_DESC(row, table, name);

/* The good task comes first, to upload the LUT and load CBUF for the one that is judged. */
static struct sample *write_program(struct kunit *test, const struct row *row, bool bad)
{
	struct sample *sample = fixture_restart(test);

	sample_add(sample, row->task);
	sample_describe(sample, bad && row->bad_task ? row->bad_task : row->task);
	if (row->with)
		sample_set(sample, row->with, row->with_value);
	sample_set(sample, row->field, bad ? row->bad : row->good);
	fixture_close(sample);
	return sample;
}

static void rule_holds_at_its_limit(struct kunit *test)
{
	const struct row *row = test->param_value;
	const struct drm_salvo_refusal *refusal;
	struct sample *sample;

	write_program(test, row, false);
	fixture_accept(test);

	sample = write_program(test, row, true);
	refusal = fixture_refuse(test, row->reason);
	KUNIT_EXPECT_EQ(test, FIELD_AT(refusal->reg, refusal->size), row->field);
	KUNIT_EXPECT_EQ(test, refusal->value, row->bad);
	KUNIT_EXPECT_EQ(test, refusal->task, 1);
	KUNIT_EXPECT_EQ(test, refusal->word, fixture_last_write(sample, refusal->reg));
}

static const struct salvo_rule *rule_that_refuses(struct kunit *test, const struct row *row,
						  struct salvo_task *task)
{
	const struct sample *sample = write_program(test, row, true);
	struct salvo_shape shape;

	memcpy(task->values, sample->values, sizeof(task->values));
	task->enable = sample->enable;
	salvo_task_describe(task, &shape);
	return salvo_task_broken_rule(task, &shape);
}

/* Several rules may judge one field for one reason, so a row counts only for the one it breaks. */
static void every_rule_has_a_row(struct kunit *test)
{
	struct salvo_task *task = kunit_kzalloc(test, sizeof(*task), GFP_KERNEL);
	const struct salvo_rule **broken;
	u32 i, j, row;

	broken = kunit_kcalloc(test, ARRAY_SIZE(table), sizeof(*broken), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, broken);
	KUNIT_ASSERT_NOT_NULL(test, task);
	for (row = 0; row < ARRAY_SIZE(table); row++)
		broken[row] = rule_that_refuses(test, &table[row], task);

	for (i = 0; i < SALVO_ENGINE_COUNT; i++) {
		for (j = 0; j < salvo_engines[i]->rule_count; j++) {
			u32 rows_for_it = 0;

			for (row = 0; row < ARRAY_SIZE(table); row++)
				rows_for_it += broken[row] == &salvo_engines[i]->rules[j];
			KUNIT_EXPECT_GT_MSG(test, rows_for_it, 0, "rule %u of engine %u", j, i);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(rule_holds_at_its_limit, row_gen_params),
	KUNIT_CASE(every_rule_has_a_row),
	{}
};

static struct kunit_suite rules_suite = {
	.name = "salvo_rules",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(rules_suite);
