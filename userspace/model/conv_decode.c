// SPDX-License-Identifier: MIT
/* The CNA's and the CORE's registers, as a convolution. */
#include "model.h"

#define MAX_KERNELS		8160
/* Float weights have worked in one bank with this much to spare, but not in a full one. */
#define SPARE_WEIGHT_BYTES	10240

static const struct format formats[] = {
	{ NPU_PRECISION_INT8, 8, 32, MAC_RUN, false, NPU_PRECISION_INT8, 0 },
	{ NPU_PRECISION_FP16, 16, FLOAT_KERNELS, MAC_RUN, true, NPU_PRECISION_FP16, 0 },
	{ NPU_PRECISION_INT4, 4, 64, MAC_RUN, false, NPU_PRECISION_INT4, NPU_PRECISION_INT16 },
	{ NPU_PRECISION_BF16, 16, FLOAT_KERNELS, MAC_RUN, true, NPU_PRECISION_BF16,
	  NPU_PRECISION_FP32 },
	{ NPU_PRECISION_TF32, 32, FLOAT_KERNELS, MAC_RUN / 2, true, NPU_PRECISION_FP32,
	  NPU_PRECISION_FP32 },
};

static const struct unknown_mode unknown_modes[] = {
	UNKNOWN_FIELD(CNA_CONV_CON1, NONALIGN_DMA),
	UNKNOWN_FIELD(CNA_CONV_CON1, DECONV),
	UNKNOWN_FIELD(CNA_CONV_CON1, ARGB_IN),
	{ CNA_CONV_CON2, ~CNA_CONV_CON2_FEATURE_GRAINS, "a mode of CNA_CONV_CON2" },
	UNKNOWN_FIELD(CNA_CONV_CON3, NN_MODE),
	UNKNOWN_FIELD(CNA_CONV_CON3, DECONV_Y_STRIDE),
	UNKNOWN_FIELD(CNA_CONV_CON3, DECONV_X_STRIDE),
	UNKNOWN_FIELD(CNA_DATA_SIZE3, SURF_MODE),
	UNKNOWN_FIELD(CNA_CBUF_CON0, FC_DATA_BANK),
	UNKNOWN_REGISTER(CNA_FC_CON0),
	UNKNOWN_REGISTER(CNA_FC_CON1),
	UNKNOWN_REGISTER(CNA_FC_CON2),
	UNKNOWN_FIELD(CNA_DMA_CON0, OV4K_BYPASS),
	UNKNOWN_REGISTER(CNA_DCOMP_CTRL),
	UNKNOWN_REGISTER(CNA_DCOMP_REGNUM),
	UNKNOWN_FIELD(CORE_MISC_CFG, SOFT_GATING),
	UNKNOWN_REGISTER(CORE_UNNAMED_3030),
};

static bool decode_format(struct core *core, struct conv *conv)
{
	u32 precision = FIELD(core, CNA_CONV_CON1, IN_PRECISION);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].precision == precision)
			conv->format = &formats[i];
	if (precision != FIELD(core, CNA_CONV_CON1, PROC_PRECISION) ||
	    precision != FIELD(core, CORE_MISC_CFG, PROC_PRECISION) ||
	    (conv->format ? conv->format->dpu_precision : precision) !=
		    FIELD(core, DPU_DATA_FORMAT, IN_PRECISION))
		return hang(core, "the precisions of the CNA, the CORE and the DPU disagree");
	if (!conv->format)
		return undefined(core, "no convolution is known in precision %u", precision);
	conv->sum_shift = FIELD(core, CORE_CLIP_TRUNCATE, CLIP_TRUNCATE);
	conv->round_away = FIELD(core, CORE_CLIP_TRUNCATE, ROUND_TYPE);
	if (conv->sum_shift && precision != NPU_PRECISION_INT8)
		return undefined(core, "CLIP_TRUNCATE is known only in int8");
	/* A float has its own sign. */
	if (!FIELD(core, CNA_CVT_CON0, CVT_BYPASS) ||
	    (!FIELD(core, CNA_CVT_CON0, DATA_SIGN) && !conv->format->is_float))
		return undefined(core, "the input is converted or unsigned, to unknown effect");
	return true;
}

static bool decode_mode(struct core *core, struct conv *conv)
{
	u32 mode = FIELD(core, CNA_CONV_CON1, CONV_MODE);

	conv->depthwise = mode == CONV_MODE_DEPTHWISE;
	if ((mode && !conv->depthwise) || mode != FIELD(core, DPU_FEATURE_MODE_CFG, CONV_MODE) ||
	    conv->depthwise != FIELD(core, CORE_MISC_CFG, DW_EN))
		return undefined(core, "CONV_MODE %u is unknown, or the units disagree", mode);
	return true;
}

static s64 span(const struct axis *axis)
{
	return ((s64)axis->kernel - 1) * axis->dilation;
}

/* How far the last window reaches past the input. */
static s64 overhang(const struct axis *axis)
{
	return ((s64)axis->out - 1) * axis->stride + span(axis) + 1 - axis->pad - axis->in;
}

static bool check_axis(struct core *core, const struct axis *axis, const char *name)
{
	if (!axis->in || !axis->kernel || !axis->stride)
		return undefined(core, "a size or stride along the %s is zero", name);
	if (axis->pad > span(axis) || overhang(axis) > span(axis) ||
	    overhang(axis) <= -(s64)axis->stride)
		return undefined(core, "an input %s of %u does not give an output of %u", name,
				 axis->in, axis->out);
	return true;
}

/* Mesa leaves room in CBUF's rows for columns that it neither fetches nor reads. */
static bool fetches_enough(const struct core *core, const struct conv *conv)
{
	u32 width = FIELD(core, CNA_DATA_SIZE0, DATAIN_WIDTH);

	return conv->y.in == FIELD(core, CNA_FC_DATA_SIZE0, DMA_HEIGHT) &&
	       (conv->x.in == width || (conv->x.in < width && overhang(&conv->x) <= 0));
}

static bool decode_window(struct core *core, struct conv *conv)
{
	conv->x = (struct axis){
		.in = FIELD(core, CNA_FC_DATA_SIZE0, DMA_WIDTH),
		.out = FIELD(core, CORE_DATAOUT_SIZE_0, DATAOUT_WIDTH) + 1,
		.kernel = FIELD(core, CNA_WEIGHT_SIZE2, WEIGHT_WIDTH),
		.stride = FIELD(core, CNA_CONV_CON3, CONV_X_STRIDE),
		.dilation = FIELD(core, CNA_CONV_CON3, ATROUS_X_DILATION) + 1,
		.pad = FIELD(core, CNA_PAD_CON0, PAD_LEFT),
	};
	conv->y = (struct axis){
		.in = FIELD(core, CNA_DATA_SIZE0, DATAIN_HEIGHT),
		.out = FIELD(core, CORE_DATAOUT_SIZE_0, DATAOUT_HEIGHT) + 1,
		.kernel = FIELD(core, CNA_WEIGHT_SIZE2, WEIGHT_HEIGHT),
		.stride = FIELD(core, CNA_CONV_CON3, CONV_Y_STRIDE),
		.dilation = FIELD(core, CNA_CONV_CON3, ATROUS_Y_DILATION) + 1,
		.pad = FIELD(core, CNA_PAD_CON0, PAD_TOP),
	};
	conv->pad_value = reg(core, CNA_PAD_CON1);
	if (!check_axis(core, &conv->x, "width") || !check_axis(core, &conv->y, "height"))
		return false;
	if (conv->format->only_output && (conv->depthwise || conv_positions(conv) > 1))
		return undefined(core, "precision %u is known only in a plain matmul",
				 conv->format->precision);
	if (!fetches_enough(core, conv))
		return undefined(core, "the CNA fetches one input size and computes on another");
	if (conv->x.out != FIELD(core, CNA_DATA_SIZE2, DATAOUT_WIDTH) ||
	    conv->x.out * conv->y.out != FIELD(core, CNA_DATA_SIZE3, DATAOUT_ATOMICS) ||
	    conv->x.out != FIELD(core, DPU_DATA_CUBE_WIDTH, WIDTH) + 1 ||
	    conv->y.out != FIELD(core, DPU_DATA_CUBE_HEIGHT, HEIGHT) + 1)
		return hang(core, "the output sizes of the CNA, the CORE and the DPU disagree");
	return true;
}

static bool decode_channels(struct core *core, struct conv *conv, u32 lanes)
{
	/* Only from int8 to int8 may the last group of channels or of kernels be partial. */
	bool partial = conv->format->precision == NPU_PRECISION_INT8 &&
		       FIELD(core, DPU_DATA_FORMAT, OUT_PRECISION) == NPU_PRECISION_INT8;
	u32 real = FIELD(core, CNA_DATA_SIZE1, DATAIN_CHANNEL_REAL) + 1;
	u32 channels = FIELD(core, CNA_DATA_SIZE1, DATAIN_CHANNEL);
	u32 kernels = FIELD(core, CNA_WEIGHT_SIZE2, WEIGHT_KERNELS);
	u32 outputs = conv->depthwise ? channels : kernels;

	conv->channels = channels;
	conv->kernels = kernels;
	conv->pixel_bytes = channels * conv->format->bits / 8;
	if (!channels || channels % (partial ? ATOM : conv->format->run) ||
	    channels != FIELD(core, CNA_FC_DATA_SIZE1, DMA_CHANNEL) ||
	    (channels - real) % 64 >= (partial ? ATOM : 1))
		return undefined(core, "%u input channels are partial or inconsistent", channels);
	if (!kernels || kernels > (conv->depthwise ? 1 : MAX_KERNELS) ||
	    (!partial && outputs % lanes))
		return undefined(core, "%u kernels are too many or leave a partial group", kernels);
	if (ALIGN(outputs, lanes) != FIELD(core, CORE_DATAOUT_SIZE_1, DATAOUT_CHANNEL) + 1 ||
	    ALIGN(outputs, lanes) != FIELD(core, DPU_DATA_CUBE_CHANNEL, CHANNEL) + 1)
		return hang(core, "the channel counts of the CNA, the CORE and the DPU disagree");
	return true;
}

static bool decode_features(struct core *core, struct conv *conv)
{
	s32 surface = (s32)(FIELD(core, CNA_DMA_CON2, SURF_STRIDE) << 4) >> 4;
	u32 line = FIELD(core, CNA_DMA_CON1, LINE_STRIDE);
	s32 width = (s32)conv->x.in;

	conv->feature_address = reg(core, CNA_FEATURE_DATA_ADDR);
	if (FIELD(core, CNA_CONV_CON1, GROUP_LINE_OFF)) {
		if (width != 1 || surface)
			return undefined(core, "a row-major input has a width or a surface stride");
		conv->row_atoms = line;
		conv->plane_atoms = 1;
		return true;
	}
	if (line != 4 * conv->x.in || 4 * width + surface <= 0)
		return undefined(core, "strides %u and %d describe no known cube", line, surface);
	conv->row_atoms = width;
	conv->plane_atoms = 4 * width + surface;
	return true;
}

/* The fewer of what the weights need to stream through CBUF, and to stay in it. */
static u32 weight_banks_needed(const struct conv *conv, u64 per_kernel)
{
	u64 in_flight = per_kernel * (conv->depthwise ? 1 : max(32U, conv->format->kernels));
	u64 spare = conv->format->is_float ? SPARE_WEIGHT_BYTES : CBUF_BANK_SIZE;
	u64 streaming = max_t(u64, 2, DIV_ROUND_UP(in_flight, CBUF_BANK_SIZE));

	return min(streaming + !conv->format->is_float,
		   DIV_ROUND_UP(conv->weight_bytes + spare, CBUF_BANK_SIZE));
}

static bool decode_weights(struct core *core, struct conv *conv)
{
	u64 per_kernel = (u64)conv_positions(conv) * conv->pixel_bytes;
	u32 banks;

	conv->weight_address = reg(core, CNA_DCOMP_ADDR0);
	conv->weight_bytes = reg(core, CNA_WEIGHT_SIZE0);
	if (per_kernel != FIELD(core, CNA_WEIGHT_SIZE1, WEIGHT_BYTES_PER_KERNEL) ||
	    per_kernel * conv->kernels != conv->weight_bytes)
		return undefined(core, "the weight sizes disagree with the kernels' shape");
	banks = weight_banks_needed(conv, per_kernel);
	if (conv->weight_banks < banks)
		return hang(core, "the weights have %u CBUF banks and need %u", conv->weight_banks,
			    banks);
	conv->weights_fit = conv->weight_bytes <= conv->weight_banks * CBUF_BANK_SIZE;
	if (conv->reuse_weights && !conv->weights_fit)
		return undefined(core, "WEIGHT_REUSE with weights that do not fit their banks");
	return true;
}

static bool decode_cbuf(struct core *core, struct conv *conv)
{
	u32 width = FIELD(core, CNA_DATA_SIZE0, DATAIN_WIDTH);
	/* One or two atoms share an entry with other pixels, but three take a whole one. */
	u32 pixel_room = conv->pixel_bytes + (conv->pixel_bytes % CBUF_ENTRY == 3 * ATOM) * ATOM;

	conv->data_banks = FIELD(core, CNA_CBUF_CON0, DATA_BANK);
	conv->weight_banks = FIELD(core, CNA_CBUF_CON0, WEIGHT_BANK);
	conv->reuse_data = FIELD(core, CNA_CBUF_CON0, DATA_REUSE);
	conv->reuse_weights = FIELD(core, CNA_CBUF_CON0, WEIGHT_REUSE);
	conv->row_entries = DIV_ROUND_UP(width * pixel_room, CBUF_ENTRY);
	if (conv->data_banks + conv->weight_banks != CBUF_BANKS)
		return undefined(core, "%u data and %u weight banks are not CBUF's 12",
				 conv->data_banks, conv->weight_banks);
	if (conv->row_entries != FIELD(core, CNA_CBUF_CON1, DATA_ENTRIES))
		return undefined(core, "DATA_ENTRIES should be %u", conv->row_entries);
	if (conv->y.in * conv->row_entries * CBUF_ENTRY > conv->data_banks * CBUF_BANK_SIZE)
		return undefined(core, "the input overflows its %u CBUF banks", conv->data_banks);
	return true;
}

bool conv_decode(struct core *core, struct task *task)
{
	struct conv *conv = &task->conv;

	if (!check_modes(core, unknown_modes, ARRAY_SIZE(unknown_modes)) ||
	    !decode_format(core, conv) || !decode_mode(core, conv))
		return false;
	task->dpu.lanes = conv->format->kernels * (conv->depthwise ? 2 : 1);
	return decode_window(core, conv) && decode_channels(core, conv, task->dpu.lanes) &&
	       decode_features(core, conv) && decode_cbuf(core, conv) && decode_weights(core, conv);
}
