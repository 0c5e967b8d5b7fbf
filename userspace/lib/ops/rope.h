/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_ROPE_H
#define SALVO_LIB_OPS_ROPE_H

#include "step.h"

void lower_rope(struct lowering *lowering, const struct step *step);

/* Heads times the cosines and times the sines, which @angles has for the rows of one head. */
void emit_rope_products(struct lowering *lowering, struct cube cosines, struct cube sines,
			struct cube x, struct cube angles);

#endif
