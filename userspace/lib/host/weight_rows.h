/* SPDX-License-Identifier: MIT */
/* Weights that are stored a row of floats at a time, and that know each row's size. */
#ifndef SALVO_LIB_WEIGHT_ROWS_H
#define SALVO_LIB_WEIGHT_ROWS_H

#include "weights.h"

/* With no memory yet. In int8 they are for digits, and @inputs is whole runs. */
struct salvo_weights *weight_rows_create(u32 outputs, u32 inputs, bool integer);

/* In int8, with a scale of its own. @spare has a byte for each input. Fails if it is not finite. */
bool weights_put_row(struct salvo_weights *weights, u32 output, const float *row, s8 *spare);

/* The row as it was stored. */
void weights_get_row(const struct salvo_weights *weights, u32 output, float *row);

/* No value of columns @first to @end is larger, for an operand of that @length. */
float weights_peak(const struct salvo_weights *weights, u32 first, u32 end, float length);

#endif
