/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_ATTENTION_H
#define SALVO_LIB_OPS_ATTENTION_H

#include "step.h"

/* What the mask adds to a hidden score. It is finite, because a maximum is multiplied by zero. */
#define MASK_HIDDEN	(-57344.0f)

void lower_attention(struct lowering *lowering, const struct step *step);

/* The mask is a cube with a channel for each row of the cache. Its rows repeat those of the run. */
u32 attention_mask_rows(u32 rows, u32 group);

#endif
