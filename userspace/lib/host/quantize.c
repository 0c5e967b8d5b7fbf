// SPDX-License-Identifier: MIT
/* The CPU's share of w8a8. */
#include <math.h>

#include "convert.h"
#include "device/error.h"
#include "half.h"

static inline float load_value(const u8 *row, enum salvo_type type, size_t column)
{
	float value;
	u16 bits;

	if (type == SALVO_F32) {
		memcpy(&value, row + column * sizeof(value), sizeof(value));
		return value;
	}
	memcpy(&bits, row + column * sizeof(bits), sizeof(bits));
	return type == SALVO_F16 ? half_to_float(bits) : float_from_bits((u32)bits << 16);
}

int salvo_quantize(struct salvo_array values, uint32_t rows, uint32_t columns, int8_t *quantized,
		   float *scales)
{
	if (array_check(&values, columns, false, "the array to quantise"))
		return -1;
	for (size_t row = 0; row < rows; row++, quantized += columns) {
		const u8 *from = (const u8 *)values.data + row * values.stride;
		double steps_per_unit;
		u32 peak_bits = 0;
		float peak;

		/* As bits, magnitudes keep their order, and a NaN is the largest. */
		for (size_t i = 0; i < columns; i++)
			peak_bits = max(peak_bits,
					float_to_bits(fabsf(load_value(from, values.type, i))));
		peak = float_from_bits(peak_bits);
		if (!isfinite(peak))
			return fail(ERANGE, "row %zu holds a value that is not finite", row);

		scales[row] = peak / INT8_MAX;
		steps_per_unit = peak ? INT8_MAX / (double)peak : 0;
		for (size_t i = 0; i < columns; i++)
			quantized[i] = (s8)rint(load_value(from, values.type, i) * steps_per_unit);
	}
	return 0;
}

void salvo_dequantize(const int32_t *sums, uint32_t rows, uint32_t columns,
		      const float *row_scales, const float *column_scales, float *values)
{
	for (size_t row = 0; row < rows; row++, sums += columns, values += columns)
		for (size_t i = 0; i < columns; i++)
			values[i] = (float)sums[i] * column_scales[i] * row_scales[row];
}
