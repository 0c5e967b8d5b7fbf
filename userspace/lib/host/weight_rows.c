// SPDX-License-Identifier: MIT
#include "weight_rows.h"

#include <float.h>
#include <math.h>

#include "convert.h"
#include "half.h"

/* Adding this rounds to an integer, which is then in the low bits. */
#define ROUNDER		12582912.0f

struct salvo_weights *weight_rows_create(u32 outputs, u32 inputs, bool integer)
{
	struct salvo_weights *weights = weights_lay_out(outputs, inputs, integer);

	if (!weights)
		return NULL;
	weights->lengths = zalloc(sizeof(float) * ALIGN(outputs, RUN_CHANNELS));
	weights->scales = zalloc(sizeof(float) * ALIGN(outputs, RUN_CHANNELS) * integer + 1);
	if (weights->lengths && weights->scales)
		return weights;
	salvo_weights_destroy(weights);
	return NULL;
}

/* In lanes, so that the compiler may vectorise it. */
static float row_length(const float *row, u32 count)
{
	float sums[RUN_CHANNELS] = {}, total = 0;

	for (u32 i = 0; i < count; i += RUN_CHANNELS)
		for (u32 lane = 0; lane < RUN_CHANNELS; lane++)
			sums[lane] += row[(size_t)i + lane] * row[(size_t)i + lane];
	for (u32 lane = 0; lane < RUN_CHANNELS; lane++)
		total += sums[lane];
	return sqrtf(total);
}

static float row_peak(const float *row, u32 count)
{
	s32 bits = 0;

	for (u32 i = 0; i < count; i++)
		bits = max(bits, (s32)(float_to_bits(row[i]) & INT32_MAX));
	return float_from_bits(bits);
}

static void quantize_row(struct salvo_weights *weights, u32 output, const float *restrict row,
			 float peak, s8 *restrict steps)
{
	u32 count = weights->inputs, half = count / 2;
	float per_unit = peak > INT8_MAX * FLT_MIN ? INT8_MAX / peak : 0;
	s32 squares = 0;

	/* As digit_column() has them. */
	for (size_t i = 0; i < half; i += ATOM_HALVES) {
		s32 rounded[2 * ATOM_HALVES];

		for (size_t lane = 0; lane < ATOM_HALVES; lane++) {
			rounded[lane] = (s32)float_to_bits(row[i + lane] * per_unit + ROUNDER);
			rounded[ATOM_HALVES + lane] =
				(s32)float_to_bits(row[half + i + lane] * per_unit + ROUNDER);
		}
		for (size_t lane = 0; lane < ARRAY_SIZE(rounded); lane++)
			steps[2 * i + lane] = (s8)rounded[lane];
	}
	for (u32 i = 0; i < count; i++)
		squares += steps[i] * steps[i];
	weights->scales[output] = per_unit ? peak / INT8_MAX : 0;
	weights->lengths[output] = sqrtf((float)squares) * weights->scales[output];
}

bool weights_put_row(struct salvo_weights *weights, u32 output, const float *row, s8 *spare)
{
	float peak;

	if (!weights->integer) {
		weights->lengths[output] = row_length(row, weights->inputs);
		return weights_pack_row(weights, weights->buffer->data, output, row, SALVO_F32);
	}
	peak = row_peak(row, weights->inputs);
	if (!(peak <= HALF_MAX))
		return false;
	quantize_row(weights, output, row, peak, spare);
	return weights_pack_row(weights, weights->buffer->data, output, spare, SALVO_I8);
}

void weights_get_row(const struct salvo_weights *weights, u32 output, float *row)
{
	size_t size = weights->integer ? sizeof(s8) : sizeof(u16);

	for (u32 column = 0; column < weights->inputs; column++) {
		u32 stored = weights->integer ? digit_column(column, weights->inputs) : column;
		u32 slice = stored / weights->slice_inputs, input = stored % weights->slice_inputs;
		const void *at =
			weights->buffer->data + weights_row_offset(weights, slice, output) +
			(size_t)(input / RUN_CHANNELS) * TILE_BYTES + input % RUN_CHANNELS * size;

		row[column] = weights->integer ? (float)*(const s8 *)at * weights->scales[output] :
			      half_to_float(*(const u16 *)at);
	}
}

float weights_peak(const struct salvo_weights *weights, u32 first, u32 end, float length)
{
	float peak = 0;

	for (u32 i = first; i < end; i++)
		peak = max(peak, weights->lengths[i] * length +
			   (weights->bias ? fabsf(half_to_float(weights->bias[i])) : 0));
	return peak;
}
