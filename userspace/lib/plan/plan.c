// SPDX-License-Identifier: MIT
/* Dividing a chain's rows into tiles and its work among cores, and placing inputs and outputs. */
#include "graph/chain.h"
#include "host/convert.h"

/* Each tile reads all the weights once, and needs scratch in proportion to its rows. */
#define MIN_TILE_ROWS		64U
#define MAX_TILE_ROWS		256U

/* Fewer rows are bound by reading weights, so the cores divide the columns instead. */
#define MIN_ROWS_TO_DIVIDE	64U

static u32 column_unit(const struct salvo_tensor *tensor)
{
	return tensor->head_dim ?: RUN_CHANNELS;
}

static u32 row_bytes(const struct salvo_tensor *tensor)
{
	return ALIGN(tensor->columns, column_unit(tensor)) * type_size(tensor->type);
}

struct column_range tensor_share(const struct salvo_tensor *tensor, u32 share)
{
	u32 unit = column_unit(tensor), units = DIV_ROUND_UP(tensor->columns, unit);
	u32 shares = tensor->chain->shares;
	u32 first, end;

	if (!tensor->split)
		return (struct column_range){ 0, units * unit };
	/* Odd heads go to the last cores and odd runs to the first, which evens the two out. */
	first = (units * share + (tensor->head_dim ? 0 : shares - 1)) / shares;
	end = (units * (share + 1) + (tensor->head_dim ? 0 : shares - 1)) / shares;
	return (struct column_range){ first * unit, (end - first) * unit };
}

struct cube tensor_shape(const struct salvo_tensor *tensor, struct column_range columns, u32 rows)
{
	u32 channels = tensor->head_dim ?: columns.count;

	if (tensor->head_dim)
		rows *= columns.count / tensor->head_dim;
	return (struct cube){
		.planes = channels * type_size(tensor->type) / ATOM_BYTES,
		.rows = rows,
		.pitch = rows,
	};
}

struct cube tensor_cube(const struct salvo_tensor *tensor, struct column_range columns,
			const struct tile *tile)
{
	struct cube cube = tensor_shape(tensor, columns, tile->rows);

	cube.at.region = REGION_FIXED;
	cube.at.offset = tensor->offset + tile->first_row * row_bytes(tensor) +
			 columns.first * tile->rows * type_size(tensor->type);
	return cube;
}

u32 tensor_slices(const struct salvo_tensor *tensor)
{
	return tensor->type == SALVO_I32 ? weights_slices(tensor->weights) : 1;
}

u32 tensor_slice_bytes(const struct salvo_tensor *tensor)
{
	return tensor->chain->rows * row_bytes(tensor);
}

/* As many as every matmul takes in one task. */
static u32 tile_rows(const struct salvo_chain *chain)
{
	u32 rows = MAX_TILE_ROWS;

	for (size_t i = 0; i < chain->tensors.count; i++) {
		const struct salvo_weights *weights = chain->tensors.items[i]->weights;

		if (weights)
			rows = min(rows, weights_max_rows(weights));
	}
	return max(MIN_TILE_ROWS, rows - rows % MIN_TILE_ROWS);
}

static int cut_tiles(struct salvo_chain *chain, u32 jobs)
{
	u32 most = tile_rows(chain);
	struct tile tile = {};

	for (; tile.job < jobs; tile.job++) {
		u32 end = chain->rows * (tile.job + 1) / jobs;

		for (; tile.first_row < end; tile.first_row += tile.rows) {
			tile.rows = min(most, end - tile.first_row);
			if (!array_append(&chain->tiles, tile))
				return fail_no_memory();
		}
	}
	return 0;
}

/* Whether some columns of the result can be made without the others. */
static bool can_split(const struct salvo_tensor *tensor)
{
	switch (tensor->operation) {
	case OPERATION_INPUT:
	case OPERATION_RMS_NORM:
		return tensor->head_dim;
	case OPERATION_ANGLES:
	case OPERATION_SOFTMAX:
	case OPERATION_REORDER:
		return false;
	default:
		return true;
	}
}

/* Clears a split that this operation cannot live with. Returns whether there was one. */
static bool unsplit_one(struct salvo_tensor *tensor)
{
	bool by_column = tensor->split && tensor->operation != OPERATION_MATMUL;

	for (size_t i = 0; i < MAX_OPERANDS; i++) {
		struct salvo_tensor *operand = tensor->operands[i];

		if (!operand)
			continue;
		/* Cores exchange nothing, so each makes all that it needs. */
		if (operand->split && !by_column) {
			operand->split = false;
			return true;
		}
		/* Some of a cube's heads are not a cube without gaps. */
		if (!operand->split && by_column && operand->head_dim) {
			tensor->split = false;
			return true;
		}
	}
	return false;
}

static void choose_splits(struct salvo_chain *chain)
{
	bool changed = true;

	for (size_t i = 0; i < chain->tensors.count; i++)
		chain->tensors.items[i]->split = can_split(chain->tensors.items[i]);
	while (changed) {
		changed = false;
		for (size_t i = chain->tensors.count; i--;)
			changed |= unsplit_one(chain->tensors.items[i]);
	}
}

/* Returns the end of the last one. */
static u64 place_tensors(struct salvo_chain *chain, u64 offset, bool inputs)
{
	for (size_t i = 0; i < chain->tensors.count; i++) {
		struct salvo_tensor *tensor = chain->tensors.items[i];

		if (inputs ? tensor_is_input(tensor) : tensor->is_output) {
			tensor->offset = offset;
			offset += (u64)chain->rows * row_bytes(tensor) * tensor_slices(tensor);
			offset = ALIGN(offset, SALVO_ALIGN);
		}
	}
	return offset;
}

int chain_plan(struct salvo_chain *chain, u32 cores)
{
	u64 inputs_end = place_tensors(chain, 0, true);
	u64 outputs_end = place_tensors(chain, inputs_end, false);

	if (outputs_end == inputs_end)
		return fail(EINVAL, "the chain has no output");
	if (outputs_end > UINT32_MAX)
		return fail(ENOSPC, "%llu bytes of inputs and outputs pass the address space",
			    (unsigned long long)outputs_end);
	chain->input_bytes = inputs_end;
	chain->output_bytes = outputs_end - inputs_end;

	chain->shares = chain->rows < MIN_ROWS_TO_DIVIDE ? cores : 1;
	if (chain->shares > 1)
		choose_splits(chain);
	return cut_tiles(chain, cores / chain->shares);
}
