/* SPDX-License-Identifier: MIT */
/* IEEE fp16, held as its bits. Free of branches, so that loops over these functions vectorise. */
#ifndef SALVO_HALF_H
#define SALVO_HALF_H

#include <string.h>

#include "kernel_shim.h"

#define HALF_SIGN	0x8000U
#define HALF_INFINITY	0x7c00U
#define HALF_MAX	65504.0f

static inline u32 float_to_bits(float value)
{
	u32 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static inline float float_from_bits(u32 bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

/* With "?:" the compiler would move the float arithmetic behind a branch. */
static inline u32 select_bits(bool condition, u32 if_true, u32 if_false)
{
	u32 mask = -(u32)condition;

	return (if_true & mask) | (if_false & ~mask);
}

/* Exact. */
static inline float half_to_float(u16 half)
{
	const u32 rebias = (127 - 15) << 23;
	s32 magnitude = half & 0x7fff;
	u32 bits = ((u32)magnitude << 13) + rebias;

	bits += select_bits(magnitude >= (s32)HALF_INFINITY, rebias, 0);
	bits = select_bits(magnitude < 0x400, float_to_bits((float)magnitude / (1 << 24)), bits);
	return float_from_bits(bits | (half & HALF_SIGN) << 16);
}

/* To nearest, ties to even. From 65520 the result is infinite, and a NaN becomes a quiet one. */
static inline u16 half_from_float(float value)
{
	u32 bits = float_to_bits(value);
	s32 magnitude = (s32)(bits & 0x7fffffff);
	u32 odd = (magnitude >> 13) & 1;
	u32 half = ((u32)magnitude - ((127 - 15) << 23) + 0xfff + odd) >> 13;
	/* Floats near 0.5 are as far apart as fp16's subnormals, so the addition rounds. */
	u32 subnormal = float_to_bits(float_from_bits(magnitude) + 0.5f) - float_to_bits(0.5f);

	half = select_bits(magnitude < (127 - 14) << 23, subnormal, half);
	half = select_bits(magnitude >= (127 + 16) << 23, HALF_INFINITY, half);
	half |= select_bits(magnitude > 255 << 23, 0x200, 0);
	return half | ((bits >> 16) & HALF_SIGN);
}

#endif
