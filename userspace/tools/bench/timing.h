/* SPDX-License-Identifier: MIT */
/* Timing repeated work. Failures are returned as libsalvo's are. */
#ifndef SALVO_BENCH_TIMING_H
#define SALVO_BENCH_TIMING_H

#include "kernel_shim.h"
#include "salvo.h"

/* In seconds, for one step. */
struct timing {
	double median;
	double least;
	/* The mean that the calling thread spent on a CPU, in the kernel too. */
	double cpu;
	/* Of a chain. */
	u32 tasks;
};

/* Call @step once unmeasured, and then for about @seconds but, if short, at least three times. */
int time_steps(int (*step)(void *context), void *context, double seconds, struct timing *timing);

/* Time the job of @count adds, each of the one before, in the device's present dispatch mode. */
int time_adds(struct salvo_device *device, u32 count, u32 rows, u32 columns, double seconds,
	      struct timing *timing);

#endif
