// SPDX-License-Identifier: MIT
/* The MAC array: the inner loops of a convolution. */
#include <string.h>

#include "half.h"
#include "task.h"

#define FP16_KERNELS	16U
#define INT8_KERNELS	32U
#define WIDTH		4U
#define VECTOR		__attribute__((__vector_size__(WIDTH * sizeof(double))))

struct doubles {
	VECTOR double lanes;
};

VECTORISED void widen_to_double(double *out, const u16 *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = half_to_float(in[i]);
}

VECTORISED void widen_to_float(float *out, const u16 *in, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = half_to_float(in[i]);
}

/*
 * Silicon sums a run of products exactly, rounds that to fp32 and adds it to an fp32 total. A
 * double holds each product, and their sum unless their exponents are more than 26 apart. Two
 * pixels at a time hide the latency of the additions.
 */
VECTORISED void mac_fp16(float *sums, const double *const *inputs, u32 pixels, const u16 *weights)
{
	struct doubles columns[MAC_RUN][FP16_KERNELS / WIDTH];
	float rows[FP16_KERNELS * MAC_RUN];

	widen_to_float(rows, weights, ARRAY_SIZE(rows));
	for (u32 k = 0; k < MAC_RUN; k++) {
		for (u32 i = 0; i < FP16_KERNELS / WIDTH; i++) {
			const float *at = rows + i * WIDTH * MAC_RUN + k;

			columns[k][i] = (struct doubles){
				{ at[0], at[MAC_RUN], at[2 * MAC_RUN], at[3 * MAC_RUN] }
			};
		}
	}
	for (u32 pixel = 0; pixel < pixels; pixel += 2) {
		u32 count = min(2U, pixels - pixel);
		const double *first = inputs[pixel], *second = inputs[pixel + count - 1];
		struct doubles run[2][FP16_KERNELS / WIDTH] = {};
		double flat[2 * FP16_KERNELS];

		for (u32 k = 0; k < MAC_RUN; k++) {
			for (u32 i = 0; i < FP16_KERNELS / WIDTH; i++) {
				run[0][i].lanes += first[k] * columns[k][i].lanes;
				run[1][i].lanes += second[k] * columns[k][i].lanes;
			}
		}
		memcpy(flat, run, sizeof(flat));
		for (size_t i = 0; i < count * FP16_KERNELS; i++)
			sums[pixel * FP16_KERNELS + i] += (float)flat[i];
	}
}

VECTORISED void mac_int8(s32 *sums, s32 *input_sums, const s8 *const *inputs, u32 pixels,
			 const s8 *weights, u32 kernels, u32 channels)
{
	s16 rows[INT8_KERNELS][MAC_RUN] = {};

	for (size_t n = 0; n < kernels; n++)
		for (size_t k = 0; k < channels; k++)
			rows[n][k] = (s16)weights[n * channels + k];
	for (size_t pixel = 0; pixel < pixels; pixel++) {
		s16 input[MAC_RUN] = {};
		s32 input_sum = 0;

		for (size_t k = 0; k < channels; k++) {
			input[k] = (s16)inputs[pixel][k];
			input_sum += input[k];
		}
		for (size_t n = 0; n < INT8_KERNELS; n++) {
			s32 sum = 0;

			/* Left whole, this loop becomes a vector dot product. */
#pragma GCC unroll 1
			for (size_t k = 0; k < MAC_RUN; k++)
				sum += input[k] * rows[n][k];
			sums[pixel * INT8_KERNELS + n] += sum;
			input_sums[pixel * INT8_KERNELS + n] += input_sum;
		}
	}
}
