// SPDX-License-Identifier: MIT
/* From a chain's tasks to its buffer, programs and jobs. */
#include <string.h>

#include "ops/lower.h"

/*
 * The driver allows for reads that nobody can rule out: a convolution may fetch rows in fours, and
 * an operand of one atom a plane may be fetched as if it were a whole cube.
 */
static u32 overread_bytes(const struct job_plan *plan)
{
	u32 bytes = SALVO_ALIGN;

	for (size_t i = 0; i < plan->tasks.count; i++)
		if (plan->tasks.items[i].op == OP_MULTIPLY_PLANES)
			bytes = max(bytes, ALIGN(cube_bytes(plan->tasks.items[i].in), SALVO_ALIGN));
	return bytes;
}

static u64 scratch_span(const struct job_plan *plan)
{
	return plan->scratch_bytes + overread_bytes(plan);
}

/* The buffer holds the fixed region, and then each job's scratch. */
static int create_buffer(const struct lowering *lowering, u32 jobs)
{
	struct salvo_chain *chain = lowering->chain;
	u64 size = lowering->fixed_bytes;

	chain->info.scratch_bytes = lowering->workspace_bytes;
	for (u32 job = 0; job < jobs; job++) {
		size += scratch_span(&lowering->plans[job]);
		chain->info.scratch_bytes += lowering->plans[job].scratch_bytes;
	}
	if (size > UINT32_MAX)
		return fail(ENOSPC, "the chain does not fit a handle's address space");
	chain->info.memory_bytes = size;
	chain->buffer = salvo_buffer_create(chain->device, size);
	if (!chain->buffer)
		return -1;
	for (size_t i = 0; i < lowering->blocks.count; i++) {
		const struct fixed_block *block = &lowering->blocks.items[i];

		memcpy(chain->buffer->data + block->offset, block->data, block->size);
	}
	return salvo_buffer_clean(chain->buffer, 0, lowering->fixed_bytes);
}

static struct salvo_program *create_program(struct salvo_chain *chain, const struct job_plan *plan,
					    u32 scratch_offset, enum salvo_dispatch dispatch)
{
	struct task_encoder encoder = {
		.commands = salvo_commands_create(),
		.scratch_offset = scratch_offset,
	};
	struct salvo_program *program;

	if (!encoder.commands)
		return NULL;
	salvo_commands_slot(encoder.commands, chain->buffer->size, SALVO_READ | SALVO_WRITE);
	for (size_t i = 0; i < plan->weights.count; i++)
		salvo_commands_slot(encoder.commands, plan->weights.items[i]->size, SALVO_READ);
	for (size_t i = 0; i < plan->tasks.count; i++) {
		const struct task *task = &plan->tasks.items[i];

		task_encode(&encoder, task, &chain->stages.items[task->stage]);
	}
	program = program_create(chain->device, encoder.commands, dispatch);
	if (!program && errno == E2BIG)
		error_set(E2BIG, "the chain is too large for one job, so use fewer rows: %s",
			  salvo_last_error());
	salvo_commands_destroy(encoder.commands);
	return program;
}

/* Weights never change and a chain has one run in flight, so there is nothing to wait for. */
static int add_job(struct salvo_chain *chain, const struct job_plan *plan,
		   struct salvo_program *program, u32 core_mask)
{
	struct salvo_queue *queue = queue_get_shared(chain->device, core_mask);
	struct salvo_job *job = queue ? salvo_job_create(queue, program) : NULL;

	salvo_queue_destroy(queue);
	if (!job)
		return -1;
	chain->jobs[chain->info.jobs++] = job;
	chain->info.dispatch = program->info.dispatch;
	chain->info.tasks += program->info.tasks;
	chain->info.kicks += program->info.kicks;

	for (u32 slot = 0; slot <= plan->weights.count; slot++) {
		struct salvo_buffer *buffer = slot ? plan->weights.items[slot - 1] : chain->buffer;

		if (salvo_job_bind(job, slot, buffer, 0, SALVO_BIND_NO_IMPLICIT_WAIT))
			return -1;
	}
	return 0;
}

static int create_jobs(const struct lowering *lowering, u32 jobs, u32 core_mask,
		       enum salvo_dispatch dispatch)
{
	struct salvo_chain *chain = lowering->chain;
	u32 scratch_offset = lowering->fixed_bytes;

	for (u32 job = 0; job < jobs; job++) {
		const struct job_plan *plan = &lowering->plans[job];
		u32 cores = jobs > 1 ? BIT(__builtin_ctz(core_mask)) : core_mask;
		struct salvo_program *program;
		int result;

		core_mask &= ~cores;
		if (!plan->tasks.count)
			continue;
		program = create_program(chain, plan, scratch_offset, dispatch);
		result = program ? add_job(chain, plan, program, cores) : -1;
		salvo_program_destroy(program);
		if (result)
			return -1;
		scratch_offset += scratch_span(plan);
	}
	/* The first job looks after the caches for all. Each submit narrows what it cleans. */
	if (salvo_job_clean(chain->jobs[0], chain->buffer, 0, chain->input_bytes))
		return -1;
	return salvo_job_invalidate(chain->jobs[0], chain->buffer, chain->input_bytes,
				    chain->output_bytes);
}

static int read_options(const struct salvo_chain *chain, const struct salvo_chain_options *given,
			struct salvo_chain_options *options)
{
	if (given && copy_sized(options, sizeof(*options), given, "salvo_chain_options"))
		return -1;
	if (options->flags & ~SALVO_CHAIN_SPREAD)
		return fail(EINVAL, "unknown chain flags %#x", options->flags);
	options->core_mask = options->core_mask ?: chain->device->info.core_mask;
	return device_check_cores(chain->device, options->core_mask);
}

static int build(struct lowering *lowering, const struct salvo_chain_options *given,
		 enum salvo_dispatch dispatch)
{
	struct salvo_chain *chain = lowering->chain;
	struct salvo_chain_options options = {};
	u32 jobs;

	if (read_options(chain, given, &options))
		return -1;
	jobs = options.flags & SALVO_CHAIN_SPREAD ? __builtin_popcount(options.core_mask) : 1;
	if (chain_plan(chain, jobs) || lower_chain(lowering, jobs))
		return -1;
	if (!dispatch && salvo_device_get_dispatch(chain->device, &dispatch, NULL))
		return -1;
	if (create_buffer(lowering, jobs))
		return -1;
	return create_jobs(lowering, jobs, options.core_mask, dispatch);
}

int chain_compile(struct salvo_chain *chain, const struct salvo_chain_options *options,
		  enum salvo_dispatch dispatch)
{
	struct lowering lowering = { .chain = chain };
	int result;

	if (chain_check_building(chain))
		return -1;
	result = build(&lowering, options, dispatch);
	if (result)
		chain_keep_error(chain);
	lowering_free(&lowering);
	if (result)
		return -1;
	chain->info.stages = chain->stages.count;
	chain->state = CHAIN_READY;
	chain_write_angles(chain, 0, NULL);
	return 0;
}

int salvo_chain_compile(struct salvo_chain *chain, const struct salvo_chain_options *options)
{
	return chain_compile(chain, options, SALVO_DISPATCH_AUTO);
}

const struct salvo_chain_info *salvo_chain_get_info(const struct salvo_chain *chain)
{
	if (chain->state == CHAIN_BUILDING)
		return fail_null(EINVAL, "the chain is not compiled");
	return &chain->info;
}

const struct salvo_stage *salvo_chain_get_stage(const struct salvo_chain *chain, uint32_t index)
{
	if (!salvo_chain_get_info(chain))
		return NULL;
	if (index >= chain->info.stages)
		return fail_null(EINVAL, "there is no stage %u in a chain of %u", index,
				 chain->info.stages);
	return &chain->stages.items[index];
}
