/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_ROTATE_H
#define SALVO_LIB_OPS_ROTATE_H

#include "step.h"

void lower_rotate(struct lowering *lowering, const struct step *step);

/* The size, in fp16 values, of the input that has the angles for up to that many heads. */
u32 rotate_input_size(u32 rows, u32 heads, u32 channels);

/* Token i takes @positions[i], or without that array its row of the cache. Idle rows give zeros. */
void rotate_fill(u16 *input, struct tokens tokens, u32 heads, const struct salvo_rope *rope,
		 const u32 *positions);

#endif
