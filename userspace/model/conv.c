// SPDX-License-Identifier: MIT
/* A convolution: operands into CBUF, then one group of kernels at a time into the DPU. */
#include <string.h>

#include "half.h"
#include "model.h"

/* Stands for an offset into the features where the window lies over the padding. */
#define IN_PADDING UINT32_MAX

/* One position in the kernel, for a run of input channels. */
struct tap {
	u32 channel, channels;
	const void *weights;
	/* The element of CBUF at which each pixel of the block finds channel 0. */
	u32 offsets[BLOCK_PIXELS];
};

/* CBUF holds rows of pixels of channels, each row in a whole number of entries. */
static bool load_plane(struct core *core, const struct conv *conv, u8 *cbuf, u32 plane)
{
	u32 rows_at_once = sizeof(core->npu->scratch.planes) / (conv->x.in * ATOM);
	u64 address = conv->feature_address + (u64)plane * conv->plane_atoms * ATOM;
	u32 pixel_bytes = conv->channels * conv->size, row_bytes = conv->x.in * ATOM;
	u8 *buffer = core->npu->scratch.planes.bytes;

	for (u32 y = 0; y < conv->y.in; y++) {
		u8 *to = cbuf + y * conv->row_entries * CBUF_ENTRY + plane * ATOM;
		const u8 *from = buffer + y % rows_at_once * row_bytes;

		if (from == buffer && !dma_read(core, address + y * row_bytes, buffer,
						min(rows_at_once, conv->y.in - y) * row_bytes))
			return false;
		for (u32 x = 0; x < conv->x.in; x++)
			memcpy(to + x * pixel_bytes, from + x * ATOM, ATOM);
	}
	return true;
}

static bool load_features(struct core *core, const struct conv *conv, u8 *cbuf)
{
	u32 pixel_bytes = conv->channels * conv->size;

	if (conv->x.in == 1 && conv->plane_atoms == 1) {
		for (u32 y = 0; y < conv->y.in; y++)
			if (!dma_read(core, conv->feature_address + (u64)y * conv->row_atoms * ATOM,
				      cbuf + y * conv->row_entries * CBUF_ENTRY, pixel_bytes))
				return false;
		return true;
	}
	for (u32 plane = 0; plane < pixel_bytes / ATOM; plane++)
		if (!load_plane(core, conv, cbuf, plane))
			return false;
	return true;
}

/* Weights that do not fit their banks stream through the start of them. */
static const u8 *load_weights(struct core *core, const struct conv *conv, u32 offset, u32 size)
{
	u32 place = conv->weights_fit ? offset : 0;
	u8 *cbuf = cbuf_claim(&core->cbuf, conv->data_banks, place + size, !conv->reuse_weights);

	if (conv->reuse_weights)
		return cbuf + place;
	if (!dma_read(core, (u64)conv->weight_address + offset, cbuf + place, size))
		return NULL;
	core->npu->counters.weight_read += size;
	return cbuf + place;
}

static void aim(struct tap *tap, const struct conv *conv, const struct block *block, u32 position)
{
	u32 x = block->first_pixel % conv->x.out, y = block->first_pixel / conv->x.out;
	u32 dx = position % conv->x.kernel * conv->x.dilation - conv->x.pad;
	u32 dy = position / conv->x.kernel * conv->y.dilation - conv->y.pad;
	u32 row_pitch = conv->row_entries * CBUF_ENTRY / conv->size;

	for (u32 pixel = 0; pixel < block->pixels; pixel++) {
		/* Left of the input and above it, these wrap to large values. */
		u32 in_x = x * conv->x.stride + dx, in_y = y * conv->y.stride + dy;

		tap->offsets[pixel] = IN_PADDING;
		if (in_x < conv->x.in && in_y < conv->y.in)
			tap->offsets[pixel] = in_y * row_pitch + in_x * conv->channels;
		if (++x == conv->x.out) {
			x = 0;
			y++;
		}
	}
}

static void add_tap_fp16(struct core *core, struct block *block, const struct tap *tap)
{
	const double *features = core->npu->scratch.features + tap->channel;
	const struct conv *conv = &core->task.conv;
	const double *inputs[BLOCK_PIXELS];
	double padding[MAC_RUN];
	float weights[MAC_RUN];

	for (u32 i = 0; i < MAC_RUN; i++)
		padding[i] = half_to_float(conv->pad_value);
	for (u32 pixel = 0; pixel < block->pixels; pixel++)
		inputs[pixel] = tap->offsets[pixel] == IN_PADDING ? padding :
								    features + tap->offsets[pixel];
	if (!conv->depthwise) {
		mac_fp16(block->real, inputs, block->pixels, tap->weights);
		return;
	}
	widen_to_float(weights, tap->weights, MAC_RUN);
	for (u32 pixel = 0; pixel < block->pixels; pixel++)
		for (u32 i = 0; i < MAC_RUN; i++)
			block->real[pixel * MAC_RUN + i] += (float)inputs[pixel][i] * weights[i];
}

static void add_tap_int8(struct core *core, struct block *block, const struct tap *tap, u32 kernels)
{
	const s8 *features = (const s8 *)core->cbuf.bytes + tap->channel;
	const struct conv *conv = &core->task.conv;
	const s8 *inputs[BLOCK_PIXELS], *weights = tap->weights;
	s8 padding[MAX_LANES];

	/* On silicon, the odd ones of the first 32 channels took the pad value's second byte. */
	for (u32 i = 0; i < MAX_LANES; i++)
		padding[i] = (s8)(conv->pad_value >> 8 * (i % 2 && (tap->channel + i) % 64 < 32));
	for (u32 pixel = 0; pixel < block->pixels; pixel++)
		inputs[pixel] = tap->offsets[pixel] == IN_PADDING ? padding :
								    features + tap->offsets[pixel];
	if (!conv->depthwise) {
		mac_int8(block->integer, block->input_sums, inputs, block->pixels, weights, kernels,
			 tap->channels);
		return;
	}
	for (u32 pixel = 0; pixel < block->pixels; pixel++) {
		for (u32 i = 0; i < tap->channels; i++) {
			block->integer[pixel * MAX_LANES + i] += inputs[pixel][i] * weights[i];
			block->input_sums[pixel * MAX_LANES + i] += inputs[pixel][i];
		}
	}
}

/* A group's weights are runs of channels, by positions, by kernels, with no gaps if it is short. */
static void convolve_block(struct core *core, struct block *block, const u8 *weights, u32 outputs)
{
	const struct conv *conv = &core->task.conv;
	u32 lanes = core->task.dpu.lanes, positions = conv->x.kernel * conv->y.kernel;
	u32 first = conv->depthwise ? block->group * lanes : 0;
	u32 end = conv->depthwise ? first + outputs : conv->channels;
	u32 kernels = conv->depthwise ? 1 : outputs, run = conv->depthwise ? lanes : MAC_RUN;
	struct tap tap;

	memset(block->integer, 0, block->pixels * lanes * sizeof(s32));
	memset(block->input_sums, 0, block->pixels * lanes * sizeof(s32));
	for (tap.channel = first; tap.channel < end; tap.channel += run) {
		tap.channels = min(run, end - tap.channel);
		for (u32 position = 0; position < positions; position++) {
			if (positions > 1 || tap.channel == first)
				aim(&tap, conv, block, position);
			tap.weights = weights;
			weights += kernels * tap.channels * conv->size;
			if (conv->size == 2)
				add_tap_fp16(core, block, &tap);
			else
				add_tap_int8(core, block, &tap, kernels);
		}
	}
}

static bool convolve_group(struct core *core, u32 group)
{
	const struct conv *conv = &core->task.conv;
	const struct dpu *dpu = &core->task.dpu;
	struct block *block = &core->npu->scratch.block;
	u32 all_outputs = conv->depthwise ? conv->channels : conv->kernels;
	u32 outputs = min(dpu->lanes, all_outputs - group * dpu->lanes);
	u32 output_bytes = conv->weight_bytes / all_outputs;
	const u8 *weights;

	weights = load_weights(core, conv, group * dpu->lanes * output_bytes,
			       outputs * output_bytes);
	if (!weights)
		return false;
	block->group = group;
	for (u32 pixel = 0; pixel < dpu->pixels; pixel += BLOCK_PIXELS) {
		block->first_pixel = pixel;
		block->pixels = min(BLOCK_PIXELS, dpu->pixels - pixel);
		convolve_block(core, block, weights, outputs);
		if (!dpu_finish_block(core, block))
			return false;
	}
	return true;
}

bool conv_run(struct core *core)
{
	const struct conv *conv = &core->task.conv;
	u32 size = conv->y.in * conv->row_entries * CBUF_ENTRY;
	u8 *cbuf = cbuf_claim(&core->cbuf, 0, size, !conv->reuse_data);

	if (!conv->reuse_data && !load_features(core, conv, cbuf))
		return false;
	if (conv->size == 2)
		widen_to_double(core->npu->scratch.features, (const u16 *)cbuf, size / sizeof(u16));
	for (u32 group = 0; group < core->task.dpu.channels / core->task.dpu.lanes; group++)
		if (!convolve_group(core, group))
			return false;
	return true;
}
