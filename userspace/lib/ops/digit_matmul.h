/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_DIGIT_MATMUL_H
#define SALVO_LIB_OPS_DIGIT_MATMUL_H

#include "step.h"

void lower_digit_matmul(struct lowering *lowering, const struct step *step);

#endif
