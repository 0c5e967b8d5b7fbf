/* SPDX-License-Identifier: MIT */
/* Made-up data that a seed repeats on every machine. */
#ifndef SALVO_SEEDED_H
#define SALVO_SEEDED_H

#include "tools/formats/matrix.h"
#include "tools/formats/tensors.h"

#define SEEDED_LEVELS 1024

/* Advance @state and return 64 random bits. */
u64 seeded_bits(u64 *state);

/* Bell-shaped values of ELEMENT_F16 or ELEMENT_BF16. */
struct matrix seeded_matrix(u64 *state, enum element_type type, u32 rows, u32 columns, float mean,
			    float deviation);

struct spread {
	float mean;
	float deviation;
};

/* Values for a model's tensor that keep its activations near 1. */
struct spread seeded_spread(const struct model_config *config, enum tensor_id id);

/* A matrix of ELEMENT_BF16 that is too large to keep: any of its rows can be made at any time. */
struct seeded_rows {
	u64 state;
	u32 columns;
	u16 levels[SEEDED_LEVELS];
};

void seeded_rows_init(struct seeded_rows *rows, u64 state, u32 columns, struct spread spread);
struct matrix seeded_rows_make(const struct seeded_rows *rows, u32 first, u32 count);

#endif
