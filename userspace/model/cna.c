// SPDX-License-Identifier: MIT
/* The CNA: a convolution's operands, from memory into CBUF, and from there as numbers. */
#include <string.h>

#include "half.h"
#include "model.h"

/* The MAC array ignores the rest of an fp32 value. */
#define TF32_BITS GENMASK(31, 13)

/* CBUF holds rows of pixels of channels, each row in a whole number of entries. */
static bool load_plane(struct core *core, const struct conv *conv, u8 *cbuf, u32 plane)
{
	u32 rows_at_once = sizeof(core->npu->scratch.planes) / (conv->x.in * ATOM);
	u64 address = conv->feature_address + (u64)plane * conv->plane_atoms * ATOM;
	u32 width = conv->x.in, row_bytes = width * ATOM, pixel_bytes = conv->pixel_bytes;
	u8 *buffer = core->npu->scratch.planes.bytes, *to = cbuf + plane * ATOM;
	u32 row_pitch = conv->row_entries * CBUF_ENTRY;

	for (u32 y = 0; y < conv->y.in; y += rows_at_once) {
		u32 rows = min(rows_at_once, conv->y.in - y);
		const u8 *from = buffer;

		if (!dma_read(core, address + y * row_bytes, buffer, rows * row_bytes))
			return false;
		for (; rows--; to += row_pitch)
			for (u32 x = 0; x < width; x++, from += ATOM)
				memcpy(to + x * pixel_bytes, from, ATOM);
	}
	return true;
}

static bool fetch_features(struct core *core, const struct conv *conv, u8 *cbuf)
{
	if (conv->x.in == 1 && conv->plane_atoms == 1) {
		for (u32 y = 0; y < conv->y.in; y++)
			if (!dma_read(core, conv->feature_address + (u64)y * conv->row_atoms * ATOM,
				      cbuf + y * conv->row_entries * CBUF_ENTRY, conv->pixel_bytes))
				return false;
		return true;
	}
	for (u32 plane = 0; plane < conv->pixel_bytes / ATOM; plane++)
		if (!load_plane(core, conv, cbuf, plane))
			return false;
	return true;
}

float cna_float(u32 precision, const u8 *values, size_t index)
{
	u32 whole;
	u16 half;

	if (precision == NPU_PRECISION_TF32) {
		memcpy(&whole, values + index * sizeof(whole), sizeof(whole));
		return float_from_bits(whole & TF32_BITS);
	}
	memcpy(&half, values + index * sizeof(half), sizeof(half));
	return precision == NPU_PRECISION_FP16 ? half_to_float(half) :
						 float_from_bits((u32)half << 16);
}

s8 cna_nibble(const u8 *values, size_t index)
{
	return (s8)((s8)(values[index / 2] << (index % 2 ? 0 : 4)) >> 4);
}

static VECTORISED void widen_bytes(s16 *out, const s8 *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = (s16)in[i];
}

static void unpack_pixel(struct npu *npu, const struct conv *conv, size_t pixel, const u8 *values)
{
	size_t run = conv->format->run, pitch = conv_run_pitch(conv);
	s16 *integers = npu->scratch.features.integers + pixel * conv->channels;
	double *reals = npu->scratch.features.reals + pixel * run;
	u32 precision = conv->format->precision;

	if (precision == NPU_PRECISION_FP16)
		npu->loops->widen_runs(reals, pitch, (const u16 *)values, conv->channels / MAC_RUN);
	else if (precision == NPU_PRECISION_INT8)
		widen_bytes(integers, (const s8 *)values, conv->channels);
	else if (precision == NPU_PRECISION_INT4)
		for (size_t i = 0; i < conv->channels; i++)
			integers[i] = (s16)cna_nibble(values, i);
	else
		for (size_t i = 0; i < conv->channels; i++)
			reals[i / run * pitch + i % run] = cna_float(precision, values, i);
}

static void unpack_padding(struct npu *npu, const struct conv *conv)
{
	u8 *bytes = npu->scratch.planes.bytes;

	/* In int8, the odd ones of the first 32 channels took the pad value's second byte. */
	for (u32 i = 0; i < conv->pixel_bytes; i++) {
		bool second = i % 2 && (conv->format->is_float || i % 64 < 32);

		bytes[i] = conv->pad_value >> 8 * second;
	}
	unpack_pixel(npu, conv, conv_padding_pixel(conv), bytes);
}

bool cna_load_features(struct core *core)
{
	const struct conv *conv = &core->task.conv;
	size_t row_pitch = (size_t)conv->row_entries * CBUF_ENTRY;
	u8 *cbuf = cbuf_claim(&core->cbuf, 0, conv->y.in * row_pitch, !conv->reuse_data);

	if (!conv->reuse_data && !fetch_features(core, conv, cbuf))
		return false;
	flush_subnormals(core, cbuf, conv->y.in * row_pitch);
	for (size_t y = 0; y < conv->y.in; y++)
		for (size_t x = 0; x < conv->x.in; x++)
			unpack_pixel(core->npu, conv, y * conv->x.in + x,
				     cbuf + y * row_pitch + x * conv->pixel_bytes);
	if (conv_positions(conv) > 1)
		unpack_padding(core->npu, conv);
	return true;
}

/* Weights that do not fit their banks stream through the start of them. */
const u8 *cna_load_weights(struct core *core, u32 offset, u32 size)
{
	const struct conv *conv = &core->task.conv;
	u32 place = conv->weights_fit ? offset : 0;
	u8 *cbuf = cbuf_claim(&core->cbuf, conv->data_banks, place + size, !conv->reuse_weights);

	if (conv->reuse_weights)
		return cbuf + place;
	if (!dma_read_weights(core, (u64)conv->weight_address + offset, cbuf + place, size))
		return NULL;
	flush_subnormals(core, cbuf + place, size);
	return cbuf + place;
}
