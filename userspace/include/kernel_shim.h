/* SPDX-License-Identifier: MIT */
/* The kernel's small helpers, for shared driver files and for userspace in the same style. */
#ifndef SALVO_KERNEL_SHIM_H
#define SALVO_KERNEL_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX

#define __ffs(word)		__builtin_ctzl(word)
#define BIT(n)			(1U << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define GENMASK(high, low)	((2U << (high)) - (1U << (low)))
#define GENMASK_ULL(high, low)	((2ULL << (high)) - (1ULL << (low)))
#define FIELD_GET(mask, word)	(((word) & (mask)) >> __builtin_ctzll(mask))
#define FIELD_PREP(mask, value)	(((__typeof__(mask))(value) << __builtin_ctzll(mask)) & (mask))

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
/* Macros, so that they can size an array. */
#define DIV_ROUND_UP(n, d)	(((n) - 1 + (d)) / (d))
#define ALIGN(n, step)		(DIV_ROUND_UP(n, step) * (step))
#define IS_ALIGNED(n, step)	((n) % (step) == 0)

#define min(a, b) ({ __auto_type min_a = (a); __auto_type min_b = (b); \
		     min_a < min_b ? min_a : min_b; })
#define max(a, b) ({ __auto_type max_a = (a); __auto_type max_b = (b); \
		     max_a > max_b ? max_a : max_b; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))

#define check_add_overflow	__builtin_add_overflow
#define check_mul_overflow	__builtin_mul_overflow

#define __printf(text, first)	__attribute__((__format__(printf, text, first)))
#define __maybe_unused		__attribute__((__unused__))
#define __packed		__attribute__((__packed__))

#endif
