// SPDX-License-Identifier: MIT
/* The portable loops against half.h, and on arm64 the NEON ones against the same answers. */
#include "host/convert.h"
#include "tests/lib/support.h"

#define PATTERNS	65536
#define RUN_BYTES	(RUN_CHANNELS * sizeof(u16))

static bool is_nan(u16 half)
{
	return (half & ~HALF_SIGN) > HALF_INFINITY;
}

/* Run by run, so that the peak of each is checked. */
static void check_rounding(round_runs_fn *round_runs, const void *from, size_t size,
			   const u16 *want)
{
	static u8 all[2 * PATTERNS * sizeof(u16) + 1];

	assert_true(is_nan(round_runs(all + 1, 2 * RUN_BYTES, from, PATTERNS / RUN_CHANNELS)));
	for (size_t first = 0; first < PATTERNS; first += RUN_CHANNELS) {
		u16 run[RUN_CHANNELS], peak = 0;
		u16 returned = round_runs((u8 *)run, 0, (const u8 *)from + first * size, 1);

		for (size_t i = 0; i < RUN_CHANNELS; i++) {
			if (!is_nan(run[i]) || !is_nan(want[first + i]))
				assert_int_equal(run[i], want[first + i]);
			peak = max_t(u16, peak, run[i] & ~HALF_SIGN);
		}
		assert_int_equal(returned, peak);
		assert_memory_equal(all + 1 + 2 * first * sizeof(u16), run, sizeof(run));
	}
}

static void every_16_bit_pattern(void **state)
{
	static u16 from[PATTERNS], want[PATTERNS];
	const struct movers *movers = *state;

	/* In order, and then with all kinds of value in each run. */
	for (u32 step = 1; step < PATTERNS; step += 40502) {
		for (u32 i = 0; i < PATTERNS; i++) {
			from[i] = i * step;
			want[i] = half_from_float(float_from_bits((u32)from[i] << 16));
		}
		check_rounding(movers->from_f16, from, sizeof(u16), from);
		check_rounding(movers->from_bf16, from, sizeof(u16), want);
	}
}

static void floats_around_every_tie(void **state)
{
	static u32 from[PATTERNS];
	static u16 want[PATTERNS];
	const struct movers *movers = *state;

	for (int nudge = -1; nudge <= 2; nudge++) {
		for (u32 i = 0; i < PATTERNS; i++) {
			float next = (i & ~HALF_SIGN) == HALF_INFINITY - 1 ?
				     copysignf(65536, half_to_float(i)) : half_to_float(i + 1);

			from[i] = nudge == 2 ? i * 65537 :
				  float_to_bits((half_to_float(i) + next) / 2) + nudge;
			want[i] = half_from_float(float_from_bits(from[i]));
		}
		check_rounding(movers->from_f32, from, sizeof(float), want);
	}
}

static void widening_and_peaks(void **state)
{
	static float got[PATTERNS];
	static u16 from[PATTERNS];
	const struct movers *movers = *state;

	for (u32 i = 0; i < PATTERNS; i++)
		from[i] = i;
	assert_false(movers->to_f32((u8 *)got, (u8 *)from, PATTERNS - 3));
	for (u32 i = 0; i < PATTERNS - 3; i++)
		assert_true(is_nan(i) ? isnan(got[i]) :
			    float_to_bits(got[i]) == float_to_bits(half_to_float(i)));
	assert_true(got[PATTERNS - 3] == 0);

	for (u32 first = 0; first < 40; first++)
		for (u32 atoms = 1; atoms < 40; atoms++)
			assert_int_equal(movers->peak((u8 *)&from[HALF_SIGN + first], atoms),
					 first + atoms * ATOM_HALVES - 1);
}

static void widening_finds_what_is_not_finite(void **state)
{
	enum { COUNT = 5 * RUN_CHANNELS + 3 };
	static const u16 fillers[] = { 0, HALF_INFINITY - 1 };
	static const u16 faults[] = { HALF_INFINITY, HALF_INFINITY | HALF_SIGN, HALF_INFINITY + 1 };
	const struct movers *movers = *state;
	float got[COUNT];
	u16 from[COUNT];

	for (size_t filler = 0; filler < ARRAY_SIZE(fillers); filler++) {
		for (u32 i = 0; i < COUNT; i++)
			from[i] = fillers[filler];
		assert_true(movers->to_f32((u8 *)got, (u8 *)from, COUNT));
		for (u32 i = 0; i < COUNT * ARRAY_SIZE(faults); i++) {
			from[i % COUNT] = faults[i / COUNT];
			assert_false(movers->to_f32((u8 *)got, (u8 *)from, COUNT));
			from[i % COUNT] = fillers[filler];
		}
	}
}

static void transposing(void **state __maybe_unused)
{
	enum { MOST = 20, STRIDE = MOST * ATOM_BYTES + 5 };
	u8 from[MOST * STRIDE], got[MOST * (STRIDE + 2)], want[sizeof(got)];
	u64 seed = 0;

	for (size_t i = 0; i < sizeof(from); i++)
		from[i] = seeded_bits(&seed);
	for (u32 shape = 0; shape < 2 * MOST * MOST; shape++) {
		u32 lines = shape / MOST % MOST, atoms = shape % MOST;
		size_t stride = shape < MOST * MOST ? STRIDE - 2 : STRIDE + 2;

		memset(got, 0, sizeof(got));
		memset(want, 0, sizeof(want));
		for (u32 i = 0; i < lines * atoms; i++)
			memcpy(want + i % atoms * stride + i / atoms * ATOM_BYTES,
			       from + i / atoms * STRIDE + i % atoms * ATOM_BYTES, ATOM_BYTES);
		transpose_atoms(got, stride, from, STRIDE, lines, atoms);
		assert_memory_equal(got, want, sizeof(got));
	}
}

#define TEST(function, movers) { #function " " #movers, function, NULL, NULL, (void *)&(movers) }

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(transposing),
		TEST(every_16_bit_pattern, portable_movers),
		TEST(floats_around_every_tie, portable_movers),
		TEST(widening_and_peaks, portable_movers),
		TEST(widening_finds_what_is_not_finite, portable_movers),
#ifdef __aarch64__
		TEST(every_16_bit_pattern, neon_movers),
		TEST(floats_around_every_tie, neon_movers),
		TEST(widening_and_peaks, neon_movers),
		TEST(widening_finds_what_is_not_finite, neon_movers),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
