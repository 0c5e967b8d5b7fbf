/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_SOFTMAX_H
#define SALVO_LIB_OPS_SOFTMAX_H

#include "step.h"

void lower_softmax(struct lowering *lowering, const struct step *step);

#endif
