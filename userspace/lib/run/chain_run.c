// SPDX-License-Identifier: MIT
/* Running a compiled chain. Nothing here allocates. */
#include "device/job.h"
#include "tensor.h"

int salvo_chain_submit(struct salvo_chain *chain, int *fence)
{
	struct job_ranges *cleans;

	if (chain_check_idle(chain))
		return -1;
	if (chain->refused_inputs)
		return fail(ERANGE, "the latest values for an input were refused");
	/* Another driver's buffer has no range, and is cleaned whole. */
	cleans = &chain->executable.job->cleans;
	if (cleans->list.count) {
		cleans->list.items[0].offset = chain->dirty_start;
		cleans->list.items[0].size = chain->dirty_end - chain->dirty_start;
	}
	/* Even a submit that fails may have run, if only its fence could not be made. */
	chain->state = CHAIN_READY;
	if (salvo_jobs_submit(&chain->executable.job, 1, fence))
		return -1;
	chain->dirty_start = 0;
	chain->dirty_end = 0;
	chain->state = CHAIN_RUNNING;
	return 0;
}

int salvo_chain_wait(struct salvo_chain *chain, int64_t timeout_ns)
{
	if (missing(chain))
		return -1;
	if (chain->state == CHAIN_DONE)
		return chain->overflowed ? chain_check_overflow(chain) : 0;
	if (chain->state != CHAIN_RUNNING)
		return fail(EINVAL, "the chain has no run in flight");
	if (salvo_jobs_wait(&chain->executable.job, 1, timeout_ns)) {
		if (errno != ETIME)
			chain->state = CHAIN_READY;
		return -1;
	}
	chain->state = CHAIN_DONE;
	return chain_check_overflow(chain);
}

int salvo_chain_run(struct salvo_chain *chain)
{
	return salvo_chain_submit(chain, NULL) ?: salvo_chain_wait(chain, SALVO_FOREVER);
}

int salvo_chain_set_position(struct salvo_chain *chain, uint32_t first)
{
	if (chain_check_idle(chain))
		return -1;
	if (first > SALVO_POSITION_LIMIT - chain->graph.rows)
		return fail(ERANGE, "position %llu is past the last, %u",
			    (unsigned long long)first + chain->graph.rows - 1,
			    SALVO_POSITION_LIMIT - 1);
	chain_write_angles(chain, first, NULL);
	return 0;
}

int salvo_chain_set_positions(struct salvo_chain *chain, const uint32_t *positions)
{
	if (chain_check_idle(chain))
		return -1;
	if (!positions)
		return fail(EINVAL, "the positions are missing");
	for (u32 row = 0; row < chain->graph.rows; row++)
		if (positions[row] >= SALVO_POSITION_LIMIT)
			return fail(ERANGE, "position %u of row %u is past the last, %u",
				    positions[row], row, SALVO_POSITION_LIMIT - 1);
	chain_write_angles(chain, 0, positions);
	return 0;
}
