/* SPDX-License-Identifier: MIT */
/* Multiplying rows of floats by packed matrices. */
#ifndef GGML_SALVO_MULTIPLY_H
#define GGML_SALVO_MULTIPLY_H

#include "chains.h"
#include "cost.h"

struct product {
	struct matrix *matrix;
	float *result;
};

/* A row of the operand, and which row of each result it makes. */
struct operand_row {
	const float *values;
	size_t place;
};

/* The matrices, at most MAX_PRODUCTS, have the same columns. A failure is printed. */
int multiply(const struct product *products, size_t count, const struct operand_row *rows,
	     size_t row_count, struct cost *cost);

#endif
