// SPDX-License-Identifier: MIT
#include "constants.h"

#include "half.h"

/* A prime, so that the hash samples every lane of a block's atoms. */
#define HASH_STRIDE	7
#define HASH_SAMPLES	256U
#define HASH_FACTOR	0x9e3779b97f4a7c15ULL

void *constant_start(struct lowering *lowering, u64 bytes)
{
	void *data = lowering_fits(lowering, bytes) ? zalloc(bytes) : NULL;

	lowering->failed |= !data;
	return data;
}

static u32 *bucket_of(struct lowering *lowering, const struct fixed_block *block)
{
	size_t words = min_t(size_t, block->size / sizeof(u64), HASH_SAMPLES * HASH_STRIDE);
	u64 hash = block->size ^ block->owner, word;

	for (size_t i = 0; i < words; i += HASH_STRIDE) {
		memcpy(&word, (const u64 *)block->data + i, sizeof(word));
		hash = (hash ^ word ^ hash >> 32) * HASH_FACTOR;
	}
	return &lowering->buckets[(hash >> 32) % FIXED_BUCKETS];
}

static u32 intern(struct lowering *lowering, struct fixed_block block)
{
	u32 *bucket = bucket_of(lowering, &block);

	for (u32 i = *bucket; i; i = lowering->blocks.items[i - 1].next) {
		const struct fixed_block *old = &lowering->blocks.items[i - 1];

		if (old->size == block.size && old->owner == block.owner &&
		    !memcmp(old->data, block.data, block.size)) {
			free(block.data);
			return old->offset;
		}
	}
	block.offset = lowering->fixed_bytes;
	block.next = *bucket;
	if (!array_append(&lowering->blocks, block)) {
		free(block.data);
		lowering_fail(lowering, ENOMEM, "out of memory");
		return 0;
	}
	*bucket = lowering->blocks.count;
	lowering->fixed_bytes += ALIGN(block.size, SALVO_ALIGN);
	lowering->workspace_bytes += block.owner ? block.size : 0;
	lowering_fits(lowering, lowering->fixed_bytes);
	return block.offset;
}

struct cube constant_finish(struct lowering *lowering, void *data, u32 planes, u32 rows,
			    enum purpose purpose)
{
	struct cube cube = cube_at((struct address){ .region = REGION_FIXED }, planes, rows);
	bool shared = purpose == PURPOSE_EVEN_STACK || purpose == PURPOSE_ODD_STACK;
	struct fixed_block block = { .size = cube_bytes(cube), .data = data };

	if (purpose)
		block.owner = (u64)rows << 32 | (shared ? 0 : lowering->strand) << 16 | purpose;
	if (data)
		cube.at.offset = intern(lowering, block);
	return cube;
}

/* With a @row_step of zero, every plane takes the first atom of @row. */
static struct cube repeat_row(struct lowering *lowering, enum purpose purpose, const u16 *row,
			      size_t row_step, struct cube shape)
{
	u8 *data = constant_start(lowering, (u64)shape.planes * shape.rows * ATOM_BYTES);

	for (size_t plane = 0; data && row && plane < shape.planes; plane++)
		for (size_t i = 0; i < shape.rows; i++)
			memcpy(data + (plane * shape.rows + i) * ATOM_BYTES, row + plane * row_step,
			       ATOM_BYTES);
	return constant_finish(lowering, data, shape.planes, shape.rows, purpose);
}

struct cube constant_rows(struct lowering *lowering, const u16 *row, u32 planes, u32 rows)
{
	return workspace_rows(lowering, 0, row, planes, rows);
}

struct cube constant_filled(struct lowering *lowering, float value, u32 planes, u32 rows)
{
	u16 atom[ATOM_HALVES];

	for (int i = 0; i < ATOM_HALVES; i++)
		atom[i] = half_from_float(value);
	return repeat_row(lowering, 0, atom, 0, (struct cube){ .planes = planes, .rows = rows });
}

struct cube workspace_rows(struct lowering *lowering, enum purpose purpose, const u16 *row,
			   u32 planes, u32 rows)
{
	return repeat_row(lowering, purpose, row, ATOM_HALVES,
			  (struct cube){ .planes = planes, .rows = rows });
}

struct matrix matrix_start(struct lowering *lowering, u32 outputs, u32 inputs)
{
	void *data = constant_start(lowering, sizeof(u16) * outputs * inputs);

	return (struct matrix){ data, outputs, inputs, false };
}

struct matrix matrix_start_int8(struct lowering *lowering, u32 outputs, u32 inputs)
{
	void *data = constant_start(lowering, (u64)outputs * inputs);

	return (struct matrix){ data, outputs, inputs, true };
}

void matrix_set(struct matrix matrix, u32 output, u32 input, float value)
{
	s8 *bytes = matrix.data;

	if (!matrix.integer)
		matrix_fill(matrix, output, input, input + 1, value);
	else if (bytes)
		bytes[weight_index_int8(output, input, matrix.inputs)] = (s8)value;
}

void matrix_fill(struct matrix matrix, u32 output, u32 first, u32 end, float value)
{
	u16 half = half_from_float(value), *halves = matrix.data;

	for (u32 input = first; halves && input < end; input++)
		halves[weight_index(output, input, matrix.inputs)] = half;
}

struct address matrix_finish(struct lowering *lowering, struct matrix matrix)
{
	u32 row_atoms = matrix.inputs / (matrix.integer ? ATOM_BYTES : ATOM_HALVES);

	return constant_finish(lowering, matrix.data, row_atoms, matrix.outputs, 0).at;
}

struct address matrix_once(struct lowering *lowering,
			   struct address (*make)(struct lowering *lowering, const void *settings),
			   const void *settings, size_t size)
{
	struct recipe recipe = {};

	memcpy(recipe.bytes, (const void *)&make, sizeof(make));
	memcpy(recipe.bytes + sizeof(make), settings, size);
	for (size_t i = 0; i < lowering->recipes.count; i++)
		if (!memcmp(lowering->recipes.items[i].bytes, recipe.bytes, sizeof(make) + size))
			return lowering->recipes.items[i].at;
	recipe.at = make(lowering, settings);
	if (!array_append(&lowering->recipes, recipe))
		lowering_fail(lowering, ENOMEM, "out of memory");
	return recipe.at;
}
