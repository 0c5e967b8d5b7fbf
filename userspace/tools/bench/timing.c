// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "timing.h"
#include "tools/common/alloc.h"
#include "tools/common/clock.h"

#define MIN_STEPS	3
/* A step this long is steady enough to be timed once. */
#define LONG_STEP	1.0
#define MAX_STEPS	100000

static int by_value(const void *left, const void *right)
{
	const double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

int time_steps(int (*step)(void *context), void *context, double seconds, struct timing *timing)
{
	double *times = xcalloc(MAX_STEPS, sizeof(*times));
	int result = step(context);
	const double cpu_start = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	double now = clock_seconds(CLOCK_MONOTONIC);
	const double end = now + seconds;
	u32 steps = 0, wanted = MIN_STEPS;

	while (!result && steps < MAX_STEPS && (steps < wanted || now < end)) {
		const double start = now;

		result = step(context);
		now = clock_seconds(CLOCK_MONOTONIC);
		times[steps++] = now - start;
		if (now - start > LONG_STEP)
			wanted = 1;
	}
	if (!result) {
		timing->cpu = (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start) / steps;
		qsort(times, steps, sizeof(*times), by_value);
		timing->median = times[steps / 2];
		timing->least = times[0];
	}
	free(times);
	return result;
}

static int run_chain(void *chain)
{
	return salvo_chain_run(chain);
}

int time_adds(struct salvo_device *device, u32 count, u32 rows, u32 columns, double seconds,
	      struct timing *timing)
{
	struct salvo_chain *chain = salvo_chain_create(device, rows);
	struct salvo_tensor *x, *sum;
	int result;

	if (!chain)
		return -1;
	x = salvo_chain_input(chain, SALVO_F16, columns);
	for (sum = x; count; count--)
		sum = salvo_chain_add(chain, sum, x);
	salvo_chain_output(chain, sum);
	result = salvo_chain_compile(chain, NULL) ?: time_steps(run_chain, chain, seconds, timing);
	if (!result)
		timing->tasks = salvo_chain_get_info(chain)->tasks;
	salvo_chain_destroy(chain);
	return result;
}
