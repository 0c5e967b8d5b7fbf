/* SPDX-License-Identifier: MIT */
/* Made-up data that a seed repeats on every machine. */
#ifndef SALVO_SEEDED_H
#define SALVO_SEEDED_H

#include "tools/formats/matrix.h"

/* Advance @state and return 64 random bits. */
u64 seeded_bits(u64 *state);

/* Bell-shaped values of ELEMENT_F16 or ELEMENT_BF16. */
struct matrix seeded_matrix(u64 *state, enum element_type type, u32 rows, u32 columns, float mean,
			    float deviation);

#endif
