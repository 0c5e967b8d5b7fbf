// SPDX-License-Identifier: MIT
/* Random signs, and then a Hadamard transform. */
#include "rotation.h"

#include <math.h>

#include "device/error.h"

#define LANES		4U
#define quad float __attribute__((__vector_size__(LANES * sizeof(float))))

/* So many columns of a tall matrix stay in the CPU's cache. */
#define STRIP_COLUMNS	32U

int rotation_init(struct rotation *rotation, u32 width)
{
	u32 block = BIT(31 - __builtin_clz(width));
	u64 state = 1;

	*rotation = (struct rotation){ width, block, zalloc(sizeof(float) * 2 * block) };
	for (u32 i = 0; rotation->signs && i < 2 * block; i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		rotation->signs[i] = (state >> 63 ? -1.0f : 1.0f) / sqrtf((float)block);
	}
	return rotation->signs ? 0 : -1;
}

void rotation_free(struct rotation *rotation)
{
	free(rotation->signs);
}

#define MIX_FOUR(type, a, b, c, d) do {						\
	type first_sum = (a) + (b), first_gap = (a) - (b);			\
	type second_sum = (c) + (d), second_gap = (c) - (d);			\
	(a) = first_sum + second_sum;						\
	(b) = first_gap + second_gap;						\
	(c) = first_sum - second_sum;						\
	(d) = first_gap - second_gap;						\
} while (0)

struct unaligned_quad {
	quad value;
} __packed;

#define QUAD_AT(data, index)	(((struct unaligned_quad *)((data) + (index)))->value)

static inline void mix_items(float *data, size_t step, u32 width)
{
	for (size_t at = 0; at < width; at += LANES)
		MIX_FOUR(quad, QUAD_AT(data, at), QUAD_AT(data, at + step),
			 QUAD_AT(data, at + 2 * step), QUAD_AT(data, at + 3 * step));
}

/* Of @count items that are @stride floats apart, each of @width floats. */
static __always_inline void hadamard(float *data, u32 count, size_t stride, u32 width)
{
	u32 span;

	for (span = 1; 4 * span <= count; span *= 4)
		for (size_t first = 0; first < count; first += 4 * span)
			for (size_t i = first; i < first + span; i++)
				mix_items(data + i * stride, span * stride, width);
	for (u32 i = 0; span < count && i < span; i++) {
		for (size_t at = i * stride; at < i * stride + width; at += LANES) {
			quad second = QUAD_AT(data, at + span * stride);

			QUAD_AT(data, at + span * stride) = QUAD_AT(data, at) - second;
			QUAD_AT(data, at) += second;
		}
	}
}

static void flip_row(float *restrict row, const float *restrict signs, u32 count)
{
	for (u32 i = 0; i < count; i++)
		row[i] *= signs[i];
}

static u32 rounds(const struct rotation *rotation)
{
	return rotation->block < rotation->width ? 2 : 1;
}

void rotate_row(const struct rotation *rotation, float *row, bool back)
{
	u32 block = rotation->block;

	for (u32 i = 0; i < rounds(rotation); i++) {
		size_t round = back ? rounds(rotation) - 1 - i : i;
		float *data = row + round * (rotation->width - block);

		if (!back)
			flip_row(data, rotation->signs + round * block, block);
		for (size_t at = 0; at < block; at += LANES)
			MIX_FOUR(float, data[at], data[at + 1], data[at + 2], data[at + 3]);
		hadamard(data, block / LANES, LANES, LANES);
		if (back)
			flip_row(data, rotation->signs + round * block, block);
	}
}

static void flip_rows(float *data, size_t stride, u32 width, const float *signs, u32 count)
{
	for (size_t i = 0; i < count; i++)
		for (size_t at = i * stride; at < i * stride + width; at += LANES)
			QUAD_AT(data, at) *= signs[i];
}

void rotate_columns(const struct rotation *rotation, float *matrix, size_t stride, u32 columns,
		    bool back)
{
	u32 block = rotation->block;

	for (u32 column = 0; column < columns; column += STRIP_COLUMNS) {
		u32 width = min(STRIP_COLUMNS, columns - column);

		for (u32 i = 0; i < rounds(rotation); i++) {
			size_t round = back ? rounds(rotation) - 1 - i : i;
			float *data = matrix + column + round * (rotation->width - block) * stride;

			if (!back)
				flip_rows(data, stride, width, rotation->signs + round * block,
					  block);
			hadamard(data, block, stride, width);
			if (back)
				flip_rows(data, stride, width, rotation->signs + round * block,
					  block);
		}
	}
}
