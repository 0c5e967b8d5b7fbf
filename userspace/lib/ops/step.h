/* SPDX-License-Identifier: MIT */
/* What an operation is given to turn into tasks. */
#ifndef SALVO_LIB_OPS_STEP_H
#define SALVO_LIB_OPS_STEP_H

#include "emit.h"

struct column_range {
	u32 first;
	u32 count;
};

/*
 * One node on one tile, or one strand's share of that. In the plain layout a cube's channels are
 * the columns, padded with zeros to whole runs. In the head layout they are one head's, and its
 * rows are the tile's rows for one head after another.
 */
struct step {
	const struct node *node;
	/* The node behind the first operand. */
	const struct node *source;
	/* Of the result and of the first operand; zero in the plain layout. */
	u32 head_dim;
	u32 source_head_dim;
	struct column_range columns;
	u32 rows;
	/* An operation that is divided in pieces makes only piece @share of @shares. */
	u32 share;
	u32 shares;
	/* From one slice of an int32 result to the next. */
	u32 slice_bytes;
	struct cube out;
	struct cube in[MAX_OPERANDS];
};

/* The step's share of the rows of a cube. */
static inline struct cube step_piece(const struct step *step, struct cube cube)
{
	u32 first = cube.rows * step->share / step->shares;

	return cube_rows(cube, first, cube.rows * (step->share + 1) / step->shares - first);
}

/*
 * The tokens in the rows of a run. Up to SMALL_ROWS rows start with the first token and repeat the
 * last to the end. More rows are whole blocks of the cache, so they may begin and end with idle
 * ones.
 */
#define SMALL_ROWS	8U
struct tokens {
	u32 rows;
	/* The first token's row in the cache. */
	u32 first;
	u32 count;
};

/* The row that has the first token. */
static inline u32 tokens_lead(struct tokens tokens)
{
	return tokens.rows > SMALL_ROWS ? tokens.first % BLOCK_TOKENS : 0;
}

/* Which of the tokens a row has, or a negative number if it is idle. */
static inline int tokens_in_row(struct tokens tokens, u32 row)
{
	u32 token = row - tokens_lead(tokens);

	if (tokens.rows <= SMALL_ROWS)
		return (int)min(row, tokens.count - 1);
	return token < tokens.count ? (int)token : -1;
}

#endif
