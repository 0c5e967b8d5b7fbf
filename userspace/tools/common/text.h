/* SPDX-License-Identifier: MIT */
/* Text as editors and shells save it: UTF-8, UTF-16, UTF-32 or Latin-1, with any line ends. */
#ifndef SALVO_TEXT_H
#define SALVO_TEXT_H

#include "kernel_shim.h"

/* Editors on Windows put it at the start of a file. */
#define UTF8_BOM	"\xef\xbb\xbf"

struct text_encoding {
	/* Bytes in a code unit: 1, 2 or 4. */
	u8 unit;
	bool big_endian;
	/* Bytes of the byte-order mark, which are no part of the text. */
	u8 mark;
};

/* By the byte-order mark, or else by where the zeros lie among the first few characters. */
struct text_encoding text_encoding_of(const void *head, size_t size);

/* The code unit at @bytes, for a reader that streams. */
u32 text_unit(struct text_encoding encoding, const void *bytes);

/* A copy in valid UTF-8, with no byte-order mark and with "\n" for each line end; free() it. */
char *text_decode(const void *data, size_t size, size_t *length);

#endif
