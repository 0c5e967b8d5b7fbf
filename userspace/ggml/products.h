/* SPDX-License-Identifier: MIT */
/* The nodes of a graph that multiply by weights. */
#ifndef GGML_SALVO_PRODUCTS_H
#define GGML_SALVO_PRODUCTS_H

#include "multiply.h"

/* Products of one operand, which run together when the first one's turn comes. */
struct group {
	size_t count;
	struct ggml_tensor *nodes[MAX_PRODUCTS];
	float *results[MAX_PRODUCTS];
};

bool node_is_product(const struct ggml_tensor *node);

/* Runs the product at @index, with the later ones that can share its jobs. */
int group_run(struct group *group, const struct ggml_cgraph *graph, int index, struct cost *cost);

/* If @node is of the group, puts its result in place and returns true. */
bool group_deliver(const struct group *group, const struct ggml_tensor *node);

#endif
