// SPDX-License-Identifier: MIT
/*
 * What salvo's node for rocket's programs promises beyond rocket_test.c. It needs rocket_node=1,
 * and runs under salvo-sim too, less what needs a kernel.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/klog.h>

#include "common/rocket_fixture.h"
#include "salvo_limits.h"

#define LINKED_PARAMETER "/sys/module/salvo/parameters/rocket_linked"
#define SYSLOG_ACTION_SIZE_UNREAD 9

FIXTURE(rocket_on_salvo) { struct node node; };
FIXTURE_TEARDOWN(rocket_on_salvo) { npu_teardown(); }
FIXTURE_SETUP(rocket_on_salvo)
{
	node_setup(&self->node);
	drop_privileges();
	NEED(self->node.is_salvo, "salvo");
}

FIXTURE(rocket_as_root) { struct node node; };
FIXTURE_TEARDOWN(rocket_as_root) { npu_teardown(); }
FIXTURE_SETUP(rocket_as_root)
{
	node_setup(&self->node);
	NEED(self->node.is_salvo, "salvo");
}

static const char *info_of(int fd)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return read_text(path);
}

/* Whether the file's latest SUBMIT failed for that reason, as far as the node can say. */
static bool was_refused(const struct node *node, enum drm_salvo_reason reason)
{
	return node_is_fake() || number_after(info_of(node->fd), " reason=") == reason;
}

TEST_F(rocket_on_salvo, rewriting_commands_after_submit_changes_nothing)
{
	struct addition *addition = &self->node.addition;

	/* The second time, the program comes from the cache. */
	for (int i = 0; i < 2; i++) {
		if (i && self->node.has_gate)
			hold_back(&self->node, &addition->a);
		addition_write(addition, &addition->a, &addition->b, 0);
		addition_refill(addition, i);
		ASSERT_EQ(0, try_addition_submit(addition));
		addition_write(addition, &addition->b, &addition->b, 0);
		if (i && self->node.has_gate)
			gate_open(&self->node.gate);
		EXPECT_TRUE(addition_gave(addition, &addition->out, 1, 1));
	}
}

struct rewriter {
	struct addition *addition;
	u32 forbidden;
	atomic_bool stop;
};

static void *keep_rewriting(void *argument)
{
	struct rewriter *rewriter = argument;
	struct addition *addition = rewriter->addition;

	for (u32 turn = 0; !rewriter->stop; turn++)
		commands_rewrite(addition->commands.data, addition->tasks[0].word_count,
				 DPU_DST_BASE_ADDR,
				 turn % 2 ? rewriter->forbidden : addition->out.address);
	return NULL;
}

TEST_F(rocket_on_salvo, rewriting_commands_during_submit_changes_nothing)
{
	struct addition *addition = &self->node.addition;
	struct bo unlisted = bo_create(addition->fd, ADDITION_TASK_BYTES);
	struct rewriter rewriter = { addition, unlisted.address, false };
	s64 give_up_at = now_ns() + PATIENCE_NS;
	u32 accepted = 0, refused = 0;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_rewriting, &rewriter));
	while (min(accepted, refused) < 50 && now_ns() < give_up_at) {
		int ret;

		addition_refill(addition, accepted);
		ret = try_addition_submit(addition);
		accepted += !ret;
		refused += ret == -EINVAL;
		if (ret ? !bo_is_zero(addition->fd, &addition->out) :
			  !addition_gave(addition, &addition->out, 1, 1))
			break;
	}
	rewriter.stop = true;
	pthread_join(thread, NULL);
	EXPECT_LE(50, min(accepted, refused));
	EXPECT_TRUE(bo_is_zero(addition->fd, &unlisted));
}

/* The kernel's copy of the first program lies somewhere among the pages that follow. */
TEST_F(rocket_on_salvo, an_address_outside_the_files_buffers_is_refused)
{
	static const u32 registers[] = { RDMA_SRC_BASE_ADDR, RDMA_EW_BASE_ADDR, DPU_DST_BASE_ADDR };
	struct addition *addition = &self->node.addition;
	u32 end = addition->out.address + getpagesize();

	bo_create(self->node.other_fd, 1 << 20);
	EXPECT_TRUE(addition_runs(addition));
	addition_refill(addition, 1);
	for (u32 i = 0; i < 16 * ARRAY_SIZE(registers); i++) {
		u32 page = i / ARRAY_SIZE(registers);

		addition_write(addition, &addition->a, &addition->b, 0);
		addition_rewrite(addition, TASKS - 1, registers[i % ARRAY_SIZE(registers)],
				 page == 15 ? 0 : end + page * getpagesize());
		ASSERT_EQ(-EINVAL, try_addition_submit(addition));
		EXPECT_TRUE(was_refused(&self->node, DRM_SALVO_REASON_NO_RELOC));
	}

	addition_write(addition, &addition->a, &addition->b, 0);
	addition_rewrite(addition, TASKS - 1, DPU_DST_BASE_ADDR, end - ADDITION_TASK_BYTES / 2);
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_TRUE(was_refused(&self->node, DRM_SALVO_REASON_EXTENT));

	addition_write(addition, &addition->a, &addition->b, 0);
	addition->tasks[1].address = end;
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_TRUE(bo_is_zero(addition->fd, &addition->out));
}

TEST_F(rocket_on_salvo, a_cached_program_cannot_reach_a_closed_buffer)
{
	struct addition *addition = &self->node.addition;

	addition->job.in_count = 0;
	EXPECT_TRUE(addition_runs(addition));
	bo_close(addition->fd, &addition->b);
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_TRUE(was_refused(&self->node, DRM_SALVO_REASON_NO_RELOC));
}

TEST_F(rocket_on_salvo, a_write_to_an_unlisted_buffer_is_refused)
{
	struct addition *addition = &self->node.addition;
	struct rocket_job jobs[] = { addition->job, addition->job };

	EXPECT_TRUE(addition_runs(addition));
	addition_refill(addition, 1);

	/* Neither the cache nor the job before it lends the right, and that job does not run. */
	jobs[1].out_count = 0;
	EXPECT_EQ(-EINVAL, try_rocket_submit(addition->fd, &jobs[1], 1));
	EXPECT_TRUE(was_refused(&self->node, DRM_SALVO_REASON_ACCESS));
	EXPECT_EQ(-EINVAL, try_rocket_submit(addition->fd, jobs, 2));
	addition_rewrite(addition, 0, DPU_DST_BASE_ADDR, addition->a.address);
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	addition_rewrite(addition, 0, DPU_DST_BASE_ADDR, addition->commands.address);
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_TRUE(bo_is_zero(addition->fd, &addition->out));
}

TEST_F(rocket_on_salvo, a_bad_job_gets_its_errno_and_queues_nothing)
{
	struct addition *addition = &self->node.addition;
	struct rocket_job jobs[2] = { addition->job };
	u32 unknown = 999;

#define RESULT_WITH(change) ({				\
	jobs[1] = addition->job;			\
	jobs[1].change;					\
	try_rocket_submit(addition->fd, jobs, 2);	\
})
	EXPECT_EQ(-EINVAL, RESULT_WITH(task_count = 0));
	EXPECT_EQ(-EINVAL, RESULT_WITH(task_count = U32_MAX));
	EXPECT_EQ(-EINVAL, RESULT_WITH(task_stride--));
	EXPECT_EQ(-EINVAL, RESULT_WITH(in_count = U32_MAX));
	EXPECT_EQ(-EFAULT, RESULT_WITH(tasks = 0));
	EXPECT_EQ(-EFAULT, RESULT_WITH(out_handles = 0));
	EXPECT_EQ(-ENOENT, RESULT_WITH(out_handles = (uintptr_t)&unknown));
	EXPECT_EQ(-EINVAL, try_ioctl(addition->fd, ROCKET_CREATE_BO, &(struct rocket_create_bo){}));
	EXPECT_TRUE(bo_is_zero(addition->fd, &addition->out));
}

TEST_F(rocket_on_salvo, a_bad_job_is_refused_wherever_it_stands)
{
	struct addition *addition = &self->node.addition;
	u32 unknown = 999;

	for (int bad = 0; bad < 3; bad++) {
		struct rocket_job jobs[] = { addition->job, addition->job, addition->job };

		jobs[bad].out_handles = (uintptr_t)&unknown;
		EXPECT_EQ(-ENOENT, try_rocket_submit(addition->fd, jobs, ARRAY_SIZE(jobs)));
	}
	EXPECT_TRUE(bo_is_zero(addition->fd, &addition->out));
}

TEST_F(rocket_on_salvo, a_job_inherits_no_register_and_no_right)
{
	struct addition *addition = &self->node.addition;
	struct rocket_job jobs[] = { addition->job, addition->job };
	struct bo commands = bo_create(addition->fd, 2 * sizeof(u64));
	struct rocket_task bare_enable = { commands.address, 2 };

	((u64 *)commands.data)[1] =
		((u64 *)addition->commands.data)[addition->tasks[0].word_count - 1];
	bo_fini(addition->fd, &commands);
	jobs[1].tasks = (uintptr_t)&bare_enable;
	jobs[1].task_count = 1;
	jobs[1].out_count = 0;
	EXPECT_EQ(-EINVAL, try_rocket_submit(addition->fd, jobs, 2));
	EXPECT_TRUE(bo_is_zero(addition->fd, &addition->out));

	/* Within a job, the same task repeats the one before it. */
	addition->tasks[1] = bare_enable;
	EXPECT_EQ(0, try_addition_submit(addition));
}

TEST_F(rocket_on_salvo, commands_end_inside_their_buffer)
{
	struct addition *addition = &self->node.addition;
	struct bo commands = bo_create(addition->fd, getpagesize());
	u32 offset = commands.size - ADDITION_TASK_WORDS * sizeof(u64);

	/* The words after the task's own are null. */
	memcpy(commands.data + offset, addition->commands.data, commands.size - offset);
	bo_fini(addition->fd, &commands);
	addition->tasks[0] = (struct rocket_task){ commands.address + offset, ADDITION_TASK_WORDS };
	EXPECT_TRUE(addition_runs(addition));
	addition->tasks[0].word_count++;
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_TRUE(was_refused(&self->node, DRM_SALVO_REASON_EXTENT));
}

TEST_F(rocket_on_salvo, an_address_in_a_gap_is_refused)
{
	struct addition *addition = &self->node.addition;
	struct bo after = bo_create(addition->fd, 1);

	addition_rewrite(addition, 0, RDMA_SRC_BASE_ADDR, after.address - ADDITION_TASK_BYTES);
	EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_TRUE(was_refused(&self->node, DRM_SALVO_REASON_NO_RELOC));
}

/* Each change leaves the counts and the slots as they were. */
TEST_F(rocket_on_salvo, a_rewritten_word_misses_the_cache)
{
	struct addition *addition = &self->node.addition;
	u32 last = (TASKS - 1) * ADDITION_TASK_BYTES;

	ASSERT_TRUE(addition_runs(addition));
	addition_rewrite(addition, TASKS - 1, RDMA_SRC_BASE_ADDR, addition->b.address + last);
	EXPECT_FALSE(addition_runs(addition));
	addition_rewrite(addition, TASKS - 1, RDMA_SRC_BASE_ADDR, addition->a.address);
	EXPECT_FALSE(addition_runs(addition));
	addition_rewrite(addition, TASKS - 1, RDMA_SRC_BASE_ADDR, addition->a.address + last);
	EXPECT_TRUE(addition_runs(addition));
}

TEST_F(rocket_on_salvo, a_job_holds_and_fences_an_unlisted_buffer)
{
	struct addition *addition = &self->node.addition;

	NEED_GATE(&self->node);
	addition->job.in_count = 0;
	hold_back(&self->node, &addition->a);
	ASSERT_EQ(0, try_addition_submit(addition));
	EXPECT_EQ(-ETIMEDOUT, try_bo_prep(addition->fd, &addition->out, now_ns() + 5 * SETTLE_NS));

	bo_close(addition->fd, &addition->b);
	bo_close(addition->fd, &addition->commands);
	EXPECT_NE(addition->b.address, bo_create(addition->fd, 1).address);
	EXPECT_NE(addition->b.address, bo_create(addition->fd, 1).address);
	gate_open(&self->node.gate);
	EXPECT_TRUE(addition_gave(addition, &addition->out, 1, 1));
}

TEST_F(rocket_on_salvo, a_blocking_prep_waits_for_readers)
{
	struct addition *addition = &self->node.addition;
	pthread_t thread;

	NEED_GATE(&self->node);
	hold_back(&self->node, &addition->a);
	ASSERT_EQ(0, try_addition_submit(addition));
	ASSERT_EQ(0, pthread_create(&thread, NULL, open_gate_later, &self->node.gate));
	EXPECT_EQ(0, try_bo_prep(addition->fd, &addition->b, INT64_MAX));
	EXPECT_EQ(0, try_bo_prep(addition->fd, &addition->out, 0));
	pthread_join(thread, NULL);
}

TEST_F(rocket_on_salvo, prep_never_gives_up_before_its_deadline)
{
	struct addition *addition = &self->node.addition;

	NEED_GATE(&self->node);
	hold_back(&self->node, &addition->a);
	ASSERT_EQ(0, try_addition_submit(addition));
	for (s64 wait_ns = SETTLE_NS; wait_ns <= 4 * SETTLE_NS; wait_ns *= 2) {
		s64 deadline_ns = now_ns() + wait_ns;

		EXPECT_GT(0, try_bo_prep(addition->fd, &addition->out, deadline_ns));
		EXPECT_LE(deadline_ns, now_ns());
	}
}

TEST_F(rocket_on_salvo, a_pooling_job_ends_by_its_interrupt)
{
	struct addition *addition = &self->node.addition;
	struct commands commands = { addition->commands.data, 0 };
	const u16 *in = addition->a.data, *out = addition->out.data;

	commands_pool(&commands, addition->a.address, addition->out.address);
	addition->tasks[0].word_count = commands.count;
	addition->job.task_count = 1;
	ASSERT_EQ(0, try_addition_submit(addition));
	ASSERT_EQ(0, try_bo_prep(addition->fd, &addition->out, INT64_MAX));

	/* Positive halves order as their bits do. */
	for (int channel = 0; channel < 8; channel++) {
		u16 largest = 0;

		for (int pixel = 0; pixel < 4; pixel++)
			largest = max(largest, in[8 * pixel + channel]);
		EXPECT_EQ(largest, out[channel]);
	}
	if (lab_present()) {
		EXPECT_EQ(1, lab_count("irqs"));
		EXPECT_EQ(0, lab_count("resets"));
	}
}

TEST_F(rocket_on_salvo, fdinfo_counts_hits_and_refusals)
{
	struct addition *addition = &self->node.addition;

	NEED_KERNEL("fdinfo");
	for (int i = 0; i < 3; i++)
		EXPECT_TRUE(addition_runs(addition));
	EXPECT_EQ(2, number_after(info_of(addition->fd), "salvo-cache-hits:"));
	EXPECT_EQ(1, number_after(info_of(addition->fd), "salvo-cache-misses:"));
	EXPECT_EQ(0, number_after(info_of(addition->fd), "salvo-refusals:"));
	EXPECT_LT(0, number_after(info_of(addition->fd), "drm-engine-npu:"));

	addition_rewrite(addition, 2, DPU_DST_BASE_ADDR, addition->b.address);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(-EINVAL, try_addition_submit(addition));
	EXPECT_EQ(2, number_after(info_of(addition->fd), "salvo-refusals:"));
	EXPECT_EQ(2, number_after(info_of(addition->fd), " task="));
	EXPECT_EQ(addition->b.handle, number_after(info_of(addition->fd), " handle="));
	EXPECT_EQ(0, number_after(info_of(self->node.other_fd), "salvo-refusals:"));
}

/* Each marker makes another program. */
TEST_F_TIMEOUT(rocket_on_salvo, the_cache_forgets_old_programs, 300)
{
	struct addition *addition = &self->node.addition;

	for (u32 turn = 0; turn < 40; turn++) {
		addition_write(addition, &addition->a, &addition->b, 100 + turn % 36);
		ASSERT_TRUE(addition_runs(addition));
	}
	if (!node_is_fake())
		EXPECT_EQ(0, number_after(info_of(addition->fd), "salvo-cache-hits:"));
}

static long long logged_bytes(void)
{
	return klogctl(SYSLOG_ACTION_SIZE_UNREAD, NULL, 0);
}

TEST_F(rocket_as_root, refusals_stay_out_of_the_log)
{
	long long before = logged_bytes();

	NEED_KERNEL("its log");
	NEED_ROOT();
	self->node.addition.job.out_count = 0;
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(-EINVAL, try_addition_submit(&self->node.addition));
	EXPECT_EQ(before, logged_bytes());
}

TEST_F(rocket_as_root, a_refusal_has_a_trace_event)
{
	NEED_KERNEL("trace events");
	NEED(trace_start("salvo:salvo_rocket_refusal"), "tracing");
	addition_rewrite(&self->node.addition, 1, RDMA_EW_BASE_ADDR, 0xabcde000);
	EXPECT_EQ(-EINVAL, try_addition_submit(&self->node.addition));
	EXPECT_NE(NULL, strstr(trace_stop(), "task=1 reg=5038 handle=-1 access=0 value=abcde000"));
}

/* The lab has no caches, so only the DMA API's own events can show this. */
TEST_F(rocket_as_root, prep_invalidates_whatever_a_device_may_have_written)
{
	struct addition *addition = &self->node.addition;
	const struct bo *bos[] = { &addition->a, &addition->b, &addition->out };

	NEED_KERNEL("trace events");
	close(buffer_export(addition->fd, addition->b.handle));
	EXPECT_TRUE(addition_runs(addition));
	for (size_t i = 0; i < ARRAY_SIZE(bos); i++) {
		const char *events;

		NEED(trace_start("dma:dma_sync_single_for_cpu dma:dma_sync_single_for_device"),
		     "the DMA API's trace events");
		EXPECT_EQ(0, try_bo_prep(addition->fd, bos[i], 0));
		bo_fini(addition->fd, bos[i]);
		events = trace_stop();
		EXPECT_EQ(bos[i] != &addition->a, !!strstr(events, "for_cpu: salvo-rocket"));
		EXPECT_NE(NULL, strstr(events, "for_device: salvo-rocket"));
	}
}

TEST_F(rocket_as_root, tasks_are_chained_only_when_asked)
{
	struct addition *addition = &self->node.addition;
	struct rocket_job jobs[] = { addition->job, addition->job };
	char before;

	NEED_LAB();
	before = *read_text(LINKED_PARAMETER);
	for (int linked = 0; linked < 2; linked++) {
		must(try_write_text(LINKED_PARAMETER, "%d", linked));
		addition_refill(addition, linked);
		lab("clear");
		EXPECT_EQ(0, try_rocket_submit(addition->fd, jobs, 2));
		EXPECT_TRUE(addition_gave(addition, &addition->out, 1, 1));
		EXPECT_EQ(linked ? 1 : 2 * TASKS, lab_count("irqs"));
	}
	must(try_write_text(LINKED_PARAMETER, "%c", before));
}

TEST_F(rocket_as_root, a_failed_job_cancels_no_other)
{
	struct addition poisoned;

	NEED_LAB();
	NEED_GATE(&self->node);
	lab("inject=iommu-fault,marker=7");
	addition_init(&poisoned, self->node.fd, TASKS);
	addition_write(&poisoned, &poisoned.a, &poisoned.b, 7);
	hold_back(&self->node, &poisoned.a);
	ASSERT_EQ(0, try_addition_submit(&poisoned));
	ASSERT_EQ(0, try_addition_submit(&self->node.addition));
	gate_open(&self->node.gate);
	EXPECT_TRUE(addition_gave(&self->node.addition, &self->node.addition.out, 1, 1));
	EXPECT_FALSE(addition_gave(&poisoned, &poisoned.out, 1, 1));
}

TEST_F_TIMEOUT(rocket_as_root, a_flood_does_not_starve_the_other_node, 300)
{
	enum { FLOOD = 40 };
	struct addition floods[SALVO_MAX_CORES];
	struct sum sum;

	NEED_LAB();
	sum_init(&sum, must(try_open_npu()), 1, 0);
	lab_task_ns(250 * MS);
	for (int core = 0; core < SALVO_MAX_CORES; core++)
		addition_init(&floods[core], must(try_open_rocket()), 1);
	for (int i = 0; i < FLOOD * SALVO_MAX_CORES; i++)
		ASSERT_EQ(0, try_addition_submit(&floods[i % SALVO_MAX_CORES]));

	EXPECT_TRUE(sum_runs(&sum));
	for (int core = 0; core < SALVO_MAX_CORES; core++)
		EXPECT_EQ(-EBUSY, try_bo_prep(floods[core].fd, &floods[core].out, 0));
}

TEST_F(rocket_as_root, unbinding_ends_jobs_and_leaves_files_harmless)
{
	struct addition *addition = &self->node.addition, again;
	const char *core = "fdab0000.npu";
	int dma_buf;

	NEED_LAB();
	dma_buf = buffer_export(addition->fd, addition->out.handle);
	lab_task_ns(200 * MS);
	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, try_addition_submit(addition));
	must(try_write_text(DRIVER_SYSFS "/unbind", "%s", core));
	EXPECT_EQ(-ENODEV, try_addition_submit(addition));
	EXPECT_GT(0, try_open_rocket());
	EXPECT_LT(0, number_after(info_of(addition->fd), "salvo-cache-hits:"));
	memset(addition->a.data, 0, addition->a.size);
	lab_reset();

	must(try_write_text(DRIVER_SYSFS "/bind", "%s", core));
	addition_init(&again, must(try_open_rocket()), TASKS);
	EXPECT_TRUE(addition_runs(&again));
	EXPECT_EQ(0, try_ioctl(dma_buf, DMA_BUF_IOCTL_SYNC,
			       &(struct dma_buf_sync){ DMA_BUF_SYNC_READ }));
}

TEST_HARNESS_MAIN
