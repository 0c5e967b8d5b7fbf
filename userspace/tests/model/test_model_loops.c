// SPDX-License-Identifier: MIT
/* The fast loops give the bits of the portable ones, and of the arithmetic that they stand for. */
#include <stdlib.h>

#include "rig.h"

/* Where @rare is 0, any bits at all; else infinities and NaNs only once in so many. */
static void fill_bits(union buffer *buffer, size_t count, u32 rare)
{
	for (size_t i = 0; i < count; i++) {
		buffer->f16[i] = random();
		if (rare && random() % rare && (buffer->f16[i] & HALF_INFINITY) == HALF_INFINITY)
			buffer->f16[i] &= ~BIT(14);
	}
}

static void assert_same_both_ways(u32 engines, size_t size)
{
	end_task(engines);
	control("simd=off");
	assert_done(0);
	memcpy(&rig.d, &rig.c, size);
	memset(&rig.c, 0x55, size);
	control("simd=on");
	assert_done(0);
	assert_memory_equal(&rig.c, &rig.d, size);
	new_chain();
}

/* Each height divides into blocks of pixels in its own way. */
static void matmuls_agree_at_every_small_height(void **state __maybe_unused)
{
	for (u32 m = 1; m <= 11; m++) {
		for (int int8 = 0; int8 < 2; int8++) {
			const struct matmul shape = { m, 160, 64, A, B, C, int8 };

			fill_bits(&rig.a, shape.m * shape.k, 64);
			fill_bits(&rig.b, shape.n * shape.k, 64);
			assert_same_both_ways(put_matmul(&rig.words, shape),
					      m * shape.n * sizeof(u32));
		}
	}
}

/* 2^30 + 2^-24 - 2^30 is 0 in a double, but 2^-24 if the large terms meet first. */
static void a_run_is_summed_from_its_first_channel(void **state __maybe_unused)
{
	static const float values[] = { 32768, 1.0f / 4096, 32768 };

	for (u32 k = 0; k < 3; k++) {
		rig.a.f16[7 * k] = half_from_float(values[k]);
		rig.b.f16[7 * k] = half_from_float(k == 2 ? -values[k] : values[k]);
	}
	assert_same_both_ways(put_matmul(&rig.words, (struct matmul){ 1, 32, 16, A, B, C, false }),
			      16 * sizeof(float));
	assert_int_equal(rig.c.i32[0], 0);
}

static void every_half_widens_and_narrows_alike(void **state __maybe_unused)
{
	static const u32 operations[] = { EW_ADD_FP16, EW_MULTIPLY_FP16 };

	for (u32 i = 0; i <= UINT16_MAX; i++)
		rig.a.f16[i] = i;
	fill_bits(&rig.b, UINT16_MAX + 1, 0);
	for (u32 part = 0; part < 4; part++) {
		u32 engines = put_add(&rig.words, 4096, A + part % 2 * 65536, B, C);

		put(&rig.words, DPU_EW_CFG, operations[part / 2]);
		assert_same_both_ways(engines, 65536);
	}
}

static void every_half_looks_up_alike(void **state __maybe_unused)
{
	for (u32 i = 0; i <= UINT16_MAX; i++)
		rig.a.f16[i] = i;
	for (u32 part = 0; part < 2; part++) {
		for (u32 entry = 0; entry < 2 * 513; entry++) {
			if (entry % 513 == 0)
				put(&rig.words, DPU_LUT_ACCESS_CFG,
				    DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE | entry / 513 << 16);
			put(&rig.words, DPU_LUT_ACCESS_DATA, random() & UINT16_MAX);
		}
		assert_same_both_ways(put_lut(&rig.words, 4096, A + part * 65536, C), 65536);
	}
}

/* @numerator / 2^@shift, rounded by the rule in integers. */
static s32 divide_and_saturate(__int128 numerator, u32 shift, bool away, s32 then_add)
{
	__int128 unit = (__int128)1 << shift, whole = numerator >> shift;
	__int128 twice_rest = 2 * (numerator - whole * unit);

	whole += twice_rest > unit || (twice_rest == unit && (away ? whole >= 0 : whole & 1));
	whole += then_add;
	return whole > INT32_MAX ? INT32_MAX : whole < INT32_MIN ? INT32_MIN : (s32)whole;
}

static s32 random_of_any_size(u32 bits)
{
	return (s32)((u32)random() << 1) >> (32 - bits + random() % bits);
}

static void the_output_converter_is_exact_at_any_size(void **state __maybe_unused)
{
	rig.a.i8[0] = 1;
	for (int n = 0; n < 32; n++)
		rig.b.i8[32 * n] = (s8)(n - 16);
	for (u32 round = 0; round < 3000; round++) {
		const s32 bias = random_of_any_size(31), offset = random_of_any_size(32);
		const s32 scale = random_of_any_size(16);
		const u32 shift = random() % (round % 2 ? 4 : 70), mode = round % 3;
		u32 engines;

		new_chain();
		engines = put_matmul(&rig.words, (struct matmul){ 1, 32, 32, A, B, C, true });
		put(&rig.words, DPU_BS_CFG, 0x20050);
		put(&rig.words, DPU_BS_ALU_CFG, bias);
		put(&rig.words, DPU_OUT_CVT_OFFSET, offset);
		put(&rig.words, DPU_OUT_CVT_SCALE, (u16)scale);
		put(&rig.words, DPU_OUT_CVT_SHIFT, mode << 30 | shift);
		end_task(engines);
		assert_done(0);
		for (int n = 0; n < 32; n++) {
			__int128 value = bias + n - 16, unit = (__int128)1 << shift;
			__int128 numerator = (mode == 2 ? value + offset : value) * scale +
					     (mode ? 0 : offset * unit);
			s32 want = divide_and_saturate(numerator, shift, mode == 1,
						       mode == 1 ? offset : 0);

			assert_int_equal(rig.c.i32[n], want);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(matmuls_agree_at_every_small_height),
		rig_test(a_run_is_summed_from_its_first_channel),
		rig_test(every_half_widens_and_narrows_alike),
		rig_test(every_half_looks_up_alike),
		rig_test(the_output_converter_is_exact_at_any_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
