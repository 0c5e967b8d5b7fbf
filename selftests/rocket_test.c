// SPDX-License-Identifier: MIT
/*
 * rocket's uapi, as mainline's driver and salvo with rocket_node=1 both keep it. It runs under
 * salvo-sim too, less what needs a kernel.
 */
#include <pthread.h>
#include <sys/mman.h>

#include "common/rocket_fixture.h"
#include "salvo_limits.h"

FIXTURE(rocket) { struct node node; };
FIXTURE_TEARDOWN(rocket) { npu_teardown(); }
FIXTURE_SETUP(rocket)
{
	node_setup(&self->node);
	drop_privileges();
}

TEST_F(rocket, the_version_promises_no_extension)
{
	struct drm_version version = {};

	ASSERT_EQ(0, try_ioctl(self->node.fd, DRM_IOCTL_VERSION, &version));
	EXPECT_EQ(0, version.version_major);
	EXPECT_EQ(0, version.version_minor);
}

TEST_F(rocket, buffers_are_zeroed_and_lie_apart)
{
	struct bo first = bo_create(self->node.fd, 3 * getpagesize() + 1);
	struct bo second = bo_create(self->node.fd, 1);

	EXPECT_TRUE(bo_is_zero(self->node.fd, &first));
	EXPECT_EQ(0, (first.address | second.address) % getpagesize());
	EXPECT_TRUE(second.address >= first.address + first.size || second.address < first.address);
}

/* As Teflon does for each access. */
TEST_F(rocket, a_buffer_can_be_mapped_again_and_again)
{
	enum { WORDS = 3 << 18 };
	struct rocket_create_bo bo = { .size = WORDS * sizeof(u32) };

	ASSERT_EQ(0, try_ioctl(self->node.fd, ROCKET_CREATE_BO, &bo));
	for (u32 round = 0; round < 3; round++) {
		u32 *words = mmap(NULL, bo.size, PROT_READ | PROT_WRITE, MAP_SHARED, self->node.fd,
				  bo.mmap_offset);
		u32 wrong = 0;

		ASSERT_NE(MAP_FAILED, words);
		for (u32 i = 0; i < WORDS; i += 256) {
			wrong += words[i] != round * i;
			words[i] += i;
		}
		EXPECT_EQ(0, wrong);
		ASSERT_EQ(0, munmap(words, bo.size));
	}
}

TEST_F(rocket, a_job_runs_all_its_tasks_again_and_again)
{
	for (int i = 0; i < 3; i++)
		EXPECT_TRUE(addition_runs(&self->node.addition));
}

TEST_F(rocket, rewritten_commands_take_effect)
{
	struct addition *addition = &self->node.addition;

	for (int i = 0; i < 2; i++) {
		addition_write(addition, &addition->a, &addition->b, 0);
		EXPECT_TRUE(addition_runs(addition));
		addition_write(addition, &addition->b, &addition->b, 0);
		ASSERT_EQ(0, try_addition_submit(addition));
		EXPECT_TRUE(addition_gave(addition, &addition->out, 0, 2));
	}
}

TEST_F(rocket, the_same_commands_on_other_buffers_use_those)
{
	struct addition other;

	EXPECT_TRUE(addition_runs(&self->node.addition));
	addition_init(&other, self->node.fd, TASKS);
	addition_refill(&self->node.addition, 1);
	EXPECT_TRUE(addition_runs(&other));
	EXPECT_TRUE(bo_is_zero(self->node.fd, &self->node.addition.out));

	/* And at addresses and handles that were another buffer's. */
	addition_free(&self->node.addition);
	addition_init(&self->node.addition, self->node.fd, 100);
	EXPECT_TRUE(addition_runs(&self->node.addition));
}

/* More jobs than a SUBMIT of salvo's own takes. Each adds b to the last one's output. */
TEST_F_TIMEOUT(rocket, the_jobs_of_a_submit_run_in_order, 300)
{
	enum { JOBS = SALVO_MAX_JOBS + 6 };
	struct addition *first = &self->node.addition, *steps = calloc(JOBS, sizeof(*steps));
	struct rocket_job jobs[JOBS];

	for (int i = 0; i < JOBS; i++) {
		addition_init(&steps[i], first->fd, TASKS);
		addition_write(&steps[i], i ? &steps[i - 1].out : &first->a, &first->b, 0);
		jobs[i] = steps[i].job;
	}
	ASSERT_EQ(0, try_rocket_submit(first->fd, jobs, JOBS));
	EXPECT_TRUE(addition_gave(first, &steps[JOBS - 1].out, 1, JOBS));
	free(steps);
}

TEST_F(rocket, an_input_need_not_be_listed)
{
	self->node.addition.job.in_count = 0;
	EXPECT_TRUE(addition_runs(&self->node.addition));
}

TEST_F(rocket, longer_structures_are_accepted)
{
	struct addition *addition = &self->node.addition;
	struct { struct rocket_task task; u64 more; } tasks[TASKS] = {};
	struct { struct rocket_job job; u64 more; } jobs[2] = {};
	struct rocket_submit submit = { (uintptr_t)jobs, ARRAY_SIZE(jobs), sizeof(*jobs), 0 };

	for (int i = 0; i < TASKS; i++)
		tasks[i].task = addition->tasks[i];
	for (int i = 0; i < 2; i++) {
		jobs[i].job = addition->job;
		jobs[i].job.tasks = (uintptr_t)&tasks[i * TASKS / 2];
		jobs[i].job.task_count = TASKS / 2;
		jobs[i].job.task_stride = sizeof(*tasks);
	}
	ASSERT_EQ(0, try_ioctl(addition->fd, ROCKET_SUBMIT, &submit));
	EXPECT_TRUE(addition_gave(addition, &addition->out, 1, 1));
}

TEST_F(rocket, files_have_their_own_addresses)
{
	struct addition other;

	addition_init(&other, self->node.other_fd, TASKS);
	ASSERT_EQ(self->node.addition.out.address, other.out.address);
	addition_refill(&other, 77);
	ASSERT_EQ(0, try_addition_submit(&other));
	EXPECT_TRUE(addition_runs(&self->node.addition));
	EXPECT_TRUE(addition_gave(&other, &other.out, 1, 1));
}

TEST_F(rocket, bad_arguments_get_their_errno)
{
	struct addition *addition = &self->node.addition;
	u64 job = (uintptr_t)&addition->job;
	u32 handle = addition->out.handle, stride = sizeof(addition->job);
	int fd = addition->fd;

#define RESULT(request, type, ...) try_ioctl(fd, request, &(struct type){ __VA_ARGS__ })
	EXPECT_EQ(0, RESULT(ROCKET_SUBMIT, rocket_submit, 0, 0, 0, 1));
	EXPECT_EQ(-EINVAL, RESULT(ROCKET_SUBMIT, rocket_submit, job, 1, stride - 1, 0));
	EXPECT_EQ(-EINVAL, RESULT(ROCKET_SUBMIT, rocket_submit, job, 1, stride, 1));
	EXPECT_EQ(-EFAULT, RESULT(ROCKET_SUBMIT, rocket_submit, 0, 1, stride, 0));
	EXPECT_EQ(-EINVAL, RESULT(ROCKET_PREP_BO, rocket_prep_bo, handle, 1, 0));
	EXPECT_EQ(-ENOENT, RESULT(ROCKET_PREP_BO, rocket_prep_bo, 999, 0, 0));
	EXPECT_EQ(-EINVAL, RESULT(ROCKET_FINI_BO, rocket_fini_bo, handle, 1));
	EXPECT_EQ(-ENOENT, RESULT(ROCKET_FINI_BO, rocket_fini_bo, 999, 0));
	EXPECT_TRUE(bo_is_zero(fd, &addition->out));
}

TEST_F(rocket, prep_polls_times_out_and_waits)
{
	struct addition *addition = &self->node.addition;
	struct bo unwritten = bo_create(addition->fd, 1);
	u32 outputs[] = { addition->out.handle, unwritten.handle };

	NEED_GATE(&self->node);
	hold_back(&self->node, &addition->a);
	addition->job.out_handles = (uintptr_t)outputs;
	addition->job.out_count = ARRAY_SIZE(outputs);
	ASSERT_EQ(0, try_addition_submit(addition));

	EXPECT_EQ(-EBUSY, try_bo_prep(addition->fd, &addition->out, 0));
	EXPECT_EQ(-EBUSY, try_bo_prep(addition->fd, &addition->out, -1));
	EXPECT_EQ(-EBUSY, try_bo_prep(addition->fd, &addition->out, now_ns() - MS));
	EXPECT_EQ(-EBUSY, try_bo_prep(addition->fd, &unwritten, 0));
	EXPECT_EQ(-ETIMEDOUT, try_bo_prep(addition->fd, &addition->out, now_ns() + 5 * SETTLE_NS));
	/* The job only reads this one. */
	EXPECT_EQ(0, try_bo_prep(addition->fd, &addition->b, 0));
	bo_fini(addition->fd, &addition->out);

	gate_open(&self->node.gate);
	EXPECT_TRUE(addition_gave(addition, &addition->out, 1, 1));
	EXPECT_EQ(0, try_bo_prep(addition->fd, &addition->out, 0));
}

/* In place, so that the output counts the jobs. */
TEST_F(rocket, a_long_queue_refuses_nothing)
{
	enum { JOBS = SALVO_MAX_QUEUED_JOBS + 20 };
	struct addition *addition = &self->node.addition;
	pthread_t thread;

	if (self->node.has_gate) {
		hold_back(&self->node, &addition->a);
		ASSERT_EQ(0, pthread_create(&thread, NULL, open_gate_later, &self->node.gate));
	}
	addition->job.task_count = 1;
	addition->out.size = ADDITION_TASK_BYTES;
	ASSERT_EQ(0, try_addition_submit(addition));

	addition->job.in_count = 0;
	addition->tasks[0] = addition->tasks[1];
	addition_rewrite(addition, 1, RDMA_SRC_BASE_ADDR, addition->out.address);
	addition_rewrite(addition, 1, RDMA_EW_BASE_ADDR, addition->b.address);
	addition_rewrite(addition, 1, DPU_DST_BASE_ADDR, addition->out.address);
	for (int i = 1; i < JOBS; i++)
		ASSERT_EQ(0, try_addition_submit(addition));
	EXPECT_TRUE(addition_gave(addition, &addition->out, 1, JOBS));
	if (self->node.has_gate)
		pthread_join(thread, NULL);
}

TEST_HARNESS_MAIN
