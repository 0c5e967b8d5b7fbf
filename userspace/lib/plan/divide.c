// SPDX-License-Identifier: MIT
#include "divide.h"

#include "layout.h"
#include "ops/matmul.h"

/* Each tile reads all the weights once, and needs scratch in proportion to its rows. */
#define MIN_CHAIN_TILE_ROWS	64U
#define MAX_CHAIN_TILE_ROWS	256U

/* With fewer, dividing rows saves less than it costs. */
#define MIN_ROWS_TO_DIVIDE	32U

/* Its parts keep state from row to row, so it is one tile. */
static bool has_parts(const struct graph *graph)
{
	for (size_t i = 0; i < graph->nodes.count; i++)
		if (graph->nodes.items[i].part)
			return true;
	return false;
}

bool strategy_suits(enum strategy strategy, const struct graph *graph, u32 strands)
{
	if (strategy == STRATEGY_COLUMNS)
		return true;
	if (strands == 1 || graph->rows < MIN_ROWS_TO_DIVIDE)
		return false;
	return strategy == STRATEGY_EVERYTHING || !has_parts(graph);
}

/* As many as every matmul takes in one task. */
static u32 tile_rows(const struct plan *plan)
{
	u32 rows = MAX_CHAIN_TILE_ROWS;

	for (size_t i = 0; i < plan->values.count; i++) {
		const struct node *node = &plan->values.items[i].node;

		if (node->part)
			return plan->rows;
		if (node->weights)
			rows = min(rows, matmul_max_rows(node->weights));
	}
	return max(MIN_CHAIN_TILE_ROWS, rows - rows % MIN_CHAIN_TILE_ROWS);
}

static int cut_tiles(struct plan *plan, u32 strands)
{
	u32 most = tile_rows(plan);
	struct tile tile = {};

	for (; tile.strand < strands; tile.strand++) {
		u32 end = plan->rows * (tile.strand + 1) / strands;

		for (; tile.first_row < end; tile.first_row += tile.rows) {
			tile.rows = min(most, end - tile.first_row);
			if (!array_append(&plan->tiles, tile))
				return fail_no_memory();
		}
	}
	return 0;
}

/* Only a product costs enough to be worth a barrier, and only plain shares make one cube. */
static bool worth_gathering(const struct plan *plan, const struct value *value)
{
	if (value->head_dim)
		return false;
	if (value->node.operation == OPERATION_MATMUL)
		return true;
	for (u32 i = 0; i < value->node.operand_count; i++)
		if (value_operand(plan, value, i)->division == DIVIDE_COLUMNS)
			return true;
	return false;
}

/* Undoes a division by columns that this value cannot live with. Returns whether there was one. */
static bool undivide_one(struct plan *plan, struct value *value)
{
	for (u32 i = 0; i < value->node.operand_count; i++) {
		struct value *operand = value_operand(plan, value, i);
		bool divided = operand->division == DIVIDE_COLUMNS;

		if (divided && !value_by_columns(value) && !worth_gathering(plan, operand)) {
			operand->division = DIVIDE_NOT;
			return true;
		}
		/* Some of a cube's heads are not a cube without gaps. */
		if (!divided && value_by_columns(value) && operand->head_dim) {
			value->division = DIVIDE_NOT;
			return true;
		}
	}
	return false;
}

static void choose_divisions(struct plan *plan, enum strategy strategy)
{
	bool changed = true;

	for (size_t i = 0; i < plan->values.count; i++) {
		struct value *value = &plan->values.items[i];
		enum division division = operation_division(&value->node, value->head_dim);
		bool by_rows = division == DIVIDE_ROWS || division == DIVIDE_PIECES;

		if (!by_rows || (strategy == STRATEGY_EVERYTHING &&
				 value->node.rows >= MIN_ROWS_TO_DIVIDE))
			value->division = division;
	}
	while (changed) {
		changed = false;
		for (size_t i = plan->values.count; i--;)
			changed |= undivide_one(plan, &plan->values.items[i]);
	}
}

/* The strands that make a value once between them. */
static u32 home_strands(const struct plan *plan, const struct value *value)
{
	u32 strands = 0;

	if (value->division == DIVIDE_NOT)
		return BIT(0);
	if (value->division == DIVIDE_PART)
		return BIT((value->node.part - 1) % plan->shares);
	for (u32 share = 0; share < plan->shares; share++)
		if (value_share(plan, value, share).count)
			strands |= BIT(share);
	return strands;
}

/* Whether a strand of @user needs what another strand makes of @operand. */
static bool needs_barrier(const struct plan *plan, const struct value *user,
			  const struct value *operand)
{
	if (node_is_input(&operand->node) || operand->division == DIVIDE_NOT)
		return false;
	if (operand->division == DIVIDE_COLUMNS)
		return !value_by_columns(user);
	return operand->division != DIVIDE_PART || user->division != DIVIDE_PART ||
	       home_strands(plan, user) != home_strands(plan, operand);
}

static void assign_phases(struct plan *plan)
{
	for (size_t i = 0; i < plan->values.count; i++) {
		struct value *value = &plan->values.items[i];

		for (u32 j = 0; j < value->node.operand_count; j++) {
			const struct value *operand = value_operand(plan, value, j);

			value->phase = max(value->phase,
					   operand->phase + needs_barrier(plan, value, operand));
		}
	}
}

static void note_use(struct plan *plan, u32 index, struct value *operand)
{
	const struct value *user = &plan->values.items[index];

	operand->last_phase = max(operand->last_phase, user->phase);
	if (operand->phase < user->phase) {
		operand->strands |= home_strands(plan, operand);
		return;
	}
	operand->strands |= user->strands;
	for (u32 strand = 0; strand < plan->shares; strand++)
		if (user->strands & BIT(strand))
			operand->last_user[strand] = max(operand->last_user[strand], index);
}

static void assign_strands(struct plan *plan)
{
	for (u32 i = plan->values.count; i--;) {
		struct value *value = &plan->values.items[i];

		if (value->node.is_output)
			value->strands |= home_strands(plan, value);
		if (!value->strands)
			continue;
		plan->phases = max(plan->phases, value->phase + 1);
		for (u32 j = 0; j < value->node.operand_count; j++)
			note_use(plan, i, value_operand(plan, value, j));
	}
}

int divide_work(struct plan *plan, enum strategy strategy, u32 strands)
{
	plan->shares = strategy == STRATEGY_TILES ? 1 : strands;
	if (plan->shares > 1)
		choose_divisions(plan, strategy);
	assign_phases(plan);
	assign_strands(plan);
	return cut_tiles(plan, strands / plan->shares);
}
