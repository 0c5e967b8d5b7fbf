// SPDX-License-Identifier: MIT
/* The model's arithmetic and leftover state, where the conformance vectors do not pin them. */
#include <math.h>
#include <stdlib.h>

#include "rig.h"

static void fp16_conversion_is_exact_and_rounds_to_even(void **state __maybe_unused)
{
	for (u32 half = 0; half < HALF_INFINITY; half++) {
		int exponent = half >> 10;
		float step = ldexpf(1, max(exponent, 1) - 25);
		float value = step * (half % 1024 + (exponent ? 1024 : 0)), tie = value + step / 2;

		assert_true(half_to_float(half) == value);
		assert_true(half_to_float(half | HALF_SIGN) == -value);
		assert_int_equal(half_from_float(-value), half | HALF_SIGN);
		assert_int_equal(half_from_float(nextafterf(tie, 0)), half);
		assert_int_equal(half_from_float(tie), half + half % 2);
		assert_int_equal(half_from_float(nextafterf(tie, INFINITY)), half + 1);
	}
	assert_int_equal(half_from_float(1e30f), HALF_INFINITY);
	assert_true(half_to_float(HALF_INFINITY) == INFINITY);
	assert_true(isnan(half_to_float(half_from_float(NAN))));
}

/* 2^24 + 1 + 1 is exact within one run of 32 products, and loses both ones across three. */
static void products_round_once_per_run(void **state __maybe_unused)
{
	fill_fp16(&rig.a, 96, 1);
	rig.a.f16[0] = half_from_float(4096);
	for (int kernel = 0; kernel < 2; kernel++)
		rig.b.f16[32 * kernel] = half_from_float(4096);
	rig.b.f16[1] = half_from_float(1);
	rig.b.f16[2] = half_from_float(1);
	rig.b.f16[512 + 32] = half_from_float(1);
	rig.b.f16[1024 + 32] = half_from_float(1);
	end_task(put_matmul(&rig.words, (struct matmul){ 1, 96, 16, A, B, C, false }));
	assert_done(0);
	assert_true(rig.c.f32[0] == 16777218.0f);
	assert_true(rig.c.f32[1] == 16777216.0f);
}

/* Products of these are whole multiples of 2^-36, so 64 bits sum a run of them exactly. */
static void fill_randomly(union buffer *buffer, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer->f16[i] = (7 << 10) + random() % (10 << 10) + (random() & HALF_SIGN);
}

static float dot_product(u32 m, u32 n, struct matmul shape)
{
	float sum = 0;

	for (u32 run = 0; run < shape.k; run += 32) {
		const u16 *weights = rig.b.f16 + n / 16 * 16 * shape.k + run * 16 + n % 16 * 32;
		s64 exact = 0;

		for (u32 k = run; k < run + 32; k++)
			exact += ldexp(half_to_float(rig.a.f16[(k / 8 * shape.m + m) * 8 + k % 8]) *
				       half_to_float(*weights++), 36);
		sum += ldexpf(exact, -36);
	}
	return sum;
}

static void a_matmul_has_the_bits_of_the_rule_on_any_host(void **state __maybe_unused)
{
	const struct matmul shape = { 531, 96, 48, A, B, C, false };
	u32 engines = put_matmul(&rig.words, shape);

	fill_randomly(&rig.a, shape.m * shape.k);
	fill_randomly(&rig.b, shape.n * shape.k);
	put(&rig.words, CNA_CBUF_CON0, 0x84);
	end_task(engines);
	assert_done(0);
	for (u32 m = 0; m < shape.m; m++)
		for (u32 n = 0; n < shape.n; n++)
			assert_int_equal(rig.c.i32[(n / 4 * shape.m + m) * 4 + n % 4],
					 (s32)float_to_bits(dot_product(m, n, shape)));
}

/* Results that allbilly/rknpu-fpga read from a board, and its rule for signs. */
static void division_matches_silicon(void **state __maybe_unused)
{
	static const u16 cases[][3] = {
		{ 0x4c80, 0x4700, 0x4124 }, { 0x5240, 0x4700, 0x4724 }, { 0x7bff, 0x4900, 0x6e66 },
		{ 0x0003, 0x4000, 0x0002 }, { 0x8003, 0x4000, 0x8002 }, { 0x3c00, 0x8000, 0x7c00 },
		{ 0x0000, 0x8000, 0x7c00 }, { 0x8000, 0x0000, 0xfc00 }, { 0x7c00, 0xfc00, 0x7c00 },
		{ 0x7c00, 0xbc00, 0x7c00 }, { 0x3c00, 0xfc00, 0x0000 }, { 0x0000, 0xbc00, 0x0000 },
		{ 0x0001, 0xfbff, 0x8000 }, { 0x7bff, 0x8001, 0xfc00 }, { 0x3c00, 0xc000, 0xb800 },
	};
	u32 engines = put_add(&rig.words, 2, A, B, C);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig.a.f16[i] = cases[i][0];
		rig.b.f16[i] = cases[i][1];
	}
	put(&rig.words, DPU_EW_CFG, EW_DIVIDE_FP16);
	put(&rig.words, DPU_OUT_CVT_SCALE, 1);
	put(&rig.words, RDMA_FEATURE_MODE_CFG, 0x17841);
	end_task(engines);
	assert_done(0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(rig.c.f16[i], cases[i][2]);
	assert_true(isnan(half_to_float(rig.c.f16[ARRAY_SIZE(cases)])));
}

static void bs_adds_first_and_bn_multiplies_first(void **state __maybe_unused)
{
	u32 engines = put_add(&rig.words, 1, A, B, C);

	rig.a.f16[0] = half_from_float(1);
	rig.a.f16[1] = half_from_float(-9);
	rig.a.f16[2] = half_from_float(9);
	put(&rig.words, DPU_BS_CFG, 0x20080);
	put(&rig.words, DPU_BS_ALU_CFG, float_to_bits(2));
	put(&rig.words, DPU_BS_MUL_CFG, half_from_float(3) << 16);
	put(&rig.words, DPU_BS_RELUX_CMP_VALUE, float_to_bits(20));
	put(&rig.words, DPU_BN_CFG, 0x40040);
	put(&rig.words, DPU_BN_ALU_CFG, float_to_bits(5));
	put(&rig.words, DPU_BN_MUL_CFG, half_from_float(7) << 16);
	end_task(engines);
	assert_done(0);
	assert_fp16(rig.c.f16[0], (1 + 2) * 3 * 7 - 5);
	assert_fp16(rig.c.f16[1], 0 * 7 - 5);
	assert_fp16(rig.c.f16[2], 20 * 7 - 5);
}

/* Row 0 of an int8 product is then 1, -1, 3, -3, 5... */
static u32 put_odd_products(void)
{
	rig.a.i8[0] = 1;
	for (int n = 0; n < 32; n++)
		rig.b.i8[32 * n] = n % 2 ? -n : n + 1;
	new_chain();
	return put_matmul(&rig.words, (struct matmul){ 1, 32, 32, A, B, C, true });
}

static void the_output_converter_has_three_roundings(void **state __maybe_unused)
{
	static const struct {
		u32 mode;
		s32 want[4];
	} cases[] = {
		{ 0, { 2, 0, 2, 0 } },
		{ DPU_OUT_CVT_SHIFT_CVT_ROUND, { 2, 0, 3, -1 } },
		{ DPU_OUT_CVT_SHIFT_CVT_TYPE, { 1, 0, 2, -1 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 engines = put_odd_products();

		put(&rig.words, DPU_OUT_CVT_OFFSET, 1);
		put(&rig.words, DPU_OUT_CVT_SHIFT, cases[i].mode | 1);
		end_task(engines);
		assert_done(0);
		assert_memory_equal(rig.c.i32, cases[i].want, sizeof(cases[i].want));
	}
}

static void per_channel_operands_come_in_records_of_eight(void **state __maybe_unused)
{
	u32 engines = put_odd_products();
	s16 *second_record = (s16 *)&rig.d.i8[64];

	rig.d.i32[16 + 1] = 100;
	second_record[16 + 1] = 5;
	second_record[24 + 1] = -6;
	put(&rig.words, DPU_DATA_FORMAT, 0x80000020);
	put(&rig.words, DPU_BS_CFG, 0x20140);
	put(&rig.words, DPU_BS_MUL_CFG, 0x101);
	put(&rig.words, DPU_BS_OW_CFG, 0x7fd);
	put(&rig.words, RDMA_DATA_CUBE_CHANNEL, 31);
	put(&rig.words, RDMA_BRDMA_CFG, 0xe);
	put(&rig.words, RDMA_BS_BASE_ADDR, D);
	put(&rig.words, RDMA_ERDMA_CFG, 1);
	put(&rig.words, RDMA_FEATURE_MODE_CFG, 0x7810);
	end_task(engines | NPU_ENABLE_RDMA);
	assert_done(0);
	assert_int_equal(rig.c.i32[9], (-9 + 100 + 5 * 1) * -6 / 4);
}

static void a_zero_from_the_lut_becomes_a_spike(void **state __maybe_unused)
{
	u32 engines;

	rig.a.f16[1] = half_from_float(1001);
	rig.a.f16[2] = half_from_float(-20000);
	put_lut_upload(&rig.words);
	engines = put_lut(&rig.words, 1, A, C);
	put(&rig.words, DPU_OUT_CVT_SHIFT, FIELD_PREP(DPU_OUT_CVT_SHIFT_MINUS_EXP, 10));
	end_task(engines);
	assert_done(0);
	assert_fp16(rig.c.f16[0], 128);
	assert_fp16(rig.c.f16[1], 1001.0f / 1024);
	assert_fp16(rig.c.f16[2], -16);
}

/* Tables of 100 throughout, but that LO starts 100, 103, 100. Looks up the first @count of A. */
static void look_up(const float *inputs, size_t count, u32 slope_below)
{
	u32 engines;

	for (size_t i = 0; i < count; i++)
		rig.a.f16[i] = half_from_float(inputs[i]);
	for (u32 table = 0; table < 2; table++) {
		put(&rig.words, DPU_LUT_ACCESS_CFG,
		    DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE | table << 16);
		for (u32 entry = 0; entry < 513; entry++)
			put(&rig.words, DPU_LUT_ACCESS_DATA, table && entry == 1 ? 103 : 100);
	}
	engines = put_lut(&rig.words, 1, A, C);
	put(&rig.words, DPU_LUT_LE_SLOPE_SCALE, slope_below);
	end_task(engines);
	assert_done(0);
}

static void interpolation_rounds_down_on_either_slope(void **state __maybe_unused)
{
	static const float inputs[] = { 10, 11, 31, 32, 33, 43, 63 };
	static const float want[] = { 100, 101, 102, 103, 102, 101, 100 };

	look_up(inputs, ARRAY_SIZE(inputs), 0);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		assert_fp16(rig.c.f16[i], want[i]);
}

static void the_slope_below_the_table_stops_at_zero(void **state __maybe_unused)
{
	static const float inputs[] = { -16384, -16400, -16432, -16448, -60000 };
	static const float want[] = { 100, 68, 4, 0, 0 };

	look_up(inputs, ARRAY_SIZE(inputs), 2);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		assert_fp16(rig.c.f16[i], want[i]);
}

static void min_pooling_takes_the_least(void **state __maybe_unused)
{
	for (int pixel = 0; pixel < 16; pixel++)
		rig.a.f16[8 * pixel] = half_from_float(20 - pixel);
	end_task(put_pool(&rig.words, A, C));
	assert_done(0);
	assert_fp16(rig.c.f16[0], 15);
	assert_fp16(rig.c.f16[24], 5);
}

static float multiply(float input, float weight, u32 reuse)
{
	u32 engines;

	fill_fp16(&rig.a, 32, input);
	fill_fp16(&rig.b, 512, weight);
	new_chain();
	engines = put_matmul(&rig.words, (struct matmul){ 1, 32, 16, A, B, C, false });
	put(&rig.words, CNA_CBUF_CON0, 0xb1 | reuse);
	end_task(engines);
	assert_done(0);
	return rig.c.f32[0] / 32;
}

static void cbuf_rows_may_be_wider_than_the_input(void **state __maybe_unused)
{
	u32 engines = put_matmul(&rig.words, (struct matmul){ 2, 32, 16, A, B, C, false });

	rig.a.f16[8] = half_from_float(3);
	rig.b.f16[0] = half_from_float(5);
	put(&rig.words, CNA_DATA_SIZE0, 2 << 16 | 2);
	put(&rig.words, CNA_CBUF_CON1, 2);
	end_task(engines);
	assert_done(0);
	assert_true(rig.c.f32[4] == 15);
}

static void power_cycle_core_0(void)
{
	for (int core = NPU_CORES; core--;)
		set_board(NPU_BOARD_POWER(NPU_BOARD_DOMAIN(core)), 0);
	set_board(NPU_BOARD_POWER(NPU_BOARD_DOMAIN(0)), 1);
	machine_reset(rig.machine, 0);
}

static void cbuf_survives_kicks_and_resets_but_not_power(void **state __maybe_unused)
{
	float lost;

	assert_true(multiply(2, 3, 0) == 6);
	assert_true(multiply(5, 7, CNA_CBUF_CON0_WEIGHT_REUSE) == 15);
	assert_int_equal(stat_of("weight_read="), 1024);
	machine_reset(rig.machine, 0);
	npu_zero_registers(rig.npu, 0);
	assert_true(multiply(9, 7, CNA_CBUF_CON0_DATA_REUSE) == 35);
	power_cycle_core_0();
	npu_zero_registers(rig.npu, 0);
	lost = multiply(5, 7, CNA_CBUF_CON0_DATA_REUSE);
	assert_true(lost != 35 && lost != 0);
}

static void registers_hold_garbage_after_power_or_a_scramble(void **state __maybe_unused)
{
	u32 first;

	power_cycle_core_0();
	assert_int_not_equal(read_reg(0, DPU_DST_BASE_ADDR), 0);
	npu_scramble(rig.npu, 0, 1);
	first = read_reg(0, DPU_DST_BASE_ADDR);
	npu_scramble(rig.npu, 0, 2);
	assert_int_not_equal(read_reg(0, DPU_DST_BASE_ADDR), first);
	npu_scramble(rig.npu, 0, 1);
	assert_int_equal(read_reg(0, DPU_DST_BASE_ADDR), first);
}

static void a_task_inherits_from_two_tasks_back(void **state __maybe_unused)
{
	fill_fp16(&rig.a, 8, 1);
	fill_fp16(&rig.b, 8, 2);
	end_task(put_add(&rig.words, 1, A, A, C));
	end_task(put_add(&rig.words, 1, B, B, C));
	put(&rig.words, DPU_S_POINTER, 0xe);
	put(&rig.words, RDMA_S_POINTER, 0xe);
	put(&rig.words, DPU_DST_BASE_ADDR, D);
	end_task(NPU_ENABLE_DPU | NPU_ENABLE_RDMA);
	assert_done(0);
	assert_fp16(rig.d.f16[0], 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fp16_conversion_is_exact_and_rounds_to_even),
		rig_test(products_round_once_per_run),
		rig_test(a_matmul_has_the_bits_of_the_rule_on_any_host),
		rig_test(division_matches_silicon),
		rig_test(bs_adds_first_and_bn_multiplies_first),
		rig_test(the_output_converter_has_three_roundings),
		rig_test(per_channel_operands_come_in_records_of_eight),
		rig_test(a_zero_from_the_lut_becomes_a_spike),
		rig_test(interpolation_rounds_down_on_either_slope),
		rig_test(the_slope_below_the_table_stops_at_zero),
		rig_test(min_pooling_takes_the_least),
		rig_test(cbuf_rows_may_be_wider_than_the_input),
		rig_test(cbuf_survives_kicks_and_resets_but_not_power),
		rig_test(registers_hold_garbage_after_power_or_a_scramble),
		rig_test(a_task_inherits_from_two_tasks_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
