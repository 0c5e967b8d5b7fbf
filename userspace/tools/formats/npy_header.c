// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "npy_header.h"
#include "tools/common/file_kind.h"
#include "tools/common/text.h"

#define MAGIC_SIZE (sizeof(NPY_MAGIC) - 1)

struct cursor {
	const char *at;
	const char *end;
};

static bool take(struct cursor *text, const char *token)
{
	size_t length = strlen(token);

	while (text->at < text->end && isspace((unsigned char)*text->at))
		text->at++;
	if ((size_t)(text->end - text->at) < length || memcmp(text->at, token, length) != 0)
		return false;
	text->at += length;
	return true;
}

static bool take_string(struct cursor *text, char *string, size_t size)
{
	size_t length = 0;
	char quote;

	if (!take(text, "'") && !take(text, "\""))
		return false;
	for (quote = text->at[-1]; text->at < text->end && length < size; text->at++) {
		if (*text->at == quote) {
			string[length] = '\0';
			text->at++;
			return true;
		}
		if (!isprint((unsigned char)*text->at))
			break;
		string[length++] = *text->at;
	}
	return false;
}

static bool take_number(struct cursor *text, u32 *number)
{
	const char *start = text->at;

	for (*number = 0; text->at < text->end && isdigit((unsigned char)*text->at); text->at++)
		if (check_mul_overflow(*number, 10, number) ||
		    check_add_overflow(*number, *text->at - '0', number))
			return false;
	return text->at > start;
}

static bool take_shape(struct cursor *text, struct npy_header *header)
{
	if (!take(text, "("))
		return false;
	for (header->axes = 0; !take(text, ")");) {
		if (header->axes == NPY_MAX_AXES ||
		    !take_number(text, &header->shape[header->axes++]))
			return false;
		take(text, "L"); /* Python 2 marked its long integers. */
		if (!take(text, ","))
			return take(text, ")");
	}
	return true;
}

static bool take_entry(struct cursor *text, struct npy_header *header)
{
	char key[16];

	if (!take_string(text, key, sizeof(key)) || !take(text, ":"))
		return false;
	if (!strcmp(key, "descr"))
		return take_string(text, header->descr, sizeof(header->descr));
	if (!strcmp(key, "shape")) {
		header->has_shape = true;
		return take_shape(text, header);
	}
	header->has_order = true;
	header->fortran_order = take(text, "True");
	return !strcmp(key, "fortran_order") && (header->fortran_order || take(text, "False"));
}

static bool take_header(struct cursor *text, struct npy_header *header)
{
	if (!take(text, "{"))
		return false;
	while (!take(text, "}")) {
		if (!take_entry(text, header))
			return false;
		take(text, ",");
	}
	return *header->descr && header->has_order && header->has_shape;
}

static bool is_text(const char *data, size_t size)
{
	char *text = text_decode(data, min_t(size_t, size, FILE_KIND_HEAD), &size);
	size_t i = 0;

	while (i < size && (!iscntrl((unsigned char)text[i]) || isspace((unsigned char)text[i])))
		i++;
	free(text);
	return i == size;
}

static bool was_recoded(const char *data, size_t size)
{
	char *text = text_decode(data, min_t(size_t, size, 32), &size);
	bool recoded = memmem(text, size, "NUMPY", strlen("NUMPY"));

	free(text);
	return recoded;
}

static int fail_as_other_file(const char *path, const char *data, size_t size)
{
	if (!size || file_kind_of(path, data, size))
		return fail_wrong_kind(path, data, size, "a .npy file");
	if (was_recoded(data, size))
		return fail("%s: a .npy file that was converted as text; copy it again as binary",
			    path);
	if (is_text(data, size))
		return fail("%s: text, not a .npy file; read it with numpy.loadtxt() or %s", path,
			    "json.load(), and write it with numpy.save()");
	return fail("%s: not a .npy file; write it with numpy.save(), as tofile() keeps no shape",
		    path);
}

/* Find the header's text; the array follows it. */
static int find_header(const char *path, const char *data, size_t size, struct cursor *text)
{
	const u8 *version = (const u8 *)data + MAGIC_SIZE;
	size_t width, start, length = 0;

	if (!size || memcmp(data, NPY_MAGIC, min_t(size_t, size, MAGIC_SIZE)) != 0)
		return fail_as_other_file(path, data, size);
	if (size < MAGIC_SIZE + 6)
		return fail("%s: truncated in its header", path);
	if (*version < 1 || *version > 3)
		return fail("%s: .npy version %u is not supported", path, *version);

	width = *version == 1 ? 2 : 4;
	start = MAGIC_SIZE + 2 + width;
	for (size_t i = 0; i < width; i++)
		length |= (size_t)version[2 + i] << 8 * i;
	if (length > size - start)
		return fail("%s: truncated in its header", path);
	*text = (struct cursor){ data + start, data + start + length };
	return STATUS_OK;
}

int npy_header_parse(const char *path, const char *data, size_t size, struct npy_header *header)
{
	struct cursor text = { 0 };

	*header = (struct npy_header){ 0 };
	if (find_header(path, data, size, &text))
		return STATUS_FAILED;
	if (!take_header(&text, header))
		return fail("%s: the header is damaged near byte %td, or not that of a plain array",
			    path, text.at - data);
	header->size = text.end - data;
	return STATUS_OK;
}
