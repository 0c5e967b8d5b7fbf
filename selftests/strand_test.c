// SPDX-License-Identifier: MIT
/* One job on several cores: its results, its one verdict, and what may befall it in any phase. */

#include <signal.h>
#include <sys/wait.h>

#include "common/fixture.h"
#include "common/upset.h"
#include "common/weave.h"

#define PHASES	3
#define STRANDS	3

static const struct weave_shape plain = { .phases = PHASES, .strands = STRANDS, .longest = 3 };

NPU_FIXTURE(strand, false)
NPU_FIXTURE(strand_as_root, true)

#define NEED_THREE_CORES(npu) NEED((npu)->cores == 7, "three cores")

TEST_F(strand, the_features_are_announced)
{
	u64 wanted = DRM_SALVO_FEATURE_STRANDS | DRM_SALVO_FEATURE_FAILED_TASK;

	EXPECT_EQ(wanted, get_param(self->npu.fd, DRM_SALVO_PARAM_FEATURES) & wanted);
}

/* Every output is compared bit for bit with the same integers. */
TEST_F(strand, any_cores_and_dispatch_give_the_same_bytes)
{
	struct weave_shape shape = { .phases = 6, .strands = 5, .longest = 4 };
	struct weave weave;

	for (u32 mask = self->npu.cores; mask; mask = (mask - 1) & self->npu.cores) {
		for (int form = 0; form < 3; form++) {
			shape.cuts = form == 1;
			shape.dispatch = form == 2 ? DRM_SALVO_DISPATCH_STEPPED : 0;
			weave_init(&weave, self->npu.fd, &shape, BORROWING(mask));
			EXPECT_TRUE(weave_runs(&weave))
				TH_LOG("on cores %#x in form %d", mask, form);
		}
	}
}

TEST_F(strand, a_job_borrows_every_core_of_its_mask_and_no_other)
{
	struct weave weave;

	NEED_MODEL();
	NEED_THREE_CORES(&self->npu);
	for (u32 mask = 7; mask; mask &= mask - 1) {
		weave_init(&weave, self->npu.fd, &plain, BORROWING(mask));
		/* The first run attaches the cores, one after another. */
		lab_reset();
		ASSERT_TRUE(weave_runs(&weave));
		lab_reset();
		lab_task_ns(20 * MS);
		ASSERT_TRUE(weave_runs(&weave));
		EXPECT_EQ(__builtin_popcount(mask), lab_count("max_busy"));
		EXPECT_EQ(PHASES * STRANDS, lab_count("irqs"));
	}
}

TEST_F(strand, a_queue_without_the_flag_runs_one_strand_at_a_time)
{
	struct weave weave;

	NEED_MODEL();
	weave_init(&weave, self->npu.fd, &plain, (struct drm_salvo_queue_create){ 0 });
	lab_task_ns(10 * MS);
	ASSERT_TRUE(weave_runs(&weave));
	EXPECT_EQ(1, lab_count("max_busy"));
}

/* More addresses than the driver patches with interrupts off. */
TEST_F(strand, every_core_waits_for_a_long_rebinding)
{
	const struct weave_shape shape = { .phases = 2, .strands = 32, .longest = 32 };
	struct weave weave;

	weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
	for (int run = 0; run < 3; run++) {
		struct buffer *out = &weave.sum.buffers[SLOT_OUT];

		*out = buffer_create(weave.sum.fd, out->size);
		weave.sum.bindings[SLOT_OUT].handle = out->handle;
		EXPECT_TRUE(weave_runs(&weave));
	}
}

TEST_F(strand, another_client_takes_cores_away_in_mid_job)
{
	const struct weave_shape shape = { .phases = 60, .strands = STRANDS, .longest = 3 };
	struct weave weave;
	struct sum takers[3];
	int taken = 0;

	for (int i = 0; i < 3; i++)
		sum_init(&takers[i], self->npu.other_fd, 2, self->npu.cores & BIT(i));
	weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
	if (model_present())
		lab_task_ns(5 * MS);

	sum_submit(&weave.sum);
	do {
		for (int i = 0; i <= taken % 3; i++) {
			sum_refill(&takers[i], taken);
			sum_submit(&takers[i]);
		}
		for (int i = 0; i <= taken % 3; i++)
			ASSERT_TRUE(sum_completes(&takers[i]));
		taken++;
	} while (verdict_within(weave.sum.fd, &weave.sum.job, 0) == DRM_SALVO_VERDICT_PENDING);

	EXPECT_TRUE(weave_completes(&weave));
	if (model_present())
		EXPECT_LT(1, taken);
}

/* Jobs outnumber the copies, so each is patched back and forth in the middle of a job. */
TEST_F(strand, jobs_of_one_program_interleave_on_their_own_buffers)
{
	struct weave weaves[5];

	for (size_t i = 0; i < ARRAY_SIZE(weaves); i++) {
		weave_init(&weaves[i], self->npu.fd, &plain, BORROWING(0));
		weaves[i].sum.job.program = weaves[0].sum.job.program;
	}
	if (model_present())
		lab_task_ns(5 * MS);
	for (size_t i = 0; i < ARRAY_SIZE(weaves); i++)
		sum_submit(&weaves[i].sum);
	for (size_t i = 0; i < ARRAY_SIZE(weaves); i++)
		EXPECT_TRUE(weave_completes(&weaves[i]));
}

TEST_F(strand, one_program_on_three_queues_fills_three_cores)
{
	struct drm_salvo_job jobs[3];
	struct sum sums[3];

	NEED_MODEL();
	NEED_THREE_CORES(&self->npu);
	for (int i = 0; i < 3; i++) {
		sum_init(&sums[i], self->npu.fd, TASKS, 0);
		sums[i].job.program = sums[0].job.program;
		jobs[i] = sums[i].job;
	}
	lab_task_ns(75 * MS);
	ASSERT_EQ(0, try_submit(self->npu.fd, jobs, 3));
	for (int i = 0; i < 3; i++) {
		sums[i].job = jobs[i];
		EXPECT_TRUE(sum_completes(&sums[i]));
	}
	EXPECT_EQ(3, lab_count("max_busy"));
}

/* Each kind of failure comes in each phase and on each core. */
TEST_F_TIMEOUT(strand, a_failure_on_any_core_gives_one_true_verdict, 120)
{
	static const struct {
		const char *kind;
		enum drm_salvo_verdict verdict;
		int error;
	} faults[] = {
		{ "hang", DRM_SALVO_VERDICT_TIMED_OUT, -ETIMEDOUT },
		{ "iommu-fault", DRM_SALVO_VERDICT_FAULTED, -EFAULT },
		{ "dma-error", DRM_SALVO_VERDICT_DEVICE_ERROR, -EIO },
	};

	NEED_MODEL();
	NEED_THREE_CORES(&self->npu);
	for (u32 i = 0; i < ARRAY_SIZE(faults) * PHASES; i++) {
		u32 kind = i / PHASES, phase = i % PHASES, core = (kind + phase) % STRANDS;
		struct weave_shape shape = plain;
		struct drm_salvo_wait_job waited;
		struct weave weave;
		int fence;

		/* The last task of the strand that an idle NPU gives to that core. */
		shape.marks[0].task = weave_first_task(&shape, phase, core + 1) - 1;
		shape.marks[0].marker = 1;
		weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
		ASSERT_TRUE(weave_runs(&weave));

		lab("inject=%s,marker=1", faults[kind].kind);
		weave_refill(&weave, i);
		fence = sum_submit_fenced(&weave.sum);
		waited = weave_await(&weave, PATIENCE_NS);
		EXPECT_EQ(faults[kind].verdict, waited.verdict);
		EXPECT_EQ(shape.marks[0].task, waited.failed_task);
		EXPECT_EQ(core, waited.failed_core);
		EXPECT_EQ(faults[kind].error, sync_file_status(fence, 0));
		EXPECT_TRUE(weave_stopped_before(&weave, phase + 1));

		lab_reset();
		EXPECT_TRUE(weave_runs(&weave));
	}
}

TEST_F(strand, a_failed_job_starts_no_strand_and_ends_when_every_core_has_stopped)
{
	const struct weave_shape shape = {
		.phases = 2, .strands = 6, .longest = 3, .marks = { { 0, 1 } },
	};
	struct weave weave;

	NEED_MODEL();
	NEED_THREE_CORES(&self->npu);
	weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
	ASSERT_TRUE(weave_runs(&weave));
	lab_reset();
	lab_task_ns(120 * MS);
	lab("inject=dma-error,marker=1");
	weave_refill(&weave, 0);
	sum_submit(&weave.sum);

	ASSERT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, weave_await(&weave, PATIENCE_NS).verdict);
	EXPECT_TRUE(weave_tasks_are_right(&weave, 1, weave_first_task(&shape, 0, 3)));
	EXPECT_EQ(3, lab_count("kicks"));
	EXPECT_EQ(1, lab_count("resets"));
}

TEST_F(strand, the_first_of_two_failures_is_the_verdict)
{
	struct weave_shape shape = plain;
	struct drm_salvo_wait_job waited;
	struct weave weave;

	NEED_MODEL();
	NEED_THREE_CORES(&self->npu);
	shape.marks[0].task = weave_first_task(&shape, 1, 2) - 1;
	shape.marks[0].marker = 1;
	shape.marks[1].task = weave_first_task(&shape, 1, 2);
	shape.marks[1].marker = 2;
	weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
	lab("inject=hang,marker=1");
	lab("inject=dma-error,marker=2");
	lab_task_ns(20 * MS);
	sum_submit(&weave.sum);

	waited = weave_await(&weave, PATIENCE_NS);
	EXPECT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, waited.verdict);
	EXPECT_EQ(shape.marks[1].task, waited.failed_task);
	EXPECT_EQ(2, lab_count("resets"));
}

TEST_F(strand, wait_names_the_task_of_a_timeout_in_either_dispatch)
{
	struct drm_salvo_wait_job waited;
	struct source source;
	struct weave job;

	NEED_MODEL();
	lab("inject=hang,marker=1");
	source_marked_sum(&source, 9, 6, 1);
	for (u32 dispatch = 0; dispatch <= DRM_SALVO_DISPATCH_STEPPED; dispatch++) {
		source.dispatch = dispatch;
		sum_init_from(&job.sum, self->npu.fd, &source, self->npu.first_core);
		sum_submit(&job.sum);
		waited = weave_await(&job, PATIENCE_NS);
		EXPECT_EQ(DRM_SALVO_VERDICT_TIMED_OUT, waited.verdict);
		EXPECT_EQ(6, waited.failed_task);
		EXPECT_EQ(__builtin_ctz(self->npu.first_core), waited.failed_core);
	}

	lab_reset();
	sum_submit(&job.sum);
	waited = weave_await(&job, PATIENCE_NS);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, waited.verdict);
	EXPECT_EQ(DRM_SALVO_NONE, waited.failed_task);
	EXPECT_EQ(DRM_SALVO_NONE, waited.failed_core);
}

TEST_F(strand, wait_keeps_to_the_first_releases_structure)
{
	struct sum *sum = &self->npu.sum;
	struct {
		u32 queue, pad;
		u64 seqno;
		u32 verdict, fault_slot;
		u64 fault_offset;
	} jobs[3] = {
		{ .queue = sum->job.queue, .seqno = 1 },
		{ .queue = sum->job.queue, .seqno = 2 },
		{ .queue = 7, .pad = 7 },
	};
	struct drm_salvo_wait args = {
		.jobs = ARRAY_OF(jobs, 2), .deadline_ns = now_ns() + PATIENCE_NS,
	};

	sum_submit(sum);
	sum_submit(sum);
	ASSERT_EQ(0, try_ioctl(sum->fd, DRM_IOCTL_SALVO_WAIT, &args));
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, jobs[0].verdict);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, jobs[1].verdict);
	EXPECT_EQ(7, jobs[2].queue);
	EXPECT_EQ(7, jobs[2].pad);
}

/* Start @weave with slow tasks, and return once the NPU has reached @phase. */
static int run_into_phase(struct weave *weave, u32 phase)
{
	u32 earlier_tasks = weave_first_task(&weave->shape, phase, 0);
	int fence;

	lab_reset();
	lab_task_ns(40 * MS);
	fence = sum_submit_fenced(&weave->sum);
	must(eventually(lab_count("tasks") > earlier_tasks) ? 0 : -ETIME);
	return fence;
}

TEST_F_TIMEOUT(strand_as_root, a_client_can_be_killed_in_any_phase, 120)
{
	NEED_LAB();
	for (u32 phase = 0; phase < PHASES; phase++) {
		pid_t victim = must(fork());
		struct weave weave;
		int status;

		if (!victim) {
			weave_init(&weave, must(try_open_npu()), &plain, BORROWING(0));
			run_into_phase(&weave, phase);
			raise(SIGKILL);
		}
		must(waitpid(victim, &status, 0));
		ASSERT_EQ(SIGKILL, status);

		/* A job that has started runs to its end, on memory that it still holds. */
		EXPECT_TRUE(eventually(npu_is_asleep()));
		EXPECT_EQ(weave_first_task(&plain, PHASES, 0), lab_count("tasks"));
		EXPECT_EQ(0, lab_count("resets"));
	}
}

TEST_F_TIMEOUT(strand_as_root, the_system_can_sleep_in_any_phase, 120)
{
	struct weave_shape shape = plain;
	struct weave weave;

	NEED_LAB();
	NEED_SYSTEM_SLEEP();
	/* Each kick then extends the timeout, so a phase can last while the system goes down. */
	shape.dispatch = DRM_SALVO_DISPATCH_STEPPED;
	weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
	for (u32 phase = 0; phase < PHASES; phase++) {
		weave_refill(&weave, phase);
		run_into_phase(&weave, phase);
		lab_task_ns(250 * MS);
		ASSERT_EQ(0, sleep_and_wake());
		lab("task-ns=auto");
		EXPECT_TRUE(weave_completes(&weave));
	}
}

TEST_F_TIMEOUT(strand_as_root, sleep_does_not_wait_for_later_phases, 120)
{
	const struct weave_shape shape = { .phases = 200, .strands = STRANDS, .longest = 1 };
	struct weave weave;

	NEED_LAB();
	NEED_SYSTEM_SLEEP();
	weave_init(&weave, self->npu.fd, &shape, BORROWING(0));
	run_into_phase(&weave, 1);
	lab_task_ns(200 * MS);
	ASSERT_EQ(0, sleep_and_wake());
	EXPECT_EQ(DRM_SALVO_VERDICT_PENDING, weave_await(&weave, 0).verdict);
	lab("task-ns=auto");
	EXPECT_TRUE(weave_completes(&weave));
}

TEST_F_TIMEOUT(strand_as_root, the_device_can_be_unbound_in_any_phase, 120)
{
	const char *cores[3];
	size_t core_count;

	NEED_LAB();
	NEED_ROOT();
	core_count = list_cores(cores);
	for (u32 phase = 0; phase < PHASES; phase++) {
		struct weave_shape shape = plain;
		int fd = must(try_open_npu()), fence, behind, status;
		struct weave weave;

		/* The hang keeps the job in its phase. */
		shape.marks[0].task = weave_first_task(&shape, phase, 1);
		shape.marks[0].marker = 1;
		weave_init(&weave, fd, &shape, BORROWING(0));
		lab_reset();
		lab("inject=hang,marker=1");
		fence = sum_submit_fenced(&weave.sum);
		behind = sum_submit_fenced(&weave.sum);
		ASSERT_TRUE(eventually(lab_count("faults")));
		set_bound(cores[phase % core_count], false);

		/* On a slow host the watchdog may have won. */
		status = sync_file_status(fence, 0);
		EXPECT_TRUE(status == -ENODEV || status == -ETIMEDOUT);
		EXPECT_EQ(status == -ENODEV ? -ENODEV : -ECANCELED,
			  sync_file_status(behind, PATIENCE_NS));
		EXPECT_TRUE(eventually(!lab_count("powered")));

		lab_reset();
		set_bound(cores[phase % core_count], true);
		weave_init(&weave, must(try_open_npu()), &plain, BORROWING(0));
		EXPECT_TRUE(weave_runs(&weave));
	}
}

TEST_HARNESS_MAIN
