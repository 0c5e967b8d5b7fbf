/* SPDX-License-Identifier: MIT */
/* A task as the engines understand it: decoded from the registers when it starts, run when due. */
#ifndef NPU_TASK_H
#define NPU_TASK_H

#include "kernel_shim.h"

#define ATOM		16U
#define CBUF_BANKS	12U
#define CBUF_BANK_SIZE	32768U
#define CBUF_ENTRY	64U
#define LUT_ENTRIES	513
/* Each table spans this many indices, LE below zero and LO above. */
#define LUT_RANGE	16384
/* The MAC array sums this many channels at a time. */
#define MAC_RUN		32U
#define CONV_MODE_DEPTHWISE 3

/* Data moves through the DPU in blocks of pixels by one group of channels, the "lanes". */
#define BLOCK_PIXELS	512U
#define MAX_LANES	64U

/* With GCC on x86, also build a hot loop for AVX2. Both builds give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((__target_clones__("avx2", "default")))
#else
#define VECTORISED
#endif

struct core;

/* A sliding window along the width or the height. */
struct axis {
	u32 in, out, kernel, stride, dilation, pad;
};

struct conv {
	struct axis x, y;
	u32 channels, kernels, pad_value;
	/* Bytes of an element: 1 for int8, 2 for fp16. */
	u32 size;
	bool depthwise;
	u32 feature_address, row_atoms, plane_atoms;
	u32 weight_address, weight_bytes;
	u32 row_entries, data_banks, weight_banks;
	bool reuse_data, reuse_weights, weights_fit;
};

struct relu {
	bool on, capped;
	u32 cap;
};

/* BS or BN. Operands are kept as bits, to be read as floats or as integers. */
struct stage {
	bool add, subtract, multiply, prelu;
	bool addend_in_memory, factor_in_memory;
	u32 addend, factor, shift, negative_shift;
	struct relu relu;
};

/* From EW_MAX to EW_CEIL these are the ALU's own codes. */
enum ew_op {
	EW_MAX, EW_MIN, EW_ADD, EW_DIVIDE, EW_SUBTRACT, EW_ABS, EW_NEGATE, EW_FLOOR, EW_CEIL,
	EW_MULTIPLY, EW_NONE,
};

struct ew {
	enum ew_op op;
	bool in_memory, per_channel, convert, lut;
	s32 offset, scale;
	u32 shift;
	struct relu relu;
};

struct slope {
	s32 scale;
	u32 shift;
};

struct converter {
	s32 offset, scale;
	u32 shift, minus_exp;
	bool offset_first, round_away;
};

struct planes {
	u32 address;
	u64 pitch;
};

struct dpu {
	bool fused, is_float;
	u32 pixels, channels, real_channels, filler, lanes;
	u32 in_size, out_size, out_precision;
	struct planes input, operand, output;
	/* Bytes between the output's groups of planes, and between its pixels. */
	u32 group_pitch, pixel_pitch;
	/* The weights' zero point, which multiplies the sum of the inputs under the kernel. */
	bool offset_in_memory;
	s32 weight_offset;
	u32 bias_address;
	struct stage bs, bn;
	struct ew ew;
	struct slope below, above;
	struct converter converter;
};

enum pool_method { POOL_AVERAGE, POOL_MAX, POOL_MIN };

struct pool {
	struct axis x, y;
	enum pool_method method;
	u32 planes, row_pitch;
	float pad_value, scale_x, scale_y;
	struct planes input, output;
};

#define MAX_POOL_KERNEL	16
#define MAX_POOL_ROW	(8192 * ATOM / sizeof(u16))

/* The PPU keeps the rows under its window, so it reads each once. */
struct pool_rows {
	u16 in[MAX_POOL_KERNEL][MAX_POOL_ROW], out[MAX_POOL_ROW];
	float totals[MAX_POOL_ROW];
};

struct task {
	/* NPU_ENABLE_* bits. */
	u32 engines;
	struct conv conv;
	struct dpu dpu;
	struct pool pool;
	/* For the estimate of its time. */
	u64 bytes, mac_cycles;
};

/* @pixels by dpu.lanes values. */
struct block {
	u32 group, first_pixel, pixels;
	union {
		float real[BLOCK_PIXELS * MAX_LANES];
		s32 integer[BLOCK_PIXELS * MAX_LANES];
	};
	/* Of an int8 convolution: the sum of the inputs that went into each value. */
	s32 input_sums[BLOCK_PIXELS * MAX_LANES];
};

/* A block in its memory format. */
union packed {
	u8 bytes[BLOCK_PIXELS * MAX_LANES * 4];
	s8 i8[BLOCK_PIXELS * MAX_LANES];
	s16 i16[BLOCK_PIXELS * MAX_LANES];
	u16 f16[BLOCK_PIXELS * MAX_LANES];
	u32 bits[BLOCK_PIXELS * MAX_LANES];
};

static inline s32 packed_integer(const union packed *packed, u32 size, size_t index)
{
	return size == 1 ? (s32)packed->i8[index] : packed->i16[index];
}

/* BS operands of each lane. */
struct lane_operands {
	s32 addend[MAX_LANES], weight_offset[MAX_LANES], factor[MAX_LANES];
};

/* Each of these returns false if the core has stopped, by a hang, a fault or a complaint. */
bool conv_decode(struct core *core, struct task *task);
bool conv_run(struct core *core);
bool dpu_decode(struct core *core, struct task *task);
bool rdma_decode(struct core *core, struct task *task);
bool dpu_run_alone(struct core *core);
bool dpu_finish_block(struct core *core, struct block *block);
bool pool_decode(struct core *core, struct task *task);
bool pool_run(struct core *core);

/* @inputs[p] is the MAC_RUN channels of pixel p; @weights is 16 kernels of as many. */
void mac_fp16(float *sums, const double *const *inputs, u32 pixels, const u16 *weights);
/* @weights is @kernels, at most 32, of @channels each. */
void mac_int8(s32 *sums, s32 *input_sums, const s8 *const *inputs, u32 pixels, const s8 *weights,
	      u32 kernels, u32 channels);
void widen_to_double(double *out, const u16 *in, size_t count);
void widen_to_float(float *out, const u16 *in, size_t count);
void narrow_to_fp16(u16 *out, const float *in, size_t count);

void dpu_float(const struct core *core, struct block *block, const union packed *operand,
	       union packed *out);
void dpu_integer(const struct core *core, const struct block *block,
		 const struct lane_operands *lanes, const union packed *operand, union packed *out);
s64 lut_look_up(const struct core *core, s32 index);

#endif
