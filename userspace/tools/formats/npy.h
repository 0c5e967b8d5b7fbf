/* SPDX-License-Identifier: MIT */
/*
 * Reading NumPy's .npy files, of either byte order and either layout. Axes of size 1 are dropped.
 * Each function returns STATUS_OK, or prints the cause and fails. Those that parse take the file
 * from memory, and @path only names it in messages.
 */
#ifndef SALVO_NPY_H
#define SALVO_NPY_H

#include "matrix.h"

#define NPY_MAX_IDS (1U << 20)

struct npy_row {
	u32 width;
	/* Not zero if a row may also come as [heads, head_dim]. */
	u32 head_dim;
};

/* Floating-point values, [tokens, width]. A vector is one token. */
int npy_read_rows(const char *path, struct npy_row row, struct matrix *matrix);
int npy_parse_rows(const char *path, const char *data, size_t size, struct npy_row row,
		   struct matrix *matrix);

/* One sequence of whole numbers below @vocabulary. free() *@ids whatever the result. */
int npy_read_ids(const char *path, u32 vocabulary, u32 **ids, u32 *count);
int npy_parse_ids(const char *path, const char *data, size_t size, u32 vocabulary, u32 **ids,
		  u32 *count);

#endif
