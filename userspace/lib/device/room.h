/* SPDX-License-Identifier: MIT */
/* Whether the system has room for more pinned memory. */
#ifndef SALVO_LIB_ROOM_H
#define SALVO_LIB_ROOM_H

#include "kernel_shim.h"

struct room {
	/* U64_MAX if nothing is known. */
	u64 bytes;
	/* What sets that bound, for a message. */
	const char *bound;
};

/* Reads proc and sys under @root, which is "" for this system's. */
struct room room_find(const char *root);

/* Fails with ENOMEM unless @bytes more would fit. @what names them, as in "a buffer". */
int room_check(u64 bytes, const char *what);

#endif
