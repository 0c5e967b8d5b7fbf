// SPDX-License-Identifier: MIT
/* The inner loops for any processor. These define the results. */
#include <math.h>
#include <string.h>

#include "half.h"
#include "task.h"

#define WIDTH		2U
#define VECTOR		__attribute__((__vector_size__(WIDTH * sizeof(double))))

struct doubles {
	VECTOR double lanes;
};

static void widen(float *out, const u16 *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = half_to_float(in[i]);
}

static void widen_runs(double *out, size_t pitch, const u16 *in, size_t runs)
{
	for (size_t run = 0; run < runs; run++)
		for (size_t i = 0; i < MAC_RUN; i++)
			out[run * pitch + i] = half_to_float(in[run * MAC_RUN + i]);
}

static void narrow(u16 *out, const float *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = half_from_float(isnan(in[i]) ? float_from_bits(QUIET_NAN) : in[i]);
}

/*
 * Silicon sums a run of products exactly, rounds that to fp32 and adds it to an fp32 total. A
 * double holds each product, and in fp16 their sum unless their exponents are more than 26 apart.
 */
void mac_float(const struct float_mac *mac, const float *weights)
{
	struct doubles columns[MAC_RUN][FLOAT_KERNELS / WIDTH];

	for (size_t k = 0; k < mac->run; k++) {
		for (size_t i = 0; i < FLOAT_KERNELS / WIDTH; i++) {
			const float *at = weights + i * WIDTH * mac->run + k;

			columns[k][i] = (struct doubles){ { at[0], at[mac->run] } };
		}
	}
	for (size_t pixel = 0; pixel < mac->pixels; pixel++) {
		const double *inputs = mac->features + (size_t)mac->sources[pixel] * mac->run;
		struct doubles run[FLOAT_KERNELS / WIDTH] = {};
		double flat[FLOAT_KERNELS];

		for (size_t k = 0; k < mac->run; k++)
			for (size_t i = 0; i < FLOAT_KERNELS / WIDTH; i++)
				run[i].lanes += inputs[k] * columns[k][i].lanes;
		memcpy(flat, run, sizeof(flat));
		for (size_t i = 0; i < FLOAT_KERNELS; i++)
			mac->sums[pixel * FLOAT_KERNELS + i] += (float)flat[i];
	}
}

static void mac_fp16(const struct float_mac *mac, const u16 *weights)
{
	float wide[FLOAT_KERNELS * MAC_RUN];

	widen(wide, weights, ARRAY_SIZE(wide));
	mac_float(mac, wide);
}

static u32 dot_product(const struct integer_mac *mac, const s16 *inputs, const s8 *weights)
{
	u32 sum = 0;

	for (size_t run = 0; run < mac->runs; run++)
		for (size_t k = 0; k < mac->width; k++)
			sum += inputs[run * mac->width + k] * weights[run * mac->run_pitch + k];
	return sum;
}

static void mac_integer(const struct integer_mac *mac)
{
	for (size_t pixel = 0; pixel < mac->pixels; pixel++) {
		const s16 *inputs = mac->features + (size_t)mac->sources[pixel] * mac->channels;
		u32 *sums = (u32 *)mac->sums + pixel * mac->lanes;

		for (size_t n = 0; n < mac->kernels; n++)
			sums[n] += dot_product(mac, inputs, mac->weights + n * mac->width);
	}
}

static void interpolate(s32 *values, size_t count, const s16 *tables)
{
	for (size_t i = 0; i < count; i++) {
		s32 index = min(max(values[i], -LUT_RANGE), LUT_RANGE);
		const s16 *entry = tables + ((index + LUT_RANGE) >> LUT_STEP_SHIFT) + (index >= 0);
		s32 fraction = index & LUT_FRACTION;

		values[i] = entry[0] + ((entry[1] - entry[0]) * fraction >> LUT_STEP_SHIFT);
	}
}

const struct loops portable_loops = {
	widen, widen_runs, narrow, mac_fp16, mac_integer, interpolate
};
