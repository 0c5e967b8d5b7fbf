// SPDX-License-Identifier: MIT
#include "half.h"
#include "salvo_regs.h"
#include "weave.h"

#define ROW_ELEMENTS (SUM_TASK_BYTES / sizeof(u16))

static u32 strand_length(const struct weave_shape *shape, u32 phase, u32 strand)
{
	return 1 + (phase + strand) % shape->longest;
}

u32 weave_first_task(const struct weave_shape *shape, u32 phase, u32 strand)
{
	u32 task = 0;

	for (u32 i = 0; i < phase * shape->strands + strand; i++)
		task += strand_length(shape, i / shape->strands, i % shape->strands);
	return task;
}

static u32 task_count(const struct weave_shape *shape)
{
	return weave_first_task(shape, shape->phases, 0);
}

/* The task whose result a strand of a later phase begins with. */
static u32 feeding_task(const struct weave_shape *shape, u32 phase, u32 strand)
{
	return weave_first_task(shape, phase - 1, (strand + 1) % shape->strands + 1) - 1;
}

static u32 marker_of(const struct weave_shape *shape, u32 task)
{
	for (size_t i = 0; i < ARRAY_SIZE(shape->marks); i++)
		if (shape->marks[i].marker && shape->marks[i].task == task)
			return shape->marks[i].marker;
	return 0;
}

static void add_strand(struct source *source, const struct weave_shape *shape, u32 phase,
		       u32 strand)
{
	u32 first = weave_first_task(shape, phase, strand);

	if (first)
		source->words[source->word_count++] = strand ? DRM_SALVO_STRAND_WORD :
							       DRM_SALVO_BARRIER_WORD;
	for (u32 task = first; task < first + strand_length(shape, phase, strand); task++) {
		if (shape->cuts && task == first + 1)
			source->words[source->word_count++] = DRM_SALVO_CUT_WORD;
		source_write(source, DPU_BN_RELUX_CMP_VALUE, marker_of(shape, task));
		if (task > first)
			source_address(source, RDMA_SRC_BASE_ADDR, SLOT_OUT,
				       (task - 1) * SUM_TASK_BYTES);
		else if (phase)
			source_address(source, RDMA_SRC_BASE_ADDR, SLOT_OUT,
				       feeding_task(shape, phase, strand) * SUM_TASK_BYTES);
		else
			source_address(source, RDMA_SRC_BASE_ADDR, SLOT_A, task * SUM_TASK_BYTES);
		source_address(source, RDMA_EW_BASE_ADDR, SLOT_B, task * SUM_TASK_BYTES);
		source_address(source, DPU_DST_BASE_ADDR, SLOT_OUT, task * SUM_TASK_BYTES);
		source_end_task(source);
	}
}

void weave_init(struct weave *weave, int fd, const struct weave_shape *shape,
		struct drm_salvo_queue_create queue)
{
	struct source source;

	/* Twice the room of a sum, for the markers. */
	source_init(&source, 2 * task_count(shape));
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		source.slots[slot].size /= 2;
	source.slots[SLOT_OUT].access |= DRM_SALVO_ACCESS_READ;
	source.dispatch = shape->dispatch;
	source_begin_sum(&source);
	for (u32 phase = 0; phase < shape->phases; phase++)
		for (u32 strand = 0; strand < shape->strands; strand++)
			add_strand(&source, shape, phase, strand);

	weave->shape = *shape;
	sum_init_from(&weave->sum, fd, &source, 0);
	source_free(&source);
	must(try_queue_destroy(fd, weave->sum.job.queue));
	must(try_ioctl(fd, DRM_IOCTL_SALVO_QUEUE_CREATE, &queue));
	weave->sum.job.queue = queue.queue;
	weave_refill(weave, queue.queue);
}

/* From 1 to 7, so that every sum is exact in fp16 and none is zero. */
static u32 element(u32 seed, enum sum_slot slot, u32 task, u32 column)
{
	return 1 + (seed + 3 * slot + task * (2 + column) + column) % 7;
}

void weave_refill(struct weave *weave, u32 seed)
{
	weave->sum.seed = seed;
	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		struct buffer *buffer = &weave->sum.buffers[slot];
		u16 *halves = buffer->data;

		for (size_t i = 0; i < buffer->size / sizeof(u16); i++)
			halves[i] = slot == SLOT_OUT ? 0 :
				    half_from_float(element(seed, slot, i / ROW_ELEMENTS,
							    i % ROW_ELEMENTS));
		must(try_buffer_sync(weave->sum.fd, buffer->handle, 0, buffer->size,
				     DRM_SALVO_CACHE_CLEAN));
	}
}

static const u16 *fresh_output(struct weave *weave)
{
	struct buffer *out = &weave->sum.buffers[SLOT_OUT];

	must(try_buffer_sync(weave->sum.fd, out->handle, 0, out->size, DRM_SALVO_CACHE_INVALIDATE));
	return out->data;
}

/* Follows one chain of strands through the phases, and checks its tasks from @first up to @end. */
static bool chain_is_right(const struct weave *weave, const u16 *out, u32 strand, u32 first,
			   u32 end)
{
	const struct weave_shape *shape = &weave->shape;
	u32 seed = weave->sum.seed, sums[ROW_ELEMENTS];

	for (u32 column = 0; column < ROW_ELEMENTS; column++)
		sums[column] = element(seed, SLOT_A, weave_first_task(shape, 0, strand), column);

	for (u32 phase = 0; phase < shape->phases; phase++) {
		u32 task = weave_first_task(shape, phase, strand);

		for (u32 left = strand_length(shape, phase, strand); left--; task++) {
			for (u32 column = 0; column < ROW_ELEMENTS; column++) {
				u16 found = out[task * ROW_ELEMENTS + column];

				sums[column] += element(seed, SLOT_B, task, column);
				if (task >= first && task < end &&
				    found != half_from_float(sums[column]))
					return false;
			}
		}
		strand = (strand ?: shape->strands) - 1;
	}
	return true;
}

bool weave_tasks_are_right(struct weave *weave, u32 first, u32 end)
{
	const u16 *out = fresh_output(weave);

	for (u32 strand = 0; strand < weave->shape.strands; strand++)
		if (!chain_is_right(weave, out, strand, first, end))
			return false;
	return true;
}

bool weave_is_right(struct weave *weave)
{
	return weave_tasks_are_right(weave, 0, task_count(&weave->shape));
}

bool weave_stopped_before(struct weave *weave, u32 phase)
{
	size_t end = task_count(&weave->shape) * ROW_ELEMENTS;
	const u16 *out = fresh_output(weave);

	for (size_t i = weave_first_task(&weave->shape, phase, 0) * ROW_ELEMENTS; i < end; i++)
		if (out[i])
			return false;
	return true;
}

struct drm_salvo_wait_job weave_await(const struct weave *weave, s64 timeout_ns)
{
	struct drm_salvo_wait_job waited = {
		.queue = weave->sum.job.queue, .seqno = weave->sum.job.seqno,
	};

	try_wait(weave->sum.fd, &waited, timeout_ns);
	return waited;
}

bool weave_completes(struct weave *weave)
{
	return verdict_of(weave->sum.fd, &weave->sum.job) == DRM_SALVO_VERDICT_DONE &&
	       weave_is_right(weave);
}

bool weave_runs(struct weave *weave)
{
	weave_refill(weave, weave->sum.seed + 1);
	sum_submit(&weave->sum);
	return weave_completes(weave);
}
