// SPDX-License-Identifier: MIT
/* Plain C, in loops of a fixed length that the compiler can vectorise. */
#include "convert.h"
#include "half.h"

#define RUN_BYTES	(RUN_CHANNELS * sizeof(u16))
#define BLOCK		4

/* The baseline of x86-64 has only narrow vectors, so the loader picks among builds of each loop. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define WIDEST	__attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define WIDEST
#endif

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

/* Nearly every run is all normal in fp16, where a shift is exact. */
static inline void run_from_bf16(u16 *run, const u8 *from)
{
	const u16 rebias = (127 - 15) << 7, smallest = 1 << 7, span = 30 << 7;
	u16 furthest = 0;

#pragma GCC unroll 1
	for (int i = 0; i < RUN_CHANNELS; i++) {
		u16 value = load_half(from, i), rebiased = magnitude(value) - rebias;

		run[i] = (value & HALF_SIGN) | rebiased << 3;
		furthest = max_t(u16, furthest, rebiased - smallest);
	}
	if (furthest < span)
		return;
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

static WIDEST u16 from_f16(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(u16), run_from_f16);
}

static WIDEST u16 from_bf16(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(u16), run_from_bf16);
}

static WIDEST u16 from_f32(u8 *to, size_t step, const u8 *from, size_t runs)
{
	return round_runs(to, step, from, runs, sizeof(float), run_from_f32);
}

static WIDEST bool to_f32(u8 *restrict to, const u8 *restrict halves, size_t count)
{
	s16 largest = 0;

	for (size_t i = 0; i < count; i++) {
		float value = half_to_float(load_half(halves, i));

		memcpy(to + i * sizeof(value), &value, sizeof(value));
		largest = max(largest, magnitude(load_half(halves, i)));
	}
	return (u16)largest < HALF_INFINITY;
}

static WIDEST u16 peak(const u8 *halves, size_t atoms)
{
	s16 largest = 0;

	for (size_t i = 0; i < atoms * ATOM_HALVES; i++)
		largest = max(largest, magnitude(load_half(halves, i)));
	return largest;
}

/* Reads and writes whole cache lines. On arm64, an atom is one NEON register. */
static inline void transpose_block(u8 *restrict to, size_t to_stride, const u8 *restrict from,
				   size_t from_stride)
{
	u8 __attribute__((vector_size(ATOM_BYTES))) block[BLOCK][BLOCK];

	for (size_t i = 0; i < BLOCK; i++)
		for (size_t j = 0; j < BLOCK; j++)
			memcpy(&block[j][i], from + i * from_stride + j * ATOM_BYTES, ATOM_BYTES);
	for (size_t j = 0; j < BLOCK; j++)
		for (size_t i = 0; i < BLOCK; i++)
			memcpy(to + j * to_stride + i * ATOM_BYTES, &block[j][i], ATOM_BYTES);
}

static void transpose_edge(u8 *restrict to, size_t to_stride, const u8 *restrict from,
			   size_t from_stride, size_t lines, size_t atoms)
{
	for (size_t line = 0; atoms && line < lines; line++)
		for (size_t atom = 0; atom < atoms; atom++)
			memcpy(to + atom * to_stride + line * ATOM_BYTES,
			       from + line * from_stride + atom * ATOM_BYTES, ATOM_BYTES);
}

static WIDEST void transpose_blocks(u8 *restrict to, size_t to_stride, const u8 *restrict from,
				    size_t from_stride, size_t lines, size_t atoms)
{
	/* A long stride is hard on the cache, so the side that has it is walked in order. */
	bool along_lines = from_stride >= to_stride;
	size_t outer = along_lines ? lines : atoms, inner = along_lines ? atoms : lines;
	size_t to_step = BLOCK * (along_lines ? to_stride : ATOM_BYTES);
	size_t from_step = BLOCK * (along_lines ? ATOM_BYTES : from_stride);

	for (size_t i = 0; i < outer; i += BLOCK) {
		u8 *out = to + i * (along_lines ? ATOM_BYTES : to_stride);
		const u8 *in = from + i * (along_lines ? from_stride : ATOM_BYTES);

		for (size_t j = 0; j < inner; j += BLOCK, out += to_step, in += from_step)
			transpose_block(out, to_stride, in, from_stride);
	}
}

void transpose_atoms(u8 *to, size_t to_stride, const u8 *from, size_t from_stride, size_t lines,
		     size_t atoms)
{
	size_t whole_lines = lines - lines % BLOCK, whole_atoms = atoms - atoms % BLOCK;

	/* A cube of one row is a plain vector. */
	if ((lines == 1 && to_stride == ATOM_BYTES) || (atoms == 1 && from_stride == ATOM_BYTES)) {
		memcpy(to, from, lines * atoms * ATOM_BYTES);
		return;
	}
	transpose_blocks(to, to_stride, from, from_stride, whole_lines, whole_atoms);
	transpose_edge(to + whole_atoms * to_stride, to_stride, from + whole_atoms * ATOM_BYTES,
		       from_stride, whole_lines, atoms - whole_atoms);
	transpose_edge(to + whole_lines * ATOM_BYTES, to_stride, from + whole_lines * from_stride,
		       from_stride, lines - whole_lines, atoms);
}

const struct movers portable_movers = { from_f16, from_bf16, from_f32, to_f32, peak };
