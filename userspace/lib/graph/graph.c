// SPDX-License-Identifier: MIT
#include "graph.h"

#include <stdio.h>

const char *operation_name(enum operation operation)
{
	static const char *const names[OPERATION_COUNT] = {
		[OPERATION_INPUT] = "input",
		[OPERATION_ANGLES] = "angles",
		[OPERATION_RMS_NORM] = "rms_norm",
		[OPERATION_MATMUL] = "matmul",
		[OPERATION_ROPE] = "rope",
		[OPERATION_ADD] = "add",
		[OPERATION_MULTIPLY] = "multiply",
		[OPERATION_SILU] = "silu",
		[OPERATION_SOFTMAX] = "softmax",
		[OPERATION_REORDER] = "reorder",
		[OPERATION_SUM] = "sum",
		[OPERATION_QUANTIZE] = "quantize",
		[OPERATION_PACK_DIGITS] = "quantize",
		[OPERATION_DIGIT_MATMUL] = "matmul",
		[OPERATION_SWIGLU] = "swiglu",
		[OPERATION_HEAD_NORM] = "head_norm",
		[OPERATION_ROTATE] = "rope",
		[OPERATION_APPEND_KEYS] = "append",
		[OPERATION_APPEND_VALUES] = "append",
		[OPERATION_ATTENTION] = "attention",
		[OPERATION_PICK] = "pick",
	};

	return names[operation];
}

int graph_append(struct graph *graph, const struct node *node)
{
	struct node *copy;

	if (!array_append(&graph->nodes, *node))
		return fail_no_memory();
	copy = &graph->nodes.items[graph->nodes.count - 1];
	if (!copy->name[0])
		snprintf(copy->name, sizeof(copy->name), "%s", operation_name(copy->operation));
	return 0;
}

int norm_check_settings(u32 width, float epsilon)
{
	if (!width || width > MAX_NORM_WIDTH)
		return fail(EINVAL, "a norm spans 1 to %u values, not %u", MAX_NORM_WIDTH, width);
	if (!((float)width * epsilon >= MIN_NORM_FLOOR && epsilon <= MAX_EPSILON))
		return fail(EINVAL, "epsilon is %g, and a norm of %u values needs %.3g to %g",
			    epsilon, width, MIN_NORM_FLOOR / (float)width, MAX_EPSILON);
	return 0;
}
