/* SPDX-License-Identifier: MIT */
/* Groups of hex digits, as tools print memory, and the command words that they stand for. */
#ifndef SALVO_TRACE_HEX_GROUPS_H
#define SALVO_TRACE_HEX_GROUPS_H

#include "array.h"

/* Starts all zero. */
struct hex_groups {
	DECLARE_ARRAY(u64, values);
	/* Digits in each group that shows its leading zeros, or zero while there has been none. */
	u32 digits;
	/* The most digits in a number that may lack them, such as 0xe4004. */
	u32 unpadded_digits;
	/* The digits run on with no breaks, and are taken as bytes. */
	bool runs_on;
	bool in_comment;
};

/* Returns NULL, or where in @line something else stands. With no memory, that is its start. */
const char *hex_groups_add_line(struct hex_groups *groups, const char *line);

/* Digits in a group: 2, 4, 8 or 16. */
u32 hex_groups_digits(const struct hex_groups *groups);

/*
 * Replace the groups by words, in the order of bytes that makes sense of the most. Returns NULL,
 * or what is wrong.
 */
const char *hex_groups_to_words(struct hex_groups *groups);

#endif
