// SPDX-License-Identifier: MIT
#include "half.h"
#include "seeded.h"

#define LEVELS 1024

/* SplitMix64 */
u64 seeded_bits(u64 *state)
{
	u64 bits = *state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

/* The sum of three uniform values in [-1, 1) has a deviation of 1. */
static float bell(u64 bits)
{
	return (float)((s16)bits + (s16)(bits >> 16) + (s16)(bits >> 32)) / 32768;
}

struct matrix seeded_matrix(u64 *state, enum element_type type, u32 rows, u32 columns, float mean,
			    float deviation)
{
	struct matrix matrix = matrix_create(type, rows, columns);
	u16 levels[LEVELS], *data = matrix.data;

	/* Picking from a table keeps floating point, which emulators do slowly, out of the loop. */
	for (size_t i = 0; i < LEVELS; i += 2) {
		float offset = deviation * bell(seeded_bits(state));

		for (size_t side = 0; side < 2; side++) {
			float value = side ? mean + offset : mean - offset;

			levels[i + side] = type == ELEMENT_F16 ? half_from_float(value) :
								 float_to_bits(value) >> 16;
		}
	}
	for (size_t i = 0; i < (size_t)rows * columns; i++)
		data[i] = levels[seeded_bits(state) % LEVELS];
	return matrix;
}
