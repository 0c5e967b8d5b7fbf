// SPDX-License-Identifier: MIT
#include "tasks.h"

#define PUT_ALL(words, settings) put_all(words, settings, ARRAY_SIZE(settings))

void put(struct words *words, u32 reg, u32 value)
{
	words->items[words->count++] = FIELD_PREP(NPU_WORD_TARGET, BIT(8 + (reg >> 12)) | 1) |
				       FIELD_PREP(NPU_WORD_VALUE, value) | reg;
}

void put_enable(struct words *words, u32 engines)
{
	words->items[words->count++] = FIELD_PREP(NPU_WORD_TARGET, NPU_TARGET_ENABLE) |
				       FIELD_PREP(NPU_WORD_VALUE, engines) | PC_OPERATION_ENABLE;
}

static void put_all(struct words *words, const u32 (*settings)[2], size_t count)
{
	for (size_t i = 0; i < count; i++)
		put(words, settings[i][0], settings[i][1]);
}

u32 put_matmul(struct words *words, struct matmul shape)
{
	u32 m = shape.m, k = shape.k, n = shape.n, size = shape.int8 ? 1 : 2;
	const u32 settings[][2] = {
		{ DPU_S_POINTER, 0xe },
		{ CNA_CONV_CON1, shape.int8 ? 0 : 0x120 },
		{ CNA_CONV_CON3, 9 },
		{ CNA_DATA_SIZE0, 1 << 16 | m },
		{ CNA_DATA_SIZE1, (k - 1) << 16 | k },
		{ CNA_DATA_SIZE2, 1 },
		{ CNA_DATA_SIZE3, m },
		{ CNA_WEIGHT_SIZE0, n * k * size },
		{ CNA_WEIGHT_SIZE1, k * size },
		{ CNA_WEIGHT_SIZE2, 0x01010000 | n },
		{ CNA_CBUF_CON0, 0xb1 },
		{ CNA_CBUF_CON1, DIV_ROUND_UP(k * size, 64) },
		{ CNA_CVT_CON0, 0xb },
		{ CNA_FEATURE_DATA_ADDR, shape.input },
		{ CNA_DMA_CON1, 4 },
		{ CNA_DMA_CON2, (m - 4) & CNA_DMA_CON2_SURF_STRIDE },
		{ CNA_FC_DATA_SIZE0, 1 << 16 | m },
		{ CNA_FC_DATA_SIZE1, k },
		{ CNA_DCOMP_ADDR0, shape.weights },
		{ CORE_MISC_CFG, shape.int8 ? 1 : 0x201 },
		{ CORE_DATAOUT_SIZE_0, (m - 1) << 16 },
		{ CORE_DATAOUT_SIZE_1, n - 1 },
		{ DPU_FEATURE_MODE_CFG, 0x1e4 },
		{ DPU_DATA_FORMAT, shape.int8 ? 0x80000000 : 0xa8000002 },
		{ DPU_DST_BASE_ADDR, shape.output },
		{ DPU_DST_SURF_STRIDE, 16 * m },
		{ DPU_DATA_CUBE_WIDTH, 0 },
		{ DPU_DATA_CUBE_HEIGHT, m - 1 },
		{ DPU_DATA_CUBE_CHANNEL, (n - 1) << 16 | (n - 1) },
		{ DPU_BS_CFG, 0x53 },
		{ DPU_BS_OW_CFG, shape.int8 ? 0x7fc : 0x36e },
		{ DPU_BN_CFG, 0x53 },
		{ DPU_EW_CFG, EW_OFF },
		{ DPU_OUT_CVT_SCALE, 1 },
		{ DPU_SURFACE_ADD, 16 * m * 8 / size },
	};

	PUT_ALL(words, settings);
	return NPU_ENABLE_CNA | NPU_ENABLE_CORE | NPU_ENABLE_DPU;
}

u32 put_add(struct words *words, u32 pixels, u32 first, u32 second, u32 output)
{
	const u32 settings[][2] = {
		{ DPU_S_POINTER, 0xe },
		{ RDMA_S_POINTER, 0xe },
		{ DPU_FEATURE_MODE_CFG, 0x1e5 },
		{ DPU_DATA_FORMAT, 0x48000002 },
		{ DPU_DST_BASE_ADDR, output },
		{ DPU_DATA_CUBE_WIDTH, pixels - 1 },
		{ DPU_DATA_CUBE_HEIGHT, 0 },
		{ DPU_DATA_CUBE_CHANNEL, 0x70007 },
		{ DPU_BS_CFG, 0x53 },
		{ DPU_BS_OW_CFG, 2 },
		{ DPU_BN_CFG, 0x53 },
		{ DPU_EW_CFG, EW_ADD_FP16 },
		{ DPU_OUT_CVT_SCALE, 0x10001 },
		{ RDMA_DATA_CUBE_WIDTH, pixels - 1 },
		{ RDMA_DATA_CUBE_CHANNEL, 7 },
		{ RDMA_SRC_BASE_ADDR, first },
		{ RDMA_ERDMA_CFG, 0x40000008 },
		{ RDMA_EW_BASE_ADDR, second },
		{ RDMA_FEATURE_MODE_CFG, 0x17849 },
	};

	PUT_ALL(words, settings);
	return NPU_ENABLE_DPU | NPU_ENABLE_RDMA;
}

u32 put_lut(struct words *words, u32 pixels, u32 input, u32 output)
{
	static const u32 settings[][2] = {
		{ RDMA_ERDMA_CFG, 1 },
		{ DPU_EW_CFG, 0x302 },
		{ DPU_LUT_CFG, 0x68 },
		{ DPU_LUT_INFO, 0x50500 },
		{ DPU_LUT_LE_START, -16384 },
		{ DPU_LUT_LO_END, 16384 },
	};
	u32 engines = put_add(words, pixels, input, 0, output);

	PUT_ALL(words, settings);
	return engines;
}

void put_lut_upload(struct words *words)
{
	for (u32 table = 0; table < 2; table++) {
		put(words, DPU_LUT_ACCESS_CFG, DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE | table << 16);
		for (u32 entry = 0; entry < 513; entry++)
			put(words, DPU_LUT_ACCESS_DATA, 32 * entry - (table ? 0 : 16384));
	}
}

/* The least of each 2 by 2 square of a 4 by 4 cube. */
u32 put_pool(struct words *words, u32 input, u32 output)
{
	const u32 settings[][2] = {
		{ PPU_S_POINTER, 0xe },
		{ PPU_RDMA_S_POINTER, 0xe },
		{ PPU_DATA_CUBE_IN_WIDTH, 3 },
		{ PPU_DATA_CUBE_IN_HEIGHT, 3 },
		{ PPU_DATA_CUBE_IN_CHANNEL, 7 },
		{ PPU_DATA_CUBE_OUT_WIDTH, 1 },
		{ PPU_DATA_CUBE_OUT_HEIGHT, 1 },
		{ PPU_DATA_CUBE_OUT_CHANNEL, 7 },
		{ PPU_OPERATION_MODE_CFG, 0x12 },
		{ PPU_POOLING_KERNEL_CFG, 0x110101 },
		{ PPU_DST_BASE_ADDR, output },
		{ PPU_DATA_FORMAT, NPU_PRECISION_FP16 },
		{ PPU_RDMA_CUBE_IN_WIDTH, 3 },
		{ PPU_RDMA_CUBE_IN_HEIGHT, 3 },
		{ PPU_RDMA_CUBE_IN_CHANNEL, 7 },
		{ PPU_RDMA_SRC_BASE_ADDR, input },
		{ PPU_RDMA_SRC_LINE_STRIDE, 64 },
		{ PPU_RDMA_DATA_FORMAT, NPU_PRECISION_FP16 },
	};

	PUT_ALL(words, settings);
	return NPU_ENABLE_PPU | NPU_ENABLE_PPU_RDMA;
}
