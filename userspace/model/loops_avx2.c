// SPDX-License-Identifier: MIT
/*
 * The inner loops for x86 with AVX2, F16C and FMA. They add in the order of the portable ones, and
 * the product of two fp16 values is exact in a double, so fusing it with the sum changes nothing.
 */
#include "task.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

#define TARGET		__attribute__((__target__("avx2,f16c,fma")))
/* For a function whose loops must unroll on its constant arguments. */
#define TEMPLATE	__attribute__((__always_inline__, __target__("avx2,f16c,fma")))

#define QUARTERS	(FLOAT_KERNELS / 4)
/* As many as leave their sums in registers. */
#define FLOAT_PIXELS	3U
#define INTEGER_PIXELS	2U
#define INTEGER_KERNELS	4U

static inline TEMPLATE __m128i
load_128(const void *from)
{
	return _mm_loadu_si128(from);
}

static inline TEMPLATE __m256d
widen_four(const u16 *halves)
{
	return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64((const void *)halves)));
}

static TARGET void widen(float *out, const u16 *in, size_t count)
{
	for (size_t i = 0; i < count; i += 8)
		_mm256_storeu_ps(out + i, _mm256_cvtph_ps(load_128(in + i)));
}

static TARGET void widen_runs(double *out, size_t pitch, const u16 *in, size_t runs)
{
	for (size_t run = 0; run < runs; run++)
		for (size_t i = 0; i < MAC_RUN; i += 4)
			_mm256_storeu_pd(out + run * pitch + i, widen_four(in + run * MAC_RUN + i));
}

static TARGET void narrow(u16 *out, const float *in, size_t count)
{
	const __m256 quiet_nan = _mm256_castsi256_ps(_mm256_set1_epi32(QUIET_NAN));

	for (size_t i = 0; i < count; i += 8) {
		__m256 values = _mm256_loadu_ps(in + i);
		__m256 is_nan = _mm256_cmp_ps(values, values, _CMP_UNORD_Q);

		_mm_storeu_si128((void *)(out + i),
				 _mm256_cvtps_ph(_mm256_blendv_ps(values, quiet_nan, is_nan),
						 _MM_FROUND_TO_NEAREST_INT));
	}
}

/* Three perfect shuffles turn eight rows of eight; each half of a vector takes eight kernels. */
static inline TEMPLATE void
transpose(u16 *columns, const u16 *weights)
{
	for (size_t k = 0; k < MAC_RUN; k += 8) {
		__m256i rows[8], mixed[8];

		for (size_t n = 0; n < 8; n++)
			rows[n] = _mm256_set_m128i(load_128(weights + (n + 8) * MAC_RUN + k),
						   load_128(weights + n * MAC_RUN + k));
		for (size_t round = 0; round < 3; round++) {
			for (size_t n = 0; n < 4; n++) {
				mixed[2 * n] = _mm256_unpacklo_epi16(rows[n], rows[n + 4]);
				mixed[2 * n + 1] = _mm256_unpackhi_epi16(rows[n], rows[n + 4]);
			}
			for (size_t n = 0; n < 8; n++)
				rows[n] = mixed[n];
		}
		for (size_t n = 0; n < 8; n++)
			_mm256_storeu_si256((void *)(columns + (k + n) * FLOAT_KERNELS), rows[n]);
	}
}

/* The weights are the @wide columns if there are any, and else the fp16 ones. */
static inline TEMPLATE void
mac_fp16_pixels(const struct float_mac *mac, size_t first, size_t pixels, const u16 *columns,
		const double *wide)
{
	__m256d runs[FLOAT_PIXELS][QUARTERS] = {};
	float *sums = mac->sums + first * FLOAT_KERNELS;
	const double *inputs[FLOAT_PIXELS];

	for (size_t p = 0; p < pixels; p++)
		inputs[p] = mac->features + (size_t)mac->sources[first + p] * MAC_RUN;
#pragma GCC unroll 4
	for (size_t k = 0; k < MAC_RUN; k++) {
		for (size_t i = 0; i < QUARTERS; i++) {
			size_t at = k * FLOAT_KERNELS + 4 * i;
			__m256d four = wide ? _mm256_load_pd(wide + at) : widen_four(columns + at);

			for (size_t p = 0; p < pixels; p++)
				runs[p][i] = _mm256_fmadd_pd(_mm256_set1_pd(inputs[p][k]), four,
							     runs[p][i]);
		}
	}
	for (size_t p = 0; p < pixels; p++)
		for (size_t i = 0; i < QUARTERS; i++, sums += 4)
			_mm_storeu_ps(sums, _mm_loadu_ps(sums) + _mm256_cvtpd_ps(runs[p][i]));
}

static TARGET void mac_fp16(const struct float_mac *mac, const u16 *weights)
{
	_Alignas(__m256d) double wide[MAC_RUN * FLOAT_KERNELS];
	_Alignas(__m256d) u16 columns[MAC_RUN * FLOAT_KERNELS];
	size_t pixel = 0;

	transpose(columns, weights);
	if (mac->pixels > FLOAT_PIXELS + 2) {
		widen_runs(wide, MAC_RUN, columns, FLOAT_KERNELS);
		for (; pixel + FLOAT_PIXELS <= mac->pixels; pixel += FLOAT_PIXELS)
			mac_fp16_pixels(mac, pixel, FLOAT_PIXELS, NULL, wide);
	} else if (mac->pixels >= FLOAT_PIXELS) {
		mac_fp16_pixels(mac, 0, FLOAT_PIXELS, columns, NULL);
		pixel = FLOAT_PIXELS;
	}
	if (mac->pixels - pixel == 2)
		mac_fp16_pixels(mac, pixel, 2, columns, NULL);
	else if (mac->pixels - pixel == 1)
		mac_fp16_pixels(mac, pixel, 1, columns, NULL);
}

static inline TEMPLATE __m256i
add_products(__m256i parts, __m256i weights, const s16 *inputs)
{
	return _mm256_add_epi32(parts, _mm256_madd_epi16(_mm256_loadu_si256((const void *)inputs),
							 weights));
}

static inline TEMPLATE void
add_totals(s32 *sums, const __m256i parts[INTEGER_KERNELS])
{
	__m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(parts[0], parts[1]),
					   _mm256_hadd_epi32(parts[2], parts[3]));
	__m128i totals = _mm_add_epi32(_mm256_castsi256_si128(halves),
				       _mm256_extracti128_si256(halves, 1));

	_mm_storeu_si128((void *)sums, _mm_add_epi32(load_128(sums), totals));
}

static inline TEMPLATE void
mac_integer_pixels(const struct integer_mac *mac, size_t kernel, size_t first, size_t pixels)
{
	__m256i parts[INTEGER_PIXELS][INTEGER_KERNELS] = {};
	const s8 *weights = mac->weights + kernel * MAC_RUN;
	const s16 *inputs[INTEGER_PIXELS];

	for (size_t p = 0; p < pixels; p++)
		inputs[p] = mac->features + (size_t)mac->sources[first + p] * mac->channels;
	for (size_t k = 0; k < (size_t)mac->runs * MAC_RUN; k += MAC_RUN) {
		for (size_t at = 0; !first && at < INTEGER_KERNELS * MAC_RUN; at += CACHE_LINE)
			prefetch(mac->ahead + (weights - mac->weights) + at);
#pragma GCC unroll 1
		for (size_t half = 0; half < MAC_RUN; half += 16) {
			for (size_t n = 0; n < INTEGER_KERNELS; n++) {
				__m256i row = _mm256_cvtepi8_epi16(load_128(weights + n * MAC_RUN +
									    half));

				for (size_t p = 0; p < pixels; p++)
					parts[p][n] = add_products(parts[p][n], row,
								   inputs[p] + k + half);
			}
		}
		weights += mac->run_pitch;
	}
	for (size_t p = 0; p < pixels; p++)
		add_totals(mac->sums + (first + p) * mac->lanes + kernel, parts[p]);
}

static TARGET void mac_integer(const struct integer_mac *mac)
{
	if (mac->width != MAC_RUN || mac->kernels % INTEGER_KERNELS) {
		portable_loops.mac_integer(mac);
		return;
	}
	for (size_t kernel = 0; kernel < mac->kernels; kernel += INTEGER_KERNELS) {
		size_t pixel;

		for (pixel = 0; pixel + INTEGER_PIXELS <= mac->pixels; pixel += INTEGER_PIXELS)
			mac_integer_pixels(mac, kernel, pixel, INTEGER_PIXELS);
		if (pixel < mac->pixels)
			mac_integer_pixels(mac, kernel, pixel, 1);
	}
}

static TARGET void interpolate(s32 *values, size_t count, const s16 *tables)
{
	for (size_t i = 0; i < count; i += 8) {
		__v8si index = (__v8si)_mm256_loadu_si256((void *)(values + i));
		__v8si entry, pair, low, rise;

		index = (__v8si)_mm256_min_epi32((__m256i)index, _mm256_set1_epi32(LUT_RANGE));
		index = (__v8si)_mm256_max_epi32((__m256i)index, _mm256_set1_epi32(-LUT_RANGE));
		entry = ((index + LUT_RANGE) >> LUT_STEP_SHIFT) - (index >= 0);
		pair = (__v8si)_mm256_i32gather_epi32((const void *)tables, (__m256i)entry,
						      sizeof(*tables));
		low = (__v8si)_mm256_slli_epi32((__m256i)pair, 16) >> 16;
		rise = ((pair >> 16) - low) * (index & LUT_FRACTION);
		_mm256_storeu_si256((void *)(values + i),
				    (__m256i)(low + (rise >> LUT_STEP_SHIFT)));
	}
}

static bool has_f16c(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
}

const struct loops *best_loops(void)
{
	static const struct loops avx2_loops = {
		widen, widen_runs, narrow, mac_fp16, mac_integer, interpolate
	};

	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c())
		return &avx2_loops;
	return &portable_loops;
}
#else
const struct loops *best_loops(void)
{
	return &portable_loops;
}
#endif
