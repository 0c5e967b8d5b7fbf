// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "input.h"
#include "paste.h"
#include "tools/common/alloc.h"
#include "tools/common/file_kind.h"

struct input *input_from(FILE *file, const char *name)
{
	struct input *input = calloc(1, sizeof(*input));

	if (!input) {
		fail("%s: out of memory", name);
		fclose(file);
		return NULL;
	}
	input->file = file;
	input->name = name;
	input->line_room = INPUT_BUFFER_SIZE;
	input->line = xrealloc(NULL, input->line_room + 1);
	return input;
}

struct input *input_open(const char *path)
{
	FILE *file;

	if (!strcmp(path, "-"))
		return input_from(stdin, "standard input");
	file = fopen(path, "rbe");
	if (!file) {
		fail_to_read(path);
		return NULL;
	}
	return input_from(file, path);
}

void input_close(struct input *input)
{
	if (!input)
		return;
	fclose(input->file);
	free(input->line);
	free(input);
}

size_t input_fill(struct input *input)
{
	if (input->start == input->end && !input->error) {
		input->start = 0;
		input->end = fread(input->buffer, 1, sizeof(input->buffer), input->file);
		if (ferror(input->file))
			input->error = errno;
	}
	return input->end - input->start;
}

u64 input_read(struct input *input, void *data, u64 size)
{
	u64 done = 0;

	while (done < size && input_fill(input)) {
		size_t part = min_t(u64, size - done, input->end - input->start);

		if (data)
			memcpy((u8 *)data + done, input->buffer + input->start, part);
		input->start += part;
		done += part;
	}
	input->offset += done;
	return done;
}

int input_check_kind(struct input *input, const char *wanted)
{
	size_t size = input_fill(input);

	if (!file_kind_of(input->name, input->buffer, size))
		return input_check(input);
	return -fail_wrong_kind(input->name, input->buffer, size, wanted);
}

/* Only ASCII has a meaning in these formats, so other characters need not survive. */
static int peek_char(struct input *input)
{
	u32 c;

	if (input_fill(input) < input->encoding.unit)
		return EOF;
	c = input->buffer[input->start];
	if (input->encoding.unit > 1)
		c = text_unit(input->encoding, input->buffer + input->start);
	if (c > UINT8_MAX)
		return is_wide_blank(c) ? ' ' : '?';
	return (int)c ?: '?';
}

static int take_char(struct input *input)
{
	int c = peek_char(input);

	if (c != EOF) {
		input->start += input->encoding.unit;
		input->offset += input->encoding.unit;
	}
	return c;
}

/* For a line that fills its room. Returns false if there is no more. */
static bool make_room(struct input *input, size_t *length)
{
	if (!input->whole_lines) {
		*length /= 2;
		memcpy(input->line, input->line + *length, *length);
	} else if (input->line_room < INPUT_MAX_LINE) {
		input->line_room *= 2;
		input->line = xrealloc(input->line, input->line_room + 1);
	}
	return *length < input->line_room;
}

char *input_line(struct input *input)
{
	size_t length = 0;
	int c;

	if (!input->encoding.unit) {
		input->encoding = text_encoding_of(input->buffer, input_fill(input));
		input_read(input, NULL, input->encoding.mark);
	}
	if (peek_char(input) == EOF)
		return NULL;

	while ((c = take_char(input)) != EOF && c != '\n' && c != '\r') {
		if (length == input->line_room && !make_room(input, &length)) {
			input->line_too_long = true;
			break;
		}
		input->line[length++] = c;
	}
	if (c == '\r' && peek_char(input) == '\n')
		take_char(input);
	input->line[length] = '\0';
	input->line_number++;
	return clean_line(input->line);
}

int input_line_error(const struct input *input, const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	/* The message may quote the file, which must not reach the terminal as control codes. */
	for (char *c = message; *c; c++)
		if (!isprint((u8)*c))
			*c = '?';
	fail("%s:%" PRIu64 ": %s", input->name, input->line_number, message);
	return -1;
}

int input_check(const struct input *input)
{
	if (!input->error)
		return 0;
	fail("%s: %s", input->name, strerror(input->error));
	return -1;
}

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && tolower((u8)text[1]) == 'x';
}

unsigned int parse_hex(const char **text, u64 *value)
{
	const char *next = *text + (has_hex_prefix(*text) ? 2 : 0);
	unsigned int digits = 0;

	for (*value = 0; isxdigit((u8)*next) || *next == '_'; next++) {
		if (*next == '_')
			continue;
		if (++digits > 16)
			return 0;
		*value <<= 4;
		*value |= isdigit((u8)*next) ? *next - '0' : tolower((u8)*next) - 'a' + 10;
	}
	*text = next;
	return digits;
}

static bool parse_number(const char *text, u64 *value)
{
	char *end;

	if (has_hex_prefix(text))
		return parse_hex(&text, value) && !isalpha((u8)*text);
	errno = 0;
	*value = strtoll(text, &end, 10);
	return end != text && !errno && !isalpha((u8)*end);
}

bool parse_key(const char *line, const char *key, u64 *value)
{
	for (const char *at = line; (at = strcasestr(at, key)); at++) {
		const char *rest = at + strlen(key);

		if (at != line && (isalnum((u8)at[-1]) || at[-1] == '_'))
			continue;
		rest += strspn(rest, " ");
		if (*rest == '=')
			return parse_number(rest + 1 + strspn(rest + 1, " "), value);
	}
	return false;
}
