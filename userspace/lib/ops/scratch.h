/* SPDX-License-Identifier: MIT */
/* Memory that holds nothing between runs, and is handed on within one. */
#ifndef SALVO_LIB_OPS_SCRATCH_H
#define SALVO_LIB_OPS_SCRATCH_H

#include "lowering.h"

struct cube scratch_take_from(struct lowering *lowering, enum region region, u32 planes, u32 rows);

/* Ignores a cube that is not scratch. */
void scratch_give_back(struct lowering *lowering, struct cube cube);

/* From the strand's own. */
static inline struct cube scratch_take(struct lowering *lowering, u32 planes, u32 rows)
{
	return scratch_take_from(lowering, REGION_SCRATCH + lowering->strand, planes, rows);
}

static inline struct cube scratch_like(struct lowering *lowering, struct cube cube)
{
	return scratch_take(lowering, cube.planes, cube.rows);
}

/* Moves on from a cube of our own to its successor. */
static inline void scratch_replace(struct lowering *lowering, struct cube *old,
				   struct cube successor)
{
	scratch_give_back(lowering, *old);
	*old = successor;
}

#endif
