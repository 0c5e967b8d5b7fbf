// SPDX-License-Identifier: MIT
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "tools/common/alloc.h"
#include "tools/formats/safetensors.h"

static void load_each(const struct safetensors *tensors, size_t file_size)
{
	const char *name;
	json_t *entry;

	json_object_foreach(tensors->header, name, entry) {
		json_t *shape = json_object_get(entry, "shape");
		size_t axes = json_array_size(shape);
		u32 rows = axes > 1 ? json_integer_value(json_array_get(shape, 0)) : 0;
		u32 columns = json_integer_value(json_array_get(shape, axes - 1));
		struct stored_matrix stored;
		struct matrix matrix = { 0 };

		if (!safetensors_find(tensors, name, rows, columns ?: 1, &stored) &&
		    !stored_matrix_read(&stored, 0, stored.rows, &matrix))
			assert((size_t)matrix.rows * matrix.columns * 2 < file_size);
		matrix_free(&matrix);
	}
}

static void read_all(const void *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	struct safetensors tensors;

	if (!file)
		return;
	if (!safetensors_open(&tensors, "input", file))
		load_each(&tensors, size);
	safetensors_close(&tensors);
}

/* Few mutations keep the length field true, so also try the first line as the header. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const u8 *newline = memchr(data, '\n', size);
	u64 *framed = xcalloc(sizeof(*framed) + size, 1);

	read_all(data, size);
	*framed = newline ? (size_t)(newline + 1 - data) : size;
	memcpy(framed + 1, data, size);
	read_all(framed, sizeof(*framed) + size);
	free(framed);
	return 0;
}
