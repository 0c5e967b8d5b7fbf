/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_ROPE_H
#define SALVO_LIB_OPS_ROPE_H

#include "step.h"

void lower_rope(struct lowering *lowering, const struct step *step);

#endif
