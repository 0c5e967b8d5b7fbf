// SPDX-License-Identifier: MIT
/* Explicit and implicit fences, and what a failure does to the jobs that depend on it. */

#include <linux/dma-buf.h>
#include <signal.h>
#include <sys/resource.h>

#include "common/fixture.h"

#define HIGH_POINT (BIT_ULL(32) + 5)

NPU_FIXTURE(sync, false)
NPU_FIXTURE(sync_as_root, true)

/* Another job on a queue of its own, which shares one buffer with the fixture's. */
static void init_sharing(struct npu *npu, struct sum *sum, enum sum_slot its, enum sum_slot ours)
{
	sum_init(sum, npu->fd, TASKS, 0);
	sum->bindings[its].handle = npu->sum.buffers[ours].handle;
}

static void submit_gated(struct npu *npu)
{
	behind_gate(npu, &npu->sum);
	sum_submit(&npu->sum);
}

static int implicit_fence(int dma_buf, u32 intent)
{
	struct dma_buf_export_sync_file export = { .flags = intent };

	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export));
	return export.fd;
}

TEST_F(sync, submit_returns_while_a_dependency_is_pending)
{
	struct sum *sum = &self->npu.sum;
	int fence;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, sum);
	fence = sum_submit_fenced(sum);
	EXPECT_EQ(DRM_SALVO_VERDICT_PENDING, verdict_within(sum->fd, &sum->job, 0));
	EXPECT_EQ(0, sync_file_status(fence, SETTLE_NS));
	EXPECT_EQ(-ETIME, try_syncobj_wait(sum->fd, sum->out.handle, 0, 0));
	EXPECT_TRUE(sum_is_untouched(sum));

	gate_open(&self->npu.gate);
	EXPECT_EQ(1, sync_file_status(fence, PATIENCE_NS));
	EXPECT_EQ(0, try_syncobj_wait(sum->fd, sum->out.handle, 0, 0));
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_within(sum->fd, &sum->job, 0));
	EXPECT_TRUE(sum_is_right(sum));
}

TEST_F(sync, timeline_points_have_64_bits)
{
	struct sum *first = &self->npu.sum, second;
	u32 timeline = syncobj_create(first->fd);

	NEED_GATE(&self->npu);
	/* Cut to 32 bits, the point would name this finished job. */
	sum_signal(first, timeline, (u32)HIGH_POINT);
	ASSERT_TRUE(sum_runs(first));
	sum_signal(first, timeline, HIGH_POINT);
	submit_gated(&self->npu);

	sum_init(&second, first->fd, TASKS, 0);
	sum_after(&second, timeline, HIGH_POINT);
	sum_signal(&second, timeline, HIGH_POINT + 1);
	sum_submit(&second);
	EXPECT_TRUE(stays_pending(&second));

	gate_open(&self->npu.gate);
	EXPECT_EQ(0, try_syncobj_wait(first->fd, timeline, HIGH_POINT + 1, PATIENCE_NS));
	EXPECT_TRUE(sum_is_right(&second));
}

TEST_F(sync, a_dependency_must_exist_before_the_submit)
{
	struct sum *first = &self->npu.sum, second;
	u32 syncobj = syncobj_create(first->fd);

	sum_init(&second, first->fd, TASKS, 0);
	sum_signal(first, syncobj, 0);
	sum_after(&second, syncobj, 0);
	EXPECT_EQ(-EINVAL, try_submit(first->fd, (struct drm_salvo_job[]){ first->job, second.job },
				      2));
	sum_submit(first);
	EXPECT_TRUE(sum_runs(&second));
}

TEST_F(sync, a_reader_waits_for_the_writer)
{
	struct sum reader;

	NEED_GATE(&self->npu);
	init_sharing(&self->npu, &reader, SLOT_A, SLOT_OUT);
	submit_gated(&self->npu);
	sum_submit(&reader);
	EXPECT_TRUE(stays_pending(&reader));
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(reader.fd, &reader.job));
}

TEST_F(sync, a_writer_waits_for_the_reader)
{
	struct sum writer;

	NEED_GATE(&self->npu);
	init_sharing(&self->npu, &writer, SLOT_OUT, SLOT_A);
	submit_gated(&self->npu);
	sum_submit(&writer);
	EXPECT_TRUE(stays_pending(&writer));
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(writer.fd, &writer.job));
	EXPECT_TRUE(sum_is_right(&self->npu.sum));
}

TEST_F(sync, readers_do_not_wait_for_each_other)
{
	struct source source;
	struct sum reader;

	NEED_GATE(&self->npu);
	/* What counts is what the tasks do, not what the slot permits. */
	source_sum(&source, TASKS);
	source.slots[SLOT_A].access |= DRM_SALVO_ACCESS_WRITE;
	init_sharing(&self->npu, &reader, SLOT_A, SLOT_A);
	reader.job.program = program_from(reader.fd, &source);
	submit_gated(&self->npu);
	sum_submit(&reader);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(reader.fd, &reader.job));
	EXPECT_TRUE(stays_pending(&self->npu.sum));
}

TEST_F(sync, a_binding_can_skip_the_wait_but_not_the_fence)
{
	struct sum *first = &self->npu.sum, skipper, reader;

	NEED_GATE(&self->npu);
	init_sharing(&self->npu, &skipper, SLOT_OUT, SLOT_OUT);
	init_sharing(&self->npu, &reader, SLOT_A, SLOT_OUT);
	first->bindings[SLOT_OUT].flags = DRM_SALVO_BINDING_NO_IMPLICIT_WAIT;
	skipper.bindings[SLOT_OUT].flags = DRM_SALVO_BINDING_NO_IMPLICIT_WAIT;
	submit_gated(&self->npu);
	sum_submit(&skipper);
	sum_submit(&reader);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(skipper.fd, &skipper.job));
	EXPECT_TRUE(stays_pending(&reader));
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(reader.fd, &reader.job));
}

TEST_F(sync, jobs_of_one_submit_are_ordered_only_by_their_queues)
{
	struct drm_salvo_job jobs[2];
	struct sum second;

	NEED_GATE(&self->npu);
	init_sharing(&self->npu, &second, SLOT_OUT, SLOT_OUT);
	behind_gate(&self->npu, &self->npu.sum);
	jobs[0] = self->npu.sum.job;
	jobs[1] = second.job;
	ASSERT_EQ(0, try_submit(second.fd, jobs, 2));
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(second.fd, &jobs[1]));
	EXPECT_EQ(DRM_SALVO_VERDICT_PENDING, verdict_within(second.fd, &jobs[0], 0));
}

TEST_F(sync, exported_buffers_show_read_and_write_fences)
{
	struct sum *sum = &self->npu.sum;
	int in, both;

	NEED_KERNEL("PRIME");
	NEED_GATE(&self->npu);
	in = buffer_export(sum->fd, sum->buffers[SLOT_A].handle);
	both = buffer_export(sum->fd, sum->buffers[SLOT_B].handle);
	sum->bindings[SLOT_OUT] = sum->bindings[SLOT_B];
	sum->bindings[SLOT_OUT].offset = sum->buffers[SLOT_B].size;
	submit_gated(&self->npu);
	EXPECT_EQ(1, sync_file_status(implicit_fence(in, DMA_BUF_SYNC_READ), 0));
	EXPECT_EQ(0, sync_file_status(implicit_fence(in, DMA_BUF_SYNC_WRITE), 0));
	EXPECT_EQ(0, sync_file_status(implicit_fence(both, DMA_BUF_SYNC_READ), 0));
}

TEST_F(sync, a_buffer_of_another_client_can_be_imported)
{
	struct sum *owner = &self->npu.sum, importer;
	int dma_buf;

	NEED_KERNEL("PRIME");
	dma_buf = buffer_export(owner->fd, owner->buffers[SLOT_OUT].handle);
	sum_init(&importer, self->npu.other_fd, TASKS, 0);
	ASSERT_EQ(0, try_buffer_import(importer.fd, dma_buf, &importer.bindings[SLOT_OUT].handle));
	sum_refill(&importer, owner->seed);
	sum_submit(&importer);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(importer.fd, &importer.job));
	EXPECT_TRUE(sum_is_right(owner));
}

TEST_F(sync_as_root, a_udmabuf_can_be_imported_and_its_fences_count)
{
	struct dma_buf_import_sync_file reader = { DMA_BUF_SYNC_READ, self->npu.gate.sync_file };
	struct sum *sum = &self->npu.sum;
	u32 *handle = &sum->bindings[SLOT_OUT].handle;
	void *data;
	int dma_buf;

	NEED_KERNEL("PRIME");
	dma_buf = try_udmabuf_create(getpagesize(), &data);
	NEED(dma_buf >= 0, "udmabuf");
	NEED_GATE(&self->npu);
	ASSERT_EQ(0, try_buffer_import(sum->fd, dma_buf, handle));
	EXPECT_EQ(-EINVAL, try_buffer_sync(sum->fd, *handle, 0, 64, DRM_SALVO_CACHE_CLEAN));

	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_IMPORT_SYNC_FILE, &reader));
	sum_submit(sum);
	EXPECT_TRUE(stays_pending(sum));
	gate_open(&self->npu.gate);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &sum->job));
	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){ DMA_BUF_SYNC_READ }));
	EXPECT_TRUE(sum_matches(sum, data));
}

TEST_F(sync, an_error_cancels_explicit_dependents_only)
{
	struct sum *failing = &self->npu.sum, binary, timeline, implicit;
	struct drm_salvo_sync outs[] = {
		{ .handle = syncobj_create(failing->fd) },
		{ .handle = syncobj_create(failing->fd), .point = 1 },
	};
	struct drm_salvo_job behind;

	NEED_GATE(&self->npu);
	sum_init(&binary, failing->fd, TASKS, 0);
	sum_init(&timeline, failing->fd, TASKS, 0);
	init_sharing(&self->npu, &implicit, SLOT_A, SLOT_OUT);
	failing->job.out_syncs = ARRAY_OF(outs, 2);
	submit_gated(&self->npu);

	behind = binary.job;
	sum_after(&binary, outs[0].handle, 0);
	sum_after(&timeline, outs[1].handle, 1);
	sum_submit(&binary);
	must(try_submit(binary.fd, &behind, 1));
	sum_submit(&timeline);
	sum_submit(&implicit);
	must(try_queue_destroy(failing->fd, failing->job.queue));
	gate_open(&self->npu.gate);

	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(binary.fd, &binary.job));
	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(binary.fd, &behind));
	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(timeline.fd, &timeline.job));
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(implicit.fd, &implicit.job));
	EXPECT_TRUE(sum_is_untouched(failing) && sum_is_untouched(&binary));

	/* The error counts even when it is old news, and is no bar to later jobs. */
	EXPECT_FALSE(sum_runs(&binary));
	sum_after(&binary, 0, 0);
	EXPECT_TRUE(sum_runs(&binary));
}

TEST_F(sync, a_cancelled_job_spares_later_submits)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_job jobs[2] = { sum->job };

	NEED_MODEL();
	NEED_GATE(&self->npu);
	jobs[0].program = failing_program(sum->fd, 0);
	behind_gate(&self->npu, sum);
	jobs[1] = sum->job;
	must(try_submit(sum->fd, jobs, 2));
	ASSERT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, verdict_of(sum->fd, &jobs[0]));

	sum_submit(sum);
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(sum->fd, &jobs[1]));
	EXPECT_TRUE(sum_completes(sum));
}

TEST_F(sync, a_queue_remembers_each_verdict)
{
	static const bool fails[] = { false, true, false, false, true, true, false };
	struct sum *sum = &self->npu.sum;
	u32 programs[2] = { sum->job.program };

	NEED_MODEL();
	programs[true] = failing_program(sum->fd, 0);
	for (size_t i = 0; i < ARRAY_SIZE(fails); i++) {
		sum->job.program = programs[fails[i]];
		sum_submit(sum);
		verdict_of(sum->fd, &sum->job);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fails); i++) {
		sum->job.seqno = i + 1;
		EXPECT_EQ(fails[i] ? DRM_SALVO_VERDICT_DEVICE_ERROR : DRM_SALVO_VERDICT_DONE,
			  verdict_within(sum->fd, &sum->job, 0));
	}
}

TEST_F(sync, a_point_waits_for_the_points_before_it)
{
	struct sum *first = &self->npu.sum, second, waiter;
	u32 timeline = syncobj_create(first->fd);

	NEED_GATE(&self->npu);
	sum_signal(first, timeline, 1);
	submit_gated(&self->npu);
	sum_init(&second, first->fd, TASKS, 0);
	sum_signal(&second, timeline, 2);
	ASSERT_TRUE(sum_runs(&second));

	sum_init(&waiter, first->fd, TASKS, 0);
	sum_after(&waiter, timeline, 2);
	sum_submit(&waiter);
	EXPECT_TRUE(stays_pending(&waiter));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(&waiter));
}

TEST_F(sync_as_root, a_job_waits_for_the_later_of_two_on_one_queue)
{
	struct sum *earlier = &self->npu.sum, later, readers[2];
	struct gate second_gate;

	NEED(self->npu.has_gate && gate_close(&second_gate), "sw_sync or vgem");
	submit_gated(&self->npu);
	sum_init(&later, earlier->fd, TASKS, 0);
	later.job.queue = earlier->job.queue;
	sum_after(&later, syncobj_from_sync_file(later.fd, second_gate.sync_file), 0);
	sum_submit(&later);

	/* One meets the two fences in their order, and the other in reverse. */
	for (int i = 0; i < 2; i++) {
		sum_init(&readers[i], later.fd, TASKS, 0);
		readers[i].bindings[i] = earlier->bindings[SLOT_OUT];
		readers[i].bindings[!i] = later.bindings[SLOT_OUT];
		sum_submit(&readers[i]);
	}
	gate_open(&self->npu.gate);
	ASSERT_TRUE(sum_completes(earlier));
	EXPECT_TRUE(stays_pending(&readers[0]));
	EXPECT_TRUE(stays_pending(&readers[1]));
	gate_open(&second_gate);
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(later.fd, &readers[i].job));
}

static void ignore_signal(int number __maybe_unused)
{
}

TEST_F(sync, a_signal_interrupts_a_wait)
{
	struct drm_salvo_wait_job job = { .queue = self->npu.sum.job.queue, .seqno = 1 };

	NEED_KERNEL("signals in a wait");
	NEED_GATE(&self->npu);
	submit_gated(&self->npu);
	must(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL));
	ualarm(50000, 50000);
	EXPECT_EQ(-EINTR, try_wait(self->npu.fd, &job, PATIENCE_NS));
	ualarm(0, 0);
	gate_open(&self->npu.gate);
	EXPECT_EQ(0, try_wait(self->npu.fd, &job, PATIENCE_NS));
}

TEST_F(sync, a_job_needs_no_file_descriptor)
{
	struct sum *sum = &self->npu.sum;
	struct drm_syncobj_handle export = {
		.handle = syncobj_create(sum->fd),
		.flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE,
	};
	struct rlimit files;

	must(getrlimit(RLIMIT_NOFILE, &files));
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max }));
	sum_signal(sum, export.handle, 0);
	EXPECT_TRUE(sum_runs(sum));
	EXPECT_EQ(-EMFILE, try_ioctl(sum->fd, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &export));
	must(setrlimit(RLIMIT_NOFILE, &files));
	EXPECT_EQ(1, sync_file_status(syncobj_to_sync_file(sum->fd, export.handle), 0));
}

TEST_HARNESS_MAIN
