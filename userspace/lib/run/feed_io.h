/* SPDX-License-Identifier: MIT */
/* What the CPU writes before a piece of a feed runs, and reads afterwards. */
#ifndef SALVO_LIB_FEED_IO_H
#define SALVO_LIB_FEED_IO_H

#include "sequence.h"

/*
 * Checks the feed's arrays against the sequence, and fills in their strides. Returns in @seen the
 * end of the rows beyond its own that its mask shows, or zero.
 */
int feed_check(const struct salvo_sequence *sequence, struct salvo_feed *feed, u32 *seen);

/* Writes the inputs of the piece in the sequence's flight. */
int feed_write(const struct salvo_sequence *sequence, const struct salvo_feed *feed);

enum outcome {
	OUTCOME_RIGHT,
	/* A state was finite, but past the range of the guarded norm. */
	OUTCOME_PAST_GUARD,
	OUTCOME_OVERFLOW,
};

/* Judges the outputs of that piece, and copies out its logits if they are right. */
enum outcome feed_read(const struct salvo_sequence *sequence);

#endif
