// SPDX-License-Identifier: MIT
/* The memory that tasks use: scratch, constants, workspaces and the caller's weights. */
#include "half.h"
#include "ops/lower.h"

static bool fits(struct lowering *lowering, u64 bytes)
{
	if (bytes > UINT32_MAX)
		lowering_fail(lowering, ENOSPC, "the chain does not fit a handle's address space");
	return !lowering->failed;
}

static void *allocate(struct lowering *lowering, u64 bytes)
{
	void *data = fits(lowering, bytes) ? zalloc(bytes) : NULL;

	lowering->failed |= !data;
	return data;
}

/* The first gap that is large enough. */
struct cube scratch_take(struct lowering *lowering, u32 planes, u32 rows)
{
	struct cube cube = { { REGION_SCRATCH, 0 }, planes, rows, rows };
	u64 size = ALIGN((u64)planes * rows * ATOM_BYTES, SALVO_ALIGN), offset = 0;
	struct job_plan *plan = &lowering->plans[lowering->job];
	struct scratch_block *blocks;
	size_t i;

	if (!array_reserve(&lowering->scratch, lowering->scratch.count + 1))
		lowering_fail(lowering, ENOMEM, "out of memory");
	blocks = lowering->scratch.items;
	for (i = 0; i < lowering->scratch.count && blocks[i].offset - offset < size; i++)
		offset = blocks[i].offset + blocks[i].size;
	if (!fits(lowering, offset + size))
		return cube;

	memmove(&blocks[i + 1], &blocks[i], (lowering->scratch.count++ - i) * sizeof(*blocks));
	blocks[i] = (struct scratch_block){ offset, size };
	plan->scratch_bytes = max(plan->scratch_bytes, offset + size);
	cube.at.offset = offset;
	return cube;
}

/* Ignores a cube that is not scratch. */
void scratch_give_back(struct lowering *lowering, struct cube cube)
{
	struct scratch_block *blocks = lowering->scratch.items;

	for (size_t i = 0; cube.at.region == REGION_SCRATCH && i < lowering->scratch.count; i++) {
		if (blocks[i].offset == cube.at.offset) {
			memmove(&blocks[i], &blocks[i + 1],
				(--lowering->scratch.count - i) * sizeof(*blocks));
			return;
		}
	}
}

/* Takes over @data, which is NULL after a failure. */
static struct address intern(struct lowering *lowering, void *data, u32 size, u64 owner)
{
	struct fixed_block block = { lowering->fixed_bytes, size, data, owner };

	if (!data)
		return (struct address){};
	for (size_t i = 0; i < lowering->blocks.count; i++) {
		const struct fixed_block *old = &lowering->blocks.items[i];

		if (old->size == size && old->owner == owner && !memcmp(old->data, data, size)) {
			free(data);
			return (struct address){ REGION_FIXED, old->offset };
		}
	}
	if (!array_append(&lowering->blocks, block)) {
		free(data);
		lowering_fail(lowering, ENOMEM, "out of memory");
	}
	lowering->fixed_bytes += ALIGN(size, SALVO_ALIGN);
	lowering->workspace_bytes += owner ? size : 0;
	fits(lowering, lowering->fixed_bytes);
	return (struct address){ REGION_FIXED, block.offset };
}

/* With a @row_step of zero, every plane takes the first atom of @row. */
static struct cube repeat_row(struct lowering *lowering, u64 owner, const u16 *row, size_t row_step,
			      struct cube cube)
{
	u8 *data = allocate(lowering, (u64)cube.planes * cube.rows * ATOM_BYTES);

	for (size_t plane = 0; data && plane < cube.planes; plane++)
		for (size_t i = 0; i < cube.rows; i++)
			memcpy(data + (plane * cube.rows + i) * ATOM_BYTES, row + plane * row_step,
			       ATOM_BYTES);
	cube.at = intern(lowering, data, cube_bytes(cube), owner);
	return cube;
}

struct cube constant_rows(struct lowering *lowering, const u16 *row, u32 planes, u32 rows)
{
	return repeat_row(lowering, 0, row, ATOM_HALVES, (struct cube){ {}, planes, rows, rows });
}

struct cube constant_filled(struct lowering *lowering, float value, u32 planes, u32 rows)
{
	u16 atom[ATOM_HALVES];

	for (int i = 0; i < ATOM_HALVES; i++)
		atom[i] = half_from_float(value);
	return repeat_row(lowering, 0, atom, 0, (struct cube){ {}, planes, rows, rows });
}

struct cube workspace_rows(struct lowering *lowering, u16 purpose, const u16 *row, u32 planes,
			   u32 rows)
{
	u64 owner = (u64)rows << 32 | lowering->job << 16 | purpose;

	return repeat_row(lowering, owner, row, ATOM_HALVES,
			  (struct cube){ {}, planes, rows, rows });
}

struct matrix matrix_start(struct lowering *lowering, u32 outputs, u32 inputs)
{
	u16 *data = allocate(lowering, sizeof(u16) * outputs * inputs);

	return (struct matrix){ data, outputs, inputs };
}

void matrix_set(struct matrix matrix, u32 output, u32 input, float value)
{
	if (matrix.data)
		matrix.data[weight_index(output, input, matrix.inputs)] = half_from_float(value);
}

struct address matrix_finish(struct lowering *lowering, struct matrix matrix)
{
	return intern(lowering, matrix.data, sizeof(u16) * matrix.outputs * matrix.inputs, 0);
}

struct address weights_address(struct lowering *lowering, const struct salvo_weights *weights,
			       u32 slice, u32 output)
{
	struct job_plan *plan = &lowering->plans[lowering->job];
	u32 index = 0;

	while (index < plan->weights.count && plan->weights.items[index] != weights->buffer)
		index++;
	/* The chain's own buffer takes one slot. */
	if (index == SALVO_MAX_SLOTS - 1)
		lowering_fail(lowering, E2BIG, "a chain takes at most %u weights and fronts",
			      SALVO_MAX_SLOTS - 1);
	if (index == plan->weights.count && !array_append(&plan->weights, weights->buffer))
		lowering_fail(lowering, ENOMEM, "out of memory");
	return (struct address){ REGION_WEIGHTS + index, weights_offset(weights, slice, output) };
}
