/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_OPS_PACK_DIGITS_H
#define SALVO_LIB_OPS_PACK_DIGITS_H

#include "step.h"

/* The result is an int8 cube with the high and the low digits of each row, by digit_column(). */
void lower_pack_digits(struct lowering *lowering, const struct step *step);

#endif
