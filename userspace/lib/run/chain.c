// SPDX-License-Identifier: MIT
/* A chain's life, and what may be done in each of its states. */
#include "chain.h"

#include <stdio.h>

#define MAX_ROWS	1048576U

struct salvo_chain *salvo_chain_create(struct salvo_device *device, uint32_t rows)
{
	struct salvo_chain *chain;

	if (missing(device))
		return NULL;
	if (!rows || rows > MAX_ROWS)
		return fail_null(EINVAL, "a chain takes 1 to %u rows, not %u", MAX_ROWS, rows);
	chain = zalloc(sizeof(*chain));
	if (!chain)
		return NULL;
	chain->device = hold(device);
	chain->graph.rows = rows;
	return chain;
}

void salvo_chain_destroy(struct salvo_chain *chain)
{
	if (!chain)
		return;
	executable_free(&chain->executable);
	for (size_t i = 0; i < chain->graph.nodes.count; i++) {
		const struct node *node = &chain->graph.nodes.items[i];

		salvo_weights_destroy(node->weights);
		salvo_rope_destroy(node->rope);
		free(node->gain);
	}
	for (size_t i = 0; i < chain->tensors.count; i++)
		free(chain->tensors.items[i]);
	free(chain->tensors.items);
	free(chain->graph.nodes.items);
	salvo_device_close(chain->device);
	free(chain);
}

void *chain_keep_error(struct salvo_chain *chain)
{
	if (!chain->error) {
		chain->error = errno;
		snprintf(chain->error_text, sizeof(chain->error_text), "%s", salvo_last_error());
	}
	return NULL;
}

int chain_check_building(struct salvo_chain *chain)
{
	if (missing(chain))
		return -1;
	if (chain->state != CHAIN_BUILDING)
		return fail(EINVAL, "the chain is already compiled");
	if (chain->error)
		return fail(chain->error, "%s", chain->error_text);
	return 0;
}

int chain_check_idle(const struct salvo_chain *chain)
{
	if (!salvo_chain_get_info(chain))
		return -1;
	if (chain->state == CHAIN_RUNNING)
		return fail(EBUSY, "the chain has a run in flight; wait for it first");
	return 0;
}

const struct salvo_chain_info *salvo_chain_get_info(const struct salvo_chain *chain)
{
	if (missing(chain))
		return NULL;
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
	return &chain->executable.plan.stages.items[index];
}
