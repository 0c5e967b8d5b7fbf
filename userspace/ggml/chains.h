/* SPDX-License-Identifier: MIT */
/* The chains of the matmul placement, compiled when first needed and kept while there is room. */
#ifndef GGML_SALVO_CHAINS_H
#define GGML_SALVO_CHAINS_H

#include "matrix.h"

/* The most products that share a job. */
#define MAX_PRODUCTS	4

struct chain {
	struct matrix *matrices[MAX_PRODUCTS];
	uint32_t rows;
	struct salvo_chain *compiled;
	struct salvo_tensor *input;
	struct salvo_tensor *outputs[MAX_PRODUCTS];
	uint64_t last_use;
	struct chain *next;
};

/*
 * Returns the chain that multiplies one operand by matrices of one handle, of which unused ones are
 * NULL; or NULL, with a message. It lasts until the next call.
 */
struct chain *chains_get(struct matrix *const matrices[MAX_PRODUCTS], uint32_t rows);

void chains_forget(const struct matrix *matrix);

#endif
