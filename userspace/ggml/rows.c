// SPDX-License-Identifier: MIT
/* Written with the compiler's vectors, which are NEON on the board and SSE on a PC. */
#include "rows.h"

#include <float.h>
#include <math.h>
#include <string.h>

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#define NEGLIGIBLE	(FLT_MIN * (1 << 24))

#define LANES		4
#define BLOCK_VECTORS	(ROW_BLOCK / LANES)

/* The mixing matrix is Hadamard's after these changes of sign, which break up regular rows. */
#define SIGNS		0x9e3779b97f4a7c15ULL

#define float4_t	__typeof__(float __attribute__((__vector_size__(16))))
#define int4_t		__typeof__(int32_t __attribute__((__vector_size__(16))))

static inline float4_t load(const float *from)
{
	float4_t v;

	memcpy(&v, from, sizeof(v));
	return v;
}

static inline float4_t load_sums(const int32_t *from)
{
	int4_t v;

	memcpy(&v, from, sizeof(v));
	return __builtin_convertvector(v, float4_t);
}

static inline void store(float *to, float4_t v)
{
	memcpy(to, &v, sizeof(v));
}

static inline float4_t sign_vector(unsigned int index)
{
	unsigned int bits = SIGNS >> (index * LANES) & 15;

	return (float4_t){ bits & 1 ? -1 : 1, bits & 2 ? -1 : 1, bits & 4 ? -1 : 1,
			 bits & 8 ? -1 : 1 };
}

static inline float4_t mix_lanes(float4_t v)
{
	v = v * (float4_t){ 1, -1, 1, -1 } + (float4_t){ v[1], v[0], v[3], v[2] };
	return v * (float4_t){ 1, 1, -1, -1 } + (float4_t){ v[2], v[3], v[0], v[1] };
}

static inline void mix_vectors(float4_t *v, unsigned int distance)
{
#pragma GCC unroll 16
	for (unsigned int i = 0; i < BLOCK_VECTORS; i++) {
		if (!(i & distance)) {
			float4_t sum = v[i] + v[i + distance];

			v[i + distance] = v[i] - v[i + distance];
			v[i] = sum;
		}
	}
}

void row_mix(float *row, uint32_t count)
{
	for (; count; count -= ROW_BLOCK, row += ROW_BLOCK) {
		float4_t v[BLOCK_VECTORS];

#pragma GCC unroll 16
		for (unsigned int i = 0; i < BLOCK_VECTORS; i++)
			v[i] = mix_lanes(load(row + i * LANES) * sign_vector(i));
		mix_vectors(v, 1);
		mix_vectors(v, 2);
		mix_vectors(v, 4);
		mix_vectors(v, 8);
		memcpy(row, v, sizeof(v));
	}
}

#ifdef __aarch64__

static inline int4_t larger(int4_t a, int4_t b)
{
	return vmaxq_s32(a, b);
}

static inline int4_t nearest(float4_t v)
{
	return vcvtnq_s32_f32(v);
}

static inline void store_bytes(int8_t *to, const int4_t *v)
{
	int16x8_t first = vuzp1q_s16((int16x8_t)v[0], (int16x8_t)v[1]);
	int16x8_t second = vuzp1q_s16((int16x8_t)v[2], (int16x8_t)v[3]);

	vst1q_s8(to, vuzp1q_s8((int8x16_t)first, (int8x16_t)second));
}

#else

static inline int4_t larger(int4_t a, int4_t b)
{
	return (a & (a > b)) | (b & ~(a > b));
}

/* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
static inline int4_t nearest(float4_t v)
{
	return (int4_t)(v + 0x1.8p23f) - 0x4b400000;
}

static inline void store_bytes(int8_t *to, const int4_t *v)
{
	int32_t values[4 * LANES];

	memcpy(values, v, sizeof(values));
	for (unsigned int i = 0; i < 4 * LANES; i++)
		to[i] = (int8_t)values[i];
}

#endif

/* As bits, magnitudes keep their order, and a NaN is the largest. */
static float row_peak(const float *row, uint32_t count)
{
	int4_t peak = {};

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i += LANES)
		peak = larger(peak, INT32_MAX & (int4_t)load(row + i));
	peak = larger(peak, (int4_t){ peak[2], peak[3], peak[0], peak[1] });
	peak = larger(peak, (int4_t){ peak[1], peak[0], peak[3], peak[2] });
	return ((float4_t)peak)[0];
}

float row_round(const float *row, uint32_t count, int8_t *high, int8_t *low)
{
	float peak = row_peak(row, count);
	float steps = isfinite(peak) && peak > INT8_MAX / FLT_MAX ? INT8_MAX / peak : 0;

	for (uint32_t at = 0; at < count; at += 4 * LANES) {
		int4_t digits[4];
		float4_t exact[4];

#pragma GCC unroll 4
		for (unsigned int i = 0; i < 4; i++) {
			exact[i] = load(row + at + i * LANES) * steps;
			digits[i] = nearest(exact[i]);
		}
		store_bytes(high + at, digits);
		if (!low)
			continue;
#pragma GCC unroll 4
		for (unsigned int i = 0; i < 4; i++) {
			exact[i] -= __builtin_convertvector(digits[i], float4_t);
			digits[i] = nearest(exact[i] * LOW_STEPS);
		}
		store_bytes(low + at, digits);
	}
	return isfinite(peak) ? peak / INT8_MAX : NAN;
}

float row_normalise(float *row, uint32_t count, int exponent)
{
	float peak = row_peak(row, count), inverse, factor;
	float4_t sum = {};
	int own;

	if (!isfinite(peak) || peak < NEGLIGIBLE) {
		memset(row, 0, count * sizeof(*row));
		return isfinite(peak) ? 0 : NAN;
	}
	inverse = 1 / peak;
	for (size_t i = 0; i < count; i += LANES) {
		float4_t v = load(row + i) * inverse;

		sum += v * v;
	}
	frexp((double)peak * sqrtf(sum[0] + sum[1] + sum[2] + sum[3]), &own);
	factor = ldexpf(1, exponent - own);
	for (size_t i = 0; i < count; i += LANES)
		store(row + i, load(row + i) * factor);
	return 1 / factor;
}

void row_from_sums(float *out, const int32_t *high, const int32_t *low, const float *scales,
		   float scale, uint32_t count)
{
	float low_scale = low ? scale / LOW_STEPS : 0;
	size_t i = 0;

	low = low ?: high;
#pragma GCC unroll 4
	for (; i + LANES <= count; i += LANES) {
		float4_t sum = load_sums(high + i) * scale + load_sums(low + i) * low_scale;

		store(out + i, sum * load(scales + i));
	}
	for (; i < count; i++)
		out[i] = ((float)high[i] * scale + (float)low[i] * low_scale) * scales[i];
}

void row_scale(float *out, const float *in, const float *scales, float scale, uint32_t count)
{
	size_t i = 0;

#pragma GCC unroll 4
	for (; i + LANES <= count; i += LANES)
		store(out + i, load(in + i) * load(scales + i) * scale);
	for (; i < count; i++)
		out[i] = in[i] * scales[i] * scale;
}
