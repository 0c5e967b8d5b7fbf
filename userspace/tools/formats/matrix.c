// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "half.h"
#include "matrix.h"
#include "tools/common/alloc.h"

size_t element_size(enum element_type type)
{
	return type == ELEMENT_F64 ? 8 : type == ELEMENT_F32 ? 4 : 2;
}

struct matrix matrix_create(enum element_type type, u32 rows, u32 columns)
{
	return (struct matrix){ type, rows, columns, xcalloc(rows, columns * element_size(type)) };
}

void matrix_free(struct matrix *matrix)
{
	free(matrix->data);
	*matrix = (struct matrix){ 0 };
}

bool matrix_equal(const struct matrix *a, const struct matrix *b)
{
	return !memcmp(a->data, b->data, (size_t)a->rows * a->columns * element_size(a->type));
}

void matrix_row(const struct matrix *matrix, u32 row, double *values)
{
	const size_t start = (size_t)row * matrix->columns, count = matrix->columns;
	const u16 *halves = matrix->data;

	switch (matrix->type) {
	case ELEMENT_F16:
		for (size_t i = 0; i < count; i++)
			values[i] = half_to_float(halves[start + i]);
		break;
	case ELEMENT_BF16:
		for (size_t i = 0; i < count; i++)
			values[i] = float_from_bits((u32)halves[start + i] << 16);
		break;
	case ELEMENT_F32:
		for (size_t i = 0; i < count; i++)
			values[i] = ((const float *)matrix->data)[start + i];
		break;
	case ELEMENT_F64:
		memcpy(values, (const double *)matrix->data + start, count * sizeof(*values));
		break;
	}
}

void matrix_to_floats(const struct matrix *matrix, float *restrict values)
{
	const size_t count = (size_t)matrix->rows * matrix->columns;
	const u16 *halves = matrix->data;

	switch (matrix->type) {
	case ELEMENT_F16:
		for (size_t i = 0; i < count; i++)
			values[i] = half_to_float(halves[i]);
		break;
	case ELEMENT_BF16:
		for (size_t i = 0; i < count; i++)
			values[i] = float_from_bits((u32)halves[i] << 16);
		break;
	case ELEMENT_F32:
		memcpy(values, matrix->data, count * sizeof(*values));
		break;
	case ELEMENT_F64:
		for (size_t i = 0; i < count; i++)
			values[i] = ((const double *)matrix->data)[i];
		break;
	}
}

double *matrix_widen(const struct matrix *matrix)
{
	double *values = xcalloc((size_t)matrix->rows * matrix->columns, sizeof(*values));

	for (size_t row = 0; row < matrix->rows; row++)
		matrix_row(matrix, row, values + row * matrix->columns);
	return values;
}
