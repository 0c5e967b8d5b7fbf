// SPDX-License-Identifier: MIT
/* A buffer against what its case expects. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "case.h"
#include "half.h"

const struct case_dtype_info case_dtypes[CASE_DTYPES] = {
	[CASE_F16] = { "f16", 2 },
	[CASE_F32] = { "f32", 4 },
	[CASE_I32] = { "i32", 4 },
	[CASE_I8] = { "i8", 1 },
};

static double element(enum case_dtype dtype, const u8 *array, size_t index)
{
	u32 bits = 0;

	memcpy(&bits, array + index * case_dtypes[dtype].size, case_dtypes[dtype].size);
	switch (dtype) {
	case CASE_F16:
		return half_to_float(bits);
	case CASE_F32:
		return float_from_bits(bits);
	case CASE_I32:
		return (s32)bits;
	default:
		return (s8)bits;
	}
}

static bool is_close(const struct case_expect *expect, double got, double want)
{
	if (isinf(want))
		return got == want;
	return fabs(got - want) <= expect->abs + expect->rel * fabs(want);
}

bool case_compare(const struct npu_case *loaded, const struct case_expect *expect,
		  const void *memory, struct case_error *error)
{
	size_t count = expect->want.size / case_dtypes[expect->dtype].size;
	size_t compared = 0, wrong = 0, first = 0;

	for (size_t i = 0; i < count; i++) {
		if (expect->mask.size && !expect->mask.data[i])
			continue;
		compared++;
		if (is_close(expect, element(expect->dtype, memory, i),
			     element(expect->dtype, expect->want.data, i)))
			continue;
		if (!wrong++)
			first = i;
	}
	if (wrong)
		snprintf(error->text, sizeof(error->text),
			 "buffer %s: %zu of %zu elements differ; element %zu is %.10g, not %.10g",
			 loaded->buffers.items[expect->buffer].name, wrong, compared, first,
			 element(expect->dtype, memory, first),
			 element(expect->dtype, expect->want.data, first));
	return !wrong;
}
