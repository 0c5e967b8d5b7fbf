// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json_file.h"
#include "tools/common/file_kind.h"
#include "tools/common/files.h"
#include "tools/common/text.h"

#define MAX_FILE_SIZE	(32U << 20)
#define NO_BREAK_SPACE	"\xc2\xa0"
#define DOS_END_OF_FILE	0x1a
#define ESCAPE_SIZE	6

static json_t *require_object(const char *path, json_t *root, const json_error_t *error)
{
	if (json_is_object(root))
		return root;
	if (root)
		fail("%s: a JSON array where an object belongs", path);
	else if (!*error->text || json_error_code(error) == json_error_out_of_memory)
		fail("%s: out of memory", path);
	else if (json_error_code(error) == json_error_premature_end_of_input)
		fail("%s: truncated: %s", path, error->text);
	else
		fail("%s: bad JSON at line %d, column %d: %s", path, error->line, error->column,
		     error->text);
	json_decref(root);
	return NULL;
}

json_t *json_parse_strictly(const char *path, const char *data, size_t size)
{
	json_error_t error;

	return require_object(path, json_loadb(data, size, JSON_REJECT_DUPLICATES, &error), &error);
}

/* The code of a "\uXXXX" at @text, or -1. */
static long escaped_code(const char *text)
{
	char digits[ESCAPE_SIZE - 1] = "";

	if (strncmp(text, "\\u", 2) != 0)
		return -1;
	memcpy(digits, text + 2, strnlen(text + 2, 4));
	return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* Python writes NULs and lone surrogates, which Jansson refuses. Returns the string's end. */
static char *mend_string(char *at)
{
	for (at++; *at && *at != '"'; at++) {
		const long code = escaped_code(at);

		if (code >> 10 == 0xd800 >> 10 &&
		    escaped_code(at + ESCAPE_SIZE) >> 10 == 0xdc00 >> 10)
			at += ESCAPE_SIZE;
		else if (!code || code >> 11 == 0xd800 >> 11)
			memset(at + 2, 'f', 4);
		at += *at == '\\' && at[1];
	}
	return at + !!*at;
}

/* Returns the end of the word or number at @at. */
static char *mend_word(char *at)
{
	const size_t length = strspn(at, "0123456789+-.eENaInfity");
	char *end;

	if (!length)
		return at + 1;
	if (length >= 3 && !isfinite(strtod(at, &end)) && end == at + length) {
		memset(at, ' ', length);
		at[0] = '"';
		at[1] = '?';
		at[2] = '"';
	}
	return at + length;
}

/* In place and at the same length, so that an error's column stays true. */
static void mend(char *at)
{
	while (*at) {
		if (!strncmp(at, NO_BREAK_SPACE, 2))
			memset(at, ' ', 2);
		if (*at == DOS_END_OF_FILE || *at == '\f')
			*at = ' ';
		at = *at == '"' ? mend_string(at) : mend_word(at);
	}
}

json_t *json_file_parse(const char *path, const char *data, size_t size)
{
	json_error_t error;
	json_t *root;
	size_t length;
	char *text;

	if (!size || file_kind_of(path, data, size)) {
		fail_wrong_kind(path, data, size, "JSON");
		return NULL;
	}
	text = text_decode(data, size, &length);
	mend(text);
	root = json_loadb(text, length, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
	if (!root && *error.text && json_error_code(&error) == json_error_duplicate_key) {
		print_warning("%s: line %d: %s; the last one counts", path, error.line, error.text);
		root = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, &error);
	}
	free(text);
	return require_object(path, root, &error);
}

json_t *json_file_read(const char *path)
{
	json_t *root;
	size_t size;
	char *data;

	if (read_file(path, MAX_FILE_SIZE, &data, &size))
		return NULL;
	root = json_file_parse(path, data, size);
	free(data);
	return root;
}
