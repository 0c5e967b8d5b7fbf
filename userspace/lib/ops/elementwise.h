/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_ELEMENTWISE_H
#define SALVO_LIB_OPS_ELEMENTWISE_H

#include "step.h"

void lower_add(struct lowering *lowering, const struct step *step);
void lower_multiply(struct lowering *lowering, const struct step *step);

#endif
