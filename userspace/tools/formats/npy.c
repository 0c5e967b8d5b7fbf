// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npy.h"
#include "npy_header.h"
#include "tools/common/alloc.h"
#include "tools/common/files.h"

#define MAX_FILE_SIZE	0x7fffffffU
#define SHAPE_TEXT_SIZE	(NPY_MAX_AXES * sizeof("4294967295, "))

struct array {
	const char *path;
	struct npy_header header;
	char shape_text[SHAPE_TEXT_SIZE];
	/* NumPy's letter for the type, and the bytes of an element. */
	char kind;
	u32 size;
	/* The axes that are longer than 1, and the elements from one index to the next on each. */
	u32 axes;
	u32 shape[NPY_MAX_AXES];
	size_t steps[NPY_MAX_AXES];
	size_t count;
	const char *data;
};

static void read_type(struct array *array)
{
	const char *code = array->header.descr;

	if (*code && strchr("<>=|", *code))
		code++;
	if (code[0] && code[1] && strchr("1248", code[1]) && !code[2]) {
		array->kind = code[0];
		array->size = code[1] - '0';
	}
}

static int fail_for_type(const struct array *array, const char *advice)
{
	if (strchr(array->header.descr, 'O'))
		advice = "it holds Python objects, as a list of unequal lengths or a dict becomes";
	return fail("%s: dtype '%s' is not supported; %s", array->path, array->header.descr,
		    advice);
}

static int open_array(struct array *array, const char *path, const char *data, size_t size)
{
	const struct npy_header *header = &array->header;
	size_t used = 0;

	*array = (struct array){ .path = path };
	if (npy_header_parse(path, data, size, &array->header))
		return STATUS_FAILED;
	read_type(array);
	array->data = data + header->size;
	for (u32 axis = 0; axis < header->axes; axis++) {
		used += snprintf(array->shape_text + used, SHAPE_TEXT_SIZE - used, "%s%u",
				 axis ? ", " : "", header->shape[axis]);
		if (header->shape[axis] != 1)
			array->shape[array->axes++] = header->shape[axis];
	}
	return STATUS_OK;
}

static int measure(struct array *array, size_t file_size)
{
	const size_t present = file_size - array->header.size;
	size_t needed = array->size;

	for (u32 i = 0; i < array->axes; i++) {
		const u32 axis = array->header.fortran_order ? i : array->axes - 1 - i;

		array->steps[axis] = needed / array->size;
		if (check_mul_overflow(needed, array->shape[axis], &needed))
			return fail("%s: the shape [%s] is too large", array->path,
				    array->shape_text);
	}
	array->count = needed / array->size;
	if (!needed)
		return fail("%s: the array is empty", array->path);
	if (present > needed && present - needed >= strlen(NPY_MAGIC) &&
	    !memcmp(array->data + needed, NPY_MAGIC, strlen(NPY_MAGIC)))
		return fail("%s: several arrays, one after another; save one, such as their %s",
			    array->path, "numpy.concatenate()");
	if (present != needed)
		return fail("%s: %s: the shape [%s] takes %zu bytes, and the file has %zu",
			    array->path, present < needed ? "truncated" : "inconsistent",
			    array->shape_text, needed, present);
	return STATUS_OK;
}

/* Copy the element that is number @index in C's order, in the CPU's byte order. */
static void copy_element(const struct array *array, size_t index, void *element)
{
	const size_t reverse = *array->header.descr == '>' ? array->size - 1 : 0;
	size_t place = array->header.fortran_order ? 0 : index;

	for (u32 axis = array->axes; array->header.fortran_order && axis--;) {
		place += index % array->shape[axis] * array->steps[axis];
		index /= array->shape[axis];
	}
	for (size_t byte = 0; byte < array->size; byte++)
		((char *)element)[byte] = array->data[place * array->size + (byte ^ reverse)];
}

static int check_rows(const struct array *array, struct npy_row row)
{
	const u32 axes = array->axes, last = axes ? array->shape[axes - 1] : 1;
	const u32 before = axes > 1 ? array->shape[axes - 2] : 1;

	if (!array->header.axes)
		return fail("%s: a scalar, not an array of [tokens, width]", array->path);
	if ((axes <= 2 && last == row.width) || (axes <= 1 && row.width == 1) ||
	    (axes <= 3 && last == row.head_dim && (u64)before * last == row.width))
		return STATUS_OK;
	if (axes > 2)
		return fail("%s: the shape is [%s]; expected one sequence, [tokens, %u]",
			    array->path, array->shape_text, row.width);
	return fail("%s: each row has %u values, and the layer takes %u%s", array->path, last,
		    row.width, before == row.width ? "; transpose the array" : "");
}

int npy_parse_rows(const char *path, const char *data, size_t size, struct npy_row row,
		   struct matrix *matrix)
{
	enum element_type type = ELEMENT_BF16;
	struct array array;

	if (open_array(&array, path, data, size))
		return STATUS_FAILED;
	if (array.kind == 'f' && array.size > 1)
		type = array.size == 2 ? ELEMENT_F16 : array.size == 4 ? ELEMENT_F32 : ELEMENT_F64;
	else if (array.size == 2 && (array.kind == 'i' || array.kind == 'u'))
		return fail_for_type(&array, "if these are bfloat16's bits, save .view('V2')");
	else if (array.kind == 'i' || array.kind == 'u')
		return fail_for_type(&array, "use floating point, or --part model for token ids");
	else if (array.kind != 'V' || array.size != 2)
		return fail_for_type(&array, "use bfloat16, float16, float32 or float64");
	if (measure(&array, size) || check_rows(&array, row))
		return STATUS_FAILED;
	if (type == ELEMENT_BF16)
		print_warning("%s: dtype '%s' is taken as bfloat16, which NumPy saves so", path,
			      array.header.descr);

	*matrix = matrix_create(type, array.count / row.width, row.width);
	for (size_t i = 0; i < array.count; i++)
		copy_element(&array, i, (char *)matrix->data + i * array.size);
	return STATUS_OK;
}

static double number_at(const struct array *array, size_t index)
{
	const u32 unused_bits = 64 - 8 * array->size;
	union { u64 bits; float single; double wide; } element = { 0 };

	copy_element(array, index, &element);
	if (array->kind == 'f')
		return array->size == sizeof(float) ? element.single : element.wide;
	if (array->kind == 'u')
		return element.bits;
	return (s64)(element.bits << unused_bits) >> unused_bits;
}

int npy_parse_ids(const char *path, const char *data, size_t size, u32 vocabulary, u32 **ids,
		  u32 *count)
{
	struct array array;

	*ids = NULL;
	if (open_array(&array, path, data, size))
		return STATUS_FAILED;
	/* numpy.loadtxt() gives float64. float16 has already rounded any id past 2048. */
	if (array.kind != 'i' && array.kind != 'u' && (array.kind != 'f' || array.size < 4))
		return fail_for_type(&array, "token ids are integers, which a tokenizer gives");
	if (measure(&array, size))
		return STATUS_FAILED;
	if (array.axes > 1)
		return fail("%s: the shape is [%s]; expected one sequence of token ids", path,
			    array.shape_text);
	if (array.count > NPY_MAX_IDS)
		return fail("%s: %zu ids; the limit is %u", path, array.count, NPY_MAX_IDS);

	*count = array.count;
	*ids = xcalloc(array.count, sizeof(**ids));
	for (size_t i = 0; i < array.count; i++) {
		const double id = number_at(&array, i);

		if (!(id >= 0 && id < vocabulary && id == floor(id)))
			return fail("%s: token %zu is %.10g, and the model's ids are 0 to %u", path,
				    i, id, vocabulary - 1);
		(*ids)[i] = id;
	}
	return STATUS_OK;
}

int npy_read_rows(const char *path, struct npy_row row, struct matrix *matrix)
{
	size_t size;
	char *data;
	int status = read_file(path, MAX_FILE_SIZE, &data, &size) ?:
		     npy_parse_rows(path, data, size, row, matrix);

	free(data);
	return status;
}

int npy_read_ids(const char *path, u32 vocabulary, u32 **ids, u32 *count)
{
	size_t size;
	char *data;
	int status;

	*ids = NULL;
	status = read_file(path, 2 * NPY_MAX_IDS * sizeof(u64), &data, &size) ?:
		 npy_parse_ids(path, data, size, vocabulary, ids, count);
	free(data);
	return status;
}
