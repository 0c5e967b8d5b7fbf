/* SPDX-License-Identifier: MIT */
/* From a graph to tasks, by the cheapest of the ways to divide it. */
#ifndef SALVO_LIB_PLAN_H
#define SALVO_LIB_PLAN_H

#include "value.h"

struct plan_options {
	const struct device_limits *limits;
	/* How many may run at once. */
	u32 strands;
	enum route route;
};

/* The plan is to be freed even if this fails. */
int plan_graph(struct plan *plan, const struct graph *graph, const struct plan_options *options);
void plan_free(struct plan *plan);

#endif
