/* SPDX-License-Identifier: MIT */
/* Floating-point matrices in host memory: row after row, in the CPU's byte order. */
#ifndef SALVO_MATRIX_H
#define SALVO_MATRIX_H

#include "kernel_shim.h"

enum element_type {
	ELEMENT_F16,
	ELEMENT_BF16,
	ELEMENT_F32,
	ELEMENT_F64,
};

/* A vector has one row. One that is all zeros is absent. */
struct matrix {
	enum element_type type;
	u32 rows;
	u32 columns;
	void *data;
};

size_t element_size(enum element_type type);

/* A matrix of zeros. */
struct matrix matrix_create(enum element_type type, u32 rows, u32 columns);
void matrix_free(struct matrix *matrix);

/* Of two matrices of one type and shape: whether every bit agrees. */
bool matrix_equal(const struct matrix *a, const struct matrix *b);

/* Widen one row into @values, exactly. */
void matrix_row(const struct matrix *matrix, u32 row, double *values);

/* Convert every row into @values. */
void matrix_to_floats(const struct matrix *matrix, float *values);

/* Widen every row, into memory to free(). */
double *matrix_widen(const struct matrix *matrix);

#endif
