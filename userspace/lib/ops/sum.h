/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_SUM_H
#define SALVO_LIB_OPS_SUM_H

#include "step.h"

/* The operands lie one right after another. */
void lower_sum(struct lowering *lowering, const struct step *step);

#endif
