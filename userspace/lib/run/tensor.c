// SPDX-License-Identifier: MIT
/* Writing a chain's inputs and reading its outputs. Nothing here allocates. */
#include <math.h>

#include "graph/chain.h"
#include "host/cube_io.h"
#include "half.h"

/* The most that a row's magnitudes may add up to: a 128th of it must fit fp16. */
#define MAX_NORM_SUM	8.3e6
#define PAST_RANGE	"row %u of %s is past the norm's range: "

static void move_share(const struct salvo_tensor *tensor, struct row_block block, struct cube cube,
		       struct column_range columns, void (*move)(const struct row_block *))
{
	size_t head_bytes = tensor->head_dim * type_size(block.row_type);

	block.rows += columns.first * type_size(block.row_type);
	block.planes += cube.at.offset;
	block.plane_stride = cube.pitch * ATOM_BYTES;
	block.columns = tensor->head_dim ?: min(columns.count, tensor->columns - columns.first);
	/* The heads of a single row can move as if they were rows. */
	if (tensor->head_dim && block.row_count == 1) {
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
	const struct salvo_chain *chain = tensor->chain;

	for (size_t i = 0; i < chain->tiles.count; i++) {
		const struct tile *tile = &chain->tiles.items[i];
		struct row_block block = {
			.rows = (u8 *)array.data + tile->first_row * array.stride,
			.row_stride = array.stride,
			.row_type = array.type,
			.planes = chain->buffer->data + slice * tensor_slice_bytes(tensor),
			.plane_type = tensor->type,
			.row_count = tile->rows,
		};

		for (u32 share = 0; share < (tensor->split ? chain->shares : 1); share++) {
			struct column_range columns = tensor_share(tensor, share);

			if (columns.count)
				move_share(tensor, block, tensor_cube(tensor, columns, tile),
					   columns, move);
		}
	}
}

static void mark_dirty(const struct salvo_tensor *tensor)
{
	struct salvo_chain *chain = tensor->chain;
	u32 end = tensor->offset + ALIGN(tensor_slice_bytes(tensor), SALVO_ALIGN);

	if (!chain->dirty_end || tensor->offset < chain->dirty_start)
		chain->dirty_start = tensor->offset;
	chain->dirty_end = max(chain->dirty_end, end);
}

static int check_norm_row(const struct salvo_tensor *tensor, struct cube cube, u32 row, u32 number)
{
	const u16 *halves = (const u16 *)(tensor->chain->buffer->data + cube.at.offset);
	double sum = 0;

	for (u32 column = 0; column < tensor->columns; column++) {
		size_t atom = (size_t)(column / ATOM_HALVES) * cube.pitch + row;
		float value = half_to_float(halves[atom * ATOM_HALVES + column % ATOM_HALVES]);

		if (!isfinite(value))
			return fail(ERANGE, PAST_RANGE "column %u is not finite in fp16", number,
				    tensor->name, column);
		sum += fabsf(value);
	}
	if (sum > MAX_NORM_SUM)
		return fail(ERANGE, PAST_RANGE "its magnitudes add up to %.3g, over %.3g",
			    number, tensor->name, sum, MAX_NORM_SUM);
	return 0;
}

static int check_norm_range(const struct salvo_tensor *tensor)
{
	const struct salvo_chain *chain = tensor->chain;

	for (size_t i = 0; i < chain->tiles.count; i++) {
		const struct tile *tile = &chain->tiles.items[i];
		struct cube cube = tensor_cube(tensor, tensor_share(tensor, 0), tile);
		u16 peak = best_movers.peak(chain->buffer->data + cube.at.offset,
					    (size_t)cube.planes * cube.rows);

		if (half_to_float(peak) * tensor->columns <= MAX_NORM_SUM)
			continue;
		for (u32 row = 0; row < tile->rows; row++)
			if (check_norm_row(tensor, cube, row, tile->first_row + row))
				return -1;
	}
	return 0;
}

int salvo_tensor_write(struct salvo_tensor *tensor, struct salvo_array values)
{
	struct salvo_chain *chain = tensor->chain;

	if (chain_check_idle(chain))
		return -1;
	if (!tensor_is_input(tensor))
		return fail(EINVAL, "%s is not an input", tensor->name);
	if (array_check(&values, tensor->columns, tensor->type == SALVO_I8, "the array to write"))
		return -1;
	move_tensor(tensor, 0, values, rows_to_cube);
	mark_dirty(tensor);

	chain->refused_inputs -= tensor->refused;
	tensor->refused = tensor->feeds_norm && check_norm_range(tensor);
	chain->refused_inputs += tensor->refused;
	return tensor->refused ? -1 : 0;
}

int salvo_tensor_read(const struct salvo_tensor *tensor, void *data, enum salvo_type type,
		      size_t stride)
{
	struct salvo_array array = { data, type, stride };

	if (chain_check_idle(tensor->chain))
		return -1;
	if (!tensor->is_output)
		return fail(EINVAL, "%s was not marked as an output", tensor->name);
	if (tensor->chain->state != CHAIN_DONE)
		return fail(ENODATA, "%s has no value until a run succeeds", tensor->name);
	if (type != tensor->type && (type != SALVO_F32 || tensor->type != SALVO_F16))
		return fail(EINVAL, "%s holds %s, and cannot be read as %s", tensor->name,
			    type_name(tensor->type), type_name(type));
	if (array_check_rows(&array, tensor->columns, "the array to read into"))
		return -1;

	move_tensor(tensor, 0, array, rows_from_cube);
	for (u32 slice = 1; slice < tensor_slices(tensor); slice++)
		move_tensor(tensor, slice, array, rows_add_cube);
	return 0;
}

static void write_angles(const struct salvo_tensor *angles, u32 first, const u32 *positions)
{
	const struct salvo_chain *chain = angles->chain;
	u16 values[2 * MAX_HEAD_DIM];

	for (size_t i = 0; i < chain->tiles.count; i++) {
		const struct tile *tile = &chain->tiles.items[i];
		struct cube cube = tensor_cube(angles, tensor_share(angles, 0), tile);
		struct row_block block = {
			.rows = (u8 *)values,
			.row_type = SALVO_F16,
			.planes = chain->buffer->data + cube.at.offset,
			.plane_stride = cube.pitch * ATOM_BYTES,
			.plane_type = SALVO_F16,
			.row_count = 1,
			.columns = angles->columns,
		};

		for (u32 row = tile->first_row; row < tile->first_row + tile->rows; row++) {
			rope_row(angles->rope, positions ? positions[row] : first + row, values);
			rows_to_cube(&block);
			block.planes += ATOM_BYTES;
		}
	}
	mark_dirty(angles);
}

void chain_write_angles(struct salvo_chain *chain, u32 first, const u32 *positions)
{
	for (size_t i = 0; i < chain->tensors.count; i++)
		if (chain->tensors.items[i]->operation == OPERATION_ANGLES)
			write_angles(chain->tensors.items[i], first, positions);
}
