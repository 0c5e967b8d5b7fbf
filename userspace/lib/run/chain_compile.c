// SPDX-License-Identifier: MIT
#include "device/dispatch.h"
#include "plan/assumptions.h"
#include "tensor.h"

static int read_options(const struct salvo_chain *chain, const struct salvo_chain_options *given,
			struct salvo_chain_options *options)
{
	if (given && copy_grown(options, sizeof(*options),
				offsetof(struct salvo_chain_options, workspace), given,
				"salvo_chain_options"))
		return -1;
	if (options->flags & ~SALVO_CHAIN_SPREAD)
		return fail(EINVAL, "unknown chain flags %#x", options->flags);
	if (options->workspace && options->workspace->device != chain->device)
		return fail(EINVAL, "the workspace is not on the chain's device handle");
	if (options->workspace && !options->workspace->data)
		return fail(EINVAL, "the workspace cannot be mapped for writing");
	options->core_mask = options->core_mask ?: chain->device->info.core_mask;
	return device_check_cores(chain->device, options->core_mask);
}

static int use_workspace(struct executable *executable, struct salvo_buffer *workspace)
{
	if (workspace->size < executable->work_bytes)
		return fail(ENOBUFS,
			    "the chain needs a workspace of %llu bytes, and has one of %zu",
			    (unsigned long long)executable->work_bytes, workspace->size);
	return executable_use_work(executable, workspace);
}

static int build(struct salvo_chain *chain, const struct salvo_chain_options *given)
{
	struct plan_options planning = { .limits = &chain->device->limits, .strands = 1 };
	struct executable *executable = &chain->executable;
	struct salvo_chain_options options = {};
	struct salvo_queue *queue;
	int result;

	if (read_options(chain, given, &options))
		return -1;
	if (options.flags & SALVO_CHAIN_SPREAD)
		planning.strands = __builtin_popcount(options.core_mask);
	if (plan_graph(&executable->plan, &chain->graph, &planning))
		return -1;
	/* A caller that names the mode has been promised that no check runs. */
	if (!device_names_dispatch(chain->device) &&
	    check_assumptions(&executable->plan, chain->device))
		return -1;

	queue = open_queue(chain->device, options.core_mask, planning.strands > 1);
	chain->shares_work = options.workspace;
	result = queue ? executable_load(executable, queue, chain->shares_work) : -1;
	salvo_queue_destroy(queue);
	return result ?: options.workspace ? use_workspace(executable, options.workspace) : 0;
}

int salvo_chain_compile(struct salvo_chain *chain, const struct salvo_chain_options *options)
{
	const struct executable *executable;

	if (chain_check_building(chain))
		return -1;
	executable = &chain->executable;
	if (build(chain, options)) {
		chain_keep_error(chain);
		executable_free(&chain->executable);
		return chain_check_building(chain);
	}
	chain->info = (struct salvo_chain_info){
		.dispatch = executable->program.dispatch,
		.jobs = 1,
		.tasks = executable->program.tasks,
		.kicks = executable->program.kicks,
		.stages = executable->plan.stages.count,
		.scratch_bytes = executable->scratch_bytes,
		.memory_bytes = executable->own_bytes,
		.estimate_us = executable->cost.time_us,
	};
	chain->state = CHAIN_READY;
	if (!chain->shares_work)
		chain_write_angles(chain, 0, NULL);
	return 0;
}
