// SPDX-License-Identifier: MIT
#include "executable.h"

#include <string.h>

#include "ops/cache_view.h"
#include "task/encode.h"

/* What the driver's copy of a program takes: its tasks in full, and their tables. */
#define TASK_BYTES	1024
#define TABLE_BYTES	4112

/*
 * The driver allows for reads that nobody can rule out: a convolution may fetch rows in fours, and
 * an operand of one atom a plane may be fetched as if it were a whole cube.
 */
static u32 overread_bytes(const struct lowering *lowering)
{
	u32 bytes = SALVO_ALIGN;

	for (size_t i = 0; i < lowering->tasks.count; i++) {
		const struct task *task = &lowering->tasks.items[i];

		if (task->op == OP_MULTIPLY_PLANES)
			bytes = max(bytes, ALIGN(cube_bytes(task->in), SALVO_ALIGN));
	}
	return bytes;
}

/* Slot 0 is the work buffer. The fixed region is in its own, or else at that one's end. */
static int place_regions(struct executable *executable, struct encoder *encoder, bool shares_work)
{
	const struct lowering *lowering = &executable->plan.lowering;
	u32 overread = overread_bytes(lowering);
	u64 end = lowering->io_bytes;

	for (u32 region = REGION_SHARED; region < REGION_BOUND; region++) {
		encoder->bases[region].offset = end;
		end += lowering->pools[region - REGION_SHARED].bytes;
	}
	executable->io_bytes = lowering->io_bytes;
	executable->scratch_bytes = end - lowering->io_bytes + lowering->workspace_bytes;
	executable->own_bytes = (shares_work ? 0 : end) + lowering->fixed_bytes + overread;
	executable->work_bytes = shares_work ? end + overread : executable->own_bytes;
	executable->first_bound = 1 + shares_work;
	encoder->bases[REGION_FIXED] = (struct region_base){ shares_work, shares_work ? 0 : end };
	encoder->bases[REGION_BOUND].slot = executable->first_bound;
	if (max(executable->work_bytes, executable->own_bytes) > UINT32_MAX)
		return fail(ENOSPC, "its memory does not fit a handle's address space");
	return 0;
}

static struct salvo_program *create_program(struct executable *executable, struct encoder *encoder,
					    struct salvo_device *device)
{
	const struct lowering *lowering = &executable->plan.lowering;
	struct salvo_commands *commands = salvo_commands_create();
	struct salvo_program *program;

	if (!commands)
		return NULL;
	encoder->commands = commands;
	salvo_commands_slot(commands, executable->work_bytes, SALVO_READ | SALVO_WRITE);
	if (executable->first_bound > 1)
		salvo_commands_slot(commands, executable->own_bytes, SALVO_READ | SALVO_WRITE);
	for (size_t i = 0; i < lowering->bindings.count; i++)
		salvo_commands_slot(commands, lowering->bindings.items[i].size,
				    SALVO_READ |
					    lowering->bindings.items[i].is_cache * SALVO_WRITE);
	executable->program_bytes = executable->own_bytes;
	for (size_t i = 0; i < lowering->tasks.count; i++) {
		task_encode(encoder, &lowering->tasks.items[i]);
		executable->program_bytes +=
			TASK_BYTES +
			TABLE_BYTES * __builtin_popcount(lowering->tasks.items[i].uploads);
	}
	program = salvo_program_create(device, commands);
	if (!program && errno == E2BIG)
		error_set(E2BIG, "it is too large for one job, so use fewer rows: %s",
			  salvo_last_error());
	salvo_commands_destroy(commands);
	return program;
}

/* Weights never change and one run is in flight at a time, so there is nothing to wait for. */
static int bind(struct executable *executable, u32 slot, struct salvo_buffer *buffer)
{
	return salvo_job_bind(executable->job, slot, buffer, 0, SALVO_BIND_NO_IMPLICIT_WAIT);
}

static int load_constants(struct executable *executable, struct salvo_device *device,
			  struct region_base base)
{
	const struct lowering *lowering = &executable->plan.lowering;
	struct salvo_buffer *buffer = salvo_buffer_create(device, executable->own_bytes);
	int result;

	if (!buffer)
		return -1;
	for (size_t i = 0; i < lowering->blocks.count; i++) {
		const struct fixed_block *block = &lowering->blocks.items[i];

		memcpy(buffer->data + base.offset + block->offset, block->data, block->size);
	}
	result = salvo_buffer_clean(buffer, base.offset, lowering->fixed_bytes) ?:
		 base.slot ? bind(executable, base.slot, buffer) :
		 executable_use_work(executable, buffer);
	salvo_buffer_destroy(buffer);
	return result;
}

static void keep_only_bindings(struct lowering *lowering)
{
	struct lowering kept = { .bindings = lowering->bindings };

	lowering->bindings.items = NULL;
	lowering_free(lowering);
	*lowering = kept;
}

int executable_load(struct executable *executable, struct salvo_queue *queue, bool shares_work)
{
	struct lowering *lowering = &executable->plan.lowering;
	struct encoder encoder = {};
	struct salvo_program *program;

	if (place_regions(executable, &encoder, shares_work))
		return -1;
	program = create_program(executable, &encoder, queue->device);
	if (!program)
		return -1;
	executable->program = program->info;
	executable->job = salvo_job_create(queue, program);
	salvo_program_destroy(program);
	if (!executable->job ||
	    load_constants(executable, queue->device, encoder.bases[REGION_FIXED]))
		return -1;
	for (u32 i = 0; i < lowering->bindings.count; i++)
		if (!lowering->bindings.items[i].is_cache &&
		    bind(executable, executable->first_bound + i,
			 lowering->bindings.items[i].buffer))
			return -1;
	if (plan_cost(&executable->plan, executable->program.dispatch == SALVO_DISPATCH_STEPPED,
		      NULL, &executable->cost))
		return -1;
	keep_only_bindings(lowering);
	return 0;
}

int executable_use_work(struct executable *executable, struct salvo_buffer *work)
{
	u32 inputs = executable->plan.input_bytes;

	executable->work = NULL;
	salvo_job_clear_ranges(executable->job);
	if (bind(executable, 0, work) || salvo_job_clean(executable->job, work, 0, inputs) ||
	    salvo_job_invalidate(executable->job, work, inputs, executable->io_bytes - inputs))
		return -1;
	/* The job holds it. */
	executable->work = work;
	return 0;
}

/* The slots exist and the offsets are aligned, so this cannot fail. */
void executable_bind_cache(struct executable *executable, struct salvo_buffer *buffer,
			   const struct cache_shape *shape, struct tokens tokens)
{
	const struct lowering *lowering = &executable->plan.lowering;

	for (u32 i = 0; i < lowering->bindings.count; i++) {
		const struct binding *binding = &lowering->bindings.items[i];

		if (binding->is_cache)
			salvo_job_bind(executable->job, executable->first_bound + i, buffer,
				       shape ? cache_view_offset(shape, binding->view, tokens) : 0,
				       SALVO_BIND_NO_IMPLICIT_WAIT);
	}
}

void executable_free(struct executable *executable)
{
	salvo_job_destroy(executable->job);
	plan_free(&executable->plan);
	*executable = (struct executable){};
}

struct salvo_queue *open_queue(struct salvo_device *device, u32 core_mask, bool spread)
{
	/* A driver that has no strands has few queues, so there the chains of a mask share one. */
	if (!(device->features & DRM_SALVO_FEATURE_STRANDS))
		return queue_get_shared(device, core_mask);
	return salvo_queue_create_flags(device, core_mask, SALVO_PRIORITY_NORMAL,
					spread ? SALVO_QUEUE_BORROW : 0);
}
