// SPDX-License-Identifier: MIT
#include "walk.h"

#include "divide.h"
#include "layout.h"

/* Where a value lies in the tile at hand. */
struct place {
	/* All of it, if it is an input or an output, is in a stack, or outlasts its phase. */
	struct cube home;
	/* What the strand at hand has made of it. */
	struct cube own;
	/* The sum whose operand it is, and the user that needs it in a home of its own. */
	const struct value *sum;
	const struct value *home_user;
	u32 sum_operand;
	/* Of a sum: its operands, one after another, and how many sums come before it. */
	struct cube stack;
	u32 sum_number;
	/* The next value of its phase, and of those that the same phase reads last; from 1. */
	u32 next;
	u32 next_to_free;
};

struct phase {
	u32 first;
	u32 first_to_free;
};

struct walk {
	struct plan *plan;
	struct lowering *lowering;
	struct place *places;
	struct phase *phases;
	const struct tile *tile;
	u32 share;
};

static struct place *place_of(const struct walk *walk, const struct value *value)
{
	return &walk->places[value - walk->plan->values.items];
}

static bool has_stack(const struct value *value)
{
	return value->node.operation == OPERATION_SUM && value->node.operand_count > 1;
}

static void link_values(struct walk *walk)
{
	const struct plan *plan = walk->plan;
	u32 sums = 0;

	for (u32 i = plan->values.count; i--;) {
		const struct value *value = &plan->values.items[i];
		struct place *place = &walk->places[i];
		struct phase *last;

		if (!value->strands || node_is_input(&value->node))
			continue;
		place->next = walk->phases[value->phase].first;
		walk->phases[value->phase].first = i + 1;
		last = &walk->phases[max(value->phase, value->last_phase)];
		place->next_to_free = last->first_to_free;
		last->first_to_free = i + 1;

		if (operation_needs_home(&value->node))
			place_of(walk, value_operand(plan, value, 0))->home_user = value;
		place->sum_number = has_stack(value) ? sums++ : 0;
		for (u32 j = 0; has_stack(value) && j < value->node.operand_count; j++) {
			place_of(walk, value_operand(plan, value, j))->sum = value;
			place_of(walk, value_operand(plan, value, j))->sum_operand = j;
		}
	}
}

static void list_stages(struct plan *plan)
{
	for (size_t i = 0; i < plan->values.count; i++) {
		struct value *value = &plan->values.items[i];
		struct salvo_stage stage = {
			.operation = operation_name(value->node.operation),
			.name = value->node.name,
		};

		value->stage = plan->stages.count;
		if (value->strands && !node_is_input(&value->node) &&
		    !array_append(&plan->stages, stage))
			lowering_fail(&plan->lowering, ENOMEM, "out of memory");
	}
}

static struct cube whole_shape(const struct walk *walk, const struct value *value)
{
	struct column_range all = { 0,
				    ALIGN(value->node.columns, value->head_dim ?: RUN_CHANNELS) };

	return value_shape(value, all, walk->tile);
}

static struct cube take_shared(const struct walk *walk, u32 planes, u32 rows)
{
	if (walk->plan->shares == 1)
		return scratch_take(walk->lowering, planes, rows);
	return scratch_take_from(walk->lowering, REGION_SHARED, planes, rows);
}

/* One sum's stack is filled while the last one's is read, so two homes take turns. */
static struct cube stack_of(const struct walk *walk, const struct value *sum, struct cube shape)
{
	u32 count = sum->node.operand_count;
	const struct place *last = place_of(walk, value_operand(walk->plan, sum, count - 1));
	struct place *place = place_of(walk, sum);

	if (!place->stack.planes && last->home_user)
		place->stack = operation_home(walk->lowering, &last->home_user->node,
					      (count - 1) * shape.planes,
					      PURPOSE_EVEN_STACK + place->sum_number % 2);
	else if (!place->stack.planes)
		place->stack = take_shared(walk, count * shape.planes, shape.rows);
	return place->stack;
}

static bool has_home(const struct walk *walk, const struct value *value)
{
	return value_is_io(value) || place_of(walk, value)->sum || value->last_phase > value->phase;
}

static struct cube home_of(const struct walk *walk, const struct value *value)
{
	struct place *place = place_of(walk, value);
	struct cube shape = whole_shape(walk, value);

	if (value_is_io(value))
		return cube_at(value_io_address(value, walk->tile), shape.planes, shape.rows);
	if (place->sum)
		return cube_planes(stack_of(walk, place->sum, shape),
				   place->sum_operand * shape.planes, shape.planes);
	if (!place->home.planes)
		place->home = take_shared(walk, shape.planes, shape.rows);
	return place->home;
}

/* A value that all make whole is the first strand's to store. The others keep their own. */
static bool goes_home(const struct walk *walk, const struct value *value)
{
	return has_home(walk, value) && (value->division != DIVIDE_NOT || !walk->share);
}

static struct cube result_cube(const struct walk *walk, const struct value *value,
			       struct column_range columns)
{
	const struct value *home_user = place_of(walk, value)->home_user;

	if (goes_home(walk, value))
		return value_cube(value, home_of(walk, value).at, columns, walk->tile);
	if (home_user)
		return operation_home(walk->lowering, &home_user->node, 0, PURPOSE_ROW);
	if (!value->node.columns)
		return (struct cube){};
	return scratch_like(walk->lowering, value_shape(value, columns, walk->tile));
}

static bool is_own(const struct value *user, const struct value *operand)
{
	return operand->phase == user->phase && !node_is_input(&operand->node);
}

static struct cube operand_cube(const struct walk *walk, const struct value *user, u32 i,
				struct column_range columns)
{
	const struct value *operand = value_operand(walk->plan, user, i);
	struct cube cube = is_own(user, operand) ? place_of(walk, operand)->own :
			   home_of(walk, operand);
	struct view view = user->node.operands[i];

	if (view.count != operand->node.columns)
		return cube_channels(cube, view.first, view.count);
	if (!value_by_columns(user) || operand->node.operation == OPERATION_ANGLES ||
	    (is_own(user, operand) && operand->division == DIVIDE_COLUMNS))
		return cube;
	return value_cube(operand, cube.at, columns, walk->tile);
}

/* The operation gets its rows as a cube without gaps, and writes them among the others. */
static void lower_rows(struct lowering *lowering, struct step *step)
{
	struct cube own = step_piece(step, step->in[0]), rows;

	if (!own.rows)
		return;
	rows = scratch_like(lowering, own);
	emit_copy(lowering, rows, own);
	step->rows = rows.rows;
	step->in[0] = rows;
	step->out = step_piece(step, step->out);
	lower_step(lowering, step);
	scratch_give_back(lowering, rows);
}

static void free_operands(const struct walk *walk, const struct value *value)
{
	for (u32 i = 0; i < value->node.operand_count; i++) {
		const struct value *operand = value_operand(walk->plan, value, i);

		if (is_own(value, operand) && !goes_home(walk, operand) &&
		    &walk->plan->values.items[operand->last_user[walk->share]] == value)
			scratch_give_back(walk->lowering, place_of(walk, operand)->own);
	}
	/* With more strands, that waits for the barrier. */
	if (walk->plan->shares == 1) {
		scratch_give_back(walk->lowering, place_of(walk, value)->stack);
		place_of(walk, value)->stack = (struct cube){};
	}
}

static void lower_value(const struct walk *walk, const struct value *value)
{
	const struct plan *plan = walk->plan;
	const struct value *source = value_operand(plan, value, 0);
	bool in_pieces = value->division == DIVIDE_ROWS || value->division == DIVIDE_PIECES;
	struct step step = {
		.node = &value->node,
		.source = &source->node,
		.head_dim = value->head_dim,
		.source_head_dim = source->head_dim,
		.columns = value_share(plan, value, walk->share),
		.rows = min(value->node.rows, walk->tile->rows),
		.share = in_pieces ? walk->share : 0,
		.shares = in_pieces ? plan->shares : 1,
		.slice_bytes = value_slice_bytes(value),
	};

	step.out = result_cube(walk, value, step.columns);
	place_of(walk, value)->own = step.out;
	for (u32 i = 0; i < value->node.operand_count; i++)
		step.in[i] = operand_cube(walk, value, i, step.columns);
	walk->lowering->stage = value->stage;
	if (value->division == DIVIDE_ROWS)
		lower_rows(walk->lowering, &step);
	else
		lower_step(walk->lowering, &step);
	free_operands(walk, value);
}

static void lower_strand(const struct walk *walk, u32 phase)
{
	for (u32 i = walk->phases[phase].first; i && !walk->lowering->failed;
	     i = walk->places[i - 1].next)
		if (walk->plan->values.items[i - 1].strands & BIT(walk->share))
			lower_value(walk, &walk->plan->values.items[i - 1]);
}

static void end_phase(const struct walk *walk, u32 phase)
{
	for (u32 i = walk->phases[phase].first_to_free; i; i = walk->places[i - 1].next_to_free) {
		scratch_give_back(walk->lowering, walk->places[i - 1].home);
		walk->places[i - 1].home = (struct cube){};
	}
	for (u32 i = walk->phases[phase].first; i; i = walk->places[i - 1].next) {
		scratch_give_back(walk->lowering, walk->places[i - 1].stack);
		walk->places[i - 1].stack = (struct cube){};
	}
}

/* With one phase the strands exchange nothing, so each goes through all its tiles. */
static void lower_strands(struct walk *walk)
{
	const struct plan *plan = walk->plan;

	for (u32 strand = 0; strand < SALVO_MAX_CORES; strand++) {
		lowering_start_strand(walk->lowering, strand, MARKER_STRAND);
		walk->share = strand % plan->shares;
		for (size_t i = 0; i < plan->tiles.count; i++) {
			walk->tile = &plan->tiles.items[i];
			if (walk->tile->strand == strand / plan->shares)
				lower_strand(walk, 0);
		}
	}
}

static void lower_phases(struct walk *walk)
{
	const struct plan *plan = walk->plan;

	for (size_t i = 0; i < plan->tiles.count * plan->phases && !walk->lowering->failed; i++) {
		walk->tile = &plan->tiles.items[i / plan->phases];
		for (walk->share = 0; walk->share < plan->shares; walk->share++) {
			lowering_start_strand(walk->lowering, walk->share,
					      walk->share ? MARKER_STRAND : MARKER_BARRIER);
			lower_strand(walk, i % plan->phases);
		}
		end_phase(walk, i % plan->phases);
	}
}

int walk_plan(struct plan *plan)
{
	struct walk walk = {
		.plan = plan,
		.lowering = &plan->lowering,
		.places = zalloc(plan->values.count * sizeof(*walk.places)),
		.phases = zalloc(plan->phases * sizeof(*walk.phases)),
	};

	plan->lowering.failed = !walk.places || !walk.phases;
	plan->lowering.io_bytes = plan->output_end;
	if (!plan->lowering.failed) {
		link_values(&walk);
		list_stages(plan);
		(plan->phases > 1 ? lower_phases : lower_strands)(&walk);
	}
	free(walk.places);
	free(walk.phases);
	return plan->lowering.failed ? -1 : 0;
}
