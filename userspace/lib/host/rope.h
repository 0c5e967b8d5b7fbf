/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_ROPE_H
#define SALVO_LIB_ROPE_H

#include "device/device.h"
#include "layout.h"

#define MAX_HEAD_DIM	1024U

struct salvo_rope {
	atomic_uint refs;
	u32 head_dim;
	enum salvo_pairing pairing;
	/* For each value of each digit of a position, the pairs' cosines and then their sines. */
	float turns[];
};

/* Fails unless a chain can turn heads of this size. A decoder pads them. */
int rope_check_for_chain(const struct salvo_rope *rope);

/* Fills @halves, in whole runs, with the cosine for each pair of a head, and then the sine. */
void rope_pairs(const struct salvo_rope *rope, u32 position, u16 *halves);

/* Fills @row with the cosine for each dimension of a head, and then the sine, in fp16. */
void rope_row(const struct salvo_rope *rope, u32 position, u16 *row);

/* Where a channel lies in a head that is padded to whole runs, and whose halves turn together. */
static inline u32 rope_padded_channel(const struct salvo_rope *rope, u32 channel)
{
	u32 pairs = rope->head_dim / 2, half = ALIGN(rope->head_dim, RUN_CHANNELS) / 2;

	if (rope->pairing == SALVO_PAIRING_INTERLEAVED)
		return channel % 2 * half + channel / 2;
	return channel / pairs * half + channel % pairs;
}

#endif
