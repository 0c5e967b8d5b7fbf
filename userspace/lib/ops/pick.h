/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_PICK_H
#define SALVO_LIB_OPS_PICK_H

#include "step.h"

void lower_pick(struct lowering *lowering, const struct step *step);

/* The size, in fp16 values, of the input that picks @picked rows of @rows. */
u32 pick_input_size(u32 rows, u32 picked);

/* Picks the rows up to and with @last. If there are too few, row 0 fills up at the start. */
void pick_fill(u16 *input, u32 rows, u32 picked, u32 last);

#endif
