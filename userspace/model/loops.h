/* SPDX-License-Identifier: MIT */
/* The loops that take most of the model's time. Every version of them gives the same bits. */
#ifndef NPU_LOOPS_H
#define NPU_LOOPS_H

#include "kernel_shim.h"

/* The MAC array sums this many channels at a time, but half as many in tf32. */
#define MAC_RUN		32U
#define FLOAT_KERNELS	16U
/* Processors differ in the NaNs that they make, so the model writes only this one. */
#define QUIET_NAN	0x7fc00000U

#define CACHE_LINE	64U
#define prefetch(at)	__builtin_prefetch(at, 0, 2)

/* With GCC on x86, also build a plain loop for AVX2. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((__target_clones__("avx2", "default")))
#else
#define VECTORISED
#endif

/* Each of @pixels adds one run of products to its FLOAT_KERNELS @sums. */
struct float_mac {
	float *sums;
	/* Pixel p finds its @run inputs at @features + @sources[p] * @run. */
	const double *features;
	const u32 *sources;
	u32 pixels, run;
};

/* Each of @pixels adds @runs runs of products to the first @kernels of its @lanes @sums. */
struct integer_mac {
	s32 *sums;
	/* Pixel p finds its inputs at @features + @sources[p] * @channels. */
	const s16 *features;
	const u32 *sources;
	u32 pixels, channels, lanes;
	/* A run is @kernels rows of @width weights, 16 or 32, and the next is @run_pitch on. */
	const s8 *weights;
	u32 kernels, width, runs, run_pitch;
	/* Worth prefetching meanwhile, as far as the weights reach. Never read. */
	const u8 *ahead;
};

/* Counts are multiples of eight. */
struct loops {
	void (*widen)(float *out, const u16 *in, size_t count);
	/* Runs of MAC_RUN, which end up @pitch apart. */
	void (*widen_runs)(double *out, size_t pitch, const u16 *in, size_t runs);
	void (*narrow)(u16 *out, const float *in, size_t count);
	/* @weights has a row of MAC_RUN for each kernel. */
	void (*mac_fp16)(const struct float_mac *mac, const u16 *weights);
	void (*mac_integer)(const struct integer_mac *mac);
	/* Replace each index by its entry in the LUT, or by the entry at the nearer end. */
	void (*interpolate)(s32 *values, size_t count, const s16 *tables);
};

/* loops_portable.c */
extern const struct loops portable_loops;
void mac_float(const struct float_mac *mac, const float *weights);

/* loops_avx2.c: the fastest that this processor can run. */
const struct loops *best_loops(void);

#endif
