// SPDX-License-Identifier: MIT
/* The model's counters, time, switches and injected faults. */
#include "rig.h"

static u32 tasks_that_wrote(void)
{
	u32 count = 0;

	while (rig.c.f16[8 * count])
		count++;
	return count;
}

static void recover(unsigned int core)
{
	machine_reset(rig.machine, core);
	npu_zero_registers(rig.npu, core);
}

static void a_chain_counts_one_kick_and_one_interrupt(void **state __maybe_unused)
{
	chain_adds(3);
	assert_done(1);
	control("clear");
	assert_done(1);
	assert_string_equal(control("counters"),
			    "kicks=1 irqs=1 mmio=12 mmu=0 dram_read=96 dram_write=48");
	assert_string_equal(control("stats"),
			    "tasks=3 resets=0 max_busy=1 faults=0 weight_read=0 command_read=528 core0_bytes=0 core1_bytes=144 core2_bytes=0 high_bytes=144 low_bytes=0 command_writable=0 busy=0 powered=15 rate=200000000 microvolts=800000");
	assert_int_equal(read_reg(1, PC_TASK_STATUS), 0xf000);
}

static void three_cores_work_at_once(void **state __maybe_unused)
{
	control("task-ns=1000");
	chain_adds(2);
	for (unsigned int core = 0; core < NPU_CORES; core++)
		machine_start(rig.space, core, &rig.kick);
	assert_int_equal(npu_advance(rig.npu, 500), 1500);
	assert_int_equal(npu_advance(rig.npu, 1499), 1500);
	assert_int_equal(tasks_that_wrote(), 0);
	assert_int_equal(npu_advance(rig.npu, 2499), 2500);
	assert_int_equal(tasks_that_wrote(), 1);
	assert_int_equal(stat_of(" busy="), 7);

	/* In mid-chain the raw status can look like a completion. */
	assert_true(read_reg(0, PC_INTERRUPT_RAW_STATUS) & NPU_IRQ_DPU);
	assert_int_equal(read_reg(0, PC_INTERRUPT_STATUS), 0);

	assert_true(npu_advance(rig.npu, 2500) == NPU_NEVER);
	assert_int_equal(stat_of("irqs="), 3);
	assert_int_equal(stat_of("max_busy="), 3);
}

static void commands_in_writable_pages_are_counted(void **state __maybe_unused)
{
	chain_adds(1);
	memcpy(&rig.d, rig.words.items, rig.words.count * sizeof(u64));
	rig.kick.iova = D;
	assert_done(0);
	assert_int_equal(stat_of("command_writable="), rig.words.count * sizeof(u64));
}

static void time_can_be_zero(void **state __maybe_unused)
{
	end_task(put_add(&rig.words, 1000, A, B, C));
	control("task-ns=0");
	machine_start(rig.space, 0, &rig.kick);
	assert_true(npu_advance(rig.npu, 0) == NPU_NEVER);
	assert_int_equal(stat_of("irqs="), 1);
}

/* Of the one task just written, on the first @cores at once. */
static u64 duration_ns(u32 engines, unsigned int cores)
{
	u64 start_ns = machine_step(rig.machine, 0), end_ns;

	end_task(engines);
	for (unsigned int core = 0; core < cores; core++)
		machine_start(rig.space, core, &rig.kick);
	machine_step(rig.machine, NPU_NEVER);
	end_ns = machine_step(rig.machine, NPU_NEVER);
	for (unsigned int core = 0; core < cores; core++)
		assert_int_equal(machine_poll(rig.machine, core), MACHINE_DONE);
	new_chain();
	return end_ns - start_ns;
}

/* The times were worked out from the manual's formula, apart from this code. */
static void time_follows_the_estimator(void **state __maybe_unused)
{
	const struct matmul wide = { 1, 512, 1024, A, B, C, false };
	const struct matmul tall = { 64, 256, 512, A, B, C, true };

	assert_int_equal(duration_ns(put_add(&rig.words, 1000, A, B, C), 1), 44939);
	set_board(NPU_BOARD_MICROVOLTS, 850000);
	set_board(NPU_BOARD_RATE_HZ, 1000000000);
	assert_int_equal(duration_ns(put_matmul(&rig.words, wide), 1), 99559);
	assert_int_equal(duration_ns(put_matmul(&rig.words, wide), 3), 109141);
	assert_int_equal(duration_ns(put_matmul(&rig.words, tall), 1), 26149);
	put_lut_upload(&rig.words);
	assert_int_equal(duration_ns(put_lut(&rig.words, 1000, A, C), 1), 20300);
}

/* C = A + A, and then D = C + C. */
static void put_dependent_pair(bool with_wait_words)
{
	u32 engines;

	memset(&rig.c, 0, 16);
	memset(&rig.d, 0, 16);
	fill_fp16(&rig.a, 8, 1);
	new_chain();
	engines = put_add(&rig.words, 1, A, A, C);
	if (with_wait_words)
		put_enable(&rig.words, WAIT_MASK);
	else
		end_task(engines);
	put_add(&rig.words, 1, C, C, D);
	end_task(with_wait_words ? WAIT_MASK : engines);
}

static void the_wait_word_has_both_answers(void **state __maybe_unused)
{
	put_dependent_pair(true);
	assert_done(0);
	assert_fp16(rig.c.f16[0], 2);
	assert_fp16(rig.d.f16[0], 0);

	control("wait-chain=on");
	control("clear");
	put_dependent_pair(true);
	assert_done(0);
	assert_fp16(rig.d.f16[0], 4);
	assert_int_equal(stat_of("tasks="), 1);
}

static void a_stale_chain_reads_what_was_there_before(void **state __maybe_unused)
{
	put_dependent_pair(false);
	assert_done(0);
	assert_fp16(rig.d.f16[0], 4);

	control("stale-chain=on");
	fill_fp16(&rig.c, 8, 5);
	assert_done(0);
	assert_fp16(rig.c.f16[0], 2);
	assert_fp16(rig.d.f16[0], 10);
}

static enum machine_outcome run_int8_add_after_a_matmul(void)
{
	u32 engines;

	new_chain();
	end_task(put_matmul(&rig.words, (struct matmul){ 1, 32, 16, A, B, C, false }));
	assert_done(0);
	new_chain();
	engines = put_add(&rig.words, 1, A, B, C);
	put(&rig.words, DPU_DATA_FORMAT, 0);
	put(&rig.words, DPU_EW_CFG, 0x104203c0);
	put(&rig.words, RDMA_ERDMA_CFG, 0x40000004);
	put(&rig.words, RDMA_FEATURE_MODE_CFG, 0x7801);
	end_task(engines);
	return run_on(0);
}

static void the_disputed_int8_hang_has_both_answers(void **state __maybe_unused)
{
	assert_int_equal(run_int8_add_after_a_matmul(), MACHINE_DONE);
	control("int8-hang=on");
	assert_int_equal(run_int8_add_after_a_matmul(), MACHINE_SILENT);
}

static void each_fault_fires_once_at_its_task(void **state __maybe_unused)
{
	static const struct {
		const char *command;
		enum machine_outcome outcome;
		u32 written, irqs;
	} faults[] = {
		{ "inject=lost-irq,task=1", MACHINE_SILENT, 4, 0 },
		{ "inject=hang", MACHINE_SILENT, 0, 0 },
		{ "inject=hang,task=3", MACHINE_SILENT, 3, 0 },
		{ "inject=iommu-fault,task=2", MACHINE_FAULTED, 2, 0 },
		{ "inject=dma-error,task=1", MACHINE_DMA_ERROR, 1, 1 },
		{ "inject=spurious-irq,task=1", MACHINE_DONE, 4, 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		chain_adds(4);
		control("clear");
		control(faults[i].command);
		assert_int_equal(run_on(2), faults[i].outcome);
		assert_int_equal(tasks_that_wrote(), faults[i].written);
		assert_int_equal(stat_of("irqs="), faults[i].irqs);
		recover(2);
		assert_done(2);
		assert_int_equal(stat_of("faults="), 1);
	}
}

static void faults_wait_for_their_core_and_count_across_kicks(void **state __maybe_unused)
{
	chain_adds(1);
	control("inject=hang,core=1,task=1");
	control("inject=dma-error,core=2");
	assert_done(0);
	assert_done(1);
	assert_done(0);
	assert_int_equal(run_on(1), MACHINE_SILENT);
	assert_string_equal(control("hangs"), "core 1: injected hang");
	assert_int_equal(run_on(2), MACHINE_DMA_ERROR);
}

static void a_marker_stays_armed_until_none(void **state __maybe_unused)
{
	u32 engines;

	control("inject=hang,marker=0xbad");
	chain_adds(1);
	assert_done(0);
	engines = put_add(&rig.words, 1, A, B, C);
	put(&rig.words, DPU_BN_RELUX_CMP_VALUE, 0xbad);
	end_task(engines);
	assert_int_equal(run_on(0), MACHINE_SILENT);
	assert_int_equal(run_on(1), MACHINE_SILENT);
	control("inject=none");
	assert_done(2);
}

/* Fault, do as the kernel's handler does, let 10 ms pass, and return the bank's interrupts. */
static u32 acknowledge_a_fault(void)
{
	u64 now_ns;

	chain_adds(1);
	control("inject=iommu-fault");
	assert_int_equal(run_on(1), MACHINE_FAULTED);
	write_reg(1, MMU(MMU_COMMAND), MMU_FAULT_DONE);
	write_reg(1, MMU(MMU_INT_CLEAR), MMU_INT_FAULT);
	now_ns = machine_step(rig.machine, NPU_NEVER);
	assert_int_equal(read_reg(1, MMU(MMU_INT_STATUS)), 0);
	npu_advance(rig.npu, now_ns + 10000000);
	assert_int_equal(stat_of(" busy="), BIT(1));
	return read_reg(1, MMU(MMU_INT_STATUS));
}

static void a_fault_is_replayed_or_not(void **state __maybe_unused)
{
	assert_int_equal(acknowledge_a_fault(), MMU_INT_FAULT);
	assert_true(read_reg(1, MMU(MMU_STATUS)) & MMU_STATUS_FAULT);
	recover(1);
	control("fault-replay=off");
	assert_int_equal(acknowledge_a_fault(), 0);
	assert_false(read_reg(1, MMU(MMU_STATUS)) & MMU_STATUS_FAULT);
}

static void a_fault_may_raise_no_interrupt(void **state __maybe_unused)
{
	chain_adds(1);
	control("fault-irq=off");
	control("inject=iommu-fault");
	assert_int_equal(run_on(1), MACHINE_SILENT);
	assert_true(read_reg(1, MMU(MMU_STATUS)) & MMU_STATUS_FAULT);
}

static void note_access(void *bytes, u32 iova, u32 size, bool write)
{
	assert_int_equal(write, iova >= C);
	((u32 *)bytes)[write] += size;
}

static void the_observer_sees_every_data_byte(void **state __maybe_unused)
{
	u32 bytes[2] = {};

	npu_observe(rig.npu, note_access, bytes);
	end_task(put_matmul(&rig.words, (struct matmul){ 5, 64, 32, A, B, C, false }));
	assert_done(0);
	assert_int_equal(bytes[0], (5 + 32) * 64 * 2);
	assert_int_equal(bytes[1], 5 * 32 * 4);
}

static void a_wrong_command_names_the_cause(void **state __maybe_unused)
{
	static const char *const cases[][2] = {
		{ "count", "unknown command \"count\"" },
		{ "wait-chain=1", "neither on nor off" },
		{ "task-ns=-1", "neither auto" },
		{ "task-ns=", "neither auto" },
		{ "inject=han", "\"han\" is not" },
		{ "inject=hang,core=3", "\"core=3\" is not" },
		{ "inject=hang,task=1x", "\"task=1x\" is not" },
		{ "stray-fault=3", "\"3\" is not an idle core" },
		{ "stray-fault=0", "with its IOMMU on" },
		{ "wedge-iommu=3", "\"3\" is not a core" },
		{ "log=/dev/null/log", "cannot open" },
	};
	char reply[512];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(npu_control(rig.npu, cases[i][0], reply, sizeof(reply)));
		assert_contains(reply, cases[i][1]);
	}
	chain_adds(1);
	assert_done(0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_chain_counts_one_kick_and_one_interrupt),
		rig_test(three_cores_work_at_once),
		rig_test(commands_in_writable_pages_are_counted),
		rig_test(time_can_be_zero),
		rig_test(time_follows_the_estimator),
		rig_test(the_wait_word_has_both_answers),
		rig_test(a_stale_chain_reads_what_was_there_before),
		rig_test(the_disputed_int8_hang_has_both_answers),
		rig_test(each_fault_fires_once_at_its_task),
		rig_test(faults_wait_for_their_core_and_count_across_kicks),
		rig_test(a_marker_stays_armed_until_none),
		rig_test(a_fault_is_replayed_or_not),
		rig_test(a_fault_may_raise_no_interrupt),
		rig_test(the_observer_sees_every_data_byte),
		rig_test(a_wrong_command_names_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
