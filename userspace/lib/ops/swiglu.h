/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_SWIGLU_H
#define SALVO_LIB_OPS_SWIGLU_H

#include "step.h"

void lower_swiglu(struct lowering *lowering, const struct step *step);

#endif
