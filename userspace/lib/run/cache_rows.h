/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_CACHE_ROWS_H
#define SALVO_LIB_CACHE_ROWS_H

#include "sequence.h"

/* Zeroes what is not finite in rows @first to @end. Returns the first such row, @end, or -1. */
int sequence_scrub(struct salvo_sequence *sequence, u32 first, u32 end);

#endif
