// SPDX-License-Identifier: MIT
/* Plain C, in loops of a fixed length that the compiler can vectorise. */
#include "convert.h"
#include "half.h"

#define RUN_BYTES	(RUN_CHANNELS * sizeof(u16))
#define BLOCK		4

static inline u16 load_half(const u8 *from, size_t index)
{
	u16 half;

	memcpy(&half, from + index * sizeof(half), sizeof(half));
	return half;
}

/* Signed, because more processors can take the maximum of signed 16-bit lanes. */
static inline s16 magnitude(u16 half)
{
	return half & ~HALF_SIGN;
}

static inline u16 round_runs(u8 *restrict to, size_t step, const u8 *restrict from, size_t runs,
			     size_t size, void (*round_run)(u16 *run, const u8 *from))
{
	s16 peaks[RUN_CHANNELS] = {};
	s16 peak = 0;

	for (; runs; runs--, to += step, from += RUN_CHANNELS * size) {
		u16 run[RUN_CHANNELS];

		round_run(run, from);
		for (int i = 0; i < RUN_CHANNELS; i++)
			peaks[i] = max(peaks[i], magnitude(run[i]));
		memcpy(to, run, sizeof(run));
	}
	for (int i = 0; i < RUN_CHANNELS; i++)
		peak = max(peak, peaks[i]);
	return peak;
}

static inline void run_from_f16(u16 *run, const u8 *from)
{
	memcpy(run, from, RUN_BYTES);
}

static inline void run_from_bf16(u16 *run, const u8 *from)
{
	for (int i = 0; i < RUN_CHANNELS; i++)
		run[i] = half_from_float(float_from_bits((u32)load_half(from, i) << 16));
}

static inline void run_from_f32(u16 *run, const u8 *from)
{
	for (int i = 0; i < RUN_CHANNELS; i++) {
		float value;

		memcpy(&value, from + i * sizeof(value), sizeof(value));
		run[i] = half_from_float(value);
	}
}

static u16 from_f16(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(u16), run_from_f16);
}

static u16 from_bf16(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(u16), run_from_bf16);
}

static u16 from_f32(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(float), run_from_f32);
}

static void to_f32(u8 *restrict to, const u8 *restrict halves, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		float value = half_to_float(load_half(halves, i));

		memcpy(to + i * sizeof(value), &value, sizeof(value));
	}
}

static u16 peak(const u8 *halves, size_t atoms)
{
	s16 largest = 0;

	for (size_t i = 0; i < atoms * ATOM_HALVES; i++)
		largest = max(largest, magnitude(load_half(halves, i)));
	return largest;
}

/* Four lines at a time, so that each step fills a whole cache line. */
static void transpose(u8 *restrict to, size_t to_stride, const u8 *restrict from,
		      size_t from_stride, u32 lines, u32 atoms)
{
	for (; lines >= BLOCK; lines -= BLOCK) {
		for (size_t atom = 0; atom < atoms; atom++)
			for (size_t line = 0; line < BLOCK; line++)
				memcpy(to + atom * to_stride + line * ATOM_BYTES,
				       from + line * from_stride + atom * ATOM_BYTES, ATOM_BYTES);
		to += BLOCK * ATOM_BYTES;
		from += BLOCK * from_stride;
	}
	for (; lines; lines--, to += ATOM_BYTES, from += from_stride)
		for (size_t atom = 0; atom < atoms; atom++)
			memcpy(to + atom * to_stride, from + atom * ATOM_BYTES, ATOM_BYTES);
}

const struct movers portable_movers = { from_f16, from_bf16, from_f32, to_f32, peak, transpose };
