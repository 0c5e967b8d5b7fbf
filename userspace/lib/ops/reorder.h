/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_REORDER_H
#define SALVO_LIB_OPS_REORDER_H

#include "step.h"

void lower_reorder(struct lowering *lowering, const struct step *step);

#endif
