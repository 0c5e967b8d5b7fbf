// SPDX-License-Identifier: MIT
#include "scratch.h"

#include <string.h>

/* The first gap that is large enough. */
struct cube scratch_take_from(struct lowering *lowering, enum region region, u32 planes, u32 rows)
{
	struct scratch_pool *pool = &lowering->pools[region - REGION_SHARED];
	u64 size = ALIGN((u64)planes * rows * ATOM_BYTES, SALVO_ALIGN), offset = 0;
	struct scratch_block *blocks;
	size_t i;

	if (!array_reserve(&pool->blocks, pool->blocks.count + 1))
		lowering_fail(lowering, ENOMEM, "out of memory");
	blocks = pool->blocks.items;
	for (i = 0; i < pool->blocks.count && blocks[i].offset - offset < size; i++)
		offset = blocks[i].offset + blocks[i].size;
	if (lowering_fits(lowering, offset + size)) {
		memmove(&blocks[i + 1], &blocks[i], (pool->blocks.count++ - i) * sizeof(*blocks));
		blocks[i] = (struct scratch_block){ offset, size };
		pool->bytes = max(pool->bytes, offset + size);
	}
	return cube_at((struct address){ region, offset }, planes, rows);
}

void scratch_give_back(struct lowering *lowering, struct cube cube)
{
	struct scratch_block *blocks;
	struct scratch_pool *pool;

	if (cube.at.region < REGION_SHARED || cube.at.region >= REGION_BOUND)
		return;
	pool = &lowering->pools[cube.at.region - REGION_SHARED];
	blocks = pool->blocks.items;
	for (size_t i = 0; i < pool->blocks.count; i++) {
		if (blocks[i].offset == cube.at.offset) {
			memmove(&blocks[i], &blocks[i + 1],
				(--pool->blocks.count - i) * sizeof(*blocks));
			return;
		}
	}
}
