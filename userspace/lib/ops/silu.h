/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_SILU_H
#define SALVO_LIB_OPS_SILU_H

#include "step.h"

void lower_silu(struct lowering *lowering, const struct step *step);

#endif
