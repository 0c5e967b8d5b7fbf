/* SPDX-License-Identifier: MIT */
/* A chain: a graph that the caller builds, and the job that runs it. */
#ifndef SALVO_LIB_CHAIN_H
#define SALVO_LIB_CHAIN_H

#include "executable.h"

/* The caller's handle on a node. */
struct salvo_tensor {
	struct salvo_chain *chain;
	u32 node;
	/* Of an input: whether the last write failed. */
	bool refused;
};

enum chain_state {
	CHAIN_BUILDING,
	CHAIN_READY,
	CHAIN_RUNNING,
	CHAIN_DONE,
};

struct salvo_chain {
	struct salvo_device *device;
	/* The chain holds the weights, ropes and gains of its nodes. Each node has a tensor. */
	struct graph graph;
	DECLARE_ARRAY(struct salvo_tensor *, tensors);
	enum chain_state state;
	/* The first failure in building it. */
	int error;
	char error_text[ERROR_SIZE];

	struct executable executable;
	struct salvo_chain_info info;
	bool shares_work;

	/* What the CPU has written since the last submit; empty if the end is zero. */
	u32 dirty_start;
	u32 dirty_end;
	u32 refused_inputs;
	/* The latest run made an output that is not finite from inputs that are. */
	bool overflowed;
};

static inline struct node *tensor_node(const struct salvo_tensor *tensor)
{
	return &tensor->chain->graph.nodes.items[tensor->node];
}

/* Makes the thread's latest failure the chain's, unless it has one already. Returns NULL. */
void *chain_keep_error(struct salvo_chain *chain);

/* Fails if the chain has failed before, or is compiled. */
int chain_check_building(struct salvo_chain *chain);

/* Fails unless the chain is compiled and has no run in flight. */
int chain_check_idle(const struct salvo_chain *chain);

#endif
