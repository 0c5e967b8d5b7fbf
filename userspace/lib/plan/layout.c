// SPDX-License-Identifier: MIT
#include "layout.h"

#include <stdio.h>

#include "host/convert.h"

/* An input or a product can take either layout, so its first user chooses. */
#define OPEN	U32_MAX

static int append(struct plan *plan, const struct node *node, u32 head_dim)
{
	struct value value = { .node = *node, .head_dim = head_dim };

	return array_append(&plan->values, value) ? 0 : fail_no_memory();
}

static int reorder(struct plan *plan, struct view *view, u32 head_dim)
{
	const struct node *source = &plan->values.items[view->node].node;
	struct node copy = {
		.operation = OPERATION_REORDER,
		.type = source->type,
		.rows = source->rows,
		.columns = source->columns,
		.operand_count = 1,
		.operands = { *view },
	};

	snprintf(copy.name, sizeof(copy.name), "%s", operation_name(copy.operation));
	view->node = plan->values.count;
	return append(plan, &copy, head_dim);
}

static int in_layout(struct plan *plan, struct view *view, u32 head_dim)
{
	struct value *value = &plan->values.items[view->node];

	if (value->head_dim == OPEN)
		value->head_dim = head_dim;
	if (value->head_dim == head_dim)
		return 0;
	if (value->head_dim && reorder(plan, view, 0))
		return -1;
	return head_dim ? reorder(plan, view, head_dim) : 0;
}

/* The layout in which the node takes its operands. */
static u32 wanted_layout(const struct plan *plan, const struct node *node)
{
	switch (node->operation) {
	case OPERATION_RMS_NORM:
		return node->columns >= 2 * node->width ? node->width : 0;
	case OPERATION_ROPE:
		return node->rope->head_dim;
	case OPERATION_ADD:
	case OPERATION_MULTIPLY:
	case OPERATION_SILU:
		for (u32 i = 0; i < node->operand_count; i++)
			if (plan->values.items[node->operands[i].node].head_dim != OPEN)
				return plan->values.items[node->operands[i].node].head_dim;
		return 0;
	default:
		return 0;
	}
}

static int add_node(struct plan *plan, struct node node)
{
	bool open = node.operation == OPERATION_INPUT || node.operation == OPERATION_MATMUL;
	u32 head_dim;

	for (u32 i = 0; i < node.operand_count; i++)
		node.operands[i].node = plan->value_of[node.operands[i].node];
	head_dim = wanted_layout(plan, &node);
	for (u32 i = 0; i < node.operand_count; i++)
		if (plan->values.items[node.operands[i].node].node.operation != OPERATION_ANGLES &&
		    in_layout(plan, &node.operands[i], head_dim))
			return -1;
	if (node.operation == OPERATION_RMS_NORM && !head_dim) {
		struct value *x = &plan->values.items[node.operands[0].node];

		x->feeds_norm = node_is_input(&x->node);
	}
	return append(plan, &node, open ? OPEN : head_dim);
}

int choose_layouts(struct plan *plan, const struct graph *graph)
{
	plan->value_of = zalloc(graph->nodes.count * sizeof(*plan->value_of));
	if (!plan->value_of)
		return -1;
	for (size_t i = 0; i < graph->nodes.count; i++) {
		if (add_node(plan, graph->nodes.items[i]))
			return -1;
		plan->value_of[i] = plan->values.count - 1;
	}
	for (size_t i = 0; i < plan->values.count; i++)
		if (plan->values.items[i].head_dim == OPEN)
			plan->values.items[i].head_dim = 0;
	return 0;
}

static u32 column_unit(const struct value *value)
{
	return value->head_dim ?: RUN_CHANNELS;
}

static u32 row_bytes(const struct value *value)
{
	return ALIGN(value->node.columns, column_unit(value)) * type_size(value->node.type);
}

u32 value_slices(const struct value *value)
{
	return value->node.type == SALVO_I32 ? weights_slices(value->node.weights) : 1;
}

u64 value_slice_bytes(const struct value *value)
{
	return (u64)value->node.rows * row_bytes(value);
}

/* Returns the end of the last one. */
static u64 place_all(struct plan *plan, u64 offset, bool inputs)
{
	for (size_t i = 0; i < plan->values.count; i++) {
		struct value *value = &plan->values.items[i];

		if (inputs ? node_is_input(&value->node) : value->node.is_output) {
			value->offset = offset;
			offset += value_slice_bytes(value) * value_slices(value);
			offset = ALIGN(offset, SALVO_ALIGN);
		}
	}
	return offset;
}

int place_io(struct plan *plan)
{
	u64 inputs_end = place_all(plan, 0, true);
	u64 outputs_end = place_all(plan, inputs_end, false);

	if (outputs_end == inputs_end)
		return fail(EINVAL, "the chain has no output");
	if (outputs_end > UINT32_MAX)
		return fail(ENOSPC, "%llu bytes of inputs and outputs pass the address space",
			    (unsigned long long)outputs_end);
	plan->input_bytes = inputs_end;
	plan->output_end = outputs_end;
	return 0;
}

struct column_range value_share(const struct plan *plan, const struct value *value, u32 share)
{
	u32 unit = column_unit(value), units = DIV_ROUND_UP(value->node.columns, unit);
	u32 shares = plan->shares, first, end;

	if (value->division != DIVIDE_COLUMNS)
		return (struct column_range){ 0, units * unit };
	/* Odd heads go to the last strands and odd runs to the first, which evens the two out. */
	first = (units * share + (value->head_dim ? 0 : shares - 1)) / shares;
	end = (units * (share + 1) + (value->head_dim ? 0 : shares - 1)) / shares;
	return (struct column_range){ first * unit, (end - first) * unit };
}

struct cube value_shape(const struct value *value, struct column_range columns,
			const struct tile *tile)
{
	u32 rows = min(value->node.rows, tile->rows);

	if (value->head_dim)
		rows *= columns.count / value->head_dim;
	return cube_at((struct address){},
		       operation_planes(&value->node, value->head_dim ?: columns.count), rows);
}

struct cube value_cube(const struct value *value, struct address start, struct column_range columns,
		       const struct tile *tile)
{
	struct cube cube = value_shape(value, columns, tile);

	cube.at =
		address_plus(start, (u64)columns.first * tile->rows * type_size(value->node.type));
	return cube;
}

struct address value_io_address(const struct value *value, const struct tile *tile)
{
	return (struct address){ REGION_IO, value->offset + tile->first_row * row_bytes(value) };
}
