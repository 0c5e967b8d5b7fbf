// SPDX-License-Identifier: MIT
/*
 * Putting tokens into the cache. Where a task cannot write them alone, it writes their neighbours
 * back unchanged, so a run keeps no state, changes no other row and can be repeated.
 */
#include "append.h"

#include "cache_view.h"
#include "half.h"

/* A block of one plane's values, as [channel][token]. */
#define BLOCK_OUTPUTS	(ATOM_HALVES * BLOCK_TOKENS)

/* @cache = @cache * @keep + @fresh, which is zero where @keep is 1. */
static void blend(struct lowering *lowering, const struct heads *heads, struct cube cache,
		  struct address keep, struct address fresh)
{
	struct cube kept;

	if (heads->whole) {
		emit_copy(lowering, cache, cube_at(fresh, cache.planes, cache.rows));
		return;
	}
	kept = scratch_like(lowering, cache);
	emit_binary(lowering, OP_MULTIPLY, kept, cache, cube_at(keep, kept.planes, kept.rows));
	emit_binary(lowering, OP_ADD, cache, kept, cube_at(fresh, kept.planes, kept.rows));
	scratch_give_back(lowering, kept);
}

static u16 keep_value(struct tokens tokens, u32 token)
{
	return half_from_float(token - tokens.first >= tokens.count);
}

static struct address head_keys(struct lowering *lowering, const struct heads *heads, u32 view,
				u32 head)
{
	return address_plus(cache_view(lowering, &heads->cache, view),
			    cache_key_head(&heads->cache, heads->layer, heads->first + head));
}

/* A token's key is runs of 64 bytes, a tile apart. */
static void place_each_key(struct lowering *lowering, const struct step *step)
{
	const struct heads *heads = &step->node->heads;
	u32 runs = heads->cache.head_dim / RUN_CHANNELS;

	for (u32 i = 0; i < heads->count * step->rows; i++) {
		struct address from = address_plus(step->in[0].at, (u64)i * runs * RUN_PLANES *
						   ATOM_BYTES);
		struct address to = head_keys(lowering, heads, VIEW_KEYS + i % step->rows,
					      i / step->rows);

		emit_copy(lowering, cube_pitched(to, runs, RUN_PLANES, TILE_ATOMS),
			  cube_at(from, runs, RUN_PLANES));
	}
}

/* Each run of channels is gathered from all tokens, and then dealt out a tile at a time. */
static void place_key_tiles(struct lowering *lowering, const struct step *step)
{
	const struct heads *heads = &step->node->heads;
	u32 runs = heads->cache.head_dim / RUN_CHANNELS, keys = heads->count * step->rows;
	struct cube fresh = scratch_take(lowering, keys / GROUP_CHANNELS, runs * TILE_ATOMS);
	struct cube gathered = scratch_take(lowering, keys, RUN_PLANES);
	struct cube tokens = cube_fold(step->in[0], keys);
	u32 groups = step->rows / GROUP_CHANNELS;

	for (u32 run = 0; run < runs; run++) {
		emit_copy(lowering, gathered, cube_rows(tokens, run * RUN_PLANES, RUN_PLANES));
		emit_copy(lowering, cube_rows(fresh, run * TILE_ATOMS, TILE_ATOMS),
			  cube_reshape(gathered, TILE_ATOMS));
	}
	for (u32 head = 0; head < heads->count; head++)
		blend(lowering, heads,
		      cube_at(head_keys(lowering, heads, VIEW_KEYS, head), groups, fresh.rows),
		      step->in[1].at, cube_planes(fresh, head * groups, groups).at);
	scratch_give_back(lowering, gathered);
	scratch_give_back(lowering, fresh);
}

void lower_append_keys(struct lowering *lowering, const struct step *step)
{
	if (step->rows <= SMALL_ROWS)
		place_each_key(lowering, step);
	else
		place_key_tiles(lowering, step);
}

u32 append_keys_input_size(u32 rows, u32 head_dim)
{
	return rows > SMALL_ROWS ? rows * head_dim : 0;
}

void append_keys_fill(u16 *input, struct tokens tokens, u32 head_dim)
{
	for (u32 row = 0; row < tokens.rows; row++) {
		u16 keep = keep_value(tokens, tokens_block(tokens, 0) + row);

		for (u32 channel = 0; channel < head_dim; channel++)
			input[weight_index(row, channel, head_dim)] = keep;
	}
}

static u32 value_blocks(u32 rows)
{
	return rows > SMALL_ROWS ? rows / BLOCK_TOKENS : 1 + (rows > 1);
}

/* The rows of one plane that the task for a block takes, as its input channels. */
static u32 placement_inputs(u32 rows)
{
	return max_t(u32, min(rows, BLOCK_TOKENS) * ATOM_HALVES, RUN_CHANNELS);
}

/*
 * A token's value is two bytes of each atom, which no task can place. So for each block the input
 * has weights that transpose a plane's rows into it, and then the cube that keeps its other tokens.
 */
void lower_append_values(struct lowering *lowering, const struct step *step)
{
	const struct heads *heads = &step->node->heads;
	u32 blocks = value_blocks(step->rows), inputs = placement_inputs(step->rows);
	struct cube values = step->in[0], parts = cube_fold(step->in[1], blocks);
	u32 tiles = values.planes / GROUP_PLANES;
	struct cube fresh = scratch_take(lowering, blocks, tiles * TILE_ATOMS);
	struct task transpose = {
		.in = row_major(values.at, inputs / ATOM_HALVES, values.planes, step->rows),
	};

	/* One row is less than a run. The rest of the run is multiplied by zero. */
	if (step->rows == 1)
		transpose.in =
			cube_pitched(values.at, RUN_PLANES, values.planes, values.planes / 2);
	for (u32 block = 0; block < blocks; block++) {
		transpose.weights = cube_planes(parts, heads->whole ? 0 : block, 1).at;
		transpose.out =
			cube_lines(cube_planes(fresh, block, 1), BLOCK_OUTPUTS / ATOM_HALVES);
		emit_convolution(lowering, transpose);
		if (step->rows > SMALL_ROWS)
			transpose.in.at.offset += BLOCK_TOKENS * ATOM_BYTES;
	}
	for (u32 block = 0; block < blocks; block++) {
		struct address cache = cache_view(lowering, &heads->cache, VIEW_VALUES + block);

		cache.offset = cache_value_head(&heads->cache, heads->layer, heads->first);
		blend(lowering, heads,
		      cube_pitched(cache, tiles, TILE_ATOMS,
				   PAGE_TOKENS / BLOCK_TOKENS * TILE_ATOMS),
		      address_plus(cube_planes(parts, block, 1).at,
				   sizeof(u16) * BLOCK_OUTPUTS * inputs),
		      cube_planes(fresh, block, 1).at);
	}
	scratch_give_back(lowering, fresh);
}

u32 append_values_input_size(u32 rows, u32 channels)
{
	return value_blocks(rows) *
	       (BLOCK_OUTPUTS * placement_inputs(rows) + channels * BLOCK_TOKENS);
}

void append_values_fill(u16 *input, struct tokens tokens, u32 channels)
{
	u32 inputs = placement_inputs(tokens.rows);

	for (u32 block = 0; block < value_blocks(tokens.rows); block++) {
		u32 first = tokens_block(tokens, block);
		u16 keep[BLOCK_TOKENS];

		memset(input, 0, sizeof(*input) * BLOCK_OUTPUTS * inputs);
		for (u32 i = 0; i < BLOCK_TOKENS; i++) {
			u32 row = tokens.rows > SMALL_ROWS ? i : first + i - tokens.first;

			keep[i] = keep_value(tokens, first + i);
			for (u32 lane = 0; !keep[i] && lane < ATOM_HALVES; lane++)
				input[weight_index(lane * BLOCK_TOKENS + i,
						   row * ATOM_HALVES + lane, inputs)] =
					half_from_float(1);
		}
		input += (size_t)BLOCK_OUTPUTS * inputs;
		for (u32 channel = 0; channel < channels; channel++, input += BLOCK_TOKENS)
			memcpy(input, keep, sizeof(keep));
	}
}
