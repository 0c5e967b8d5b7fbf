// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The CNA and CORE: direct and depthwise convolution. A matmul is the 1x1 case. */
#include "rules.h"

#define CONV_DIRECT		0
#define CONV_DEPTHWISE		3

#define CBUF_BANKS		12
#define CBUF_BANK_BYTES		32768
#define CBUF_ENTRY_BYTES	64
/* Float weights that stay resident work with this much to spare, and hang with nothing. */
#define CBUF_SPARE_BYTES	10240
/* Weights that stream need room for this many kernels, or for a group if that is more. */
#define KERNELS_IN_FLIGHT	32

#define DEPTHWISE_GROUP_BYTES	64
/* The lanes that one channel of a depthwise convolution keeps from other work. */
#define DEPTHWISE_LANES		32
/* A cube is fetched this many rows at a time, and its strides count in such groups. */
#define FETCH_ROWS		4
#define SURF_STRIDE_RANGE	BIT(28)

/* 8192 kernels are reported to corrupt the next task. */
#define MAX_KERNELS		8160

/**
 * struct format - What a convolution makes of one input precision.
 * @tile_channels: Weights come in tiles of this many channels,
 * @group_kernels: and this many kernels.
 * @dpu_precision: The DPU's code for the sums.
 * @out_precisions: The outputs that are known.
 * @integer: Whether the sums are integers.
 * @bare: Whether only a plain matmul is known.
 */
struct format {
	u8 tile_channels;
	u8 group_kernels;
	u8 dpu_precision;
	u8 out_precisions;
	bool integer;
	bool bare;
};

#define INPUT_PRECISIONS \
	(PRECISION(INT8) | PRECISION(FP16) | PRECISION(BF16) | PRECISION(INT4) | PRECISION(TF32))

static const struct format formats[] = {
	[NPU_PRECISION_INT8] = { 32, 32, NPU_PRECISION_INT8,
				 PRECISION(INT8) | PRECISION(INT16) | PRECISION(FP16) |
				 PRECISION(INT32) | PRECISION(FP32), .integer = true },
	[NPU_PRECISION_FP16] = { 32, 16, NPU_PRECISION_FP16, PRECISION(FP16) | PRECISION(FP32) },
	[NPU_PRECISION_BF16] = { 32, 16, NPU_PRECISION_BF16, PRECISION(FP32), .bare = true },
	[NPU_PRECISION_INT4] = { 32, 64, NPU_PRECISION_INT4, PRECISION(INT16), .integer = true,
				 .bare = true },
	[NPU_PRECISION_TF32] = { 16, 16, NPU_PRECISION_FP32, PRECISION(FP32), .bare = true },
};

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
	{ ALWAYS, FIELD(CNA_CONV_CON1, IN_PRECISION), ONE_OF(INPUT_PRECISIONS) },
	{ ALWAYS, FIELD(CNA_CONV_CON1, PROC_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ ALWAYS, FIELD(CORE_MISC_CFG, PROC_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ ALWAYS, FIELD(DPU_DATA_FORMAT, PROC_PRECISION), EQUALS(FACT(DPU_PRECISION)) },
	{ IF(BARE_MATMUL), FIELD(CNA_CONV_CON1, CONV_MODE), BOUNDED_ONLY_AT(CONV_DIRECT) },
	{ IF(BARE_MATMUL), FIELD(CNA_WEIGHT_SIZE2, WEIGHT_WIDTH), BOUNDED_ONLY_AT(1) },
	{ IF(BARE_MATMUL), FIELD(CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT), BOUNDED_ONLY_AT(1) },
	{ IF(DEPTHWISE), FIELD(DPU_DATA_FORMAT, OUT_PRECISION),
	  EQUALS(FIELD(CNA_CONV_CON1, IN_PRECISION)) },
	{ ALWAYS, FIELD(DPU_DATA_FORMAT, OUT_PRECISION), ONE_OF(FACT(OUT_PRECISIONS)) },
	{ ALWAYS, FIELD(CNA_CVT_CON0, CVT_BYPASS), DEFINED_ONLY_AT(1) },
	{ UNLESS(FLOAT), FIELD(CNA_CVT_CON0, DATA_SIGN), DEFINED_ONLY_AT(1) },
	{ IF(FLOAT), FIELD(CORE_CLIP_TRUNCATE, CLIP_TRUNCATE), DEFINED_ONLY_AT(0) },
	{ IF(BARE_MATMUL), FIELD(CORE_CLIP_TRUNCATE, CLIP_TRUNCATE), DEFINED_ONLY_AT(0) },

	/* The input. Its rows may be wider in CBUF than what is fetched. */
	{ ALWAYS, FIELD(CNA_DATA_SIZE0, DATAIN_WIDTH), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE0, DATAIN_HEIGHT), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL), MULTIPLE_OF(FACT(CHANNEL_STEP)) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), AT_LEAST(FACT(MIN_REAL_CHANNEL)) },
	{ ALWAYS, FIELD(CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL), AT_MOST(FACT(MAX_REAL_CHANNEL)) },
	{ ALWAYS, FIELD(CNA_FC_DATA_SIZE0, DMA_WIDTH), AT_LEAST(1) },
	{ ALWAYS, FIELD(CNA_FC_DATA_SIZE0, DMA_WIDTH),
	  AT_MOST(FIELD(CNA_DATA_SIZE0, DATAIN_WIDTH)) },
	{ ALWAYS, FIELD(CNA_FC_DATA_SIZE0, DMA_HEIGHT),
	  EQUALS(FIELD(CNA_DATA_SIZE0, DATAIN_HEIGHT)) },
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
	/* Past the fetch, such a row holds what an earlier job left, and not padding. */
	{ IF(WIDE_ROWS), FIELD(CNA_FC_DATA_SIZE0, DMA_WIDTH), AT_LEAST(FACT(COLUMNS_USED)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT), AT_LEAST(FACT(MIN_LAST_Y)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_HEIGHT, HEIGHT), AT_MOST(FACT(MAX_LAST_Y)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_CHANNEL, CHANNEL), EQUALS(FACT(LAST_CHANNEL)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), AT_LEAST(FACT(MIN_ORIG_CHANNEL)) },
	{ ALWAYS, FIELD(DPU_DATA_CUBE_CHANNEL, ORIG_CHANNEL), AT_MOST(FACT(MAX_ORIG_CHANNEL)) },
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
	const struct format *format;
	u32 precision;
	/* As fetched. */
	u32 width;
	u32 height;
	u32 channels;
	u32 kernels;
	u32 taps;
	/* Output channels come in groups of this many, and a kernel's channels in tiles. */
	u32 group;
	u32 tile_channels;
	bool depthwise;
	/* Whether the last group and the last tile may lack some. */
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
	shape->facts[SALVO_FACT_CHANNEL_STEP] = conv->partial ? ATOM_BYTES : conv->tile_channels;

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
	u32 kernels = conv->depthwise ? 1 : ALIGN(conv->kernels, conv->group);
	u64 kernel_bytes = (u64)conv->taps * salvo_bytes(conv->channels, conv->precision);
	u32 tiled_channels = ALIGN(conv->channels, conv->tile_channels);

	shape->facts[SALVO_FACT_KERNEL_STEP] = conv->group;
	shape->facts[SALVO_FACT_KERNEL_BYTES] = kernel_bytes;
	shape->facts[SALVO_FACT_WEIGHT_BYTES] = kernel_bytes * conv->kernels;

	/* A partial tile may well be fetched whole. */
	shape->reach[SALVO_DMA_WEIGHTS] =
		(u64)kernels * conv->taps * salvo_bytes(tiled_channels, conv->precision);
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
	u32 out_precision = GET(task, DPU_DATA_FORMAT, OUT_PRECISION);
	u32 channels = conv->depthwise ? conv->channels : conv->kernels;
	u32 padded = ALIGN(channels, conv->group);
	u32 lanes = conv->depthwise ? DEPTHWISE_LANES : ALIGN(conv->channels, conv->tile_channels);

	describe_window(&shape->facts[SALVO_FACT_SPAN_X], conv->width,
			GET(task, CNA_WEIGHT_SIZE2, WEIGHT_WIDTH),
			GET(task, CNA_CONV_CON3, ATROUS_X_DILATION) + 1,
			GET(task, CNA_CONV_CON3, CONV_X_STRIDE), GET(task, CNA_PAD_CON0, PAD_LEFT));
	describe_window(&shape->facts[SALVO_FACT_SPAN_Y], conv->height,
			GET(task, CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT),
			GET(task, CNA_CONV_CON3, ATROUS_Y_DILATION) + 1,
			GET(task, CNA_CONV_CON3, CONV_Y_STRIDE), GET(task, CNA_PAD_CON0, PAD_TOP));

	salvo_shape_mark(shape, SALVO_TRAIT_WIDE_ROWS,
			 GET(task, CNA_DATA_SIZE0, DATAIN_WIDTH) > conv->width);
	shape->facts[SALVO_FACT_COLUMNS_USED] =
		GET(task, DPU_DATA_CUBE_WIDTH, WIDTH) * GET(task, CNA_CONV_CON3, CONV_X_STRIDE) +
		shape->facts[SALVO_FACT_SPAN_X] + 1 - GET(task, CNA_PAD_CON0, PAD_LEFT);

	/* The real channels end in the last group. A group with none has never been seen. */
	shape->facts[SALVO_FACT_MIN_ORIG_CHANNEL] = padded - conv->group;
	shape->facts[SALVO_FACT_MAX_ORIG_CHANNEL] = channels - 1;
	shape->facts[SALVO_FACT_LAST_CHANNEL] = padded - 1;
	shape->facts[SALVO_FACT_SIZE_E] = salvo_planes(conv->group, out_precision) - 1;

	shape->macs = (u64)GET(task, CNA_DATA_SIZE3, DATAOUT_ATOMICS) * conv->taps * padded * lanes;
	/* tf32 runs at half the rate of fp16. */
	if (conv->precision == NPU_PRECISION_TF32)
		shape->macs *= 2;
}

static u64 banks_for(u64 bytes)
{
	return DIV_ROUND_UP(bytes, CBUF_BANK_BYTES);
}

/* Weights either stay resident or stream. Enough in every report, though some run with less. */
static u64 min_weight_banks(const struct conv *conv, const struct salvo_shape *shape)
{
	u32 in_flight = conv->depthwise ? 1 : max_t(u32, conv->group, KERNELS_IN_FLIGHT);
	u64 streaming = max_t(u64, 2, banks_for(in_flight * shape->facts[SALVO_FACT_KERNEL_BYTES]));
	u64 bytes = shape->facts[SALVO_FACT_WEIGHT_BYTES];

	if (conv->format->integer)
		return min_t(u64, streaming, banks_for(bytes)) + 1;
	return min_t(u64, streaming, banks_for(bytes + CBUF_SPARE_BYTES));
}

/* Pixels share an entry only where their last one or two atoms divide it. */
static u32 entries_per_row(u32 width, u32 pixel_bytes)
{
	if (pixel_bytes % CBUF_ENTRY_BYTES > CBUF_ENTRY_BYTES / 2)
		pixel_bytes = ALIGN(pixel_bytes, CBUF_ENTRY_BYTES);
	return DIV_ROUND_UP(width * pixel_bytes, CBUF_ENTRY_BYTES);
}

static void describe_banks(const struct salvo_task *task, const struct conv *conv,
			   struct salvo_shape *shape)
{
	u32 entries = entries_per_row(GET(task, CNA_DATA_SIZE0, DATAIN_WIDTH),
				      salvo_bytes(conv->channels, conv->precision));

	salvo_shape_mark(shape, SALVO_TRAIT_WEIGHT_REUSE, GET(task, CNA_CBUF_CON0, WEIGHT_REUSE));
	shape->facts[SALVO_FACT_ENTRIES] = entries;
	shape->facts[SALVO_FACT_MIN_DATA_BANKS] =
		banks_for((u64)conv->height * entries * CBUF_ENTRY_BYTES);
	shape->facts[SALVO_FACT_OTHER_BANKS] = CBUF_BANKS - GET(task, CNA_CBUF_CON0, DATA_BANK);
	shape->facts[SALVO_FACT_MIN_WEIGHT_BANKS] = min_weight_banks(conv, shape);
	shape->facts[SALVO_FACT_RESIDENT_WEIGHT_BANKS] = banks_for(shape->reach[SALVO_DMA_WEIGHTS]);
}

static void describe_format(const struct salvo_task *task, const struct format *format,
			    struct salvo_shape *shape)
{
	bool raw_sums = !GET(task, CORE_MISC_CFG, QD_EN) && GET(task, DPU_BS_OW_CFG, OD_BYPASS);

	salvo_shape_mark(shape, SALVO_TRAIT_BARE_MATMUL, format->bare);
	/* Chained, such sums are garbage. int4 has been tried in no other form. */
	salvo_shape_mark(shape, SALVO_TRAIT_OWN_KICK,
			 format->integer && (raw_sums || format->bare));
	shape->facts[SALVO_FACT_DPU_PRECISION] = format->dpu_precision;
	shape->facts[SALVO_FACT_OUT_PRECISIONS] = format->out_precisions;
}

static void describe(const struct salvo_task *task, struct salvo_shape *shape)
{
	u32 code = GET(task, CNA_CONV_CON1, IN_PRECISION);
	/* The rules refuse an unknown code, so any format will do to describe it. */
	u32 precision = BIT(code) & INPUT_PRECISIONS ? code : NPU_PRECISION_FP16;
	struct conv conv = {
		.format = &formats[precision],
		.precision = precision,
		.width = GET(task, CNA_FC_DATA_SIZE0, DMA_WIDTH),
		.height = GET(task, CNA_DATA_SIZE0, DATAIN_HEIGHT),
		.channels = GET(task, CNA_DATA_SIZE1, DATAIN_CHANNEL),
		.kernels = GET(task, CNA_WEIGHT_SIZE2, WEIGHT_KERNELS),
		.taps = GET(task, CNA_WEIGHT_SIZE2, WEIGHT_WIDTH) *
			GET(task, CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT),
		.depthwise = GET(task, CNA_CONV_CON1, CONV_MODE) == CONV_DEPTHWISE,
	};

	conv.group = conv.depthwise ? DEPTHWISE_GROUP_BYTES / salvo_bytes(1, precision) :
				      conv.format->group_kernels;
	conv.tile_channels = conv.depthwise ? conv.group : conv.format->tile_channels;
	/* In any other precision a partial group gives garbage or hangs. */
	conv.partial = precision == NPU_PRECISION_INT8 &&
		       GET(task, DPU_DATA_FORMAT, OUT_PRECISION) == NPU_PRECISION_INT8;

	salvo_shape_mark(shape, SALVO_TRAIT_CONV, true);
	salvo_shape_mark(shape, SALVO_TRAIT_DEPTHWISE, conv.depthwise);
	salvo_shape_mark(shape, SALVO_TRAIT_PARTIAL_GROUPS, conv.partial);
	describe_format(task, conv.format, shape);
	describe_input(task, &conv, shape);
	describe_weights(&conv, shape);
	describe_output(task, &conv, shape);
	describe_banks(task, &conv, shape);
}

const struct salvo_engine salvo_conv_engine = {
	NPU_ENABLE_CNA, describe, rules, ARRAY_SIZE(rules)
};
