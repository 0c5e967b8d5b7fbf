// SPDX-License-Identifier: MIT
/* Bad arguments get the documented errno and change nothing. Each check has one defect. */

#include <sys/mman.h>

#include "common/fixture.h"

#define NO_SUCH_HANDLE 12345

NPU_FIXTURE(abi, false)

static int create_program(int fd, struct drm_salvo_program_create *args)
{
	return try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, args);
}

/* Submit a copy of the fixture's job with one change. */
#define submit_with(change) ({						\
	struct drm_salvo_job job = self->npu.sum.job;			\
	struct drm_salvo_binding bindings[SUM_SLOTS];			\
									\
	memcpy(bindings, self->npu.sum.bindings, sizeof(bindings));	\
	job.bindings.ptr = (uintptr_t)bindings;				\
	change;								\
	try_submit(self->npu.fd, &job, 1);				\
})

#define create_with(change) ({						\
	struct drm_salvo_program_create args;				\
	struct source source;						\
									\
	source_sum(&source, 1);						\
	args = source_args(&source);					\
	change;								\
	create_program(self->npu.fd, &args);				\
})

/* Wait for the fixture's latest job, with one change to the arguments. */
#define wait_with(change) ({								\
	struct drm_salvo_job *last = &self->npu.sum.job;				\
	struct drm_salvo_wait_job job = { .queue = last->queue, .seqno = last->seqno };	\
	struct drm_salvo_wait args = { .jobs = ARRAY_OF(&job, 1) };			\
											\
	change;										\
	try_ioctl(self->npu.fd, DRM_IOCTL_SALVO_WAIT, &args);				\
})

#define call(name, type, ...) \
	try_ioctl(self->npu.fd, DRM_IOCTL_SALVO_##name, &(struct drm_salvo_##type){ __VA_ARGS__ })

/* The first job to get through must be number 1. */
static bool nothing_was_queued(struct sum *sum)
{
	return sum_runs(sum) && sum->job.seqno == 1;
}

TEST_F(abi, params_describe_the_device)
{
	int fd = self->npu.fd;

	EXPECT_EQ(0x46495245, get_param(fd, DRM_SALVO_PARAM_HW_VERSION));
	EXPECT_TRUE(self->npu.cores && self->npu.cores < 8);
	EXPECT_EQ(BIT_ULL(32) - getpagesize(), get_param(fd, DRM_SALVO_PARAM_ADDRESS_SPACE));
	EXPECT_LE(198000000, get_param(fd, DRM_SALVO_PARAM_CLOCK_HZ));
	EXPECT_EQ(BIT(DRM_SALVO_DISPATCH_STEPPED),
		  get_param(fd, DRM_SALVO_PARAM_DISPATCH_MODES) & ~BIT(DRM_SALVO_DISPATCH_LINKED));
	EXPECT_GT(get_param(fd, DRM_SALVO_PARAM_VERDICT_HISTORY),
		  get_param(fd, DRM_SALVO_PARAM_MAX_QUEUED_JOBS));
	EXPECT_EQ(-EINVAL, call(GET_PARAM, get_param, DRM_SALVO_PARAM_VERDICT_HISTORY + 1, 0, 0));
}

TEST_F(abi, padding_and_unknown_flags_are_refused)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_sync sync = { .handle = syncobj_create(sum->fd), .flags = 1 };
	struct drm_salvo_range range = { .handle = sum->buffers[0].handle };
	struct drm_salvo_array jobs = ARRAY_OF(&sum->job, 1);

	EXPECT_EQ(-EINVAL, call(GET_PARAM, get_param, .pad = 1));
	EXPECT_EQ(-EINVAL, call(BO_CREATE, bo_create, .size = 1, .flags = 1));
	EXPECT_EQ(-EINVAL, call(BO_SYNC, bo_sync, .range = range, .op = 1, .pad = 1));
	EXPECT_EQ(-EINVAL, call(BO_SYNC, bo_sync, .range = range, .op = 3));
	range.pad = 1;
	EXPECT_EQ(-EINVAL, call(BO_SYNC, bo_sync, .range = range, .op = 1));
	EXPECT_EQ(-EINVAL, call(QUEUE_CREATE, queue_create, .flags = 2));
	EXPECT_EQ(-EINVAL, call(QUEUE_CREATE, queue_create, .priority = 3));
	EXPECT_EQ(-EINVAL, call(QUEUE_CREATE, queue_create, .core_mask = 8));
	EXPECT_EQ(-EINVAL, call(QUEUE_DESTROY, queue_destroy, sum->job.queue, 1));
	EXPECT_EQ(-EINVAL, call(PROGRAM_DESTROY, program_destroy, sum->job.program, 1));
	EXPECT_EQ(-EINVAL, create_with(args.flags = 1));
	EXPECT_EQ(-EINVAL, create_with(args.pad = 1));
	EXPECT_EQ(-EINVAL, create_with(args.dispatch = 3));
	EXPECT_EQ(-EINVAL, create_with(source.slots[0].pad = 1));
	EXPECT_EQ(-EINVAL, call(SUBMIT, submit, .jobs = jobs, .flags = 1));
	EXPECT_EQ(-EINVAL, call(SUBMIT, submit, .jobs = jobs, .pad = 1));
	EXPECT_EQ(-EINVAL, submit_with(job.flags = 1));
	EXPECT_EQ(-EINVAL, submit_with(job.pad = 1));
	EXPECT_EQ(-EINVAL, submit_with(bindings[0].flags = 2));
	EXPECT_EQ(-EINVAL, submit_with(job.out_syncs = ARRAY_OF(&sync, 1)));
	ASSERT_TRUE(nothing_was_queued(sum));
	EXPECT_EQ(-EINVAL, wait_with(args.flags = 1));
	EXPECT_EQ(-EINVAL, wait_with(args.pad = 1));
	EXPECT_EQ(-EINVAL, wait_with(job.pad = 1));
}

TEST_F(abi, buffer_sizes_are_bounded)
{
	EXPECT_EQ(-EINVAL, call(BO_CREATE, bo_create, .size = 0));
	EXPECT_EQ(-ENOSPC, call(BO_CREATE, bo_create, .size = BIT_ULL(32)));
	EXPECT_EQ(-ENOSPC, call(BO_CREATE, bo_create, .size = UINT64_MAX));
}

TEST_F(abi, cache_ranges_are_aligned_and_inside)
{
	u32 handle = self->npu.sum.buffers[0].handle, op = DRM_SALVO_CACHE_CLEAN;
	int fd = self->npu.fd, page = getpagesize();

	EXPECT_EQ(0, try_buffer_sync(fd, handle, page - 64, 64, op));
	EXPECT_EQ(0, try_buffer_sync(fd, handle, page, 0, op));
	EXPECT_EQ(-ERANGE, try_buffer_sync(fd, handle, page - 64, 128, op));
	EXPECT_EQ(-ERANGE, try_buffer_sync(fd, handle, -64ULL, 128, op));
	EXPECT_EQ(-EINVAL, try_buffer_sync(fd, handle, 32, 64, op));
	EXPECT_EQ(-EINVAL, try_buffer_sync(fd, handle, 0, 32, op));
}

TEST_F(abi, unknown_handles_are_enoent)
{
	struct drm_salvo_range range = { .handle = NO_SUCH_HANDLE };
	struct drm_salvo_sync sync = { .handle = NO_SUCH_HANDLE };

	EXPECT_EQ(-ENOENT, submit_with(job.queue = NO_SUCH_HANDLE));
	EXPECT_EQ(-ENOENT, submit_with(job.program = 0));
	EXPECT_EQ(-ENOENT, submit_with(bindings[SLOT_OUT].handle = NO_SUCH_HANDLE));
	EXPECT_EQ(-ENOENT, submit_with(job.cleans = ARRAY_OF(&range, 1)));
	EXPECT_EQ(-ENOENT, submit_with(job.in_syncs = ARRAY_OF(&sync, 1)));
	EXPECT_EQ(-ENOENT, submit_with(job.out_syncs = ARRAY_OF(&sync, 1)));
	EXPECT_EQ(-ENOENT, try_queue_destroy(self->npu.fd, NO_SUCH_HANDLE));
	EXPECT_EQ(-ENOENT, try_program_destroy(self->npu.fd, NO_SUCH_HANDLE));
	ASSERT_TRUE(nothing_was_queued(&self->npu.sum));
	EXPECT_EQ(-ENOENT, wait_with(job.queue = NO_SUCH_HANDLE));
	EXPECT_EQ(-ENOENT, wait_with(args.invalidates = ARRAY_OF(&range, 1)));
}

TEST_F(abi, empty_arrays_are_refused)
{
	EXPECT_EQ(-EINVAL, try_submit(self->npu.fd, &self->npu.sum.job, 0));
	EXPECT_EQ(-EINVAL, submit_with(job.bindings.count = 0));
	EXPECT_EQ(-EINVAL, create_with(args.word_count = 0));
	ASSERT_TRUE(nothing_was_queued(&self->npu.sum));
	EXPECT_EQ(-EINVAL, wait_with(args.jobs.count = 0));
}

TEST_F(abi, bad_pointers_are_refused)
{
	struct drm_salvo_job *read_only = mmap(NULL, sizeof(*read_only), PROT_READ | PROT_WRITE,
					       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct drm_salvo_sync *no_sync = NULL;

	NEED_KERNEL("wild pointers");
	*read_only = self->npu.sum.job;
	must(mprotect(read_only, sizeof(*read_only), PROT_READ));
	EXPECT_EQ(-EFAULT, try_submit(self->npu.fd, read_only, 1));
	EXPECT_EQ(-EFAULT, try_submit(self->npu.fd, NULL, 1));
	EXPECT_EQ(-EFAULT, submit_with(job.bindings.ptr = 0));
	EXPECT_EQ(-EFAULT, submit_with(job.in_syncs = ARRAY_OF(no_sync, 1)));
	EXPECT_EQ(-EFAULT, submit_with(job.out_syncs = ARRAY_OF(no_sync, 1)));
	EXPECT_EQ(-EFAULT, create_with(args.words = 0));
	EXPECT_EQ(-EFAULT, create_with(args.relocs.ptr = UINT64_MAX));
	EXPECT_EQ(-EFAULT, create_with(args.slots.ptr = 0));
	ASSERT_TRUE(nothing_was_queued(&self->npu.sum));
	EXPECT_EQ(-EFAULT, wait_with(args.jobs.ptr = 0));
}

TEST_F(abi, counts_past_their_limits_are_e2big)
{
#define PAST(limit) (get_param(self->npu.fd, DRM_SALVO_PARAM_MAX_##limit) + 1)
	EXPECT_EQ(-E2BIG, create_with(args.word_count = PAST(WORDS)));
	EXPECT_EQ(-E2BIG, create_with(args.word_count = UINT32_MAX));
	EXPECT_EQ(-E2BIG, create_with(args.relocs.count = PAST(RELOCS)));
	EXPECT_EQ(-E2BIG, create_with(args.slots.count = PAST(SLOTS)));
	EXPECT_EQ(-E2BIG, try_submit(self->npu.fd, &self->npu.sum.job, PAST(JOBS)));
	EXPECT_EQ(-E2BIG, submit_with(job.bindings.count = UINT32_MAX));
	EXPECT_EQ(-E2BIG, submit_with(job.cleans.count = PAST(RANGES)));
	EXPECT_EQ(-E2BIG, submit_with(job.in_syncs.count = PAST(SYNCS)));
	EXPECT_EQ(-E2BIG, submit_with(job.out_syncs.count = PAST(SYNCS)));
	ASSERT_TRUE(nothing_was_queued(&self->npu.sum));
	EXPECT_EQ(-E2BIG, wait_with(args.jobs.count = PAST(JOBS)));
	EXPECT_EQ(-E2BIG, wait_with(args.invalidates.count = PAST(RANGES)));
}

TEST_F(abi, grown_structures_work_while_the_growth_is_zero)
{
	struct {
		struct drm_salvo_job job;
		u64 future;
	} grown = { .job = self->npu.sum.job };
	struct drm_salvo_array jobs = ARRAY_OF(&grown, 1);
	struct drm_salvo_bo_sync older = { .op = DRM_SALVO_CACHE_CLEAN, .pad = 1 };
	unsigned long older_request = DRM_IOCTL_SALVO_BO_SYNC - (sizeof(u32) << _IOC_SIZESHIFT);

	EXPECT_EQ(0, call(SUBMIT, submit, .jobs = jobs));
	EXPECT_EQ(1, grown.job.seqno);
	grown.future = 1;
	EXPECT_EQ(-E2BIG, call(SUBMIT, submit, .jobs = jobs));
	jobs.stride = sizeof(grown.job) - 1;
	EXPECT_EQ(-EINVAL, call(SUBMIT, submit, .jobs = jobs));
	EXPECT_EQ(-E2BIG, create_with(args.slots.stride = 4097));

	/* The argument of a caller built before its last field is extended with zeros. */
	older.range.handle = self->npu.sum.buffers[0].handle;
	EXPECT_EQ(0, try_ioctl(self->npu.fd, older_request, &older));
}

TEST_F(abi, bindings_are_aligned_and_hold_their_slots)
{
	u64 last_fit = getpagesize() - TASKS * SUM_TASK_BYTES;

	EXPECT_EQ(-EINVAL, submit_with(bindings[SLOT_A].offset = 16));
	EXPECT_EQ(-ERANGE, submit_with(bindings[SLOT_OUT].offset = last_fit + 64));
	EXPECT_EQ(-ERANGE, submit_with(bindings[SLOT_OUT].offset = -64ULL));
	EXPECT_EQ(-EINVAL, submit_with(job.bindings.count = SUM_SLOTS - 1));
	ASSERT_TRUE(nothing_was_queued(&self->npu.sum));
	EXPECT_EQ(0, submit_with(bindings[SLOT_OUT].offset = last_fit));
}

TEST_F(abi, a_slot_may_end_at_the_last_byte_of_its_buffer)
{
	struct source source;

	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		source_sum(&source, TASKS);
		source.slots[slot].size = getpagesize() - 64;
		EXPECT_EQ(0, submit_with(job.program = program_from(self->npu.fd, &source);
					 bindings[slot].offset = 64));
		source.slots[slot].size++;
		EXPECT_EQ(-ERANGE, submit_with(job.program = program_from(self->npu.fd, &source);
					       bindings[slot].offset = 64));
	}
}

TEST_F(abi, a_refusal_says_where_and_why)
{
	struct drm_salvo_program_create args;
	struct source source;

	source_sum(&source, TASKS);
	source.slots[SLOT_OUT].size--;
	args = source_args(&source);
	ASSERT_EQ(-EINVAL, create_program(self->npu.fd, &args));
	EXPECT_NE(DRM_SALVO_REASON_NONE, args.refusal.reason);
	EXPECT_EQ(source.word_count - 2, args.refusal.word);
	EXPECT_EQ(TASKS - 1, args.refusal.task);
	EXPECT_EQ(DPU_DST_BASE_ADDR, args.refusal.reg);
	EXPECT_EQ(SLOT_OUT, args.refusal.slot);
	EXPECT_EQ(DRM_SALVO_ACCESS_WRITE, args.refusal.access);
	EXPECT_EQ((TASKS - 1) * SUM_TASK_BYTES, args.refusal.value);
	EXPECT_EQ(SUM_TASK_BYTES, args.refusal.size);
	EXPECT_EQ(source.slots[SLOT_OUT].size, args.refusal.limit);
}

TEST_F(abi, a_submit_queues_all_jobs_or_none)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_job jobs[3];

	sum_signal(sum, syncobj_create(sum->fd), 0);
	jobs[0] = sum->job;
	jobs[1] = sum->job;
	jobs[2] = sum->job;
	jobs[2].program = NO_SUCH_HANDLE;
	ASSERT_EQ(-ENOENT, try_submit(sum->fd, jobs, 3));
	/* The syncobj still has no fence. */
	EXPECT_EQ(-EINVAL, try_syncobj_wait(sum->fd, sum->out.handle, 0, 0));
	sleep_ns(SETTLE_NS);
	EXPECT_TRUE(sum_is_untouched(sum));

	jobs[2].program = sum->job.program;
	ASSERT_EQ(0, try_submit(sum->fd, jobs, 3));
	for (u32 i = 0; i < 3; i++) {
		EXPECT_EQ(i + 1, jobs[i].seqno);
		EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &jobs[i]));
	}
}

TEST_F(abi, privileged_choices_are_refused)
{
	int inline_result = create_with(args.dispatch = DRM_SALVO_DISPATCH_INLINE);
	bool allowed;
	u32 queue;

	NEED_KERNEL("capabilities");
	allowed = read_text("/sys/module/salvo/parameters/unsafe_inline")[0] == 'Y';
	EXPECT_EQ(-EACCES, try_queue_create(self->npu.fd, 0, DRM_SALVO_PRIORITY_HIGH, &queue));
	EXPECT_EQ(0, try_queue_create(self->npu.fd, 0, DRM_SALVO_PRIORITY_LOW, &queue));
	EXPECT_EQ(allowed ? -EPERM : -EOPNOTSUPP, inline_result);
}

TEST_F_TIMEOUT(abi, a_forgotten_verdict_is_estale, 120)
{
	u64 history = get_param(self->npu.fd, DRM_SALVO_PARAM_VERDICT_HISTORY);
	struct sum *sum = &self->npu.sum;

	while (sum->job.seqno < history) {
		sum_submit(sum);
		if (sum->job.seqno % 64 == 0)
			ASSERT_TRUE(sum_completes(sum));
	}
	EXPECT_EQ(0, wait_with(job.seqno = 1));
	EXPECT_EQ(-EINVAL, wait_with(job.seqno = 0));
	EXPECT_EQ(-EINVAL, wait_with(job.seqno = history + 1));
	ASSERT_TRUE(sum_runs(sum));
	EXPECT_EQ(-ESTALE, wait_with(job.seqno = 1));
	EXPECT_EQ(0, wait_with(job.seqno = 2));
}

TEST_HARNESS_MAIN
