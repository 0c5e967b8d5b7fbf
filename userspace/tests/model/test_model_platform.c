// SPDX-License-Identifier: MIT
/* The model's power, clocks, resets and IOMMUs. */
#include "rig.h"

#define MHZ		1000000
#define POWER(core)	NPU_BOARD_POWER(NPU_BOARD_DOMAIN(core))

static void start_and_leave_running(unsigned int core)
{
	chain_adds(1);
	machine_start(rig.space, core, &rig.kick);
	machine_step(rig.machine, NPU_NEVER);
	assert_int_equal(stat_of(" busy="), BIT(core));
}

static void a_core_answers_only_with_power_and_clocks(void **state __maybe_unused)
{
	static const struct {
		u32 control;
		const char *cause;
	} obstacles[] = {
		{ POWER(1), "unpowered" },
		{ NPU_BOARD_GATE(NPU_BOARD_ACLK(1)), "aclk is gated" },
		{ NPU_BOARD_GATE(NPU_BOARD_HCLK(1)), "hclk is gated" },
		{ NPU_BOARD_GATE(NPU_BOARD_PCLK), "pclk is gated" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++) {
		set_board(obstacles[i].control, 0);
		read_reg(1, PC_VERSION);
		assert_complaint(obstacles[i].cause);
		write_reg(1, PC_INTERRUPT_MASK, 0);
		assert_complaint(obstacles[i].cause);
		set_board(obstacles[i].control, 1);
		assert_int_equal(read_reg(1, PC_VERSION), NPU_VERSION);
		assert_no_complaint();
	}
	set_board(POWER(1), 0);
	read_reg(1, MMU(MMU_STATUS));
	assert_complaint("unpowered");
	assert_int_equal(stat_of("powered="), 0xb);
}

static void the_missing_unit_locks_the_soc(void **state __maybe_unused)
{
	read_reg(2, 0x2210);
	assert_complaint("lock the SoC");
}

static void domains_nest(void **state __maybe_unused)
{
	set_board(POWER(0), 0);
	assert_complaint("one inside it is on");
}

static void a_domain_switches_only_at_200_mhz(void **state __maybe_unused)
{
	set_board(NPU_BOARD_RATE_HZ, 300 * MHZ);
	assert_no_complaint();
	set_board(POWER(2), 0);
	assert_complaint("switched off at 300 MHz");
	set_board(POWER(2), 1);
	assert_complaint("switched on at 300 MHz");
}

static void a_rate_needs_the_island(void **state __maybe_unused)
{
	for (int core = NPU_CORES; core--;)
		set_board(POWER(core), 0);
	set_board(NPU_BOARD_RATE_HZ, 200 * MHZ);
	assert_no_complaint();
	set_board(NPU_BOARD_RATE_HZ, 300 * MHZ);
	assert_complaint("island off");
}

static void a_rate_needs_its_voltage(void **state __maybe_unused)
{
	set_board(NPU_BOARD_RATE_HZ, 900 * MHZ);
	set_board(NPU_BOARD_RATE_HZ, 950 * MHZ);
	assert_int_equal(stat_of("rate="), 900 * MHZ);
	assert_no_complaint();
	set_board(NPU_BOARD_RATE_HZ, 1000 * MHZ);
	assert_complaint("needs 850000 uV");
	set_board(NPU_BOARD_MICROVOLTS, 850000);
	assert_no_complaint();
	set_board(NPU_BOARD_MICROVOLTS, 849999);
	assert_complaint("needs 850000 uV");
	set_board(NPU_BOARD_MICROVOLTS, 850001);
	assert_complaint("ceiling");
}

static void a_job_needs_its_power(void **state __maybe_unused)
{
	start_and_leave_running(2);
	set_board(POWER(2), 0);
	assert_complaint("power cut during a job");
}

static void a_job_needs_its_clock(void **state __maybe_unused)
{
	start_and_leave_running(2);
	set_board(NPU_BOARD_GATE(NPU_BOARD_NPU_CLK), 0);
	assert_complaint("gated during a job");
	run_on(1);
	assert_complaint("compute clock gated");
}

static void a_job_is_left_alone(void **state __maybe_unused)
{
	start_and_leave_running(0);
	write_reg(0, PC_BASE_ADDRESS, 0);
	assert_complaint("during a job");
	write_reg(0, CNA_S_POINTER, 0);
	assert_complaint("during a job");
	write_reg(0, PC_OPERATION_ENABLE, 0);
	assert_no_complaint();
	write_reg(0, PC_OPERATION_ENABLE, 1);
	assert_complaint("kicked during a job");
}

static void a_reset_takes_both_lines_and_wipes_the_iommu(void **state __maybe_unused)
{
	start_and_leave_running(1);
	set_board(NPU_BOARD_RESET(NPU_BOARD_SRST_A(1)), 1);
	read_reg(1, PC_VERSION);
	assert_complaint("held in reset");
	write_reg(1, MMU(MMU_COMMAND), MMU_ZAP_ALL);
	assert_complaint("held in reset");
	set_board(NPU_BOARD_RESET(NPU_BOARD_SRST_A(1)), 0);
	assert_complaint("only one of its two resets");
	assert_int_not_equal(read_reg(1, MMU(MMU_DTE_ADDR)), 0);

	machine_reset(rig.machine, 1);
	assert_int_equal(read_reg(1, MMU(MMU_DTE_ADDR)), 0);
	assert_int_equal(read_reg(1, MMU(MMU_STATUS)), 0x18);
	assert_int_equal(stat_of(" busy="), 0);
	assert_int_equal(stat_of("resets="), 1);
}

static void a_stall_holds_the_job_and_paging_off_is_fatal(void **state __maybe_unused)
{
	start_and_leave_running(1);
	write_reg(1, MMU(MMU_COMMAND), MMU_STALL);
	assert_int_equal(read_reg(1, MMU(MMU_STATUS)), 0x1d);
	assert_true(npu_advance(rig.npu, 1000000) == NPU_NEVER);
	assert_int_equal(stat_of(" busy="), BIT(1));
	write_reg(1, MMU(MMU_COMMAND), MMU_PAGING_OFF);
	write_reg(1, MMU(MMU_COMMAND), MMU_UNSTALL);
	npu_advance(rig.npu, 1000000);
	assert_complaint("paging off");
}

static void a_read_only_page_faults_and_the_bank_will_not_stall(void **state __maybe_unused)
{
	fill_fp16(&rig.a, 8, 1);
	end_task(put_add(&rig.words, 1, A, A, B + 32));
	assert_int_equal(run_on(1), MACHINE_FAULTED);
	assert_int_equal(machine_fault_iova(rig.machine, 1), B + 32);
	assert_int_equal(rig.b.f16[16], 0);
	write_reg(1, MMU(MMU_COMMAND), MMU_STALL);
	write_reg(1, MMU(MMU_COMMAND), MMU_PAGING_OFF);
	assert_int_equal(read_reg(1, MMU(MMU_STATUS)), 0x2b);
	assert_int_equal(stat_of("irqs="), 0);
}

static void an_unmapped_read_faults(void **state __maybe_unused)
{
	end_task(put_add(&rig.words, 2, A + BUFFER_SIZE - 16, B, C));
	assert_int_equal(run_on(0), MACHINE_FAULTED);
	assert_int_equal(machine_fault_iova(rig.machine, 0), A + BUFFER_SIZE);
	assert_int_equal(read_reg(0, MMU(MMU_STATUS)), 0xb);
}

/* Mapping through the machine zaps, so switch directories behind its back. */
static void the_iotlb_keeps_a_line_until_it_is_zapped(void **state __maybe_unused)
{
	struct machine_space *empty = machine_space_create(rig.machine);

	chain_adds(1);
	assert_int_equal(machine_run(empty, 2, &rig.kick), MACHINE_FAULTED);
	assert_done(1);
	write_reg(1, MMU(MMU_DTE_ADDR), read_reg(2, MMU(MMU_DTE_ADDR)));
	assert_done(1);
	write_reg(1, MMU(MMU_ZAP_LINE), D);
	assert_done(1);
	write_reg(1, MMU(MMU_ZAP_LINE), B);
	assert_int_equal(run_on(1), MACHINE_FAULTED);
	assert_int_equal(machine_fault_iova(rig.machine, 1), B);
	machine_space_destroy(empty);
}

static void a_guest_can_send_commands(void **state __maybe_unused)
{
	char reply[16] = "";

	for (size_t i = 0; i < sizeof("counters"); i++)
		set_board(NPU_BOARD_COMMAND, "counters"[i]);
	assert_int_equal(npu_mmio_read(rig.npu, NPU_BOARD_BASE + NPU_BOARD_STATUS), 1);
	for (size_t i = 0; i < sizeof(reply) - 1; i++)
		reply[i] = npu_mmio_read(rig.npu, NPU_BOARD_BASE + NPU_BOARD_REPLY);
	assert_string_equal(reply, "kicks=0 irqs=0 ");

	for (int i = 5000; i >= 0; i--)
		set_board(NPU_BOARD_COMMAND, i ? 'x' : 0);
	assert_int_equal(npu_mmio_read(rig.npu, NPU_BOARD_BASE + NPU_BOARD_STATUS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_core_answers_only_with_power_and_clocks),
		rig_test(the_missing_unit_locks_the_soc),
		rig_test(domains_nest),
		rig_test(a_domain_switches_only_at_200_mhz),
		rig_test(a_rate_needs_the_island),
		rig_test(a_rate_needs_its_voltage),
		rig_test(a_job_needs_its_power),
		rig_test(a_job_needs_its_clock),
		rig_test(a_job_is_left_alone),
		rig_test(a_reset_takes_both_lines_and_wipes_the_iommu),
		rig_test(a_stall_holds_the_job_and_paging_off_is_fatal),
		rig_test(a_read_only_page_faults_and_the_bank_will_not_stall),
		rig_test(an_unmapped_read_faults),
		rig_test(the_iotlb_keeps_a_line_until_it_is_zapped),
		rig_test(a_guest_can_send_commands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
