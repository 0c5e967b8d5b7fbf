// SPDX-License-Identifier: MIT
/* Whatever the hardware does, the job's fence ends with the true error and nobody else pays. */

#include "common/fixture.h"

#define BAD_TASK	2
#define DUMP_LINK	NPU_SYSFS "/devcoredump"
#define DUMP		DUMP_LINK "/data"
#define HOLD_IRQS	BOARD_SWITCH "hold_irqs"

NPU_FIXTURE(recovery, true)

FIXTURE(fault) { struct npu npu; };
FIXTURE_TEARDOWN(fault) { npu_teardown(); }

FIXTURE_VARIANT(fault) {
	const char *kind;
	const char *model_switch;
	u32 dispatch;
	u32 verdict;
};

static const int fence_errors[] = {
	[DRM_SALVO_VERDICT_TIMED_OUT] = -ETIMEDOUT,
	[DRM_SALVO_VERDICT_FAULTED] = -EFAULT,
	[DRM_SALVO_VERDICT_DEVICE_ERROR] = -EIO,
};

#define LINKED		DRM_SALVO_DISPATCH_LINKED
#define STEPPED		DRM_SALVO_DISPATCH_STEPPED
#define TIMED_OUT	DRM_SALVO_VERDICT_TIMED_OUT
#define FAULTED		DRM_SALVO_VERDICT_FAULTED
#define DEVICE_ERROR	DRM_SALVO_VERDICT_DEVICE_ERROR

FIXTURE_VARIANT_ADD(fault, lost_irq) { "lost-irq", "clear", LINKED, TIMED_OUT };
FIXTURE_VARIANT_ADD(fault, hang) { "hang", "clear", LINKED, TIMED_OUT };
FIXTURE_VARIANT_ADD(fault, stepped_hang) { "hang", "clear", STEPPED, TIMED_OUT };
FIXTURE_VARIANT_ADD(fault, iommu) { "iommu-fault", "fault-replay=off", LINKED, FAULTED };
FIXTURE_VARIANT_ADD(fault, iommu_replayed) { "iommu-fault", "fault-replay=on", LINKED, FAULTED };
FIXTURE_VARIANT_ADD(fault, iommu_silent) { "iommu-fault", "fault-irq=off", LINKED, TIMED_OUT };
FIXTURE_VARIANT_ADD(fault, dma_error) { "dma-error", "clear", LINKED, DEVICE_ERROR };

FIXTURE_SETUP(fault)
{
	npu_setup(&self->npu);
	drop_privileges();
}

static u32 marked_program(int fd, u32 dispatch)
{
	struct source source;

	source_marked_sum(&source, TASKS, BAD_TASK, 1);
	source.dispatch = dispatch;
	return program_from(fd, &source);
}

TEST_F(fault, fails_its_job_and_no_other_client)
{
	struct sum *sum = &self->npu.sum, same_core, any_core;
	struct drm_salvo_job pair[2] = { sum->job, sum->job };
	struct drm_salvo_sync out = { .handle = syncobj_create(sum->fd) };
	struct drm_salvo_wait_job failed = { .queue = sum->job.queue, .seqno = 1 };
	bool located = variant->verdict == DRM_SALVO_VERDICT_FAULTED;

	NEED_MODEL();
	sum_init(&same_core, self->npu.other_fd, TASKS, self->npu.first_core);
	sum_init(&any_core, self->npu.other_fd, TASKS, 0);
	lab("%s", variant->model_switch);
	lab("inject=%s,marker=1", variant->kind);

	pair[0].program = marked_program(sum->fd, variant->dispatch);
	pair[0].out_syncs = ARRAY_OF(&out, 1);
	ASSERT_EQ(0, try_submit(sum->fd, pair, 2));
	sum_submit(&same_core);
	sum_submit(&any_core);

	EXPECT_EQ(-EIO, try_wait(sum->fd, &failed, PATIENCE_NS));
	EXPECT_EQ(variant->verdict, failed.verdict);
	EXPECT_EQ(located ? SLOT_OUT : DRM_SALVO_NONE, failed.fault_slot);
	EXPECT_EQ(located ? BAD_TASK * SUM_TASK_BYTES : 0, failed.fault_offset);
	EXPECT_EQ(fence_errors[variant->verdict],
		  sync_file_status(syncobj_to_sync_file(sum->fd, out.handle), 0));
	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(sum->fd, &pair[1]));

	EXPECT_TRUE(sum_completes(&same_core));
	EXPECT_TRUE(sum_completes(&any_core));
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_EQ(1, lab_count("resets"));
	if (lab_present())
		EXPECT_TRUE(eventually(npu_is_asleep()));
}

TEST_F(recovery, a_reset_leaves_the_other_cores_running)
{
	u32 other_cores = self->npu.cores & ~self->npu.first_core;
	struct sum *bad = &self->npu.sum, slow;

	NEED_MODEL();
	NEED(other_cores, "two cores");
	sum_init(&slow, bad->fd, 100, other_cores);
	bad->job.program = marked_program(bad->fd, LINKED);
	lab("inject=dma-error,marker=1");
	lab_task_ns(4 * MS);
	sum_submit(&slow);
	sum_submit(bad);
	EXPECT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, verdict_of(bad->fd, &bad->job));
	EXPECT_TRUE(sum_completes(&slow));
	EXPECT_EQ(1, lab_count("resets"));
}

TEST_F(recovery, a_fault_leaves_the_other_cores_running)
{
	u32 other_cores = self->npu.cores & ~self->npu.first_core;
	struct sum *bad = &self->npu.sum, slow;

	NEED_MODEL();
	NEED(other_cores, "two cores");
	sum_init(&slow, self->npu.other_fd, 100, other_cores);
	bad->job.program = marked_program(bad->fd, LINKED);
	lab("inject=iommu-fault,marker=1");
	lab_task_ns(4 * MS);
	sum_submit(&slow);
	sum_submit(bad);
	EXPECT_EQ(DRM_SALVO_VERDICT_FAULTED, verdict_of(bad->fd, &bad->job));
	EXPECT_TRUE(sum_completes(&slow));
	EXPECT_EQ(1, lab_count("resets"));
}

static s64 timeout_of(int fd, u32 tasks)
{
	struct drm_salvo_program_create args;
	struct source source;

	source_sum(&source, tasks);
	args = source_args(&source);
	must(try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
	return args.timeout_ns;
}

TEST_F(recovery, the_timeout_grows_with_the_work)
{
	const u32 tasks = 8000;
	s64 shortest = timeout_of(self->npu.fd, 1), longer = timeout_of(self->npu.fd, tasks);
	struct sum sum;

	NEED_LAB();
	/* A chain that is still healthy when a short job's timeout has long passed. */
	ASSERT_GT(longer, 3 * shortest / 2);
	sum_init(&sum, self->npu.fd, tasks, 0);
	lab_task_ns(5 * shortest / 4 / tasks);
	EXPECT_TRUE(sum_runs(&sum));
	EXPECT_EQ(0, lab_count("resets"));
}

TEST_F(recovery, progress_extends_the_timeout)
{
	const u32 tasks = 25;
	struct source source;
	struct sum sum;

	NEED_LAB();
	source_sum(&source, tasks);
	source.dispatch = DRM_SALVO_DISPATCH_STEPPED;
	sum_init_from(&sum, self->npu.fd, &source, 0);
	lab_task_ns(timeout_of(sum.fd, tasks) / 10);
	EXPECT_TRUE(sum_runs(&sum));
}

TEST_F(recovery, an_interrupt_at_the_deadline_has_one_winner)
{
	s64 timeout = timeout_of(self->npu.fd, 1);
	int done = 0, timed_out = 0;
	struct sum sum;

	NEED_LAB();
	sum_init(&sum, self->npu.fd, 1, self->npu.first_core);
	/* The kernel's timers are coarse, so home in on the moment at which the watchdog fires. */
	for (s64 step = timeout / 2, length = timeout; step > MS / 2; step /= 2) {
		u32 verdict;

		lab_task_ns(length);
		sum_refill(&sum, step);
		sum_submit(&sum);
		verdict = verdict_of(sum.fd, &sum.job);
		ASSERT_TRUE(verdict == DRM_SALVO_VERDICT_TIMED_OUT || sum_completes(&sum));
		*(verdict == DRM_SALVO_VERDICT_DONE ? &done : &timed_out) += 1;
		length += verdict == DRM_SALVO_VERDICT_DONE ? step : -step;

		lab("task-ns=auto");
		ASSERT_TRUE(sum_runs(&self->npu.sum));
	}
	EXPECT_TRUE(done && timed_out);
	EXPECT_EQ(timed_out, lab_count("resets"));
}

TEST_F(recovery, an_interrupt_that_is_served_late_is_no_hang)
{
	struct sum *sum = &self->npu.sum;
	s64 timeout = timeout_of(sum->fd, TASKS);

	NEED_LAB();
	NEED_ROOT();
	must(try_write_text(HOLD_IRQS, "1"));
	sum_submit(sum);
	EXPECT_TRUE(eventually(lab_count("irqs")));
	EXPECT_EQ(DRM_SALVO_VERDICT_PENDING, verdict_within(sum->fd, &sum->job, 9 * timeout / 8));
	must(try_write_text(HOLD_IRQS, "0"));
	EXPECT_TRUE(sum_completes(sum));
	EXPECT_EQ(0, lab_count("resets"));
}

TEST_F(recovery, an_interrupt_that_is_never_served_is_lost)
{
	struct sum *sum = &self->npu.sum;

	NEED_LAB();
	NEED_ROOT();
	must(try_write_text(HOLD_IRQS, "1"));
	sum_submit(sum);
	EXPECT_EQ(DRM_SALVO_VERDICT_TIMED_OUT, verdict_of(sum->fd, &sum->job));
	must(try_write_text(HOLD_IRQS, "0"));
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_EQ(1, lab_count("resets"));
}

static void fault_after_a_job(struct npu *npu)
{
	must(sum_runs(&npu->sum) ? 0 : -EIO);
	lab("clear");
	lab("stray-fault=%d", __builtin_ctz(npu->first_core));
	/* The NPU's handler comes after the IOMMU's. */
	must(eventually(lab_count("mmio")) ? 0 : -ETIME);
}

TEST_F(recovery, a_fault_after_its_job_costs_the_next_job_nothing)
{
	struct sum gated;

	NEED_LAB();
	NEED_GATE(&self->npu);
	keep_the_power(&self->npu, &gated);
	fault_after_a_job(&self->npu);
	EXPECT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_EQ(1, lab_count("resets"));
}

TEST_F(recovery, a_fault_after_its_job_lets_the_npu_sleep)
{
	struct sum gated;

	NEED_LAB();
	NEED_GATE(&self->npu);
	keep_the_power(&self->npu, &gated);
	fault_after_a_job(&self->npu);
	must(try_queue_destroy(gated.fd, gated.job.queue));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(eventually(npu_is_asleep()));
	EXPECT_EQ(1, lab_count("resets"));
	EXPECT_TRUE(sum_runs(&self->npu.sum));
}

TEST_F(recovery, a_failed_attach_fails_only_that_job)
{
	struct sum gated, *sum = &self->npu.sum;

	NEED_LAB();
	NEED_GATE(&self->npu);
	/* Then nothing is attached, and the wedge cannot hit a detach. */
	ASSERT_TRUE(eventually(npu_is_asleep()));
	keep_the_power(&self->npu, &gated);
	lab("wedge-iommu=%d", __builtin_ctz(self->npu.first_core));
	sum_submit(sum);
	EXPECT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, verdict_of(sum->fd, &sum->job));
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_EQ(1, lab_count("resets"));
}

TEST_F(recovery, a_stray_interrupt_retires_nothing)
{
	NEED_MODEL();
	lab_task_ns(20 * MS);
	lab("inject=spurious-irq,task=1");
	EXPECT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_EQ(1, lab_count("faults"));
	EXPECT_EQ(0, lab_count("resets"));
}

TEST_F(recovery, a_core_dump_holds_the_registers_and_the_words)
{
	struct sum *sum = &self->npu.sum;
	const char *dump;

	NEED_LAB();
	NEED_ROOT();
	/* The kernel keeps one dump per device, until it is dismissed. Its link goes last. */
	try_write_text(DUMP, "1");
	ASSERT_TRUE(eventually(!exists(DUMP_LINK)));
	lab("inject=iommu-fault");
	sum_submit(sum);
	ASSERT_EQ(DRM_SALVO_VERDICT_FAULTED, verdict_of(sum->fd, &sum->job));

	ASSERT_TRUE(eventually(exists(DUMP)));
	dump = read_text(DUMP);
	EXPECT_NE(NULL, strstr(dump, "# salvo: IOMMU fault on core"));
	EXPECT_EQ(TASKS, number_after(dump, "PC_TASK_CON:") & PC_TASK_CON_TASK_NUMBER);
	EXPECT_NE(NULL, strstr(dump, "\n1001108202c04070\n"));
	EXPECT_EQ(0, try_write_text(DUMP, "1"));
}

TEST_HARNESS_MAIN
