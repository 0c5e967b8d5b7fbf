// SPDX-License-Identifier: MIT
#include <assert.h>

#include "fuzz.h"
#include "tools/formats/npy.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct matrix matrix;

	if (npy_parse("input", (const char *)data, size, &matrix))
		return 0;
	assert(matrix.rows && matrix.columns);
	assert((size_t)matrix.rows * matrix.columns * element_size(matrix.type) < size);
	matrix_free(&matrix);
	return 0;
}
