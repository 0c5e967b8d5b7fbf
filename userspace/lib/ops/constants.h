/* SPDX-License-Identifier: MIT */
/* The fixed region. Equal constants share their memory. */
#ifndef SALVO_LIB_OPS_CONSTANTS_H
#define SALVO_LIB_OPS_CONSTANTS_H

#include "lowering.h"

/* Operations share a workspace if these, its strand, its size and its constant parts agree. */
enum purpose {
	PURPOSE_SCALED = 1,
	PURPOSE_SQUARES,
	PURPOSE_ROW,
	/* Two, which all strands share. */
	PURPOSE_EVEN_STACK,
	PURPOSE_ODD_STACK,
	PURPOSE_SPREAD,
	PURPOSE_DENOMINATORS,
	PURPOSE_RECIPROCAL,
	PURPOSE_KERNEL,
	PURPOSE_CANDIDATES,
	PURPOSE_MAXIMA,
	PURPOSE_EXPONENTIALS,
};

/* Zeroed memory for a block's first contents, or NULL after a failure. */
void *constant_start(struct lowering *lowering, u64 bytes);

/* Takes over that memory. With a @purpose the block is a workspace: tasks may overwrite parts. */
struct cube constant_finish(struct lowering *lowering, void *data, u32 planes, u32 rows,
			    enum purpose purpose);

/* A cube with the same fp16 @row in every row. */
struct cube constant_rows(struct lowering *lowering, const u16 *row, u32 planes, u32 rows);
struct cube constant_filled(struct lowering *lowering, float value, u32 planes, u32 rows);

/* The same as a workspace, which starts as zeros if @row is NULL. */
struct cube workspace_rows(struct lowering *lowering, enum purpose purpose, const u16 *row,
			   u32 planes, u32 rows);

/* Constant weights: start, set those that are not zero, and finish. */
struct matrix {
	void *data;
	u32 outputs;
	u32 inputs;
	bool integer;
};

struct matrix matrix_start(struct lowering *lowering, u32 outputs, u32 inputs);
struct matrix matrix_start_int8(struct lowering *lowering, u32 outputs, u32 inputs);
void matrix_set(struct matrix matrix, u32 output, u32 input, float value);

/* Sets the fp16 weights of one output from input @first up to @end. */
void matrix_fill(struct matrix matrix, u32 output, u32 first, u32 end, float value);
struct address matrix_finish(struct lowering *lowering, struct matrix matrix);

/*
 * For weights that every layer asks for: @make is called only once for equal @settings, which must
 * have no padding.
 */
struct address matrix_once(struct lowering *lowering,
			   struct address (*make)(struct lowering *lowering, const void *settings),
			   const void *settings, size_t size);

#endif
