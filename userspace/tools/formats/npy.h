/* SPDX-License-Identifier: MIT */
/* NumPy's .npy files. Each function returns STATUS_OK, or prints the cause and fails. */
#ifndef SALVO_NPY_H
#define SALVO_NPY_H

#include "matrix.h"

/*
 * Read a float16, float32 or float64 array of either byte order and either layout. Leading axes
 * of size 1 are dropped, and a vector becomes one row.
 */
int npy_read(const char *path, struct matrix *matrix);

/* The same from memory; @path only names it in messages. */
int npy_parse(const char *path, const char *data, size_t size, struct matrix *matrix);

/* Write a float16 matrix as [rows, heads, columns / heads], or as it is if @heads is zero. */
int npy_write(const char *path, const struct matrix *matrix, u32 heads);

#endif
