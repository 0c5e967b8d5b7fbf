/* SPDX-License-Identifier: MIT */
/* A file or a pipe, read once as bytes or as lines. */
#ifndef SALVO_TRACE_INPUT_H
#define SALVO_TRACE_INPUT_H

#include <stdio.h>

#include "tools/common/text.h"

#define INPUT_BUFFER_SIZE	65536
#define INPUT_MAX_LINE		(16U << 20)

struct input {
	FILE *file;
	const char *name;
	/* The errno of a failed read, which otherwise looks like the end of the file. */
	int error;
	struct text_encoding encoding;
	/* Bytes consumed, and lines returned. */
	u64 offset;
	u64 line_number;
	/* Without this, only the end of a line longer than the buffer is kept. */
	bool whole_lines;
	/* With it: reading stopped inside the last line, at INPUT_MAX_LINE. */
	bool line_too_long;
	/* The bytes of @buffer that are still to be consumed. */
	size_t start, end;
	u8 buffer[INPUT_BUFFER_SIZE];
	char *line;
	size_t line_room;
};

/* "-" is standard input. Both say why they return NULL. input_from() takes over @file. */
struct input *input_open(const char *path);
struct input *input_from(FILE *file, const char *name);
void input_close(struct input *input);

/* Returns how many bytes lie ready at input->buffer + input->start; zero at the end. */
size_t input_fill(struct input *input);

/* Returns fewer than @size bytes only at the end. A NULL @data skips them. */
u64 input_read(struct input *input, void *data, u64 size);

/* The next line as clean_line() leaves it, or NULL. It may have any encoding and line ending. */
char *input_line(struct input *input);

/* Returns 0, or -1 with a message if the file's start shows some other kind than @wanted. */
int input_check_kind(struct input *input, const char *wanted);

/* Print "salvo: NAME:LINE: MESSAGE" for the last line. Returns -1. */
__printf(2, 3) int input_line_error(const struct input *input, const char *format, ...);

/* Returns 0, or -1 with a message if a read has failed. */
int input_check(const struct input *input);

/* Parse hex digits, with or without 0x and underscores, and pass them. Returns how many, or 0. */
unsigned int parse_hex(const char **text, u64 *value);

/* Find "KEY=NUMBER" in @line, in any case. The number is hex after 0x, else decimal. */
bool parse_key(const char *line, const char *key, u64 *value);

#endif
