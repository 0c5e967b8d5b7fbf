// SPDX-License-Identifier: MIT
/* Runtime PM, system sleep and the clock. In the lab, the model fails the run on any misstep. */

#include <sys/klog.h>

#include "common/fixture.h"
#include "common/upset.h"

#define MHZ		1000000
#define DEVFREQ		DRIVER_SYSFS "/*/devfreq/*"
#define FAIL_CLOCK	BOARD_SWITCH "fail_clock"
#define STUCK_CLOCK	BOARD_SWITCH "stuck_clock"
#define MEASURED_CLOCK	BOARD_SWITCH "measured_clock"
#define RAISE_IRQS	BOARD_SWITCH "raise_irqs"

NPU_FIXTURE(power, true)

#define NEED_DEVFREQ() NEED(!geteuid() && exists(DEVFREQ), "root and an OPP table")

static long long clock_hz(struct npu *npu)
{
	return get_param(npu->fd, DRM_SALVO_PARAM_CLOCK_HZ);
}

static void outlast_autosuspend(void)
{
	sleep_ns(3 * MS * read_number(NPU_SYSFS "/power/autosuspend_delay_ms"));
}

TEST_F(power, the_npu_sleeps_when_idle_and_buffers_do_not_wake_it)
{
	struct sum *sum = &self->npu.sum;

	ASSERT_TRUE(sum_runs(sum));
	ASSERT_TRUE(eventually(npu_is_asleep()));

	/* The new buffer takes the old one's address, which an IOTLB may still hold. */
	buffer_close(sum->fd, &sum->buffers[SLOT_OUT]);
	sum->buffers[SLOT_OUT] = buffer_create(sum->fd, TASKS * SUM_TASK_BYTES);
	sum->bindings[SLOT_OUT].handle = sum->buffers[SLOT_OUT].handle;
	EXPECT_TRUE(npu_is_asleep());
	EXPECT_TRUE(sum_runs(sum));
}

TEST_F(power, an_interrupt_while_asleep_touches_no_register)
{
	NEED_LAB();
	NEED_ROOT();
	ASSERT_TRUE(eventually(npu_is_asleep()));
	lab("clear");
	must(try_write_text(RAISE_IRQS, "1"));
	sleep_ns(SETTLE_NS);
	EXPECT_EQ(0, lab_count("mmio") + lab_count("mmu"));

	/* While awake, the same interrupts do reach the handlers. */
	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->npu.sum);
	sum_submit(&self->npu.sum);
	lab("clear");
	must(try_write_text(RAISE_IRQS, "1"));
	EXPECT_TRUE(eventually(lab_count("mmio")));
}

TEST_F(power, a_job_holds_the_power_after_its_ioctl)
{
	struct sum *sum = &self->npu.sum;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, sum);
	sum_submit(sum);
	outlast_autosuspend();
	EXPECT_FALSE(npu_is_asleep());
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
	EXPECT_TRUE(eventually(npu_is_asleep()));
}

TEST_F(power, a_failed_power_up_fails_only_that_submit)
{
	struct sum *sum = &self->npu.sum;

	NEED_LAB();
	NEED_ROOT();
	ASSERT_TRUE(eventually(npu_is_asleep()));
	must(try_write_text(FAIL_CLOCK, "1"));
	EXPECT_EQ(-EIO, try_submit(sum->fd, &sum->job, 1));
	must(try_write_text(FAIL_CLOCK, "0"));
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_EQ(1, sum->job.seqno);
	EXPECT_TRUE(eventually(npu_is_asleep()));
}

TEST_F(power, system_sleep_drains_the_cores_and_keeps_the_queues)
{
	struct sum *gated = &self->npu.sum, busy;

	NEED_SYSTEM_SLEEP();
	NEED_GATE(&self->npu);
	sum_init(&busy, self->npu.other_fd, TASKS, 0);
	if (lab_present())
		lab_task_ns(25 * MS);
	behind_gate(&self->npu, gated);
	sum_submit(gated);
	for (int i = 0; i < 20; i++)
		sum_submit(&busy);

	ASSERT_EQ(0, sleep_and_wake());
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(&busy));
	EXPECT_TRUE(sum_completes(gated));
	EXPECT_TRUE(eventually(npu_is_asleep()));

	ASSERT_EQ(0, sleep_and_wake());
	EXPECT_TRUE(sum_runs(gated));
}

TEST_F(power, a_failed_wake_up_fails_the_queued_jobs)
{
	struct sum *sum = &self->npu.sum;

	NEED_LAB();
	NEED_SYSTEM_SLEEP();
	NEED_GATE(&self->npu);
	behind_gate(&self->npu, sum);
	sum_submit(sum);
	must(try_write_text(FAIL_CLOCK, "1"));
	EXPECT_EQ(0, sleep_and_wake());
	must(try_write_text(FAIL_CLOCK, "0"));

	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, verdict_of(sum->fd, &sum->job));
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_TRUE(eventually(npu_is_asleep()));
}

TEST_F(power, the_clock_stays_put_without_an_opp_table)
{
	NEED(!exists(DEVFREQ), "a device tree with no OPP table");
	if (lab_present())
		lab_task_ns(50 * MS);
	ASSERT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_GE(200 * MHZ, clock_hz(&self->npu));
}

/* One busy core is enough. */
static bool load_raises_the_clock(struct sum *sum)
{
	long long fastest = read_number(DEVFREQ "/max_freq");
	bool raised;

	lab_task_ns(50 * MS);
	for (int i = 0; i < 100; i++)
		sum_submit(sum);
	raised = eventually(lab_count("rate") == fastest && lab_count("microvolts") == 850000);
	lab("task-ns=auto");
	return raised;
}

TEST_F(power, load_raises_the_clock_and_idleness_lowers_it_first)
{
	struct sum *sum = &self->npu.sum;

	NEED_DEVFREQ();
	NEED_LAB();
	EXPECT_TRUE(load_raises_the_clock(sum));
	EXPECT_TRUE(sum_completes(sum));
	ASSERT_TRUE(eventually(npu_is_asleep()));
	EXPECT_EQ(200 * MHZ, lab_count("rate"));
	EXPECT_EQ(700000, lab_count("microvolts"));
}

TEST_F(power, load_raises_the_clock_after_system_sleep)
{
	struct sum *sum = &self->npu.sum;
	long long polling_ms;

	NEED_DEVFREQ();
	NEED_LAB();
	NEED_SYSTEM_SLEEP();
	/* A poll falls due while the workqueues are frozen, and the idle NPU wakes up to none. */
	polling_ms = read_number(DEVFREQ "/polling_interval");
	must(try_write_text(DEVFREQ "/polling_interval", "1"));
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_EQ(0, sleep_and_wake());
	must(try_write_text(DEVFREQ "/polling_interval", "%lld", polling_ms));

	EXPECT_TRUE(load_raises_the_clock(sum));
	EXPECT_TRUE(sum_completes(sum));
}

/* One job, and then a millisecond on the CPU. */
static bool alternate(struct sum *sum)
{
	sum_submit(sum);
	if (verdict_of(sum->fd, &sum->job) != DRM_SALVO_VERDICT_DONE)
		return false;
	for (s64 until = now_ns() + MS; now_ns() < until;)
		continue;
	return true;
}

/* It counts turns and not time, which a busy host stretches. 80 turns are 100 ms of work. */
TEST_F(power, load_raises_the_clock_though_it_alternates_with_the_cpu)
{
	struct sum *sum = &self->npu.sum;
	int turns = 0, slow_turns = 0;
	long long fastest;
	s64 start, excused_until = 0;

	NEED_DEVFREQ();
	NEED_LAB();
	fastest = read_number(DEVFREQ "/max_freq");
	lab_task_ns(MS / 4 / TASKS);
	ASSERT_TRUE(eventually(npu_is_asleep()));
	/* Or it would wake at the rate that an earlier test left. */
	must(try_write_text(DEVFREQ "/max_freq", "%d", 200 * MHZ));
	ASSERT_TRUE(eventually(clock_hz(&self->npu) <= 200 * MHZ));
	must(try_write_text(DEVFREQ "/max_freq", "0"));

	for (start = now_ns(); turns <= 80 && lab_count("rate") != fastest; turns++)
		ASSERT_TRUE(alternate(sum));
	TH_LOG("at the top after %d turns, %lld ms", turns, (long long)(now_ns() - start) / MS);
	EXPECT_GE(80, turns);

	for (turns = 0; turns < 300; turns++) {
		bool slow;

		start = now_ns();
		ASSERT_TRUE(alternate(sum));
		slow = lab_count("rate") != fastest;
		/* A guest that the host holds up is truly idle, so the clock may fall. */
		if (now_ns() - start > 10 * MS)
			excused_until = now_ns() + 400 * MS;
		slow_turns += slow && start > excused_until;
	}
	EXPECT_EQ(0, slow_turns);
}

static int refusals_logged(void)
{
	static char log[1 << 20];
	const int read_all = 3;
	int count = 0;

	log[must(klogctl(read_all, log, sizeof(log) - 1))] = '\0';
	for (const char *at = log; (at = strstr(at, "refuses to lower")); at++)
		count++;
	return count;
}

static bool cap_takes_effect(long long mhz, long long cap_mhz)
{
	const long long microvolts = 700000 + (mhz > 700 ? (mhz - 700) * 500 : 0);

	must(try_write_text(DEVFREQ "/max_freq", "%lld", cap_mhz * MHZ));
	return eventually(lab_count("rate") == mhz * MHZ && lab_count("microvolts") == microvolts);
}

/* Before the test of a stuck clock, because the driver warns only once. */
TEST_F(power, a_clock_that_is_measured_follows_every_cap)
{
	struct sum *sum = &self->npu.sum;
	int refusals;

	NEED_DEVFREQ();
	NEED_LAB();
	NEED_GATE(&self->npu);
	refusals = refusals_logged();
	must(try_write_text(MEASURED_CLOCK, "1"));
	must(try_write_text(DEVFREQ "/min_freq", "%d", 1000 * MHZ));
	behind_gate(&self->npu, sum);
	sum_submit(sum);

	for (int mhz = 900; mhz >= 200; mhz -= 100) {
		EXPECT_TRUE(cap_takes_effect(mhz, mhz));
		EXPECT_TRUE(cap_takes_effect(1000, 0));
	}
	for (int mhz = 900; mhz >= 200; mhz -= 100)
		EXPECT_TRUE(cap_takes_effect(mhz, mhz));
	EXPECT_TRUE(cap_takes_effect(800, 800));
	EXPECT_TRUE(eventually(clock_hz(&self->npu) == 873 * MHZ));

	must(try_write_text(DEVFREQ "/max_freq", "0"));
	must(try_write_text(DEVFREQ "/min_freq", "0"));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
	EXPECT_TRUE(eventually(npu_is_asleep()));
	EXPECT_EQ(refusals, refusals_logged());
	must(try_write_text(MEASURED_CLOCK, "0"));
}

TEST_F(power, a_rate_asked_for_while_asleep_waits_for_the_power)
{
	struct sum *sum = &self->npu.sum;

	NEED_DEVFREQ();
	NEED_GATE(&self->npu);
	ASSERT_TRUE(eventually(npu_is_asleep()));
	must(try_write_text(DEVFREQ "/min_freq", "%d", 1000 * MHZ));
	EXPECT_TRUE(eventually(clock_hz(&self->npu) == 1000 * MHZ));
	EXPECT_TRUE(npu_is_asleep());

	behind_gate(&self->npu, sum);
	sum_submit(sum);
	if (lab_present())
		EXPECT_EQ(1000 * MHZ, lab_count("rate"));
	if (can_sleep())
		EXPECT_EQ(0, sleep_and_wake());
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
	must(try_write_text(DEVFREQ "/min_freq", "0"));
}

TEST_F(power, a_clock_that_will_not_fall_keeps_its_voltage_and_the_power)
{
	struct sum *sum = &self->npu.sum;

	NEED_DEVFREQ();
	NEED_LAB();
	NEED_GATE(&self->npu);
	must(try_write_text(DEVFREQ "/min_freq", "%d", 1000 * MHZ));
	behind_gate(&self->npu, sum);
	sum_submit(sum);
	ASSERT_TRUE(eventually(lab_count("rate") == 1000 * MHZ));

	must(try_write_text(STUCK_CLOCK, "1"));
	must(try_write_text(DEVFREQ "/min_freq", "0"));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
	outlast_autosuspend();
	EXPECT_FALSE(npu_is_asleep());
	EXPECT_EQ(850000, lab_count("microvolts"));
	EXPECT_EQ(1000 * MHZ, clock_hz(&self->npu));

	must(try_write_text(STUCK_CLOCK, "0"));
	EXPECT_TRUE(eventually(npu_is_asleep()));
}

static const char *cooling_state(void)
{
	static char path[64];

	for (int i = 0; i < 64; i++) {
		snprintf(path, sizeof(path), "/sys/class/thermal/cooling_device%d/type", i);
		if (exists(path) && strstr(read_text(path), ".npu")) {
			strcpy(strrchr(path, '/'), "/cur_state");
			return path;
		}
	}
	return NULL;
}

TEST_F(power, the_cooling_device_caps_the_clock)
{
	NEED_DEVFREQ();
	ASSERT_NE(NULL, cooling_state());
	must(try_write_text(DEVFREQ "/min_freq", "%d", 1000 * MHZ));
	must(try_write_text(cooling_state(), "4"));
	EXPECT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_TRUE(eventually(clock_hz(&self->npu) == 600 * MHZ));
	must(try_write_text(cooling_state(), "0"));
	must(try_write_text(DEVFREQ "/min_freq", "0"));
}

TEST_HARNESS_MAIN
