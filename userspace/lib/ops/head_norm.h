/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_HEAD_NORM_H
#define SALVO_LIB_OPS_HEAD_NORM_H

#include "step.h"

void lower_head_norm(struct lowering *lowering, const struct step *step);

#endif
