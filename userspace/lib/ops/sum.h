/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_SUM_H
#define SALVO_LIB_OPS_SUM_H

#include "step.h"

/* The operands lie one right after another. */
void lower_sum(struct lowering *lowering, const struct step *step);

/* The task that adds @count cubes like @out, which lie one after another from @first. */
struct task sum_task(struct lowering *lowering, struct cube out, struct address first, u32 count);

#endif
