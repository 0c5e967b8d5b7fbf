// SPDX-License-Identifier: MIT
/* The model is strict: one wrong setting in a good task hangs it or draws a complaint. */
#include "rig.h"

enum base { MATMUL, MATMUL_INT8, WIDE_MATMUL, ADD, LUT, POOL, BASES };
enum result { HANGS, COMPLAINS };

static const struct rule {
	enum base base;
	u32 reg, value;
	enum result result;
	const char *cause;
} rules[] = {
	{ MATMUL, CNA_CONV_CON1, 0x10120, COMPLAINS, "DECONV is set" },
	{ MATMUL, CNA_CONV_CON2, BIT(29), COMPLAINS, "CNA_CONV_CON2" },
	{ MATMUL, CNA_DCOMP_CTRL, 1, COMPLAINS, "CNA_DCOMP_CTRL" },
	{ MATMUL, CNA_CONV_CON1, 0x121, COMPLAINS, "CONV_MODE 1" },
	{ MATMUL, CORE_MISC_CFG, 1, HANGS, "precisions of the CNA" },
	{ MATMUL, CNA_CVT_CON0, 0xa, COMPLAINS, "converted or unsigned" },
	{ MATMUL, CNA_CONV_CON3, 8, COMPLAINS, "along the width is zero" },
	{ MATMUL, CNA_PAD_CON0, 1, COMPLAINS, "does not give an output" },
	{ MATMUL, CNA_FC_DATA_SIZE0, 0x10005, COMPLAINS, "fetches one input size" },
	{ MATMUL, DPU_DATA_CUBE_HEIGHT, 2, HANGS, "output sizes" },
	{ MATMUL, CNA_FC_DATA_SIZE1, 32, COMPLAINS, "input channels" },
	{ MATMUL, CNA_WEIGHT_SIZE2, 0x01010018, COMPLAINS, "partial group" },
	{ MATMUL, CORE_DATAOUT_SIZE_1, 15, HANGS, "channel counts" },
	{ MATMUL, CNA_DMA_CON1, 8, COMPLAINS, "no known cube" },
	{ MATMUL, CNA_WEIGHT_SIZE0, 16, COMPLAINS, "weight sizes" },
	{ MATMUL, CNA_CBUF_CON0, 0xa1, COMPLAINS, "not CBUF's 12" },
	{ MATMUL, CNA_CBUF_CON0, 0xc0, COMPLAINS, "overflows" },
	{ MATMUL, CNA_CBUF_CON0, 0x1b1, COMPLAINS, "FC_DATA_BANK" },
	{ MATMUL, CNA_CBUF_CON1, 3, COMPLAINS, "DATA_ENTRIES should be 2" },
	{ MATMUL, CNA_FEATURE_DATA_ADDR, A + 8, COMPLAINS, "multiple of 16" },
	{ MATMUL, CNA_DCOMP_ADDR0, -16, COMPLAINS, "passes 4 GiB" },
	{ MATMUL, DPU_DATA_CUBE_NOTCH_ADDR, 1, COMPLAINS, "notches differ" },
	{ MATMUL, DPU_BS_OW_CFG, 0x126, COMPLAINS, "SIZE_E should be 3" },
	{ MATMUL, DPU_FEATURE_MODE_CFG, 0x1e5, HANGS, "FLYING_MODE" },
	{ MATMUL, DPU_BS_CFG, 0x20150, HANGS, "RDMA is off" },
	{ MATMUL, DPU_OUT_CVT_SCALE, 0x10001, COMPLAINS, "set for an fp32 output" },
	{ MATMUL, DPU_DATA_FORMAT, 0x88000002, COMPLAINS, "precision 2 into 4" },
	{ MATMUL, CNA_OPERATION_ENABLE, 1, COMPLAINS, "no known setting" },
	{ MATMUL, CNA_S_POINTER, 0x1000000e, HANGS, "name cores 1 and 0" },
	{ MATMUL, DPU_S_POINTER, 0, HANGS, "group that was not enabled" },
	{ MATMUL, PC_INTERRUPT_MASK, 0, COMPLAINS, "no known meaning" },
	{ MATMUL, 0x2010, 0, COMPLAINS, "no known setting" },
	{ MATMUL_INT8, CNA_CBUF_CON0, 0x1b, HANGS, "1 CBUF banks and need 2" },
	{ MATMUL_INT8, DPU_OUT_CVT_SHIFT, 0xc0000000, COMPLAINS, "both set" },
	{ WIDE_MATMUL, CNA_CBUF_CON0, 0x1b, HANGS, "1 CBUF banks and need 2" },
	{ WIDE_MATMUL, CNA_CBUF_CON0, 0x20b1, COMPLAINS, "do not fit their banks" },
	{ ADD, RDMA_ERDMA_CFG, 1, HANGS, "ERDMA is off" },
	{ ADD, DPU_EW_CFG, EW_OFF, HANGS, "ERDMA is on with nothing" },
	{ ADD, RDMA_FEATURE_MODE_CFG, 0x17859, HANGS, "MRDMA is off" },
	{ ADD, RDMA_FEATURE_MODE_CFG, 0x17d49, COMPLAINS, "COMB_USE 5" },
	{ ADD, RDMA_FEATURE_MODE_CFG, 0x7809, HANGS, "precisions of MRDMA" },
	{ ADD, RDMA_FEATURE_MODE_CFG, 0x17841, COMPLAINS, "widen and narrow" },
	{ ADD, RDMA_ERDMA_CFG, 0x80000008, HANGS, "mode 2" },
	{ ADD, RDMA_ERDMA_CFG, 8, COMPLAINS, "per-channel operand" },
	{ ADD, RDMA_ERDMA_CFG, 0x40000004, COMPLAINS, "size or mode" },
	{ ADD, RDMA_BRDMA_CFG, 2, HANGS, "BRDMA reads" },
	{ ADD, RDMA_DATA_CUBE_WIDTH, 0, HANGS, "RDMA and the DPU disagree" },
	{ ADD, DPU_BN_CFG, 0x20150, HANGS, "BN wants" },
	{ ADD, DPU_BS_CFG, 0x50, COMPLAINS, "no known ALU operation 0" },
	{ ADD, DPU_DATA_FORMAT, 0xa8000002, HANGS, "DPU's precisions" },
	{ ADD, DPU_DATA_CUBE_WIDTH, 8190, COMPLAINS, "width of 8191" },
	{ ADD, DPU_EW_CFG, EW_DIVIDE_FP16, COMPLAINS, "division is known only alone" },
	{ ADD, DPU_EW_CFG, 0x108902c0, COMPLAINS, "no known operation 9" },
	{ ADD, DPU_EW_CFG, 0x10820280, COMPLAINS, "register operand" },
	{ ADD, DPU_OUT_CVT_OFFSET, 1, COMPLAINS, "offsets a float" },
	{ LUT, DPU_LUT_INFO, 0x40400, COMPLAINS, "LUT is known only" },
	{ LUT, DPU_EW_CFG, 0x10820240, COMPLAINS, "order of the EW operation" },
	{ LUT, DPU_LUT_ACCESS_DATA, 0, COMPLAINS, "past the end of a LUT" },
	{ POOL, PPU_DATA_FORMAT, NPU_PRECISION_INT8, COMPLAINS, "only to pool fp16" },
	{ POOL, PPU_DATA_CUBE_OUT_WIDTH, 2, COMPLAINS, "does not follow" },
	{ POOL, PPU_RDMA_CUBE_IN_WIDTH, 2, COMPLAINS, "reader disagree" },
};

static u32 put_base(enum base base)
{
	switch (base) {
	case MATMUL:
		return put_matmul(&rig.words, (struct matmul){ 4, 64, 32, A, B, C, false });
	case MATMUL_INT8:
		return put_matmul(&rig.words, (struct matmul){ 4, 64, 32, A, B, C, true });
	case WIDE_MATMUL:
		return put_matmul(&rig.words, (struct matmul){ 4, 512, 512, A, B, C, false });
	case ADD:
		return put_add(&rig.words, 4, A, B, C);
	case LUT:
		put_lut_upload(&rig.words);
		return put_lut(&rig.words, 4, A, C);
	default:
		return put_pool(&rig.words, A, C);
	}
}

static void one_wrong_setting_stops_a_good_task(void **state)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		u32 engines;

		end_task(put_base(rule->base));
		assert_done(0);
		new_chain();
		engines = put_base(rule->base);
		put(&rig.words, rule->reg, rule->value);
		end_task(engines);
		run_on(0);
		assert_hung(0, rule->cause);
		if (rule->result == COMPLAINS)
			assert_complaint(rule->cause);
		rig_tear_down(state);
		rig_set_up(state);
	}
}

static void an_idle_reader_hangs_a_matmul(void **state __maybe_unused)
{
	u32 engines = put_base(MATMUL);

	put(&rig.words, RDMA_DATA_CUBE_HEIGHT, 3);
	put(&rig.words, RDMA_DATA_CUBE_CHANNEL, 31);
	end_task(engines | NPU_ENABLE_RDMA);
	assert_int_equal(run_on(0), MACHINE_SILENT);
	assert_hung(0, "MRDMA is on");
}

static void unknown_engines_are_undefined(void **state __maybe_unused)
{
	put_base(ADD);
	end_task(NPU_ENABLE_DPU);
	run_on(0);
	assert_complaint("engines 0x8");
}

static void a_short_amount_misses_the_enable(void **state __maybe_unused)
{
	chain_adds(1);
	rig.kick.amount--;
	assert_int_equal(run_on(0), MACHINE_SILENT);
	assert_int_equal(rig.c.f16[0], 0);
}

static void an_unlinked_chain_runs_one_task_and_stalls(void **state __maybe_unused)
{
	chain_adds(1);
	rig.kick.tasks = 2;
	assert_int_equal(run_on(0), MACHINE_SILENT);
	assert_fp16(rig.c.f16[0], 3);
	assert_int_equal(stat_of("irqs="), 0);
}

static void a_hang_outlasts_the_job(void **state __maybe_unused)
{
	an_unlinked_chain_runs_one_task_and_stalls(state);
	rig.kick.tasks = 1;
	assert_int_equal(run_on(0), MACHINE_SILENT);
	machine_reset(rig.machine, 0);
	npu_zero_registers(rig.npu, 0);
	assert_done(0);
}

static void a_second_enable_in_a_chain_is_undefined(void **state __maybe_unused)
{
	put_enable(&rig.words, put_base(ADD));
	end_task(put_base(ADD));
	end_task(put_base(ADD));
	run_on(0);
	assert_complaint("words follow the enable");
}

static void a_stray_word_after_the_enable_is_undefined(void **state __maybe_unused)
{
	chain_adds(1);
	put(&rig.words, DPU_BS_CFG, 0);
	rig.kick.amount++;
	run_on(0);
	assert_complaint("words follow the enable");
}

static void a_chained_dpu_task_must_write_its_pointers(void **state __maybe_unused)
{
	chain_adds(2);
	end_task(NPU_ENABLE_DPU | NPU_ENABLE_RDMA);
	run_on(0);
	assert_complaint("task 2: a chained DPU task must write both");
}

static void add_int16_per_channel_task(void)
{
	u32 engines = put_base(ADD);

	put(&rig.words, DPU_DATA_FORMAT, 0x24000001);
	put(&rig.words, DPU_EW_CFG, EW_MULTIPLY_FP16);
	put(&rig.words, RDMA_ERDMA_CFG, 8);
	put(&rig.words, RDMA_FEATURE_MODE_CFG, 0xf821);
	end_task(engines);
}

static void int16_per_channel_hangs_only_when_chained_to_int8(void **state __maybe_unused)
{
	end_task(put_base(MATMUL_INT8));
	assert_done(0);
	new_chain();
	add_int16_per_channel_task();
	assert_done(0);

	new_chain();
	end_task(put_base(MATMUL_INT8));
	add_int16_per_channel_task();
	assert_int_equal(run_on(0), MACHINE_SILENT);
	assert_hung(0, "int16 per-channel");
}

static void a_lut_upload_stalls_its_user_only_with_ping_pong(void **state __maybe_unused)
{
	put_lut_upload(&rig.words);
	end_task(put_base(ADD));
	end_task(put_lut(&rig.words, 4, A, C));
	assert_done(0);
	rig.kick.ping_pong = true;
	assert_int_equal(run_on(0), MACHINE_SILENT);
	assert_hung(0, "ping-pong");
}

static void the_other_int8_form_does_not_chain(void **state __maybe_unused)
{
	for (int task = 0; task < 2; task++) {
		u32 engines = put_base(MATMUL_INT8);

		put(&rig.words, CORE_MISC_CFG, 0);
		put(&rig.words, DPU_BS_OW_CFG, 0x7fe);
		end_task(engines);
	}
	run_on(0);
	assert_complaint("task 1: integer convolutions chained");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(one_wrong_setting_stops_a_good_task),
		rig_test(an_idle_reader_hangs_a_matmul),
		rig_test(unknown_engines_are_undefined),
		rig_test(a_short_amount_misses_the_enable),
		rig_test(an_unlinked_chain_runs_one_task_and_stalls),
		rig_test(a_hang_outlasts_the_job),
		rig_test(a_second_enable_in_a_chain_is_undefined),
		rig_test(a_stray_word_after_the_enable_is_undefined),
		rig_test(a_chained_dpu_task_must_write_its_pointers),
		rig_test(int16_per_channel_hangs_only_when_chained_to_int8),
		rig_test(a_lut_upload_stalls_its_user_only_with_ping_pong),
		rig_test(the_other_int8_form_does_not_chain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
