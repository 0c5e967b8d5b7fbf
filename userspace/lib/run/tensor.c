// SPDX-License-Identifier: MIT
/* Writing a chain's inputs and reading its outputs. Nothing here allocates. */
#include "tensor.h"

#include <math.h>

#include "half.h"
#include "host/cube_io.h"
#include "plan/layout.h"

/* The most that a row's magnitudes may add up to: a 128th of it must fit fp16. */
#define MAX_NORM_SUM	8.3e6
#define PAST_RANGE	"row %u of %s is past the norm's range: "

static const struct value *value_of(const struct salvo_tensor *tensor)
{
	return plan_value(&tensor->chain->executable.plan, tensor->node);
}

static u8 *data_at(const struct salvo_chain *chain, u32 offset)
{
	return chain->executable.work->data + offset;
}

static struct cube tile_cube(const struct plan *plan, const struct value *value,
			     const struct tile *tile, u32 share)
{
	return value_cube(value, value_io_address(value, tile), value_share(plan, value, share),
			  tile);
}

static void move_share(const struct value *value, struct row_block block, struct cube cube,
		       struct column_range columns, void (*move)(const struct row_block *))
{
	size_t head_bytes = value->head_dim * type_size(block.row_type);

	block.rows += columns.first * type_size(block.row_type);
	block.planes += cube.at.offset;
	block.plane_stride = cube.pitch * ATOM_BYTES;
	block.columns = value->head_dim ?: min(columns.count, value->node.columns - columns.first);
	/* The heads of a single row can move as if they were rows. */
	if (value->head_dim && block.row_count == 1) {
		block.row_count = cube.rows;
		block.row_stride = head_bytes;
	}
	for (u32 row = 0; row < cube.rows; row += block.row_count) {
		move(&block);
		block.rows += head_bytes;
		block.planes += block.row_count * ATOM_BYTES;
	}
}

static void move_tensor(const struct salvo_tensor *tensor, u32 slice, struct salvo_array array,
			void (*move)(const struct row_block *))
{
	const struct plan *plan = &tensor->chain->executable.plan;
	const struct value *value = value_of(tensor);
	u32 shares = value->division == DIVIDE_COLUMNS ? plan->shares : 1;

	for (size_t i = 0; i < plan->tiles.count; i++) {
		const struct tile *tile = &plan->tiles.items[i];
		struct row_block block = {
			.rows = (u8 *)array.data + tile->first_row * array.stride,
			.row_stride = array.stride,
			.row_type = array.type,
			.planes = data_at(tensor->chain, slice * value_slice_bytes(value)),
			.plane_type = value->node.type,
			.row_count = tile->rows,
		};

		for (u32 share = 0; share < shares; share++) {
			struct column_range columns = value_share(plan, value, share);

			if (columns.count)
				move_share(value, block, tile_cube(plan, value, tile, share),
					   columns, move);
		}
	}
}

/* In a workspace, another chain may have left anything in the padding. */
static void start_writing(struct salvo_chain *chain, const struct value *value)
{
	u32 end = value->offset + ALIGN(value_slice_bytes(value), SALVO_ALIGN);

	if (chain->shares_work && !value->head_dim && value->node.columns % RUN_CHANNELS)
		memset(data_at(chain, value->offset), 0, value_slice_bytes(value));
	if (!chain->dirty_end || value->offset < chain->dirty_start)
		chain->dirty_start = value->offset;
	chain->dirty_end = max(chain->dirty_end, end);
}

static int check_norm_row(const struct node *node, const u16 *halves, const struct tile *tile,
			  u32 row)
{
	double sum = 0;

	for (u32 column = 0; column < node->columns; column++) {
		float value = half_to_float(halves[cube_index(row, column, tile->rows)]);

		if (!isfinite(value))
			return fail(ERANGE, PAST_RANGE "column %u is not finite in fp16",
				    tile->first_row + row, node->name, column);
		sum += fabsf(value);
	}
	if (sum > MAX_NORM_SUM)
		return fail(ERANGE, PAST_RANGE "its magnitudes add up to %.3g, over %.3g",
			    tile->first_row + row, node->name, sum, MAX_NORM_SUM);
	return 0;
}

static int check_norm_range(const struct salvo_chain *chain, const struct value *value)
{
	const struct plan *plan = &chain->executable.plan;

	for (size_t i = 0; i < plan->tiles.count; i++) {
		const struct tile *tile = &plan->tiles.items[i];
		struct cube cube = tile_cube(plan, value, tile, 0);
		const u8 *data = data_at(chain, cube.at.offset);
		u16 peak = best_movers.peak(data, cube_atoms(cube));

		if (half_to_float(peak) * value->node.columns <= MAX_NORM_SUM)
			continue;
		for (u32 row = 0; row < tile->rows; row++)
			if (check_norm_row(&value->node, (const u16 *)data, tile, row))
				return -1;
	}
	return 0;
}

int salvo_tensor_write(struct salvo_tensor *tensor, struct salvo_array values)
{
	const struct value *value;
	struct salvo_chain *chain;

	if (missing(tensor) || chain_check_idle(tensor->chain))
		return -1;
	chain = tensor->chain;
	value = value_of(tensor);
	if (!node_is_input(&value->node))
		return fail(EINVAL, "%s is not an input", value->node.name);
	if (array_check(&values, value->node.columns, value->node.type == SALVO_I8,
			"the array to write"))
		return -1;
	start_writing(chain, value);
	move_tensor(tensor, 0, values, rows_to_cube);

	chain->refused_inputs -= tensor->refused;
	tensor->refused = value->feeds_norm && check_norm_range(chain, value);
	chain->refused_inputs += tensor->refused;
	return tensor->refused ? -1 : 0;
}

static bool is_finite(const struct salvo_chain *chain, const struct value *value)
{
	return value->node.type != SALVO_F16 ||
	       best_movers.peak(data_at(chain, value->offset),
				value_slice_bytes(value) / ATOM_BYTES) < HALF_INFINITY;
}

static int fail_overflow(const struct value *value)
{
	return fail(ERANGE, "fp16 overflowed: %s has values that are not finite", value->node.name);
}

int chain_check_overflow(struct salvo_chain *chain)
{
	const struct value *values = chain->executable.plan.values.items, *spoilt = NULL;
	size_t count = chain->executable.plan.values.count;

	chain->overflowed = false;
	for (size_t i = 0; i < count && !spoilt; i++)
		if (values[i].node.is_output && !is_finite(chain, &values[i]))
			spoilt = &values[i];
	if (!spoilt)
		return 0;
	/* A caller that puts in a NaN or an infinity may mean to get one, unless it is a mask. */
	for (size_t i = 0; i < count; i++) {
		u32 operands = values[i].node.operation == OPERATION_SOFTMAX ? 1 :
			       values[i].node.operand_count;

		for (u32 j = 0; j < operands; j++) {
			const struct value *operand = &values[values[i].node.operands[j].node];

			if (node_is_input(&operand->node) && !is_finite(chain, operand))
				return 0;
		}
	}
	chain->overflowed = true;
	return fail_overflow(spoilt);
}

int salvo_tensor_read(const struct salvo_tensor *tensor, void *data, enum salvo_type type,
		      size_t stride)
{
	struct salvo_array array = { data, type, stride };
	const struct value *value;
	const struct node *node;

	if (missing(tensor) || chain_check_idle(tensor->chain))
		return -1;
	value = value_of(tensor);
	node = &value->node;
	if (!node->is_output)
		return fail(EINVAL, "%s was not marked as an output", node->name);
	if (tensor->chain->state != CHAIN_DONE)
		return fail(ENODATA, "%s has no value until a run succeeds", node->name);
	if (type != node->type && (type != SALVO_F32 || node->type != SALVO_F16))
		return fail(EINVAL, "%s holds %s, and cannot be read as %s", node->name,
			    type_name(node->type), type_name(type));
	if (array_check_rows(&array, node->columns, "the array to read into"))
		return -1;

	move_tensor(tensor, 0, array, rows_from_cube);
	for (u32 slice = 1; slice < value_slices(value); slice++)
		move_tensor(tensor, slice, array, rows_add_cube);
	return tensor->chain->overflowed && !is_finite(tensor->chain, value) ?
	       fail_overflow(value) : 0;
}

static void write_angles(struct salvo_chain *chain, const struct value *angles, u32 first,
			 const u32 *positions)
{
	const struct plan *plan = &chain->executable.plan;
	u16 values[2 * MAX_HEAD_DIM];

	start_writing(chain, angles);
	for (size_t i = 0; i < plan->tiles.count; i++) {
		const struct tile *tile = &plan->tiles.items[i];
		struct row_block block = {
			.rows = (u8 *)values,
			.row_type = SALVO_F16,
			.planes = data_at(chain, value_io_address(angles, tile).offset),
			.plane_stride = (size_t)tile->rows * ATOM_BYTES,
			.plane_type = SALVO_F16,
			.row_count = 1,
			.columns = angles->node.columns,
		};

		for (u32 row = tile->first_row; row < tile->first_row + tile->rows; row++) {
			rope_row(angles->node.rope, positions ? positions[row] : first + row,
				 values);
			rows_to_cube(&block);
			block.planes += ATOM_BYTES;
		}
	}
}

void chain_write_angles(struct salvo_chain *chain, u32 first, const u32 *positions)
{
	const struct plan *plan = &chain->executable.plan;

	for (size_t i = 0; i < plan->values.count; i++)
		if (plan->values.items[i].node.operation == OPERATION_ANGLES)
			write_angles(chain, &plan->values.items[i], first, positions);
}
