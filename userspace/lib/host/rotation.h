/* SPDX-License-Identifier: MIT */
/* A fixed orthogonal map that spreads each channel over all, in n log n steps. */
#ifndef SALVO_LIB_ROTATION_H
#define SALVO_LIB_ROTATION_H

#include "kernel_shim.h"

struct rotation {
	u32 width;
	/* The largest power of two in the width. The first such block is mixed, then the last. */
	u32 block;
	/* For each of the two, a block's signs, scaled so that lengths are kept. */
	float *signs;
};

/* @width is at least 16. */
int rotation_init(struct rotation *rotation, u32 width);
void rotation_free(struct rotation *rotation);

void rotate_row(const struct rotation *rotation, float *row, bool back);

/* Rotates each column of a matrix whose rows are @stride floats apart; a multiple of 4 of them. */
void rotate_columns(const struct rotation *rotation, float *matrix, size_t stride, u32 columns,
		    bool back);

#endif
