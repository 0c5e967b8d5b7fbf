// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npy.h"
#include "tools/common/alloc.h"
#include "tools/common/files.h"

#define MAGIC		"\x93NUMPY"
#define MAGIC_SIZE	6
#define MAX_AXES	8
#define MAX_FILE_SIZE	0x7fffffffU

/* The Python dictionary that describes the array. */
struct header {
	char descr[16];
	bool has_order;
	bool fortran_order;
	bool has_shape;
	u32 axes;
	u32 shape[MAX_AXES];
};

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

static bool take_shape(struct cursor *text, struct header *header)
{
	if (!take(text, "("))
		return false;
	for (header->axes = 0; !take(text, ")");) {
		if (header->axes == MAX_AXES || !take_number(text, &header->shape[header->axes++]))
			return false;
		take(text, "L"); /* Python 2 marked its long integers. */
		if (!take(text, ","))
			return take(text, ")");
	}
	return true;
}

static bool take_entry(struct cursor *text, struct header *header)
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

static bool take_header(struct cursor *text, struct header *header)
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

/* Find the header's text; the array follows it. */
static int find_header(const char *path, const char *data, size_t size, struct cursor *text)
{
	const u8 *version = (const u8 *)data + MAGIC_SIZE;
	size_t width, start, length = 0;

	if (!size)
		return fail("%s: the file is empty", path);
	if (size >= 2 && !memcmp(data, "PK", 2))
		return fail("%s: a zip archive (.npz or .pt); write one array with numpy.save()",
			    path);
	if (memcmp(data, MAGIC, min_t(size_t, size, MAGIC_SIZE)) != 0)
		return fail("%s: not a .npy file", path);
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

static int describe(const char *path, const struct header *header, struct matrix *matrix)
{
	static const char codes[][3] = {
		[ELEMENT_F16] = "f2", [ELEMENT_F32] = "f4", [ELEMENT_F64] = "f8",
	};
	const char *code = header->descr + 1;
	size_t type = 0;

	while (type < ARRAY_SIZE(codes) && strcmp(code, codes[type]) != 0)
		type++;
	if (type == ARRAY_SIZE(codes) || !*code || !strchr("<>=", *header->descr))
		return fail("%s: dtype '%s' is not supported; use float16, float32 or float64",
			    path, header->descr);
	if (!header->axes)
		return fail("%s: a scalar, not an array of [tokens, width]", path);
	for (u32 axis = 0; axis + 2 < header->axes; axis++)
		if (header->shape[axis] != 1)
			return fail("%s: axis %u of %u has size %u; expected [tokens, width]",
				    path, axis, header->axes, header->shape[axis]);

	matrix->type = type;
	matrix->rows = header->axes > 1 ? header->shape[header->axes - 2] : 1;
	matrix->columns = header->shape[header->axes - 1];
	if (!matrix->rows || !matrix->columns)
		return fail("%s: the array is empty", path);
	return STATUS_OK;
}

static void copy_elements(const struct header *header, const char *from, struct matrix *matrix)
{
	const size_t size = element_size(matrix->type);
	const size_t row_step = header->fortran_order ? 1 : matrix->columns;
	const size_t column_step = header->fortran_order ? matrix->rows : 1;
	const size_t reverse = *header->descr == '>' ? size - 1 : 0;
	char *to = matrix->data;

	for (size_t row = 0; row < matrix->rows; row++) {
		for (size_t column = 0; column < matrix->columns; column++) {
			const char *element = from + (row * row_step + column * column_step) * size;

			for (size_t byte = 0; byte < size; byte++)
				*to++ = element[byte ^ reverse];
		}
	}
}

int npy_parse(const char *path, const char *data, size_t size, struct matrix *matrix)
{
	struct header header = { 0 };
	struct matrix found = { 0 };
	struct cursor text = { 0 };
	size_t present, needed;

	if (find_header(path, data, size, &text))
		return STATUS_FAILED;
	if (!take_header(&text, &header))
		return fail("%s: the header is damaged near byte %td, or not that of a plain array",
			    path, text.at - data);
	if (describe(path, &header, &found))
		return STATUS_FAILED;

	present = data + size - text.end;
	if (check_mul_overflow((u64)found.rows * found.columns, element_size(found.type), &needed))
		return fail("%s: the shape [%u, %u] is too large", path, found.rows, found.columns);
	if (present != needed)
		return fail("%s: %s: the shape [%u, %u] takes %zu bytes, and the file has %zu",
			    path, present < needed ? "truncated" : "inconsistent", found.rows,
			    found.columns, needed, present);

	*matrix = matrix_create(found.type, found.rows, found.columns);
	copy_elements(&header, text.end, matrix);
	return STATUS_OK;
}

int npy_read(const char *path, struct matrix *matrix)
{
	size_t size;
	char *data;
	int status = read_file(path, MAX_FILE_SIZE, &data, &size) ?:
		     npy_parse(path, data, size, matrix);

	free(data);
	return status;
}

int npy_write(const char *path, const struct matrix *matrix, u32 heads)
{
	/* Version 1.0 and 118 bytes of text, which keeps the array aligned. */
	char header[128] = MAGIC "\x01\x00\x76\x00";
	const u32 rows = matrix->rows, columns = matrix->columns;
	char *shape = heads ? xasprintf("%u, %u, %u", rows, heads, columns / heads) :
			      xasprintf("%u, %u", rows, columns);
	size_t used = MAGIC_SIZE + 4;

	used += snprintf(header + used, sizeof(header) - used,
			 "{'descr': '<f2', 'fortran_order': False, 'shape': (%s), }", shape);
	free(shape);
	memset(header + used, ' ', sizeof(header) - used);
	header[sizeof(header) - 1] = '\n';
	return write_file(path, header, sizeof(header), matrix->data,
			  (size_t)rows * columns * sizeof(u16));
}
