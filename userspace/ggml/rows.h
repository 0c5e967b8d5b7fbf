/* SPDX-License-Identifier: MIT */
/* The CPU's share of a product: rounding rows on the way in, and scaling them on the way out. */
#ifndef GGML_SALVO_ROWS_H
#define GGML_SALVO_ROWS_H

#include <stdint.h>

/* Rows are padded with zeros to a multiple of this many values. */
#define ROW_BLOCK	64

/* How many steps of the low digit make one of the high digit. */
#define LOW_STEPS	254.0f

/*
 * Turns each block by a fixed orthogonal matrix, and multiplies it by ROW_MIX_GAIN. Applied to both
 * operands this leaves a product as it was, but shares an outlier among 64 values, so that it does
 * not take the whole range of an int8 for itself.
 */
#define ROW_MIX_GAIN	8.0f
void row_mix(float *row, uint32_t count);

/*
 * Rounds to int8, and what is left to a second digit unless @low is NULL. Returns what a step of
 * @high is worth, which is NaN if a value is not finite.
 */
float row_round(const float *row, uint32_t count, int8_t *high, int8_t *low);

/*
 * Divides by the power of two that brings the row's length just below 2 ^ @exponent. Returns that
 * divisor, or NaN and a row of zeros if a value is not finite.
 */
float row_normalise(float *row, uint32_t count, int exponent);

/* @out = (@high + @low / LOW_STEPS) * @scales * @scale, for any @count. @low may be NULL. */
void row_from_sums(float *out, const int32_t *high, const int32_t *low, const float *scales,
		   float scale, uint32_t count);

/* @out = @in * @scales * @scale, for any @count. */
void row_scale(float *out, const float *in, const float *scales, float scale, uint32_t count);

#endif
