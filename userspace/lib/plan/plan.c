// SPDX-License-Identifier: MIT
#include "plan.h"

#include <math.h>

#include "cost.h"
#include "divide.h"
#include "layout.h"
#include "walk.h"

static int try_strategy(struct plan *plan, const struct graph *graph,
			const struct plan_options *options, enum strategy strategy)
{
	*plan = (struct plan){
		.rows = graph->rows,
		.lowering = { .limits = options->limits, .route = options->route },
	};
	return choose_layouts(plan, graph) ?: place_io(plan) ?:
	       divide_work(plan, strategy, options->strands) ?: walk_plan(plan);
}

int plan_graph(struct plan *plan, const struct graph *graph, const struct plan_options *options)
{
	double least = INFINITY;

	*plan = (struct plan){};
	for (enum strategy strategy = 0; strategy < STRATEGY_COUNT; strategy++) {
		struct plan candidate;
		struct cost cost;

		if (!strategy_suits(strategy, graph, options->strands))
			continue;
		if (try_strategy(&candidate, graph, options, strategy) ||
		    plan_cost(&candidate, false, NULL, &cost) || cost.time_us >= least) {
			plan_free(&candidate);
			continue;
		}
		least = cost.time_us;
		plan_free(plan);
		*plan = candidate;
	}
	return isfinite(least) ? 0 : -1;
}

void plan_free(struct plan *plan)
{
	lowering_free(&plan->lowering);
	free(plan->values.items);
	free(plan->value_of);
	free(plan->tiles.items);
	free(plan->stages.items);
	*plan = (struct plan){};
}
