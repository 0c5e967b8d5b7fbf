// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The CNA and CORE: direct and depthwise convolution. A matmul is the 1x1 case. */
#include "rules.h"

#define CONV_DIRECT		0
#define CONV_DEPTHWISE		3

#define CBUF_BANKS		12
#define CBUF_BANK_BYTES		32768
#define CBUF_ENTRY_BYTES	64

/* Weights come in tiles of this many input channels. */
#define TILE_CHANNELS		32
#define DEPTHWISE_GROUP_BYTES	64
#define DEPTHWISE_GROUP_ATOMS	4
/* A cube is fetched this many rows at a time, and its strides count in such groups. */
#define FETCH_ROWS		4
#define SURF_STRIDE_RANGE	BIT(28)

/* 8192 kernels are reported to corrupt the next task. */
#define MAX_KERNELS		8160

static const struct salvo_rule rules[] = {
	/* Modes */
	{ ALWAYS, FIELD(CNA_CONV_CON1, NONALIGN_DMA), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON1, DECONV), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON1, ARGB_IN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON2, KERNEL_GROUP), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON2, CSC_WO_EN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON2, CSC_DO_EN), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON2, CMD_FIFO_SRST), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON3, NN_MODE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON3, DECONV_X_STRIDE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON3, DECONV_Y_STRIDE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_DATA_SIZE3, SURF_MODE), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_DMA_CON0, OV4K_BYPASS), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CORE_MISC_CFG, SOFT_GATING), NO_KNOWN_BOUND },
	{ ALWAYS, FIELD(CNA_CONV_CON1, CONV_MODE), ONE_OF(BIT(CONV_DIRECT) | BIT(CONV_DEPTHWISE)) },
	{ ALWAYS, FIELD(DPU_FEATURE_MODE_CFG, CONV_MODE), EQUALS(FIELD(CNA_CONV_CON1, CONV_MODE)) },
	{ IF(DEPTHWISE), FIELD(CORE_MISC_CFG, DW_EN), EQUALS(1) },
	{ UNLESS(DEPTHWISE), FIELD(CORE_MISC_CFG, DW_EN), EQUALS(0) },

	/* Precisions. Fields that disagree hang the core. */
	{ ALWAYS, FIELD(CNA_CONV_CON1, IN_PRECISION), ONE_OF(PRECISION(INT8) | PRECISION(FP16)) },
	{ ALWAYS, FIELD(CNA_CONV_CON1, PROC_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ ALWAYS, FIELD(CORE_MISC_CFG, PROC_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ ALWAYS, FIELD(DPU_DATA_FORMAT, PROC_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ IF(DEPTHWISE), FIELD(DPU_DATA_FORMAT, OUT_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ IF(FLOAT), FIELD(DPU_DATA_FORMAT, OUT_PRECISION),
	  ONE_OF(PRECISION(FP16) | PRECISION(FP32)) },
	{ UNLESS(FLOAT), FIELD(DPU_DATA_FORMAT, OUT_PRECISION),
	  ONE_OF(PRECISION(INT8) | PRECISION(INT16) | PRECISION(FP16) | PRECISION(INT32) |
		 PRECISION(FP32)) },
	{ ALWAYS, FIELD(CNA_CVT_CON0, CVT_BYPASS), DEFINED_ONLY_AT(1) },
	{ ALWAYS, FIELD(CNA_CVT_CON0, DATA_SIGN), DEFINED_ONLY_AT(1) },
	{ ALWAYS, FIELD(CORE_CLIP_TRUNCATE, CLIP_TRUNCATE), DEFINED_ONLY_AT(0) },

	/* The input */
	{ ALWAYS, FIELD(CNA_DATA_SIZE0, DATAIN_WIDTH), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE0, DATAIN_HEIGHT), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL), MULTIPLE_OF(FACT(CHANNEL_STEP)) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), AT_LEAST(FACT(MIN_REAL_CHANNEL)) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), AT_MOST(FACT(MAX_REAL_CHANNEL)) },
	{ ALWAYS, WHOLE(CNA_FC_DATA_SIZE0), EQUALS(WHOLE(CNA_DATA_SIZE0)) },
	{ ALWAYS, FIELD(CNA_FC_DATA_SIZE1, DMA_CHANNEL),
	  EQUALS(FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL)) },
	{ IF(ROW_MAJOR_INPUT), FIELD(CNA_DATA_SIZE0, DATAIN_WIDTH), BOUNDED_ONLY_AT(1) },
	{ IF(ROW_MAJOR_INPUT), FIELD(CNA_DMA_CON2, SURF_STRIDE), NO_KNOWN_BOUND },
	{ UNLESS(ROW_MAJOR_INPUT), FIELD(CNA_DMA_CON1, LINE_STRIDE), EQUALS(FACT(LINE_STRIDE)) },
	{ IF(NEGATIVE_STRIDE), FIELD(CNA_DMA_CON2, SURF_STRIDE), AT_LEAST(FACT(MIN_SURF_STRIDE)) },

	/* The weights. Which size stops the fetch is unknown, so all must agree. */
	{ ALWAYS, FIELD(CNA_WEIGHT_SIZE2, WEIGHT_WIDTH), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), AT_MOST(MAX_KERNELS) },
	{ IF(DEPTHWISE), FIELD(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS), EQUALS(1) },
	{ UNLESS(DEPTHWISE) | UNLESS(PARTIAL_GROUPS), FIELD(CNA_WEIGHT_SIZE2, WEIGHT_KERNELS),
	  MULTIPLE_OF(FACT(KERNEL_STEP)) },
	{ ALWAYS, FIELD(CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL), EQUALS(FACT(KERNEL_BYTES)) },
	{ ALWAYS, WHOLE(CNA_WEIGHT_SIZE0), EQUALS(FACT(WEIGHT_BYTES)) },

	/* The window and the output */
	{ ALWAYS, FIELD(CNA_CONV_CON3, CONV_X_STRIDE), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_CONV_CON3, CONV_Y_STRIDE), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_PAD_CON0, PAD_LEFT), AT_MOST(FACT(SPAN_X)) },
	{ ALWAYS, FIELD(CNA_PAD_CON0, PAD_TOP), AT_MOST(FACT(SPAN_Y)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_WIDTH, WIDTH), AT_LEAST(FACT(MIN_LAST_X)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_WIDTH, WIDTH), AT_MOST(FACT(MAX_LAST_X)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT), AT_LEAST(FACT(MIN_LAST_Y)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT), AT_MOST(FACT(MAX_LAST_Y)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_CHANNEL, CHANNEL), EQUALS(FACT(LAST_CHANNEL)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), EQUALS(FACT(LAST_ORIG_CHANNEL)) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE2, DATAOUT_WIDTH), EQUALS(FACT(OUT_WIDTH)) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE3, DATAOUT_ATOMICS), EQUALS(FACT(OUT_PIXELS)) },
	{ ALWAYS, FIELD(CORE_DATAOUT_SIZE_0, DATAOUT_WIDTH),
	  EQUALS(FIELD(DPU_DATA_CUBE_WIDTH, WIDTH)) },
	{ ALWAYS, FIELD(CORE_DATAOUT_SIZE_0, DATAOUT_HEIGHT),
	  EQUALS(FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT)) },
	{ ALWAYS, FIELD(CORE_DATAOUT_SIZE_1, DATAOUT_CHANNEL),
	  EQUALS(FIELD(DPU_DATA_CUBE_CHANNEL, CHANNEL)) },

	/* CBUF. Too few data banks compute on stale entries, and too few weight banks hang. */
	{ ALWAYS, FIELD(CNA_CBUF_CON0, FC_DATA_BANK), DEFINED_ONLY_AT(0) },
	{ ALWAYS, FIELD(CNA_CBUF_CON1, DATA_ENTRIES), EQUALS(FACT(ENTRIES)) },
	{ ALWAYS, FIELD(CNA_CBUF_CON0, DATA_BANK), BANKS_FOR(FACT(MIN_DATA_BANKS)) },
	{ ALWAYS, FIELD(CNA_CBUF_CON0, DATA_BANK), AT_MOST(CBUF_BANKS - 1) },
	{ ALWAYS, FIELD(CNA_CBUF_CON0, WEIGHT_BANK), EQUALS(FACT(OTHER_BANKS)) },
	{ ALWAYS, FIELD(CNA_CBUF_CON0, WEIGHT_BANK), BANKS_FOR(FACT(MIN_WEIGHT_BANKS)) },
	{ IF(WEIGHT_REUSE), FIELD(CNA_CBUF_CON0, WEIGHT_BANK),
	  BANKS_FOR(FACT(RESIDENT_WEIGHT_BANKS)) },
};

struct conv {
	u32 precision;
	u32 element_bytes;
	u32 width;
	u32 height;
	u32 channels;
	u32 kernels;
	u32 taps;
	u32 group_kernels;
	bool depthwise;
	bool partial;
};

static void describe_input(const struct salvo_task *task, const struct conv *conv,
			   struct salvo_shape *shape)
{
	bool row_major = GET(task, CNA_CONV_CON1, GROUP_LINE_OFF);
	u32 planes = salvo_planes(conv->channels, conv->precision);
	u32 surf_stride = GET(task, CNA_DMA_CON2, SURF_STRIDE);
	bool negative = surf_stride >= SURF_STRIDE_RANGE / 2;
	u32 line_stride = FETCH_ROWS * conv->width;
	u32 last_channel = conv->channels - 1;
	u64 plane_pitch, plane_size;

	/* The vendor gives the last real channel modulo 64, and other generators in full. */
	if (GET(task, CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL) < 64)
		last_channel %= 64;
	shape->facts[SALVO_FACT_MAX_REAL_CHANNEL] = last_channel;
	shape->facts[SALVO_FACT_MIN_REAL_CHANNEL] =
		last_channel - (conv->partial ? ATOM_BYTES - 1 : 0);

	if (conv->depthwise)
		shape->facts[SALVO_FACT_CHANNEL_STEP] = DEPTHWISE_GROUP_BYTES / conv->element_bytes;
	else
		shape->facts[SALVO_FACT_CHANNEL_STEP] = conv->partial ? ATOM_BYTES : TILE_CHANNELS;

	salvo_shape_mark(shape, SALVO_TRAIT_ROW_MAJOR_INPUT, row_major);
	salvo_shape_mark(shape, SALVO_TRAIT_NEGATIVE_STRIDE, negative);
	shape->facts[SALVO_FACT_LINE_STRIDE] = line_stride;
	/* The signed stride adds to the line stride, and the planes must still go forward. */
	shape->facts[SALVO_FACT_MIN_SURF_STRIDE] = SURF_STRIDE_RANGE - line_stride + 1;

	if (row_major) {
		plane_pitch = ATOM_BYTES;
		plane_size = salvo_span(conv->height,
					(u64)ATOM_BYTES * GET(task, CNA_DMA_CON1, LINE_STRIDE),
					ATOM_BYTES);
	} else {
		plane_pitch = (u64)ATOM_BYTES *
			      (line_stride + surf_stride - (negative ? SURF_STRIDE_RANGE : 0));
		plane_size = (u64)ATOM_BYTES * conv->width * ALIGN(conv->height, FETCH_ROWS);
	}
	shape->reach[SALVO_DMA_FEATURES] = salvo_span(planes, plane_pitch, plane_size);
	shape->bytes += (u64)ATOM_BYTES * planes * conv->width * conv->height;
}

static void describe_weights(const struct conv *conv, struct salvo_shape *shape)
{
	u32 kernels = conv->depthwise ? 1 : ALIGN(conv->kernels, conv->group_kernels);
	u64 kernel_bytes = (u64)conv->taps * conv->channels * conv->element_bytes;

	shape->facts[SALVO_FACT_KERNEL_STEP] = conv->group_kernels;
	shape->facts[SALVO_FACT_KERNEL_BYTES] = kernel_bytes;
	shape->facts[SALVO_FACT_WEIGHT_BYTES] = kernel_bytes * conv->kernels;

	/* A partial tile may well be fetched whole. */
	shape->reach[SALVO_DMA_WEIGHTS] = (u64)kernels * conv->taps * conv->element_bytes *
					  ALIGN(conv->channels, TILE_CHANNELS);
	shape->bytes += shape->reach[SALVO_DMA_WEIGHTS];
}

/* The outputs must cover the input, and the last must still see some of it. */
static void describe_window(u64 *facts, u32 size, u32 kernel, u32 dilation, u32 stride, u32 pad)
{
	u32 span = (kernel - 1) * dilation;
	u32 last = pad + size - 1;

	stride = max(stride, 1U);
	facts[0] = span;
	facts[SALVO_FACT_MIN_LAST_X - SALVO_FACT_SPAN_X] = last > span ? (last - span) / stride : 0;
	facts[SALVO_FACT_MAX_LAST_X - SALVO_FACT_SPAN_X] = last / stride;
}

static void describe_output(const struct salvo_task *task, const struct conv *conv,
			    struct salvo_shape *shape)
{
	u32 out_bytes = salvo_element_bytes(GET(task, DPU_DATA_FORMAT, OUT_PRECISION));
	u32 channels = conv->depthwise ? conv->channels : conv->kernels;
	u32 padded = ALIGN(channels, conv->group_kernels);

	describe_window(&shape->facts[SALVO_FACT_SPAN_X], conv->width,
			GET(task, CNA_WEIGHT_SIZE2, WEIGHT_WIDTH),
			GET(task, CNA_CONV_CON3, ATROUS_X_DILATION) + 1,
			GET(task, CNA_CONV_CON3, CONV_X_STRIDE), GET(task, CNA_PAD_CON0, PAD_LEFT));
	describe_window(&shape->facts[SALVO_FACT_SPAN_Y], conv->height,
			GET(task, CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT),
			GET(task, CNA_CONV_CON3, ATROUS_Y_DILATION) + 1,
			GET(task, CNA_CONV_CON3, CONV_Y_STRIDE), GET(task, CNA_PAD_CON0, PAD_TOP));

	shape->facts[SALVO_FACT_LAST_ORIG_CHANNEL] = channels - 1;
	shape->facts[SALVO_FACT_LAST_CHANNEL] = padded - 1;
	shape->facts[SALVO_FACT_SIZE_E] = conv->depthwise ? DEPTHWISE_GROUP_ATOMS - 1 :
					  conv->group_kernels * out_bytes / ATOM_BYTES - 1;

	shape->macs = (u64)GET(task, CNA_DATA_SIZE3, DATAOUT_ATOMICS) * conv->taps * padded *
		      (conv->depthwise ? TILE_CHANNELS : ALIGN(conv->channels, TILE_CHANNELS));
}

static u64 banks_for(u64 bytes)
{
	return DIV_ROUND_UP(bytes, CBUF_BANK_BYTES);
}

/* Enough in every report, though some shapes run with less. */
static u64 min_weight_banks(const struct conv *conv, const struct salvo_shape *shape)
{
	u64 kernel_bytes = shape->facts[SALVO_FACT_KERNEL_BYTES];
	u64 banks = max_t(u64, 2, banks_for(kernel_bytes * (conv->depthwise ? 1 : 32)));

	if (conv->precision == NPU_PRECISION_INT8)
		return banks + 1;
	return shape->facts[SALVO_FACT_WEIGHT_BYTES] <= CBUF_BANK_BYTES / 2 ? 1 : banks;
}

static void describe_banks(const struct salvo_task *task, const struct conv *conv,
			   struct salvo_shape *shape)
{
	u32 entries = DIV_ROUND_UP(conv->width * conv->channels * conv->element_bytes,
				   CBUF_ENTRY_BYTES);

	salvo_shape_mark(shape, SALVO_TRAIT_WEIGHT_REUSE, GET(task, CNA_CBUF_CON0, WEIGHT_REUSE));
	shape->facts[SALVO_FACT_ENTRIES] = entries;
	shape->facts[SALVO_FACT_MIN_DATA_BANKS] =
		banks_for((u64)conv->height * entries * CBUF_ENTRY_BYTES);
	shape->facts[SALVO_FACT_OTHER_BANKS] = CBUF_BANKS - GET(task, CNA_CBUF_CON0, DATA_BANK);
	shape->facts[SALVO_FACT_MIN_WEIGHT_BANKS] = min_weight_banks(conv, shape);
	shape->facts[SALVO_FACT_RESIDENT_WEIGHT_BANKS] = banks_for(shape->reach[SALVO_DMA_WEIGHTS]);
}

static void describe(const struct salvo_task *task, struct salvo_shape *shape)
{
	struct conv conv = {
		.precision = GET(task, CNA_CONV_CON1, IN_PRECISION),
		.width = GET(task, CNA_DATA_SIZE0, DATAIN_WIDTH),
		.height = GET(task, CNA_DATA_SIZE0, DATAIN_HEIGHT),
		.channels = GET(task, CNA_DATA_SIZE1, DATAIN_CHANNEL),
		.kernels = GET(task, CNA_WEIGHT_SIZE2, WEIGHT_KERNELS),
		.taps = GET(task, CNA_WEIGHT_SIZE2, WEIGHT_WIDTH) *
			GET(task, CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT),
		.depthwise = GET(task, CNA_CONV_CON1, CONV_MODE) == CONV_DEPTHWISE,
	};

	conv.element_bytes = salvo_element_bytes(conv.precision);
	conv.group_kernels = TILE_CHANNELS / conv.element_bytes;
	/* In any other precision a partial group gives garbage or hangs. */
	conv.partial = !conv.depthwise && conv.precision == NPU_PRECISION_INT8 &&
		       GET(task, DPU_DATA_FORMAT, OUT_PRECISION) == NPU_PRECISION_INT8;

	salvo_shape_mark(shape, SALVO_TRAIT_CONV, true);
	salvo_shape_mark(shape, SALVO_TRAIT_DEPTHWISE, conv.depthwise);
	salvo_shape_mark(shape, SALVO_TRAIT_PARTIAL_GROUPS, conv.partial);
	describe_input(task, &conv, shape);
	describe_weights(&conv, shape);
	describe_output(task, &conv, shape);
	describe_banks(task, &conv, shape);
}

const struct salvo_engine salvo_conv_engine = {
	NPU_ENABLE_CNA, describe, rules, ARRAY_SIZE(rules)
};
