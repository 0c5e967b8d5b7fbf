/* SPDX-License-Identifier: MIT */
/* The tables of salvo selftest: chains with known answers, linked and stepped. */
#ifndef SALVO_SELFTEST_CHECKS_H
#define SALVO_SELFTEST_CHECKS_H

#include "kernel_shim.h"
#include "salvo.h"

/* The tables' columns. */
enum { LINKED, STEPPED, MODES };

struct selftest {
	struct salvo_device *device;
	bool skips[MODES];
	u32 failures[MODES];
	bool flushes_subnormals;
	/* If not NULL, the name of the one check to run, and whether there was such a check. */
	const char *only;
	bool found;
};

/* From the safest to the riskiest. */
void check_first_job(struct selftest *test);
void check_operations(struct selftest *test);
void check_cores(struct selftest *test);
void check_open_points(struct selftest *test);

#endif
