/* SPDX-License-Identifier: MIT */
/* A task as the engines understand it: decoded from the registers when it starts, run when due. */
#ifndef NPU_TASK_H
#define NPU_TASK_H

#include "loops.h"

#define ATOM		16U
#define CBUF_BANKS	12U
#define CBUF_BANK_SIZE	32768U
#define CBUF_ENTRY	64U
#define LUT_ENTRIES	513
/* Each table spans this many indices, LE below zero and LO above. */
#define LUT_RANGE	16384
#define LUT_STEP_SHIFT	5
#define LUT_FRACTION	((1 << LUT_STEP_SHIFT) - 1)
#define CONV_MODE_DEPTHWISE 3

/* Data moves through the DPU in blocks of pixels by one group of channels, the "lanes". */
#define BLOCK_PIXELS	512U
#define MAX_LANES	64U

struct core;

/* A sliding window along the width or the height. */
struct axis {
	u32 in, out, kernel, stride, dilation, pad;
};

/* An element type of a convolution. */
struct format {
	u32 precision, bits;
	/* A tile of weights has this many kernels by this many channels. */
	u32 kernels, run;
	bool is_float;
	/* The DPU's code for the sums. */
	u32 dpu_precision;
	/* A type that is known only in a plain matmul has one output type; the others have 0. */
	u32 only_output;
};

struct conv {
	const struct format *format;
	struct axis x, y;
	u32 channels, kernels, pixel_bytes, pad_value;
	/* CLIP_TRUNCATE */
	u32 sum_shift;
	bool round_away;
	bool depthwise;
	u32 feature_address, row_atoms, plane_atoms;
	u32 weight_address, weight_bytes;
	u32 row_entries, data_banks, weight_banks;
	bool reuse_data, reuse_weights, weights_fit;
};

static inline u32 conv_positions(const struct conv *conv)
{
	return conv->x.kernel * conv->y.kernel;
}

/* In the unpacked features, one further pixel stands for all of the padding. */
static inline u32 conv_padding_pixel(const struct conv *conv)
{
	return conv->x.in * conv->y.in;
}

static inline size_t conv_run_pitch(const struct conv *conv)
{
	return (size_t)(conv_padding_pixel(conv) + 1) * conv->format->run;
}

/* The input in CBUF, unpacked for the MAC array. Either array has room for the padding's pixel. */
union features {
	/* [run][pixel][channel of the run] */
	double reals[CBUF_BANKS * CBUF_BANK_SIZE];
	/* [pixel][channel] */
	s16 integers[4 * CBUF_BANKS * CBUF_BANK_SIZE];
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
	/* The LUT does not interpolate. */
	bool coarse;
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
	/* Of a float that it stores as fp32. */
	bool drops_low_byte;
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

static inline bool offsets_weights(const struct dpu *dpu)
{
	return dpu->offset_in_memory || dpu->weight_offset;
}

enum pool_method { POOL_AVERAGE, POOL_MAX, POOL_MIN };

struct pool {
	struct axis x, y;
	enum pool_method method;
	u32 planes, row_pitch;
	u16 pad_value;
	float scale_x, scale_y;
	struct planes input, output;
};

#define MAX_POOL_KERNEL	16
#define MAX_POOL_ROW	(8192 * ATOM / sizeof(u16))

/* The PPU keeps the rows under its window, so it reads each once. */
struct pool_rows {
	u16 in[MAX_POOL_KERNEL][MAX_POOL_ROW], out[MAX_POOL_ROW];
	float wide[MAX_POOL_ROW], totals[MAX_POOL_ROW];
};

struct task {
	/* NPU_ENABLE_* bits. */
	u32 engines;
	struct conv conv;
	struct dpu dpu;
	struct pool pool;
	/* Its subnormal operands and results become zeros. */
	bool flushes;
};

/* @pixels by dpu.lanes values. */
struct block {
	u32 group, first_pixel, pixels;
	union {
		float real[BLOCK_PIXELS * MAX_LANES];
		s32 integer[BLOCK_PIXELS * MAX_LANES];
	};
	/* If the weights are offset: the sum of the inputs that went into each value. */
	s32 input_sums[BLOCK_PIXELS * MAX_LANES];
};

/* A block in its memory format. */
union packed {
	u8 bytes[BLOCK_PIXELS * MAX_LANES * 4];
	s8 i8[BLOCK_PIXELS * MAX_LANES];
	s16 i16[BLOCK_PIXELS * MAX_LANES];
	u16 f16[BLOCK_PIXELS * MAX_LANES];
	u32 bits[BLOCK_PIXELS * MAX_LANES];
	float f32[BLOCK_PIXELS * MAX_LANES];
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

/* cna.c. The features go to scratch.features; the weights stay packed, and are NULL on failure. */
bool cna_load_features(struct core *core);
const u8 *cna_load_weights(struct core *core, u32 offset, u32 size);
float cna_float(u32 precision, const u8 *values, size_t index);
s8 cna_nibble(const u8 *values, size_t index);

void dpu_float(const struct core *core, struct block *block, const union packed *operand,
	       union packed *out);
void dpu_integer(const struct core *core, struct block *block, const struct lane_operands *lanes,
		 const union packed *operand, union packed *out);
/* Replace each index by its result. */
void lut_look_up(const struct core *core, s32 *values, size_t count);

#endif
