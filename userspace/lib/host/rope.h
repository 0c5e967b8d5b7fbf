/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_ROPE_H
#define SALVO_LIB_ROPE_H

#include "device/device.h"

#define MIN_HEAD_DIM	32U
#define MAX_HEAD_DIM	1024U

struct salvo_rope {
	atomic_uint refs;
	u32 head_dim;
	enum salvo_pairing pairing;
	/* For each value of each digit of a position, the pairs' cosines and then their sines. */
	float turns[];
};

/* Fills @row with the cosine for each dimension of a head, and then the sine, in fp16. */
void rope_row(const struct salvo_rope *rope, u32 position, u16 *row);

#endif
