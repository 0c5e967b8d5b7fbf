// SPDX-License-Identifier: MIT
/* The same results as movers_portable.c, apart from the payload of a NaN. */
#include "convert.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <math.h>

#include "half.h"

static inline uint16x8_t load(const u8 *from)
{
	return vreinterpretq_u16_u8(vld1q_u8(from));
}

static inline void store(u8 *to, uint16x8_t atom)
{
	vst1q_u8(to, vreinterpretq_u8_u16(atom));
}

/* Doubling drops the sign, so the lanes of @peaks hold twice the magnitude. */
static inline uint16x8_t raise_peaks(uint16x8_t peaks, uint16x8_t atom)
{
	return vmaxq_u16(peaks, vaddq_u16(atom, atom));
}

static inline uint16x8_t narrow(float32x4_t low, float32x4_t high)
{
	return vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high));
}

static inline uint16x8_t atom_from_bf16(const u8 *from)
{
	uint16x8_t values = load(from);

	return narrow(vreinterpretq_f32_u32(vshll_n_u16(vget_low_u16(values), 16)),
		      vreinterpretq_f32_u32(vshll_high_n_u16(values, 16)));
}

static inline uint16x8_t atom_from_f32(const u8 *from)
{
	return narrow(vreinterpretq_f32_u8(vld1q_u8(from)),
		      vreinterpretq_f32_u8(vld1q_u8(from + ATOM_BYTES)));
}

static inline u16 round_runs(u8 *restrict to, size_t step, const u8 *restrict from, size_t runs,
			     size_t size, uint16x8_t (*round_atom)(const u8 *from))
{
	uint16x8_t peaks = vdupq_n_u16(0);

#pragma GCC unroll 4
	for (; runs; runs--, to += step, from += RUN_CHANNELS * size) {
		uint16x8_t a = round_atom(from), b = round_atom(from + 8 * size);
		uint16x8_t c = round_atom(from + 16 * size), d = round_atom(from + 24 * size);

		store(to, a);
		store(to + ATOM_BYTES, b);
		store(to + 2 * ATOM_BYTES, c);
		store(to + 3 * ATOM_BYTES, d);
		peaks = raise_peaks(raise_peaks(raise_peaks(raise_peaks(peaks, a), b), c), d);
	}
	return vmaxvq_u16(peaks) / 2;
}

static u16 from_f16(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(u16), load);
}

static u16 from_bf16(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(u16), atom_from_bf16);
}

static u16 from_f32(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(float), atom_from_f32);
}

/*
 * No sum of products of fp16 values overflows fp32, so one instruction checks eight of them. From
 * intrinsics, gcc 12 copies each register before a store of four.
 */
static bool to_f32(u8 *restrict to, const u8 *restrict halves, size_t count)
{
	float32x4_t a = {}, b = {}, c = {}, d = {};

#pragma GCC unroll 8
	for (size_t runs = count / RUN_CHANNELS; runs; runs--)
		__asm__ __volatile__("ld1	{v0.16b-v3.16b}, [%[from]], 64\n"
				     "fcvtl	v4.4s, v0.4h\n	fcvtl2	v5.4s, v0.8h\n"
				     "fcvtl	v6.4s, v1.4h\n	fcvtl2	v7.4s, v1.8h\n"
				     "fcvtl	v16.4s, v2.4h\n	fcvtl2	v17.4s, v2.8h\n"
				     "fcvtl	v18.4s, v3.4h\n	fcvtl2	v19.4s, v3.8h\n"
				     "st1	{v4.16b-v7.16b}, [%[to]], 64\n"
				     "st1	{v16.16b-v19.16b}, [%[to]], 64\n"
				     "fmla	%[a].4s, v4.4s, v5.4s\n"
				     "fmla	%[b].4s, v6.4s, v7.4s\n"
				     "fmla	%[c].4s, v16.4s, v17.4s\n"
				     "fmla	%[d].4s, v18.4s, v19.4s\n"
				     : [to] "+r"(to), [from] "+r"(halves), [a] "+w"(a), [b] "+w"(b),
				       [c] "+w"(c), [d] "+w"(d)
				     :
				     : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17",
				       "v18", "v19", "memory");
	return portable_movers.to_f32(to, halves, count % RUN_CHANNELS) &&
	       isfinite(vaddvq_f32(a + b + c + d));
}

static u16 peak(const u8 *halves, size_t atoms)
{
	uint16x8_t peaks = vdupq_n_u16(0);

#pragma GCC unroll 8
	for (; atoms; atoms--, halves += ATOM_BYTES)
		peaks = raise_peaks(peaks, load(halves));
	return vmaxvq_u16(peaks) / 2;
}

const struct movers neon_movers = { from_f16, from_bf16, from_f32, to_f32, peak };
#endif
