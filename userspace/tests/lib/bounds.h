/* SPDX-License-Identifier: MIT */
/* Each operation in float64, with the error that the manual allows it. */
#ifndef SALVO_TEST_BOUNDS_H
#define SALVO_TEST_BOUNDS_H

#include "support.h"

enum kind { INPUT, RMS_NORM, MATMUL, ROPE, ADD, MULTIPLY, SILU, SOFTMAX, KINDS };

struct node {
	enum kind kind;
	u32 columns;
	const struct node *a, *b;
	/* Of a norm or a rope. */
	u32 width;
	float epsilon;
	struct matrix gain;
	struct projection projection;
	struct rope_config rope;
	enum salvo_pairing pairing;
	/* In fp16: an input's values, or what the NPU made. */
	struct matrix values;
};

/* Asserts that a row of @node->values is right for its operands' values. */
void check_row(const struct node *node, u32 row, u32 position);

/* Prints the largest share of its bound that each kind has used. */
void print_margins(void);

#endif
