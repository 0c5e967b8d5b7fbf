/* SPDX-License-Identifier: MIT */
/* A chain described on the host, so that it can be compiled in several ways and checked. */
#ifndef SALVO_TEST_GRAPH_H
#define SALVO_TEST_GRAPH_H

#include "bounds.h"

#define MAX_NODES 32

struct graph {
	u64 state;
	u32 rows;
	u32 count;
	struct node nodes[MAX_NODES];
};

/* These seed the values, the weights and the settings that they are not given. */
struct node *graph_input(struct graph *graph, u32 columns, float deviation);
struct node *graph_add(struct graph *graph, enum kind kind, const struct node *a,
		       const struct node *b);
struct node *graph_norm(struct graph *graph, const struct node *x, u32 width);
struct node *graph_matmul(struct graph *graph, const struct node *x, u32 outputs);
struct node *graph_rope(struct graph *graph, const struct node *x, u32 head_dim);

/*
 * Runs the graph with every result as an output, and holds each operation to its bound. Then
 * asserts the same values from runs with fewer outputs, spread and stepped. Frees it.
 */
void graph_check(struct graph *graph);

#endif
