// SPDX-License-Identifier: MIT
/* Who gets a free core. The tests compare the order in which jobs end, never a time. */

#include "common/fixture.h"
#include "common/weave.h"

#define FLOOD_QUEUES	4
#define FLOOD_BATCH	64
#define FLOOD_DEPTH	256

NPU_FIXTURE(fairness, false)

/* Full queues, with work for many seconds. Closing their file cancels it. */
struct flood {
	struct sum sums[FLOOD_QUEUES];
};

static void fill_queue(struct sum *sum)
{
	struct drm_salvo_job jobs[FLOOD_BATCH];

	for (int i = 0; i < FLOOD_BATCH; i++)
		jobs[i] = sum->job;
	for (int queued = 0; queued < FLOOD_DEPTH; queued += FLOOD_BATCH)
		must(try_submit(sum->fd, jobs, FLOOD_BATCH));
	sum->job = jobs[FLOOD_BATCH - 1];
}

static void flood_start(struct flood *flood, int fd, u32 core_mask)
{
	for (int i = 0; i < FLOOD_QUEUES; i++)
		sum_init(&flood->sums[i], fd, 1, core_mask);
	lab_task_ns(40 * MS);
	for (int i = 0; i < FLOOD_QUEUES; i++)
		fill_queue(&flood->sums[i]);
}

static bool is_pending(struct sum *sum)
{
	return verdict_within(sum->fd, &sum->job, 0) == DRM_SALVO_VERDICT_PENDING;
}

static bool flood_goes_on(struct flood *flood)
{
	for (int i = 0; i < FLOOD_QUEUES; i++)
		if (!is_pending(&flood->sums[i]))
			return false;
	return true;
}

TEST_F(fairness, a_job_for_any_core_takes_the_one_that_is_idle)
{
	struct sum blockers[2], any;

	NEED_MODEL();
	NEED(self->npu.cores == 7, "three cores");
	sum_init(&any, self->npu.fd, 1, 0);
	for (int idle = 0; idle < 3; idle++) {
		lab_reset();
		lab_task_ns(20 * MS);
		for (int i = 0; i < 2; i++) {
			struct source source;

			/* Stepped, so that it may take seconds. */
			source_sum(&source, 50);
			source.dispatch = DRM_SALVO_DISPATCH_STEPPED;
			sum_init_from(&blockers[i], self->npu.other_fd, &source,
				      BIT((idle + 1 + i) % 3));
			source_free(&source);
		}
		for (int i = 0; i < 2; i++)
			sum_submit(&blockers[i]);

		EXPECT_TRUE(sum_runs(&any));
		EXPECT_TRUE(is_pending(&blockers[0]) && is_pending(&blockers[1]));
		lab("task-ns=auto");
		EXPECT_TRUE(sum_completes(&blockers[0]) && sum_completes(&blockers[1]));
	}
}

TEST_F(fairness, a_short_job_does_not_wait_for_a_flood_of_every_core)
{
	struct flood flood;
	struct sum any;

	NEED_MODEL();
	sum_init(&any, self->npu.fd, 1, 0);
	flood_start(&flood, self->npu.other_fd, 0);
	EXPECT_TRUE(sum_runs(&any));
	EXPECT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_TRUE(flood_goes_on(&flood));
}

/* On one core the order is exact. The short job is ready from the moment that the first ends. */
TEST_F(fairness, a_client_goes_before_all_the_queues_of_the_one_just_served)
{
	struct sum *quick = &self->npu.sum, first, rivals[FLOOD_QUEUES];
	int first_fence, quick_fence = -1, rival_fences[FLOOD_QUEUES], ahead = 0;

	NEED_GATE(&self->npu);
	sum_init(&first, self->npu.other_fd, 1, self->npu.first_core);
	behind_gate(&self->npu, &first);
	first_fence = sum_submit_fenced(&first);
	for (int i = 0; i < FLOOD_QUEUES; i++) {
		sum_init(&rivals[i], first.fd, 1, self->npu.first_core);
		sum_after(&rivals[i], first.out.handle, 0);
		rival_fences[i] = sum_submit_fenced(&rivals[i]);
		if (i != FLOOD_QUEUES / 2)
			continue;
		sum_after(quick, syncobj_from_sync_file(quick->fd, first_fence), 0);
		quick_fence = sum_submit_fenced(quick);
	}
	gate_open(&self->npu.gate);

	for (int i = 0; i < FLOOD_QUEUES; i++)
		ahead += signalled_at(rival_fences[i]) < signalled_at(quick_fence);
	EXPECT_GE(1, ahead);
}

TEST_F(fairness, the_queues_of_one_client_take_turns)
{
	struct flood flood;
	struct sum own;

	NEED_MODEL();
	flood_start(&flood, self->npu.other_fd, self->npu.first_core);
	sum_init(&own, self->npu.other_fd, 1, self->npu.first_core);
	EXPECT_TRUE(sum_runs(&own));
	EXPECT_TRUE(flood_goes_on(&flood));
}

TEST_F(fairness, a_short_job_runs_between_the_strands_of_a_phase)
{
	const struct weave_shape shape = { .phases = 2, .strands = 60, .longest = 1 };
	struct weave weave;

	NEED_MODEL();
	weave_init(&weave, self->npu.other_fd, &shape, BORROWING(0));
	lab_task_ns(100 * MS);
	sum_submit(&weave.sum);
	EXPECT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_TRUE(weave_stopped_before(&weave, 1));
	lab("task-ns=auto");
	EXPECT_TRUE(weave_completes(&weave));
}

TEST_F(fairness, work_on_other_cores_does_not_starve_a_pinned_queue)
{
	struct flood rival, own;
	struct sum pinned;

	NEED_MODEL();
	NEED(self->npu.cores == 7, "three cores");
	flood_start(&rival, self->npu.other_fd, BIT(0));
	flood_start(&own, self->npu.fd, BIT(1) | BIT(2));
	sum_init(&pinned, self->npu.fd, 1, BIT(0));
	EXPECT_TRUE(sum_runs(&pinned));
	EXPECT_TRUE(flood_goes_on(&rival) && flood_goes_on(&own));
}

TEST_F(fairness, a_low_job_waits_for_a_flood_but_its_cancellation_does_not)
{
	struct sum *low = &self->npu.sum;
	struct flood flood;
	int fence;

	NEED_MODEL();
	must(try_queue_create(low->fd, self->npu.first_core, DRM_SALVO_PRIORITY_LOW,
			      &low->job.queue));
	flood_start(&flood, self->npu.other_fd, self->npu.first_core);
	sum_submit(low);
	fence = sum_submit_fenced(low);
	EXPECT_EQ(0, sync_file_status(fence, 5 * SETTLE_NS));
	EXPECT_TRUE(sum_is_untouched(low));

	must(try_queue_destroy(low->fd, low->job.queue));
	EXPECT_EQ(-ECANCELED, sync_file_status(fence, PATIENCE_NS));
	EXPECT_TRUE(flood_goes_on(&flood));
}

TEST_F(fairness, a_low_job_that_has_started_ends_beside_a_flood)
{
	const struct weave_shape shape = { .phases = 8, .strands = 3, .longest = 2 };
	struct drm_salvo_queue_create queue = BORROWING(0);
	struct weave weave;
	struct flood flood;

	NEED_MODEL();
	queue.priority = DRM_SALVO_PRIORITY_LOW;
	weave_init(&weave, self->npu.fd, &shape, queue);
	lab_task_ns(100 * MS);
	lab("clear");
	sum_submit(&weave.sum);
	ASSERT_TRUE(eventually(lab_count("kicks")));
	flood_start(&flood, self->npu.other_fd, 0);
	EXPECT_TRUE(weave_completes(&weave));
	EXPECT_TRUE(flood_goes_on(&flood));
}

TEST_HARNESS_MAIN
