// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "json_file.h"
#include "safetensors.h"
#include "tools/common/alloc.h"
#include "tools/common/file_kind.h"

/* The format's own limit. */
#define MAX_HEADER_SIZE	100000000U

struct entry {
	const char *dtype;
	json_t *shape;
	json_int_t start;
	json_int_t end;
};

static int read_at(const struct safetensors *tensors, u64 offset, void *data, size_t size)
{
	if (!fseeko(tensors->file, offset, SEEK_SET) && fread(data, 1, size, tensors->file) == size)
		return STATUS_OK;
	return fail("%s: %s", tensors->path,
		    feof(tensors->file) ? "it shrank while it was read" : strerror(errno));
}

static int read_entry(const struct safetensors *tensors, const char *name, struct entry *entry)
{
	json_t *value = json_object_get(tensors->header, name);
	json_error_t error;

	if (!value)
		return fail("%s: no tensor named %s", tensors->path, name);
	if (json_unpack_ex(value, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &entry->dtype, "shape",
			   &entry->shape, "data_offsets", &entry->start, &entry->end))
		return fail("%s: the entry of %s is damaged: %s", tensors->path, name, error.text);
	if (entry->start < 0 || entry->end < entry->start)
		return fail("%s: the data_offsets of %s are negative or reversed", tensors->path,
			    name);
	return STATUS_OK;
}

struct extent {
	u64 start;
	u64 end;
	const char *name;
};

static int by_position(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (a->end > b->end) - (a->end < b->end);
}

/* The format has the tensors cover the data exactly, so a wrong offset anywhere shows. */
static int check_cover(const char *path, struct extent *extents, size_t count, u64 size)
{
	u64 end = 0;

	qsort(extents, count, sizeof(*extents), by_position);
	for (size_t i = 0; i < count; end = extents[i++].end)
		if (extents[i].start != end)
			return fail("%s: inconsistent: the data_offsets of %s %s", path,
				    extents[i].name,
				    extents[i].start < end ? "overlap another's" : "leave a gap");
	if (end != size)
		return fail("%s: %s: the tensors take %" PRIu64 " bytes, and the file has %" PRIu64,
			    path, end > size ? "truncated" : "inconsistent", end, size);
	return STATUS_OK;
}

static int check_entries(const struct safetensors *tensors, u64 data_size)
{
	struct extent *extents = xcalloc(json_object_size(tensors->header), sizeof(*extents));
	int status = STATUS_OK;
	size_t count = 0;
	const char *name;
	json_t *value;

	json_object_foreach(tensors->header, name, value) {
		struct entry entry = { 0 };

		status = read_entry(tensors, name, &entry);
		if (status)
			break;
		extents[count++] = (struct extent){ entry.start, entry.end, name };
	}
	status = status ?: check_cover(tensors->path, extents, count, data_size);
	free(extents);
	return status;
}

static int read_header(struct safetensors *tensors, u64 file_size)
{
	const size_t head_size = min_t(u64, file_size, FILE_KIND_HEAD);
	const char *path = tensors->path;
	char head[FILE_KIND_HEAD] = "", *text;
	u64 length;

	if (read_at(tensors, 0, head, head_size))
		return STATUS_FAILED;
	memcpy(&length, head, sizeof(length));
	length = le64toh(length);
	if (head_size >= sizeof(length) && !length)
		return fail("%s: it starts with zeros, as an unfinished download may", path);
	if (!file_size || length > MAX_HEADER_SIZE)
		return fail_wrong_kind(path, head, head_size, "a safetensors file");
	tensors->data_start = sizeof(length) + length;
	if (tensors->data_start > file_size)
		return fail("%s: truncated in its header", path);

	text = xcalloc(length, 1);
	if (!read_at(tensors, sizeof(length), text, length))
		tensors->header = json_parse_strictly(path, text, length);
	free(text);
	if (!tensors->header)
		return STATUS_FAILED;
	json_object_del(tensors->header, "__metadata__");
	return check_entries(tensors, file_size - tensors->data_start);
}

int safetensors_open(struct safetensors *tensors, const char *path, FILE *file)
{
	*tensors = (struct safetensors){ .path = xasprintf("%s", path), .file = file };
	if (fseeko(file, 0, SEEK_END))
		return fail("%s: %s", path, strerror(errno));
	return read_header(tensors, ftello(file));
}

void safetensors_close(struct safetensors *tensors)
{
	if (tensors->file)
		fclose(tensors->file);
	json_decref(tensors->header);
	free(tensors->path);
	*tensors = (struct safetensors){ 0 };
}

static int check_shape(const char *path, const char *name, json_t *shape, u32 rows, u32 columns)
{
	json_t *wanted = rows ? json_pack("[II]", (json_int_t)rows, (json_int_t)columns) :
				json_pack("[I]", (json_int_t)columns);
	int status = STATUS_OK;

	if (!json_equal(shape, wanted)) {
		char *has = json_dumps(shape, JSON_ENCODE_ANY), *needs = json_dumps(wanted, 0);

		status = fail("%s: %s has the shape %s, but config.json implies %s", path, name,
			      has, needs);
		free(has);
		free(needs);
	}
	json_decref(wanted);
	return status;
}

int safetensors_find(const struct safetensors *tensors, const char *name, u32 rows, u32 columns,
		     struct stored_matrix *stored)
{
	static const char * const dtypes[] = {
		[ELEMENT_F16] = "F16", [ELEMENT_BF16] = "BF16", [ELEMENT_F32] = "F32",
	};
	struct entry entry = { .dtype = "" };
	size_t type = 0, size;

	if (read_entry(tensors, name, &entry))
		return STATUS_FAILED;
	while (type < ARRAY_SIZE(dtypes) && strcmp(entry.dtype, dtypes[type]) != 0)
		type++;
	if (type == ARRAY_SIZE(dtypes))
		return fail("%s: %s has the dtype %s; only BF16, F16 and F32 are supported",
			    tensors->path, name, entry.dtype);
	if (check_shape(tensors->path, name, entry.shape, rows, columns))
		return STATUS_FAILED;

	rows = rows ?: 1;
	if (check_mul_overflow((u64)rows * columns, element_size(type), &size) ||
	    size != (u64)(entry.end - entry.start))
		return fail("%s: inconsistent: the data_offsets of %s do not fit its shape",
			    tensors->path, name);
	*stored = (struct stored_matrix){
		tensors, tensors->data_start + entry.start, type, rows, columns
	};
	return STATUS_OK;
}

int stored_matrix_read(const struct stored_matrix *stored, u32 first, u32 count,
		       struct matrix *matrix)
{
	const size_t row_size = stored->columns * element_size(stored->type);

	*matrix = matrix_create(stored->type, count, stored->columns);
	return read_at(stored->source, stored->offset + first * row_size, matrix->data,
		       count * row_size);
}
