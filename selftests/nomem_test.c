// SPDX-License-Identifier: MIT
/* Each allocation and user copy of each ioctl fails in turn. kmemleak then looks for leaks. */

#include "common/fixture.h"

#define FAIL_NTH "/proc/thread-self/fail-nth"

NPU_FIXTURE(nomem, true)

/* By default, fault injection spares every allocation that may sleep, and single pages. */
static bool enable_injection(void)
{
	static const char *const settings[] = {
		"failslab/ignore-gfp-wait", "fail_page_alloc/ignore-gfp-wait",
		"fail_page_alloc/ignore-gfp-highmem", "fail_page_alloc/min-order",
		"failslab/verbose", "fail_page_alloc/verbose", "fail_usercopy/verbose",
	};
	char path[96];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		snprintf(path, sizeof(path), "/sys/kernel/debug/%s", settings[i]);
		if (try_write_text(path, "0"))
			return false;
	}
	return true;
}

struct attempt {
	int control;
	int nth;
	int failures;
};

static void arm(struct attempt *attempt, int nth)
{
	char text[16];

	must(write(attempt->control, text, snprintf(text, sizeof(text), "%d", nth)));
}

/* Disarms, and says whether the call got as far as the armed point. */
static bool fired(struct attempt *attempt)
{
	char text[16] = "";

	/* This read's own copy may be the one that fails. */
	bool reached = pread(attempt->control, text, sizeof(text) - 1, 0) > 0 && !atoi(text);

	while (write(attempt->control, "0", 1) < 0)
		;
	return reached;
}

/*
 * Repeats @call with its first, second, ... fallible step failing, until it runs out of steps.
 * @check runs after each call, with its result in "ret".
 */
#define fail_each_step(call, check) do {						\
	struct attempt attempt = { 0 };							\
	bool more;									\
											\
	NEED(enable_injection(), "root and fault injection");				\
	attempt.control = must(open(FAIL_NTH, O_RDWR));					\
	do {										\
		int ret;								\
											\
		arm(&attempt, ++attempt.nth);						\
		ret = (call);								\
		more = fired(&attempt);							\
		ASSERT_TRUE(ret >= 0 || (more && (ret == -ENOMEM || ret == -EFAULT)))	\
			TH_LOG("step %d: error %d", attempt.nth, ret);			\
		attempt.failures += ret < 0;						\
		check;									\
	} while (more);									\
	TH_LOG("%d steps, of which %d were fatal", attempt.nth - 1, attempt.failures);	\
	EXPECT_LT(0, attempt.failures);							\
	EXPECT_TRUE(sum_runs(&self->npu.sum));						\
} while (0)

#define ioctl_on_npu(request, args) try_ioctl(self->npu.fd, DRM_IOCTL_##request, args)

static int try_reopen(const char *path)
{
	int fd = open(path, O_RDWR);

	return fd < 0 ? -errno : fd;
}

TEST_F(nomem, open)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", self->npu.fd);
	fail_each_step(try_reopen(path), close(ret));
}

TEST_F(nomem, bo_create)
{
	struct drm_salvo_bo_create args = { .size = 3 * getpagesize() };

	fail_each_step(ioctl_on_npu(SALVO_BO_CREATE, &args), (void)ret);
}

TEST_F(nomem, import)
{
	void *data;
	int dma_buf = try_udmabuf_create(2 * getpagesize(), &data);
	struct drm_gem_close imported = { 0 };

	NEED(dma_buf >= 0, "udmabuf");
	fail_each_step(try_buffer_import(self->npu.fd, dma_buf, &imported.handle),
		       must(ret ? 0 : ioctl_on_npu(GEM_CLOSE, &imported)));
}

TEST_F(nomem, queue_create)
{
	u32 queue;

	fail_each_step(try_queue_create(self->npu.fd, 0, 0, &queue), (void)ret);
}

TEST_F(nomem, program_create)
{
	struct drm_salvo_program_create args;
	struct source source;

	source_sum(&source, TASKS);
	args = source_args(&source);
	fail_each_step(ioctl_on_npu(SALVO_PROGRAM_CREATE, &args),
		       self->npu.sum.job.program = ret ? self->npu.sum.job.program : args.program);
}

TEST_F(nomem, submit)
{
	struct sum *sum = &self->npu.sum, second;
	struct drm_salvo_range clean = { .handle = sum->buffers[SLOT_A].handle, .size = 64 };
	struct drm_salvo_sync outs[] = {
		{ .handle = syncobj_create(sum->fd) },
		{ .handle = syncobj_create(sum->fd), .point = 1 },
	};
	struct drm_salvo_job jobs[2];
	u64 queued = 1;

	/* Both kinds of dependency are pending, on a third queue. */
	sum_init(&second, sum->fd, TASKS, 0);
	behind_gate(&self->npu, &second);
	sum_submit(&second);
	jobs[0] = second.job;
	jobs[0].queue = queue_create(sum->fd, 0);
	jobs[0].cleans = ARRAY_OF(&clean, 1);
	jobs[0].out_syncs = ARRAY_OF(outs, 2);
	jobs[1] = second.job;

	fail_each_step(try_submit(sum->fd, jobs, 2), outs[1].point += !ret; queued += !ret);
	/* No failed call used up a number. */
	EXPECT_EQ(queued, jobs[1].seqno);
	EXPECT_EQ(queued - 1, jobs[0].seqno);
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &jobs[0]));
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &jobs[1]));
}

TEST_F(nomem, wait)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_range out = { .handle = sum->buffers[SLOT_OUT].handle, .size = 64 };

	sum_submit(sum);
	fail_each_step(try_wait_for_output(sum->fd, &sum->job, out, INT64_MAX), (void)ret);
}

TEST(no_reference_is_left)
{
	EXPECT_TRUE(eventually(npu_is_unused()));
}

TEST_HARNESS_MAIN
