// SPDX-License-Identifier: MIT
#include "feed_cost.h"

static void add_plan(const struct runner *runner, const struct plan *plan, const struct cost *cost,
		     struct salvo_feed_cost *total)
{
	total->jobs++;
	total->tasks += plan->lowering.tasks.count;
	total->kicks += cost->kicks;
	total->phases += cost->phases;
	total->weight_bytes += cost->weight_bytes;
	total->other_bytes += cost->other_bytes;
	total->busiest_core_bytes += cost->busiest_core_bytes;
	total->estimate_us += cost->time_us;
	for (size_t i = 0; i < plan->values.count; i++) {
		const struct value *value = &plan->values.items[i];

		if (value->strands && !node_is_input(&value->node) &&
		    value->node.heads.layer == runner->model.cache.layers - 1)
			total->layer_tasks += plan->stages.items[value->stage].tasks;
	}
}

int runner_estimate(struct runner *runner, u32 position, u32 count, u32 logit_rows,
		    const struct salvo_timing *timing, struct salvo_feed_cost *total)
{
	enum salvo_dispatch dispatch;

	if (!count || logit_rows > count)
		return fail(EINVAL, "no feed has %u tokens and %u rows of logits", count,
			    logit_rows);
	if (salvo_device_get_dispatch(runner->queue->device, &dispatch, NULL))
		return -1;
	while (count) {
		struct piece piece = runner_cut_piece(runner, (struct tokens_left){
			MAX_CAPACITY, position, count, logit_rows, 0,
		});
		struct ports ports;
		struct cost cost;
		struct plan plan;
		int result = runner_plan(runner, &piece.shape, &plan, &ports) ?:
			     plan_cost(&plan, dispatch == SALVO_DISPATCH_STEPPED, timing, &cost);

		if (!result)
			add_plan(runner, &plan, &cost, total);
		plan_free(&plan);
		if (result)
			return -1;
		position += piece.tokens.count;
		count -= piece.tokens.count;
	}
	return 0;
}
