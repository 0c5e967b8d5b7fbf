// SPDX-License-Identifier: MIT
/* Every element of every array counts. The telling one comes first, midway and last in turn. */

#include "common/fixture.h"

#define COUNT		3
#define NO_SUCH_HANDLE	12345

/* Three jobs that share nothing, with their queues on any core. */
FIXTURE(array) {
	struct npu npu;
	struct sum sums[COUNT];
};

FIXTURE_VARIANT(array) { int at; };
FIXTURE_VARIANT_ADD(array, first) { 0 };
FIXTURE_VARIANT_ADD(array, middle) { 1 };
FIXTURE_VARIANT_ADD(array, last) { 2 };

FIXTURE_SETUP(array)
{
	npu_setup(&self->npu);
	drop_privileges();
	for (int i = 0; i < COUNT; i++)
		sum_init(&self->sums[i], self->npu.fd, TASKS, 0);
}

FIXTURE_TEARDOWN(array) { npu_teardown(); }

NPU_FIXTURE(arrays, false)

static int try_submit_all(struct sum *sums)
{
	struct drm_salvo_job jobs[COUNT];
	int ret;

	for (int i = 0; i < COUNT; i++)
		jobs[i] = sums[i].job;
	ret = try_submit(sums->fd, jobs, COUNT);
	for (int i = 0; !ret && i < COUNT; i++)
		sums[i].job.seqno = jobs[i].seqno;
	return ret;
}

/* The verdicts start as nonsense, so that one left unwritten shows. */
static void name_jobs(struct drm_salvo_wait_job *jobs, const struct sum *sums)
{
	for (int i = 0; i < COUNT; i++)
		jobs[i] = (struct drm_salvo_wait_job){
			.queue = sums[i].job.queue,
			.seqno = sums[i].job.seqno,
			.verdict = 99,
		};
}

static int try_wait_all(int fd, struct drm_salvo_wait_job *jobs, struct drm_salvo_range *ranges,
			s64 timeout_ns)
{
	struct drm_salvo_wait args = {
		.jobs = ARRAY_OF(jobs, COUNT),
		.invalidates = ARRAY_OF(ranges, ranges ? COUNT : 0),
		.deadline_ns = now_ns() + timeout_ns,
	};

	return try_ioctl(fd, DRM_IOCTL_SALVO_WAIT, &args);
}

static struct drm_salvo_range all_of(const struct buffer *buffer)
{
	return (struct drm_salvo_range){ .handle = buffer->handle, .size = buffer->size };
}

static bool all_but_one_complete(struct sum *sums, int except)
{
	bool complete = true;

	for (int i = 0; i < COUNT; i++)
		complete &= i == except || sum_completes(&sums[i]);
	return complete;
}

static bool none_was_queued(struct sum *sums)
{
	struct drm_salvo_wait_job job = { .seqno = 1 };
	bool none = true;

	for (int i = 0; i < COUNT; i++) {
		job.queue = sums[i].job.queue;
		none &= try_wait(sums->fd, &job, 0) == -EINVAL;
	}
	return none;
}

TEST_F(array, wait_lasts_until_every_job_has_ended)
{
	struct drm_salvo_wait_job jobs[COUNT];
	s64 start;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->sums[variant->at]);
	must(try_submit_all(self->sums));
	ASSERT_TRUE(all_but_one_complete(self->sums, variant->at));

	name_jobs(jobs, self->sums);
	start = now_ns();
	EXPECT_EQ(-ETIME, try_wait_all(self->npu.fd, jobs, NULL, SETTLE_NS));
	EXPECT_LE(SETTLE_NS, now_ns() - start);
	for (int i = 0; i < COUNT; i++)
		EXPECT_EQ(i == variant->at ? DRM_SALVO_VERDICT_PENDING : DRM_SALVO_VERDICT_DONE,
			  jobs[i].verdict);

	gate_open(&self->npu.gate);
	EXPECT_EQ(0, try_wait_all(self->npu.fd, jobs, NULL, PATIENCE_NS));
}

TEST_F(array, wait_fails_if_any_job_did)
{
	struct drm_salvo_wait_job jobs[COUNT];

	NEED_MODEL();
	self->sums[variant->at].job.program = failing_program(self->npu.fd, 0);
	must(try_submit_all(self->sums));
	name_jobs(jobs, self->sums);
	EXPECT_EQ(-EIO, try_wait_all(self->npu.fd, jobs, NULL, PATIENCE_NS));
	for (int i = 0; i < COUNT; i++)
		EXPECT_EQ(i == variant->at ? DRM_SALVO_VERDICT_DEVICE_ERROR :
					     DRM_SALVO_VERDICT_DONE,
			  jobs[i].verdict);
}

TEST_F(array, a_pending_job_outranks_a_failed_one)
{
	struct sum *failing = &self->sums[(variant->at + 1) % COUNT];
	struct drm_salvo_wait_job jobs[COUNT];

	NEED_MODEL();
	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->sums[variant->at]);
	failing->job.program = failing_program(self->npu.fd, 0);
	must(try_submit_all(self->sums));
	ASSERT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, verdict_of(failing->fd, &failing->job));
	name_jobs(jobs, self->sums);
	EXPECT_EQ(-ETIME, try_wait_all(self->npu.fd, jobs, NULL, 0));
}

TEST_F(array, wait_refuses_any_bad_element)
{
	struct drm_salvo_wait_job jobs[COUNT];
	struct drm_salvo_range ranges[COUNT];
	int fd = self->npu.fd, at = variant->at;

	must(try_submit_all(self->sums));
	name_jobs(jobs, self->sums);
	jobs[at].queue = NO_SUCH_HANDLE;
	EXPECT_EQ(-ENOENT, try_wait_all(fd, jobs, NULL, PATIENCE_NS));
	name_jobs(jobs, self->sums);
	jobs[at].pad = 1;
	EXPECT_EQ(-EINVAL, try_wait_all(fd, jobs, NULL, PATIENCE_NS));
	name_jobs(jobs, self->sums);
	jobs[at].seqno++;
	EXPECT_EQ(-EINVAL, try_wait_all(fd, jobs, NULL, PATIENCE_NS));

	name_jobs(jobs, self->sums);
	for (int i = 0; i < COUNT; i++)
		ranges[i] = all_of(&self->sums[i].buffers[SLOT_OUT]);
	ranges[at].offset = getpagesize();
	EXPECT_EQ(-ERANGE, try_wait_all(fd, jobs, ranges, PATIENCE_NS));
}

/* Submits the three jobs, with one change to the one in question. */
#define submit_with(change) ({							\
	struct sum *sum = &self->sums[variant->at];				\
	struct drm_salvo_job jobs[COUNT], *job = &jobs[variant->at];		\
	struct drm_salvo_binding bindings[SUM_SLOTS];				\
	struct drm_salvo_range cleans[COUNT];					\
	struct drm_salvo_sync ins[COUNT], outs[COUNT];				\
										\
	for (int i = 0; i < COUNT; i++) {					\
		jobs[i] = self->sums[i].job;					\
		bindings[i] = sum->bindings[i];					\
		cleans[i] = all_of(&sum->buffers[i]);				\
		ins[i] = self->npu.sum.out;					\
		outs[i] = (struct drm_salvo_sync){ .handle = syncobj_create(sum->fd) }; \
	}									\
	job->bindings = ARRAY_OF(bindings, SUM_SLOTS);				\
	job->cleans = ARRAY_OF(cleans, COUNT);					\
	job->in_syncs = ARRAY_OF(ins, COUNT);					\
	job->out_syncs = ARRAY_OF(outs, COUNT);					\
	change;									\
	try_submit(sum->fd, jobs, COUNT);					\
})

TEST_F(array, submit_refuses_any_bad_element)
{
	sum_submit_fenced(&self->npu.sum);
	EXPECT_EQ(-ENOENT, submit_with(job->queue = NO_SUCH_HANDLE));
	EXPECT_EQ(-ENOENT, submit_with(job->program = NO_SUCH_HANDLE));
	EXPECT_EQ(-EINVAL, submit_with(job->flags = 1));
	for (int n = 0; n < COUNT; n++) {
		EXPECT_EQ(-ENOENT, submit_with(bindings[n].handle = NO_SUCH_HANDLE));
		EXPECT_EQ(-EINVAL, submit_with(bindings[n].offset = 32));
		EXPECT_EQ(-ERANGE, submit_with(bindings[n].offset = getpagesize()));
		EXPECT_EQ(-ERANGE, submit_with(cleans[n].offset = getpagesize()));
		EXPECT_EQ(-ENOENT, submit_with(ins[n].handle = NO_SUCH_HANDLE));
		EXPECT_EQ(-EINVAL, submit_with(ins[n].flags = 1));
		EXPECT_EQ(-EINVAL, submit_with(ins[n] = outs[0]));
		EXPECT_EQ(-ENOENT, submit_with(outs[n].handle = NO_SUCH_HANDLE));
		EXPECT_EQ(-EINVAL, submit_with(outs[n].flags = 1));
	}
	EXPECT_TRUE(none_was_queued(self->sums));
	EXPECT_EQ(0, submit_with());
}

TEST_F(array, a_job_waits_for_every_syncobj)
{
	struct sum *waiter = &self->npu.sum;
	struct drm_salvo_sync ins[COUNT];

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->sums[variant->at]);
	for (int i = 0; i < COUNT; i++) {
		sum_signal(&self->sums[i], syncobj_create(waiter->fd), i);
		ins[i] = self->sums[i].out;
	}
	must(try_submit_all(self->sums));
	waiter->job.in_syncs = ARRAY_OF(ins, COUNT);
	sum_submit(waiter);
	ASSERT_TRUE(all_but_one_complete(self->sums, variant->at));
	EXPECT_TRUE(stays_pending(waiter));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(waiter));
}

TEST_F(array, an_error_in_any_syncobj_cancels)
{
	struct sum *waiter = &self->npu.sum;
	struct drm_salvo_sync ins[COUNT];

	NEED_MODEL();
	NEED_GATE(&self->npu);
	self->sums[variant->at].job.program = failing_program(waiter->fd, 0);
	for (int i = 0; i < COUNT; i++) {
		behind_gate(&self->npu, &self->sums[i]);
		sum_signal(&self->sums[i], syncobj_create(waiter->fd), i);
		ins[i] = self->sums[i].out;
	}
	must(try_submit_all(self->sums));
	waiter->job.in_syncs = ARRAY_OF(ins, COUNT);
	sum_submit(waiter);
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(waiter->fd, &waiter->job));

	/* And once all of them have ended. */
	ASSERT_TRUE(all_but_one_complete(self->sums, variant->at));
	sum_submit(waiter);
	EXPECT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(waiter->fd, &waiter->job));
	EXPECT_TRUE(sum_is_untouched(waiter));
}

TEST_F(array, every_syncobj_gets_the_fence_of_its_job)
{
	struct drm_salvo_sync outs[COUNT][COUNT];
	int fd = self->npu.fd;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->sums[variant->at]);
	for (int job = 0; job < COUNT; job++) {
		for (int i = 0; i < COUNT; i++)
			outs[job][i] = (struct drm_salvo_sync){ syncobj_create(fd), .point = i };
		self->sums[job].job.out_syncs = ARRAY_OF(outs[job], COUNT);
	}
	must(try_submit_all(self->sums));
	ASSERT_TRUE(all_but_one_complete(self->sums, variant->at));
	for (int job = 0; job < COUNT; job++)
		for (int i = 0; i < COUNT; i++)
			EXPECT_EQ(job == variant->at ? -ETIME : 0,
				  try_syncobj_wait(fd, outs[job][i].handle, i,
						   job == variant->at ? 0 : PATIENCE_NS));

	gate_open(&self->npu.gate);
	for (int i = 0; i < COUNT; i++)
		EXPECT_EQ(0, try_syncobj_wait(fd, outs[variant->at][i].handle, i, PATIENCE_NS));
}

/* Another job, which writes @buffer and nothing that anyone else uses. */
static void submit_writer(struct sum *writer, int fd, const struct buffer *buffer, struct npu *gate)
{
	sum_init(writer, fd, TASKS, 0);
	writer->bindings[SLOT_OUT] = (struct drm_salvo_binding){ buffer->handle, .offset = 1024 };
	if (gate)
		behind_gate(gate, writer);
	sum_submit(writer);
}

TEST_F(array, every_job_waits_for_each_of_its_buffers)
{
	struct sum writers[COUNT];

	NEED_GATE(&self->npu);
	/* Over the variants, each job is held back by each of its slots. */
	for (int i = 0; i < COUNT; i++)
		submit_writer(&writers[i], self->npu.fd,
			      &self->sums[i].buffers[(i + variant->at) % SUM_SLOTS], &self->npu);
	must(try_submit_all(self->sums));
	for (int i = 0; i < COUNT; i++)
		EXPECT_TRUE(stays_pending(&self->sums[i]));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(all_but_one_complete(self->sums, -1));
}

TEST_F(array, every_job_fences_each_of_its_buffers)
{
	struct sum writers[SUM_SLOTS];

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->sums[variant->at]);
	must(try_submit_all(self->sums));
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		submit_writer(&writers[slot], self->npu.fd, &self->sums[variant->at].buffers[slot],
			      NULL);
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		EXPECT_TRUE(stays_pending(&writers[slot]));
	gate_open(&self->npu.gate);
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(self->npu.fd, &writers[slot].job));
}

TEST_F(array, a_writer_waits_for_every_reader)
{
	struct buffer *shared = &self->npu.sum.buffers[SLOT_A];
	struct sum writer;

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, &self->sums[variant->at]);
	/* Slow, so that their fences are all still there when the writer looks. */
	if (model_present())
		lab_task_ns(15 * MS);
	for (int i = 0; i < COUNT; i++)
		self->sums[i].bindings[SLOT_A].handle = shared->handle;
	must(try_submit_all(self->sums));
	submit_writer(&writer, self->npu.fd, shared, NULL);
	EXPECT_EQ(DRM_SALVO_VERDICT_PENDING, verdict_within(writer.fd, &writer.job, 4 * SETTLE_NS));
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(writer.fd, &writer.job));
}

/* All three slots in one buffer, of which the one numbered @written is the output. */
static void init_in_one_buffer(struct sum *sum, const struct buffer *buffer, u32 written)
{
	struct drm_salvo_slot output;
	struct source source;

	source_sum(&source, TASKS);
	for (u32 i = 0; i < source.reloc_count; i++) {
		u32 *slot = &source.relocs[i].slot;

		*slot = *slot == SLOT_OUT ? written : *slot == written ? SLOT_OUT : *slot;
	}
	output = source.slots[SLOT_OUT];
	source.slots[SLOT_OUT] = source.slots[written];
	source.slots[written] = output;
	sum->job.program = program_from(sum->fd, &source);
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		sum->bindings[slot] =
			(struct drm_salvo_binding){ buffer->handle, .offset = slot * output.size };
}

TEST_F(array, a_buffer_is_written_if_any_of_its_slots_is)
{
	struct sum *writer = &self->sums[0], *reader = &self->sums[1];

	NEED_GATE(&self->npu);
	init_in_one_buffer(writer, &reader->buffers[SLOT_A], variant->at);
	behind_gate(&self->npu, writer);
	sum_submit(writer);
	sum_submit(reader);
	EXPECT_TRUE(stays_pending(reader));
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(reader->fd, &reader->job));
}

TEST_F(array, a_buffer_is_waited_for_if_any_of_its_slots_waits)
{
	struct sum *first = &self->sums[0], *second = &self->sums[1];

	NEED_GATE(&self->npu);
	init_in_one_buffer(second, &first->buffers[SLOT_OUT], SLOT_OUT);
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		if (slot != variant->at)
			second->bindings[slot].flags = DRM_SALVO_BINDING_NO_IMPLICIT_WAIT;
	behind_gate(&self->npu, first);
	sum_submit(first);
	sum_submit(second);
	EXPECT_TRUE(stays_pending(second));
	gate_open(&self->npu.gate);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(second->fd, &second->job));
}

TEST_F(array, a_failure_cancels_only_what_follows_it_on_its_queue)
{
	struct sum *sums = self->sums;

	NEED_MODEL();
	for (int i = 0; i < COUNT; i++)
		sums[i].job.queue = sums[0].job.queue;
	sums[variant->at].job.program = failing_program(self->npu.fd, 0);
	must(try_submit_all(sums));
	for (int i = 0; i < COUNT; i++)
		EXPECT_EQ(i < variant->at ? DRM_SALVO_VERDICT_DONE :
			  i > variant->at ? DRM_SALVO_VERDICT_CANCELLED :
					    DRM_SALVO_VERDICT_DEVICE_ERROR,
			  verdict_of(sums[i].fd, &sums[i].job));
}

TEST_F(array, a_program_is_refused_for_any_slot_or_relocation)
{
	struct drm_salvo_program_create args;
	struct source source;

	source_sum(&source, 1);
	source.slots[variant->at].size--;
	args = source_args(&source);
	EXPECT_EQ(-EINVAL, try_ioctl(self->npu.fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
	EXPECT_EQ(variant->at, args.refusal.slot);

	source_sum(&source, 1);
	source.relocs[variant->at].slot = SUM_SLOTS;
	args = source_args(&source);
	EXPECT_EQ(-EINVAL, try_ioctl(self->npu.fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
	EXPECT_EQ(DRM_SALVO_REASON_RELOC_SLOT, args.refusal.reason);
	EXPECT_EQ(variant->at, args.refusal.value);
}

/* A copy whose elements are followed by zeros, as from a newer header. */
static struct drm_salvo_array grown(struct drm_salvo_array array)
{
	u32 stride = array.stride + 24;
	void *copy = calloc(array.count, stride);

	must(copy ? 0 : -ENOMEM);
	for (size_t i = 0; i < array.count; i++)
		memcpy(copy + i * stride, (void *)(uintptr_t)array.ptr + i * array.stride,
		       array.stride);
	return (struct drm_salvo_array){ (uintptr_t)copy, array.count, stride };
}

static void *element(const struct drm_salvo_array *array, size_t index)
{
	return (void *)(uintptr_t)array->ptr + index * array->stride;
}

/* Whether @request is E2BIG while the last byte of one element is set. */
static bool refuses_growth(int fd, unsigned long request, void *args,
			   const struct drm_salvo_array *array, int index)
{
	u8 *last_byte = element(array, index + 1) - 1;
	int ret;

	*last_byte = 1;
	ret = try_ioctl(fd, request, args);
	*last_byte = 0;
	return ret == -E2BIG;
}

TEST_F(array, elements_may_grow_by_zeros)
{
	struct drm_salvo_job jobs[COUNT], *job = &jobs[variant->at];
	struct drm_salvo_range cleans[COUNT], outputs[COUNT];
	struct drm_salvo_sync ins[COUNT], outs[COUNT];
	struct drm_salvo_wait wait = { .deadline_ns = INT64_MAX };
	struct drm_salvo_wait_job waited[COUNT];
	struct drm_salvo_program_create create;
	struct drm_salvo_submit submit = {};
	int fd = self->npu.fd, at = variant->at;
	struct source source;

	source_sum(&source, TASKS);
	create = source_args(&source);
	create.relocs = grown(create.relocs);
	create.slots = grown(create.slots);
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &create, &create.relocs,
				   at));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &create, &create.slots, at));
	ASSERT_EQ(0, try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &create));

	sum_submit_fenced(&self->npu.sum);
	for (int i = 0; i < COUNT; i++) {
		jobs[i] = self->sums[i].job;
		cleans[i] = all_of(&self->sums[at].buffers[i]);
		outputs[i] = all_of(&self->sums[i].buffers[SLOT_OUT]);
		ins[i] = self->npu.sum.out;
		outs[i] = (struct drm_salvo_sync){ syncobj_create(fd), .point = i };
	}
	job->program = create.program;
	job->bindings = grown(job->bindings);
	job->cleans = grown(ARRAY_OF(cleans, COUNT));
	job->in_syncs = grown(ARRAY_OF(ins, COUNT));
	job->out_syncs = grown(ARRAY_OF(outs, COUNT));
	submit.jobs = grown(ARRAY_OF(jobs, COUNT));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_SUBMIT, &submit, &submit.jobs, at));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_SUBMIT, &submit, &job->bindings, at));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_SUBMIT, &submit, &job->cleans, at));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_SUBMIT, &submit, &job->in_syncs, at));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_SUBMIT, &submit, &job->out_syncs, at));
	ASSERT_EQ(0, try_ioctl(fd, DRM_IOCTL_SALVO_SUBMIT, &submit));

	for (int i = 0; i < COUNT; i++)
		self->sums[i].job.seqno = ((struct drm_salvo_job *)element(&submit.jobs, i))->seqno;
	name_jobs(waited, self->sums);
	wait.jobs = grown(ARRAY_OF(waited, COUNT));
	wait.invalidates = grown(ARRAY_OF(outputs, COUNT));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_WAIT, &wait, &wait.jobs, at));
	EXPECT_TRUE(refuses_growth(fd, DRM_IOCTL_SALVO_WAIT, &wait, &wait.invalidates, at));
	ASSERT_EQ(0, try_ioctl(fd, DRM_IOCTL_SALVO_WAIT, &wait));
	for (int i = 0; i < COUNT; i++) {
		EXPECT_EQ(DRM_SALVO_VERDICT_DONE,
			  ((struct drm_salvo_wait_job *)element(&wait.jobs, i))->verdict);
		/* With no sync but WAIT's. */
		EXPECT_TRUE(sum_matches(&self->sums[i], self->sums[i].buffers[SLOT_OUT].data));
		EXPECT_EQ(0, try_syncobj_wait(fd, outs[i].handle, i, PATIENCE_NS));
	}
}

/* The lab has no caches, so this bites on a board and on the fake node. */
TEST_F(arrays, submit_cleans_every_range_of_every_job)
{
	struct drm_salvo_range cleans[COUNT][SLOT_OUT];
	struct sum sums[COUNT], fresh;

	sum_init(&fresh, self->npu.fd, TASKS, 0);
	for (int i = 0; i < COUNT; i++) {
		sum_init(&sums[i], self->npu.fd, TASKS, 0);
		sums[i].seed = fresh.seed;
		for (int slot = 0; slot < SLOT_OUT; slot++) {
			memcpy(sums[i].buffers[slot].data, fresh.buffers[slot].data,
			       fresh.buffers[slot].size);
			cleans[i][slot] = all_of(&sums[i].buffers[slot]);
		}
		sums[i].job.cleans = ARRAY_OF(cleans[i], SLOT_OUT);
	}
	must(try_submit_all(sums));
	EXPECT_TRUE(all_but_one_complete(sums, -1));
}

TEST_F(arrays, each_queue_numbers_its_own_jobs)
{
	static const u8 queue_of[] = { 0, 1, 1, 0, 2, 0, 1 }, seqnos[] = { 2, 1, 2, 3, 1, 4, 3 };
	struct sum *sum = &self->npu.sum;
	u32 queues[] = { sum->job.queue, queue_create(sum->fd, 0), queue_create(sum->fd, 0) };
	struct drm_salvo_job jobs[ARRAY_SIZE(queue_of)];

	ASSERT_TRUE(sum_runs(sum));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		jobs[i] = sum->job;
		jobs[i].queue = queues[queue_of[i]];
	}
	ASSERT_EQ(0, try_submit(sum->fd, jobs, ARRAY_SIZE(jobs)));
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		EXPECT_EQ(seqnos[i], jobs[i].seqno);
		EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &jobs[i]));
	}
	ASSERT_TRUE(sum_runs(sum));
	EXPECT_EQ(5, sum->job.seqno);
}

/* More than the driver ends with its interrupts off. */
TEST_F(arrays, a_failure_cancels_a_long_queue)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_job jobs[60];

	NEED_MODEL();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = sum->job;
	jobs[0].program = failing_program(sum->fd, 0);
	must(try_submit(sum->fd, jobs, ARRAY_SIZE(jobs)));
	for (size_t i = ARRAY_SIZE(jobs) - 1; i; i--)
		ASSERT_EQ(DRM_SALVO_VERDICT_CANCELLED, verdict_of(sum->fd, &jobs[i]));
}

static void *zeroed(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	must(memory ? 0 : -ENOMEM);
	return memory;
}

/* The driver passes only a few fences at a time, and must come back for the rest. */
TEST_F(arrays, a_job_passes_many_fences_that_signal_together)
{
	struct sum *first = &self->npu.sum, waiter;
	u32 count = get_param(first->fd, DRM_SALVO_PARAM_MAX_SYNCS);
	struct drm_salvo_sync *ins = zeroed(count, sizeof(*ins));

	NEED_GATE(&self->npu);
	behind_gate(&self->npu, first);
	sum_signal(first, syncobj_create(first->fd), 0);
	sum_submit(first);
	for (u32 i = 0; i < count; i++)
		ins[i] = first->out;
	sum_init(&waiter, first->fd, TASKS, 0);
	waiter.job.in_syncs = ARRAY_OF(ins, count);
	sum_submit(&waiter);
	EXPECT_TRUE(stays_pending(&waiter));
	gate_open(&self->npu.gate);
	EXPECT_TRUE(sum_completes(&waiter));
}

/* Each job has a queue of its own, so the buffers that they share get a fence from every one. */
TEST_F(arrays, every_array_may_be_as_long_as_its_limit)
{
	struct sum *sum = &self->npu.sum;
	u32 job_count = get_param(sum->fd, DRM_SALVO_PARAM_MAX_JOBS);
	u32 sync_count = get_param(sum->fd, DRM_SALVO_PARAM_MAX_SYNCS);
	u32 range_count = get_param(sum->fd, DRM_SALVO_PARAM_MAX_RANGES);
	struct drm_salvo_job *jobs = zeroed(job_count, sizeof(*jobs));
	struct drm_salvo_wait_job *waited = zeroed(job_count, sizeof(*waited));
	struct drm_salvo_sync *syncs = zeroed(sync_count, sizeof(*syncs));
	struct drm_salvo_range *ranges = zeroed(range_count, sizeof(*ranges));
	struct drm_salvo_wait wait = {
		ARRAY_OF(waited, job_count), ARRAY_OF(ranges, range_count),
		.deadline_ns = INT64_MAX,
	};

	for (u32 i = 0; i < sync_count; i++)
		syncs[i].handle = syncobj_create(sum->fd);
	for (u32 i = 0; i < range_count; i++)
		ranges[i] = all_of(&sum->buffers[SLOT_OUT]);
	for (u32 i = 0; i < job_count; i++) {
		jobs[i] = sum->job;
		jobs[i].queue = queue_create(sum->fd, 0);
		waited[i] = (struct drm_salvo_wait_job){ .queue = jobs[i].queue, .seqno = 1 };
	}
	sum->job.out_syncs = ARRAY_OF(syncs, sync_count);
	sum->job.cleans = ARRAY_OF(ranges, range_count);
	ASSERT_EQ(0, try_submit(sum->fd, &sum->job, 1));
	jobs[job_count - 1].in_syncs = ARRAY_OF(syncs, sync_count);
	ASSERT_EQ(0, try_submit(sum->fd, jobs, job_count));
	ASSERT_EQ(0, try_ioctl(sum->fd, DRM_IOCTL_SALVO_WAIT, &wait));
	EXPECT_TRUE(sum_matches(sum, sum->buffers[SLOT_OUT].data));
}

TEST_HARNESS_MAIN
