/* SPDX-License-Identifier: MIT */
/* A sign of life on standard error, for work that takes more than a few seconds. */
#ifndef SALVO_PROGRESS_H
#define SALVO_PROGRESS_H

#include "kernel_shim.h"

struct progress {
	const char *what;
	u64 total;
	u64 done;
	double due;
	bool shown;
};

struct progress progress_start(const char *what, u64 total);
void progress_add(struct progress *progress, u64 amount);

/* Clears the line on a terminal. */
void progress_end(struct progress *progress);

#endif
