// SPDX-License-Identifier: MIT
/*
 * A convolution, one group of kernels at a time into the DPU. A group's weights are runs of
 * channels, by positions in the window, by kernels, with no gaps if the group or a run is short.
 */
#include <string.h>

#include "model.h"

#define TILE_BYTES 1024U

/* Find the input pixel that each pixel of the block has at @position in its window. */
static void aim(u32 *sources, const struct conv *conv, const struct block *block, u32 position)
{
	u32 x = block->first_pixel % conv->x.out, y = block->first_pixel / conv->x.out;
	u32 dx = position % conv->x.kernel * conv->x.dilation - conv->x.pad;
	u32 dy = position / conv->x.kernel * conv->y.dilation - conv->y.pad;

	for (u32 pixel = 0; pixel < block->pixels; pixel++) {
		/* Left of the input and above it, these wrap to large values. */
		u32 in_x = x * conv->x.stride + dx, in_y = y * conv->y.stride + dy;

		sources[pixel] = conv_padding_pixel(conv);
		if (in_x < conv->x.in && in_y < conv->y.in)
			sources[pixel] = in_y * conv->x.in + in_x;
		if (++x == conv->x.out) {
			x = 0;
			y++;
		}
	}
}

/* Adds one run of channels at one position, and returns the weights that follow it. */
static const u8 *add_float_run(const struct core *core, const struct float_mac *mac,
			       const u8 *weights)
{
	const struct conv *conv = &core->task.conv;
	size_t count = conv->depthwise ? MAC_RUN : FLOAT_KERNELS * mac->run;
	float wide[FLOAT_KERNELS * MAC_RUN];

	if (conv->depthwise) {
		core->npu->loops->widen(wide, (const u16 *)weights, MAC_RUN);
		for (size_t pixel = 0; pixel < mac->pixels; pixel++) {
			const double *inputs = mac->features + mac->sources[pixel] * count;

			for (size_t i = 0; i < MAC_RUN; i++)
				mac->sums[pixel * MAC_RUN + i] += (float)inputs[i] * wide[i];
		}
	} else if (conv->format->precision == NPU_PRECISION_FP16) {
		core->npu->loops->mac_fp16(mac, (const u16 *)weights);
	} else {
		for (size_t i = 0; i < count; i++)
			wide[i] = cna_float(conv->format->precision, weights, i);
		mac_float(mac, wide);
	}
	return weights + count * conv->format->bits / 8;
}

static void convolve_floats(const struct core *core, struct block *block, const u8 *weights)
{
	const struct conv *conv = &core->task.conv;
	u32 first = conv->depthwise ? block->group : 0, positions = conv_positions(conv);
	u32 end = conv->depthwise ? first + 1 : conv->channels / conv->format->run;
	const u8 *ahead = core->npu->read_ahead ?: weights;
	u32 sources[BLOCK_PIXELS];
	struct float_mac mac = {
		.sums = block->real, .sources = sources, .pixels = block->pixels,
		.run = conv->format->run,
	};

	for (u32 run = first; run < end; run++) {
		mac.features = core->npu->scratch.features.reals + run * conv_run_pitch(conv);
		for (u32 position = 0; position < positions; position++) {
			if (positions > 1 || run == first)
				aim(sources, conv, block, position);
			for (u32 line = 0; line < TILE_BYTES / CACHE_LINE; line++)
				prefetch(ahead + line * CACHE_LINE);
			ahead += TILE_BYTES;
			weights = add_float_run(core, &mac, weights);
		}
	}
}

static void add_int4_runs(const struct loops *loops, struct integer_mac mac, const u8 *weights)
{
	s8 tile[MAX_LANES * MAC_RUN];

	mac.weights = tile;
	mac.runs = 1;
	for (u32 k = 0; k < mac.channels; k += MAC_RUN, weights += sizeof(tile) / 2) {
		for (size_t i = 0; i < sizeof(tile); i++)
			tile[i] = cna_nibble(weights, i);
		loops->mac_integer(&mac);
		mac.features += MAC_RUN;
	}
}

/* Integer sums are exact in any order, so one position takes all of its runs at once. */
static void add_int8_runs(const struct core *core, struct integer_mac mac, u32 position)
{
	u32 positions = conv_positions(&core->task.conv);
	const s8 *weights = mac.weights;

	mac.runs = mac.channels / MAC_RUN;
	mac.run_pitch = positions * mac.kernels * MAC_RUN;
	mac.weights += position * mac.kernels * MAC_RUN;
	core->npu->loops->mac_integer(&mac);

	mac.width = mac.channels % MAC_RUN;
	mac.features += mac.runs * MAC_RUN;
	mac.weights = weights + mac.runs * mac.run_pitch + position * mac.kernels * mac.width;
	mac.runs = 1;
	if (mac.width)
		core->npu->loops->mac_integer(&mac);
}

static VECTORISED void add_input_sums(struct block *block, const struct integer_mac *mac)
{
	for (size_t pixel = 0; pixel < mac->pixels; pixel++) {
		const s16 *inputs = mac->features + (size_t)mac->sources[pixel] * mac->channels;
		s32 *sums = block->input_sums + pixel * mac->lanes, sum = 0;

		for (size_t k = 0; k < mac->channels; k++)
			sum += inputs[k];
		for (size_t lane = 0, lanes = mac->lanes; lane < lanes; lane++)
			sums[lane] += sum;
	}
}

static VECTORISED void add_depthwise(struct block *block, const struct integer_mac *mac,
				     u32 position)
{
	const s16 *features = mac->features + block->group * MAX_LANES;
	const s8 *weights = mac->weights + position * mac->kernels;

	for (size_t pixel = 0; pixel < mac->pixels; pixel++) {
		const s16 *inputs = features + (size_t)mac->sources[pixel] * mac->channels;

		for (size_t i = 0, count = mac->kernels; i < count; i++) {
			block->integer[pixel * MAX_LANES + i] += inputs[i] * weights[i];
			block->input_sums[pixel * MAX_LANES + i] += inputs[i];
		}
	}
}

static void convolve_integers(const struct core *core, struct block *block, const u8 *weights,
			      u32 outputs)
{
	const struct conv *conv = &core->task.conv;
	const struct dpu *dpu = &core->task.dpu;
	u32 sources[BLOCK_PIXELS];
	const struct integer_mac mac = {
		.sums = block->integer, .features = core->npu->scratch.features.integers,
		.sources = sources, .pixels = block->pixels, .channels = conv->channels,
		.lanes = dpu->lanes, .weights = (const s8 *)weights, .kernels = outputs,
		.width = MAC_RUN, .ahead = core->npu->read_ahead ?: weights,
	};

	if (conv->depthwise || offsets_weights(dpu))
		memset(block->input_sums, 0, block->pixels * dpu->lanes * sizeof(s32));
	for (u32 position = 0; position < conv_positions(conv); position++) {
		aim(sources, conv, block, position);
		if (conv->depthwise)
			add_depthwise(block, &mac, position);
		else if (conv->format->precision == NPU_PRECISION_INT4)
			add_int4_runs(core->npu->loops, mac, weights);
		else
			add_int8_runs(core, mac, position);
		if (!conv->depthwise && offsets_weights(dpu))
			add_input_sums(block, &mac);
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

	weights = cna_load_weights(core, group * dpu->lanes * output_bytes, outputs * output_bytes);
	if (!weights)
		return false;
	block->group = group;
	for (u32 pixel = 0; pixel < dpu->pixels; pixel += BLOCK_PIXELS) {
		block->first_pixel = pixel;
		block->pixels = min(BLOCK_PIXELS, dpu->pixels - pixel);
		memset(block->integer, 0, block->pixels * dpu->lanes * sizeof(s32));
		if (conv->format->is_float)
			convolve_floats(core, block, weights);
		else
			convolve_integers(core, block, weights, outputs);
		if (!dpu_finish_block(core, block))
			return false;
	}
	return true;
}

bool conv_run(struct core *core)
{
	if (!cna_load_features(core))
		return false;
	for (u32 group = 0; group < core->task.dpu.channels / core->task.dpu.lanes; group++)
		if (!convolve_group(core, group))
			return false;
	return true;
}
