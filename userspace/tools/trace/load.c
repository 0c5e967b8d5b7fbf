// SPDX-License-Identifier: MIT
/* The estimator's inputs, from a task's registers. */
#include "load.h"

static u64 bytes_of(u64 values, u32 precision)
{
	static const u8 bits[] = {
		[NPU_PRECISION_INT8] = 8, [NPU_PRECISION_INT16] = 16, [NPU_PRECISION_FP16] = 16,
		[NPU_PRECISION_BF16] = 16, [NPU_PRECISION_INT32] = 32, [NPU_PRECISION_FP32] = 32,
		[NPU_PRECISION_INT4] = 4, [NPU_PRECISION_TF32] = 32,
	};

	return values * bits[precision] / 8;
}

static void add_convolution(struct timing_load *load, const struct core_state *core, u64 values)
{
	u64 features = (u64)FIELD(core, CNA_DATA_SIZE0, DATAIN_WIDTH) *
		       FIELD(core, CNA_DATA_SIZE0, DATAIN_HEIGHT) *
		       FIELD(core, CNA_DATA_SIZE1, DATAIN_CHANNEL);

	load->cycles = (u64)ceil((double)values / TIMING_KERNEL_BYTES *
				 FIELD(core, CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL));
	if (!FIELD(core, CNA_CBUF_CON0, DATA_REUSE))
		load->read += bytes_of(features, FIELD(core, CNA_CONV_CON1, IN_PRECISION));
	if (!FIELD(core, CNA_CBUF_CON0, WEIGHT_REUSE))
		load->read += read_or(core, CNA_WEIGHT_SIZE0, 0);
}

/* A bias or a scale is a few bytes for each channel, which are too few to count. */
static void add_readers(struct timing_load *load, const struct core_state *core, u64 values,
			bool standalone)
{
	bool has_operand = !(read_or(core, RDMA_ERDMA_CFG, ~0U) & RDMA_ERDMA_CFG_ERDMA_DISABLE);
	u64 operands = FIELD(core, RDMA_ERDMA_CFG, ERDMA_DATA_MODE) ?
		       values : FIELD(core, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1;

	if (standalone)
		load->read += bytes_of(values, FIELD(core, RDMA_FEATURE_MODE_CFG, IN_PRECISION));
	if (has_operand)
		load->read += (operands << FIELD(core, RDMA_ERDMA_CFG, ERDMA_DATA_SIZE)) / 2;
	load->fetches_operand = standalone || has_operand ||
				FIELD(core, RDMA_BRDMA_CFG, BRDMA_DATA_USE) ||
				FIELD(core, RDMA_NRDMA_CFG, NRDMA_DATA_USE);
}

/* The formula does not cover pooling, so it is taken as a pass over the same bytes. */
static struct timing_load load_of_pool(const struct core_state *core)
{
	u64 channels = FIELD(core, PPU_DATA_CUBE_IN_CHANNEL, CUBE_IN_CHANNEL) + 1;
	u64 in = channels * (FIELD(core, PPU_DATA_CUBE_IN_WIDTH, CUBE_IN_WIDTH) + 1) *
		 (FIELD(core, PPU_DATA_CUBE_IN_HEIGHT, CUBE_IN_HEIGHT) + 1);
	u64 out = channels * (FIELD(core, PPU_DATA_CUBE_OUT_WIDTH, CUBE_OUT_WIDTH) + 1) *
		  (FIELD(core, PPU_DATA_CUBE_OUT_HEIGHT, CUBE_OUT_HEIGHT) + 1);
	u32 precision = FIELD(core, PPU_DATA_FORMAT, PROC_PRECISION);

	return (struct timing_load){
		.read = bytes_of(in, precision),
		.written = bytes_of(out, precision),
		.fetches_operand = true,
	};
}

struct timing_load load_of(const struct core_state *core, u32 engines)
{
	u64 values = (FIELD(core, DPU_DATA_CUBE_WIDTH, WIDTH) + 1ULL) *
		     (FIELD(core, DPU_DATA_CUBE_HEIGHT, HEIGHT) + 1) *
		     (FIELD(core, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1);
	u32 no_table = DPU_EW_CFG_EW_BYPASS | DPU_EW_CFG_EW_LUT_BYPASS;
	struct timing_load load = {
		.written = bytes_of(values, FIELD(core, DPU_DATA_FORMAT, OUT_PRECISION)),
		.looked_up = read_or(core, DPU_EW_CFG, no_table) & no_table ? 0 : values,
	};

	if (!(engines & NPU_ENABLE_DPU))
		return load_of_pool(core);
	if (engines & NPU_ENABLE_CNA)
		add_convolution(&load, core, values);
	if (engines & NPU_ENABLE_RDMA)
		add_readers(&load, core, values, !(engines & NPU_ENABLE_CNA));
	return load;
}
