/* SPDX-License-Identifier: MIT */
/* Moving rows between the caller's order and a cube's. */
#ifndef SALVO_LIB_CUBE_IO_H
#define SALVO_LIB_CUBE_IO_H

#include "convert.h"

/* The same rows and columns, in the caller's memory and in part of a cube. */
struct row_block {
	u8 *rows;
	size_t row_stride;
	enum salvo_type row_type;
	u8 *planes;
	size_t plane_stride;
	enum salvo_type plane_type;
	u32 row_count;
	u32 columns;
};

/* Leaves the rest of a partly filled atom alone. */
void rows_to_cube(const struct row_block *block);
void rows_from_cube(const struct row_block *block);

/* Adds an int32 cube to the rows. */
void rows_add_cube(const struct row_block *block);

#endif
