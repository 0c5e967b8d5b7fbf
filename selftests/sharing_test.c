// SPDX-License-Identifier: MIT
/* Many queues and clients on three cores, the limits that bound them, and how to watch. */

#include <sys/resource.h>

#include "common/fixture.h"

#define MANY 10000

NPU_FIXTURE(sharing, false)
NPU_FIXTURE(sharing_as_root, true)

TEST_F(sharing, one_client_keeps_every_core_busy)
{
	int cores = __builtin_popcount(self->npu.cores);
	struct drm_salvo_job jobs[3];
	struct sum sums[3];

	NEED_MODEL();
	/* No queue names a core, so the driver has to spread them. */
	for (int i = 0; i < cores; i++) {
		sum_init(&sums[i], self->npu.fd, 1, 0);
		jobs[i] = sums[i].job;
	}
	lab_task_ns(400 * MS);
	ASSERT_EQ(0, try_submit(self->npu.fd, jobs, cores));
	for (int i = 0; i < cores; i++) {
		sums[i].job = jobs[i];
		EXPECT_TRUE(sum_completes(&sums[i]));
	}
	EXPECT_EQ(cores, lab_count("max_busy"));
}

TEST_F(sharing_as_root, a_free_core_serves_the_highest_priority)
{
	static const u32 rising[] = {
		DRM_SALVO_PRIORITY_LOW, DRM_SALVO_PRIORITY_NORMAL, DRM_SALVO_PRIORITY_HIGH,
	};
	struct sum *blocker = &self->npu.sum, sums[3];
	int fences[3];

	NEED_ROOT();
	NEED_GATE(&self->npu);
	/* All three become ready together, when the blocker leaves their core. */
	behind_gate(&self->npu, blocker);
	sum_submit_fenced(blocker);
	for (int i = 0; i < 3; i++) {
		sum_init(&sums[i], blocker->fd, 1, 0);
		must(try_queue_create(blocker->fd, self->npu.first_core, rising[i],
				      &sums[i].job.queue));
		sum_after(&sums[i], blocker->out.handle, 0);
		fences[i] = sum_submit_fenced(&sums[i]);
	}
	gate_open(&self->npu.gate);
	EXPECT_LT(signalled_at(fences[2]), signalled_at(fences[1]));
	EXPECT_LT(signalled_at(fences[1]), signalled_at(fences[0]));
}

TEST_F(sharing, a_full_queue_pushes_back)
{
	u64 cap = get_param(self->npu.fd, DRM_SALVO_PARAM_MAX_QUEUED_JOBS);
	struct sum *sum = &self->npu.sum, other;
	struct drm_salvo_job pair[2];

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, sum);
	while (sum->job.seqno < cap - 1)
		sum_submit(sum);
	pair[0] = sum->job;
	pair[1] = sum->job;
	EXPECT_EQ(-EAGAIN, try_submit(sum->fd, pair, 2));
	EXPECT_EQ(0, try_submit(sum->fd, &sum->job, 1));
	EXPECT_EQ(-EAGAIN, try_submit(sum->fd, pair, 1));

	sum_init(&other, sum->fd, TASKS, self->npu.first_core);
	EXPECT_TRUE(sum_runs(&other));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(sum));
	EXPECT_TRUE(sum_runs(sum));
}

TEST_F(sharing, queues_are_capped_even_when_destroyed_with_jobs)
{
	u64 cap = get_param(self->npu.fd, DRM_SALVO_PARAM_MAX_QUEUES);
	struct sum *sum = &self->npu.sum;
	u32 queue;

	NEED_GATE(&self->npu);
	for (u64 alive = 1; alive < cap; alive++)
		queue_create(sum->fd, 0);
	behind_gate(&self->npu, sum);
	sum_submit(sum);
	must(try_queue_destroy(sum->fd, sum->job.queue));
	EXPECT_EQ(-ENOSPC, try_queue_create(sum->fd, 0, 0, &queue));
	EXPECT_EQ(0, try_queue_create(self->npu.other_fd, 0, 0, &queue));

	gate_open(&self->npu.gate);
	EXPECT_TRUE(eventually(!try_queue_create(sum->fd, 0, 0, &queue)));
	EXPECT_NE(sum->job.queue, queue);
}

TEST_F_TIMEOUT(sharing, programs_are_capped, 600)
{
	u64 cap = get_param(self->npu.fd, DRM_SALVO_PARAM_MAX_PROGRAMS);
	struct drm_salvo_program_create args;
	struct source source;
	int fd = self->npu.other_fd;

	source_sum(&source, 1);
	args = source_args(&source);
	for (u64 alive = 0; alive < cap; alive++)
		ASSERT_EQ(0, try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
	must(try_program_destroy(fd, args.program));
	EXPECT_EQ(0, try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
	EXPECT_EQ(-ENOSPC, try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
}

TEST_F_TIMEOUT(sharing, ten_thousand_buffers_and_jobs_need_few_descriptors, 600)
{
	static struct buffer outs[MANY];
	struct sum sum;

	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	sum_init(&sum, self->npu.fd, 1, 0);
	for (int i = 0; i < MANY; i++)
		outs[i] = buffer_create(sum.fd, SUM_TASK_BYTES);

	for (int i = 0; i < MANY; i++) {
		sum.bindings[SLOT_OUT].handle = outs[i].handle;
		sum_submit(&sum);
		if (i % 100 == 99)
			ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum.fd, &sum.job));
	}
	for (int i = 0; i < MANY; i++) {
		sum.buffers[SLOT_OUT] = outs[i];
		ASSERT_TRUE(sum_is_right(&sum));
	}
}

static const char *usage_of(int fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return read_text(path);
}

TEST_F(sharing, fdinfo_charges_time_to_its_client)
{
	int fd = self->npu.fd, idle = self->npu.other_fd;
	s64 start = now_ns(), busy;

	NEED_KERNEL("fdinfo");
	if (lab_present())
		lab_task_ns(5 * MS);
	ASSERT_TRUE(sum_runs(&self->npu.sum));
	busy = number_after(usage_of(fd), "drm-engine-npu:");
	EXPECT_LT(lab_present() ? TASKS * 5 * MS : 0, busy);
	EXPECT_GT(now_ns() - start, busy);
	EXPECT_EQ(0, number_after(usage_of(idle), "drm-engine-npu:"));

	EXPECT_NE(NULL, strstr(usage_of(fd), "drm-driver:\tsalvo\n"));
	EXPECT_NE(number_after(usage_of(fd), "drm-client-id:"),
		  number_after(usage_of(idle), "drm-client-id:"));
	EXPECT_EQ(__builtin_popcount(self->npu.cores),
		  number_after(usage_of(fd), "drm-engine-capacity-npu:"));
}

TEST_F(sharing, fdinfo_counts_memory)
{
	NEED(strstr(usage_of(self->npu.fd), "drm-total-memory:"), "DRM memory statistics");
	EXPECT_EQ(SUM_SLOTS * getpagesize() / 1024,
		  number_after(usage_of(self->npu.fd), "drm-resident-memory:"));
}

TEST_F(sharing_as_root, tracepoints_follow_a_job)
{
	const char *trace, *submit, *kick, *done;

	NEED_ROOT();
	NEED(trace_start("salvo:*"), "tracing");
	ASSERT_TRUE(sum_runs(&self->npu.sum));
	trace = trace_stop();
	submit = strstr(trace, "salvo_submit:");
	kick = strstr(trace, "salvo_kick:");
	done = strstr(trace, "salvo_done:");
	ASSERT_TRUE(submit && submit < kick && kick < done);
	EXPECT_EQ(number_after(submit, "fence="), number_after(done, "fence="));
	EXPECT_EQ(TASKS, number_after(kick, "tasks="));
	EXPECT_EQ(__builtin_ctz(self->npu.cores), number_after(kick, "core="));
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, number_after(done, "verdict="));
}

TEST_HARNESS_MAIN
