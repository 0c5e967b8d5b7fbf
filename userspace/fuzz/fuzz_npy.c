// SPDX-License-Identifier: MIT
#include <assert.h>
#include <stdlib.h>

#include "fuzz.h"
#include "tools/formats/npy.h"

#define VOCABULARY 1000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct npy_row rows[] = { { 1, 0 }, { 2, 0 }, { 3, 0 }, { 4, 2 } };
	struct matrix matrix;
	u32 *ids, count;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (npy_parse_rows("input", (const char *)data, size, rows[i], &matrix))
			continue;
		assert(matrix.rows && matrix.columns == rows[i].width);
		assert((size_t)matrix.rows * matrix.columns * element_size(matrix.type) < size);
		matrix_free(&matrix);
	}
	if (!npy_parse_ids("input", (const char *)data, size, VOCABULARY, &ids, &count))
		assert(count && count < size && ids[count - 1] < VOCABULARY);
	free(ids);
	return 0;
}
