/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A client of rocket's in plain memory, for KUnit and the fuzzer to show to the translator. */
#ifndef SALVO_ROCKET_FAKE_FILE_H
#define SALVO_ROCKET_FAKE_FILE_H

#include "../translate.h"

/* Reading the client's memory below this address fails with EFAULT. */
#define FAKE_FIRST_POINTER	4096

/**
 * struct fake_buffer - A buffer. Its handle is its index plus one.
 * @address: Where the client believes it to be.
 * @size: Its bytes.
 * @data: Its content, or NULL for zeroes.
 * @references: How many the translator holds.
 */
struct fake_buffer {
	u32 address;
	u32 size;
	const void *data;
	int references;
};

struct fake_file {
	struct fake_buffer *buffers;
	u32 buffer_count;
};

extern const struct salvo_rocket_host fake_host;

/* Write @source as a client of rocket's would, with its slots at @addresses. */
void fake_place(const struct salvo_source *source, const u32 *addresses, u64 *words);

/* Whether the translator has given back every reference. */
bool fake_file_is_idle(const struct fake_file *file);

#endif
