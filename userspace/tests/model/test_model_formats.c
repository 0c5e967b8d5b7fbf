// SPDX-License-Identifier: MIT
/* The forms of convolution that rocket's clients send, against plain sums. */
#include <stdlib.h>

#include "rig.h"

#define M 5U

static void fill_bytes(union buffer *buffer, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer->i8[i] = (s8)random();
}

/* From a matmul of @k by @n with the same output, to one of @bits-bit values in @precision. */
static void put_precision(u32 precision, u32 bits, u32 k, u32 n, u32 dpu_format)
{
	put(&rig.words, CNA_CONV_CON1, precision << 7 | precision << 4);
	put(&rig.words, CNA_WEIGHT_SIZE0, n * k * bits / 8);
	put(&rig.words, CNA_WEIGHT_SIZE1, k * bits / 8);
	put(&rig.words, CNA_CBUF_CON1, DIV_ROUND_UP(k * bits / 8, 64));
	put(&rig.words, CORE_MISC_CFG, precision << 8 | (precision != NPU_PRECISION_INT4));
	put(&rig.words, DPU_DATA_FORMAT, dpu_format);
}

static int nibble(const union buffer *buffer, u32 index)
{
	int bits = (u8)buffer->i8[index / 2] >> 4 * (index % 2) & 15;

	return bits < 8 ? bits : bits - 16;
}

static u32 put_int4(u32 k, u32 n)
{
	u32 engines = put_matmul(&rig.words, (struct matmul){ M, k, n, A, B, C, true });

	put_precision(NPU_PRECISION_INT4, 4, k, n, 0x38000006);
	put(&rig.words, DPU_BS_OW_CFG, 0x7fe);
	return engines;
}

static void int4_has_tiles_of_64_kernels(void **state __maybe_unused)
{
	const u32 inputs = 96, outputs = 128;
	const s16 *got = (const s16 *)rig.c.f16;

	fill_bytes(&rig.a, M * inputs / 2);
	fill_bytes(&rig.b, outputs * inputs / 2);
	end_task(put_int4(inputs, outputs));
	assert_done(0);
	for (u32 i = 0; i < M * outputs; i++) {
		u32 m = i / 8 % M, n = i / 8 / M * 8 + i % 8;
		int sum = 0;

		for (u32 k = 0; k < inputs; k++)
			sum += nibble(&rig.a, (k / 32 * M + m) * 32 + k % 32) *
			       nibble(&rig.b, n / 64 * 64 * inputs + k / 32 * 2048 + n % 64 * 32 +
					      k % 32);
		assert_int_equal(got[i], sum);
	}
}

static void int4_sums_saturate_and_do_not_chain(void **state __maybe_unused)
{
	memset(rig.a.i8, 0x88, M * 1024 / 2);
	memset(rig.b.i8, 0x88, 64 * 1024 / 2);
	end_task(put_int4(1024, 64));
	assert_done(0);
	assert_int_equal(rig.c.f16[0], INT16_MAX);

	end_task(put_int4(1024, 64));
	run_on(0);
	assert_complaint("task 1: integer convolutions chained");
}

/* Whole numbers past fp16's range, whose sums are exact in fp32. */
static float large_number(void)
{
	return (float)(random() % 255 - 127) * 4096;
}

static void check_floats(u32 inputs, u32 outputs, u32 lanes, u32 run, const float *a,
			 const float *b)
{
	for (u32 i = 0; i < M * outputs; i++) {
		u32 m = i / 4 % M, n = i / 4 / M * 4 + i % 4;
		float sum = 0;

		for (u32 k = 0; k < inputs; k++)
			sum += a[(k / lanes * M + m) * lanes + k % lanes] *
			       b[n / 16 * 16 * inputs + (k / run * 16 + n % 16) * run + k % run];
		assert_true(rig.c.f32[i] == sum);
	}
}

static void bf16_has_the_layout_of_fp16(void **state __maybe_unused)
{
	enum { K = 96, N = 32 };
	u32 engines = put_matmul(&rig.words, (struct matmul){ M, K, N, A, B, C, false });
	float a[N * K], b[N * K];

	for (u32 i = 0; i < N * K; i++) {
		a[i] = large_number();
		b[i] = large_number();
		rig.a.f16[i] = float_to_bits(a[i]) >> 16;
		rig.b.f16[i] = float_to_bits(b[i]) >> 16;
	}
	put_precision(NPU_PRECISION_BF16, 16, K, N, 0xac000003);
	end_task(engines);
	assert_done(0);
	check_floats(K, N, 8, 32, a, b);
}

static void tf32_has_runs_of_16_and_drops_13_bits(void **state __maybe_unused)
{
	enum { K = 48, N = 32 };
	u32 engines = put_matmul(&rig.words, (struct matmul){ M, K, N, A, B, C, false });
	float a[N * K], b[N * K];

	for (u32 i = 0; i < N * K; i++) {
		a[i] = large_number();
		b[i] = large_number();
		rig.a.f32[i] = float_from_bits(float_to_bits(a[i]) | 0x1fff);
		rig.b.f32[i] = float_from_bits(float_to_bits(b[i]) | 0x1fff);
	}
	put_precision(NPU_PRECISION_TF32, 32, K, N, 0xb4000005);
	end_task(engines);
	assert_done(0);
	check_floats(K, N, 4, 16, a, b);
}

static void rare_types_are_known_only_in_a_plain_matmul(void **state)
{
	static const struct {
		u32 reg, value;
		const char *cause;
	} rows[] = {
		{ DPU_DATA_FORMAT, 0x98000006, "precision 6 into 4" },
		{ DPU_BN_CFG, 0x12, "no stage of the DPU" },
		{ CORE_CLIP_TRUNCATE, 1, "known only in int8" },
		{ CNA_WEIGHT_SIZE2, 0x01010020, "partial group" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		u32 engines = put_int4(64, 64);

		put(&rig.words, rows[i].reg, rows[i].value);
		end_task(engines);
		run_on(0);
		assert_complaint(rows[i].cause);
		rig_tear_down(state);
		rig_set_up(state);
	}
}

/* The sums are 5, 7 and -5, the weights' zero point adds 4 to each, and the bias 100. */
static void the_core_shifts_the_sum_before_the_bias(void **state __maybe_unused)
{
	static const struct {
		u32 clip_truncate;
		s32 want[3];
	} rows[] = {
		{ 0, { 109, 111, 99 } }, { 1, { 104, 106, 100 } },
		{ 1 | CORE_CLIP_TRUNCATE_ROUND_TYPE, { 105, 106, 99 } }, { 2, { 102, 103, 100 } },
	};

	rig.a.i8[0] = 1;
	rig.b.i8[0] = 5;
	rig.b.i8[32] = 7;
	rig.b.i8[64] = -5;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		u32 engines;

		new_chain();
		engines = put_matmul(&rig.words, (struct matmul){ 1, 32, 32, A, B, C, true });
		put(&rig.words, CORE_CLIP_TRUNCATE, rows[i].clip_truncate);
		put(&rig.words, DPU_BS_OW_OP, 4);
		put(&rig.words, DPU_BS_CFG, 0x20050);
		put(&rig.words, DPU_BS_ALU_CFG, 100);
		end_task(engines);
		assert_done(0);
		assert_memory_equal(rig.c.i32, rows[i].want, sizeof(rows[i].want));
	}
}

static enum machine_outcome run_alone(void **state, u32 engines, const char *complaint)
{
	enum machine_outcome outcome;

	end_task(engines);
	outcome = run_on(0);
	if (complaint)
		assert_complaint(complaint);
	rig_tear_down(state);
	rig_set_up(state);
	return outcome;
}

/* One row of eight pixels, from int8 to int8. */
static u32 put_row(u32 channels, u32 entries)
{
	u32 engines = put_matmul(&rig.words, (struct matmul){ 1, channels, 32, A, B, C, true });
	const u32 settings[][2] = {
		{ CNA_DATA_SIZE0, 8 << 16 | 1 }, { CNA_FC_DATA_SIZE0, 8 << 16 | 1 },
		{ CNA_DATA_SIZE2, 8 }, { CNA_DATA_SIZE3, 8 }, { CNA_CBUF_CON1, entries },
		{ CNA_DMA_CON1, 32 }, { CNA_DMA_CON2, -24 & CNA_DMA_CON2_SURF_STRIDE },
		{ CORE_DATAOUT_SIZE_0, 7 }, { DPU_DATA_CUBE_WIDTH, 7 }, { DPU_DATA_FORMAT, 0 },
		{ DPU_BS_OW_CFG, 0x124 }, { DPU_DST_SURF_STRIDE, 128 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		put(&rig.words, settings[i][0], settings[i][1]);
	return engines;
}

static void only_three_atoms_take_a_whole_entry(void **state)
{
	static const u32 rows[][3] = {
		{ 16, 2, 8 }, { 32, 4, 8 }, { 48, 8, 6 }, { 80, 10, 16 }, { 112, 16, 14 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_int_equal(run_alone(state, put_row(rows[i][0], rows[i][1]), NULL),
				 MACHINE_DONE);
		run_alone(state, put_row(rows[i][0], rows[i][2]), "DATA_ENTRIES should be");
	}
}

static void weights_need_the_fewer_banks_of_resident_and_streamed(void **state)
{
	static const struct {
		u32 k, n, banks;
		bool int8;
	} rows[] = {
		{ 704, 16, 1, false }, { 736, 16, 2, false }, { 1280, 16, 2, false },
		{ 1760, 16, 3, false }, { 1280, 64, 3, false }, { 512, 512, 2, false },
		{ 1024, 32, 2, true }, { 1056, 32, 3, true }, { 64, 4096, 3, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		for (u32 banks = rows[i].banks - 1; banks <= rows[i].banks; banks++) {
			u32 engines = put_matmul(&rig.words, (struct matmul){
				1, rows[i].k, rows[i].n, A, B, C, rows[i].int8 });

			put(&rig.words, CNA_CBUF_CON0, banks << 4 | (12 - banks));
			assert_int_equal(run_alone(state, engines, NULL),
					 banks == rows[i].banks ? MACHINE_DONE : MACHINE_SILENT);
		}
	}
}

static void stray_words_are_harmless_only_where_they_were_seen(void **state)
{
	for (int int8 = 0; int8 < 2; int8++) {
		u32 engines = put_matmul(&rig.words, (struct matmul){ 1, 32, 32, A, B, C, int8 });

		put(&rig.words, RDMA_S_POINTER, 0);
		put(&rig.words, CNA_CVT_CON0, CNA_CVT_CON0_CVT_BYPASS);
		assert_int_equal(run_alone(state, engines, int8 ? "unsigned" : NULL),
				 int8 ? MACHINE_SILENT : MACHINE_DONE);
	}
	for (u32 value = 1; value <= 2; value++) {
		u32 engines = put_pool(&rig.words, A, C);

		put(&rig.words, PPU_RDMA_OPERATION_ENABLE, value);
		assert_int_equal(run_alone(state, engines, value == 1 ? NULL : "no known setting"),
				 value == 1 ? MACHINE_DONE : MACHINE_SILENT);
	}
}

static void registers_can_come_up_as_zero(void **state __maybe_unused)
{
	machine_reset(rig.machine, 0);
	assert_int_not_equal(read_reg(0, DPU_LUT_LE_END), 0);
	control("zero-registers=on");
	assert_int_equal(read_reg(0, DPU_LUT_LE_END), 0);
	write_reg(0, DPU_LUT_LE_END, 7);
	machine_reset(rig.machine, 0);
	assert_int_equal(read_reg(0, DPU_LUT_LE_END), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(int4_has_tiles_of_64_kernels),
		rig_test(int4_sums_saturate_and_do_not_chain),
		rig_test(bf16_has_the_layout_of_fp16),
		rig_test(tf32_has_runs_of_16_and_drops_13_bits),
		rig_test(rare_types_are_known_only_in_a_plain_matmul),
		rig_test(the_core_shifts_the_sum_before_the_bias),
		rig_test(only_three_atoms_take_a_whole_entry),
		rig_test(weights_need_the_fewer_banks_of_resident_and_streamed),
		rig_test(stray_words_are_harmless_only_where_they_were_seen),
		rig_test(registers_can_come_up_as_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
