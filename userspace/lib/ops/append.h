/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_APPEND_H
#define SALVO_LIB_OPS_APPEND_H

#include "step.h"

/* Of turned keys, and of an input if there are more than SMALL_ROWS and some are idle. */
void lower_append_keys(struct lowering *lowering, const struct step *step);
u32 append_keys_input_size(u32 rows, u32 head_dim);
void append_keys_fill(u16 *input, struct tokens tokens, u32 head_dim);

/* Of values, which twice as many finite columns follow, and an input for up to @channels. */
void lower_append_values(struct lowering *lowering, const struct step *step);
u32 append_values_input_size(u32 rows, u32 channels);
void append_values_fill(u16 *input, struct tokens tokens, u32 channels);

#endif
