// SPDX-License-Identifier: MIT
#include <math.h>

#include "half.h"
#include "seeded.h"

#define STEP		0x9e3779b97f4a7c15
#define PICKS_PER_STEP	6

/* SplitMix64 */
u64 seeded_bits(u64 *state)
{
	u64 bits = *state += STEP;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

/* The sum of three uniform values in [-1, 1) has a deviation of 1. */
static float bell(u64 bits)
{
	return (float)((s16)bits + (s16)(bits >> 16) + (s16)(bits >> 32)) / 32768;
}

/* Picking from a table keeps floating point, which emulators do slowly, out of the loops. */
static void make_levels(u64 *state, enum element_type type, struct spread spread, u16 *levels)
{
	for (size_t i = 0; i < SEEDED_LEVELS; i += 2) {
		float offset = spread.deviation * bell(seeded_bits(state));

		for (size_t side = 0; side < 2; side++) {
			float value = side ? spread.mean + offset : spread.mean - offset;

			levels[i + side] = type == ELEMENT_F16 ? half_from_float(value) :
								 float_to_bits(value) >> 16;
		}
	}
}

struct matrix seeded_matrix(u64 *state, enum element_type type, u32 rows, u32 columns, float mean,
			    float deviation)
{
	struct matrix matrix = matrix_create(type, rows, columns);
	u16 levels[SEEDED_LEVELS], *data = matrix.data;

	make_levels(state, type, (struct spread){ mean, deviation }, levels);
	for (size_t i = 0; i < (size_t)rows * columns; i++)
		data[i] = levels[seeded_bits(state) % SEEDED_LEVELS];
	return matrix;
}

struct spread seeded_spread(const struct model_config *config, enum tensor_id id)
{
	const struct tensor_shape shape = tensor_shape(config, id);

	if (shape.rows)
		return (struct spread){ 0, 1 / sqrtf(shape.columns) };
	return (struct spread){ strstr(tensor_name(id), "norm") ? 1 : 0, 0.25f };
}

void seeded_rows_init(struct seeded_rows *rows, u64 state, u32 columns, struct spread spread)
{
	make_levels(&state, ELEMENT_BF16, spread, rows->levels);
	rows->state = state;
	rows->columns = columns;
}

struct matrix seeded_rows_make(const struct seeded_rows *rows, u32 first, u32 count)
{
	struct matrix matrix = matrix_create(ELEMENT_BF16, count, rows->columns);
	u64 state = rows->state + STEP * first * DIV_ROUND_UP(rows->columns, PICKS_PER_STEP);
	u16 *data = matrix.data;

	for (u32 row = 0; row < count; row++) {
		for (const u16 *end = data + rows->columns; data < end;) {
			u64 bits = seeded_bits(&state);

			for (u32 left = min_t(size_t, end - data, PICKS_PER_STEP); left; left--) {
				*data++ = rows->levels[bits % SEEDED_LEVELS];
				bits /= SEEDED_LEVELS;
			}
		}
	}
	return matrix;
}
