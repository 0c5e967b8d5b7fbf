/* SPDX-License-Identifier: MIT */
/* The orders in which the NPU keeps data. */
#ifndef SALVO_LIB_LAYOUT_H
#define SALVO_LIB_LAYOUT_H

#include "kernel_shim.h"

/* The NPU moves data in atoms. A plane holds one atom of channels for each row. */
#define ATOM_BYTES		16
#define ATOM_HALVES		8

/* A convolution takes input channels in runs, and makes fp16 output channels in groups. */
#define RUN_CHANNELS		32
#define RUN_PLANES		(RUN_CHANNELS / ATOM_HALVES)
#define GROUP_CHANNELS		16
#define GROUP_PLANES		(GROUP_CHANNELS / ATOM_HALVES)

/* One run of inputs for one group of outputs, at either precision. */
#define TILE_BYTES		1024
#define TILE_ATOMS		(TILE_BYTES / ATOM_BYTES)

/* Where a value lies in an fp16 cube of that many rows, in elements. */
static inline size_t cube_index(u32 row, u32 channel, u32 rows)
{
	return ((size_t)(channel / ATOM_HALVES) * rows + row) * ATOM_HALVES + channel % ATOM_HALVES;
}

/* Where a weight lies in a packed fp16 matrix, in elements. */
static inline size_t weight_index(u32 output, u32 input, u32 inputs)
{
	return (size_t)(output / GROUP_CHANNELS) * GROUP_CHANNELS * inputs +
	       (size_t)(input / RUN_CHANNELS) * GROUP_CHANNELS * RUN_CHANNELS +
	       output % GROUP_CHANNELS * RUN_CHANNELS + input % RUN_CHANNELS;
}

/* The same in int8, where a group has as many outputs as a run has inputs. */
static inline size_t weight_index_int8(u32 output, u32 input, u32 inputs)
{
	return (size_t)(output / RUN_CHANNELS) * RUN_CHANNELS * inputs +
	       (size_t)(input / RUN_CHANNELS) * TILE_BYTES + output % RUN_CHANNELS * RUN_CHANNELS +
	       input % RUN_CHANNELS;
}

/*
 * Columns in this order are also a cube with one head's channels, and with the rows of one head
 * after another.
 */
static inline u32 interleaved_column(u32 head, u32 channel, u32 heads)
{
	return cube_index(head, channel, heads);
}

/* Digits come out of the NPU with the two halves of a row dealt alternately, an atom at a time. */
static inline u32 digit_column(u32 column, u32 columns)
{
	u32 half = column / (columns / 2), rest = column % (columns / 2);

	return (rest / ATOM_HALVES * 2 + half) * ATOM_HALVES + rest % ATOM_HALVES;
}

#endif
