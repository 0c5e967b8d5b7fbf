/* SPDX-License-Identifier: MIT */
/* The lines that every part's report has. */
#ifndef SALVO_RUN_REPORT_H
#define SALVO_RUN_REPORT_H

#include "request.h"

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

/* Name the device, and set and name the dispatch mode. Returns STATUS_OK, or prints the cause. */
int start_report(struct salvo_device *device, const struct request *request);

void print_source(const struct request *request);
void print_shape(const struct model_config *config, enum model_part part);

/* One line that says that it is an estimate, for @tokens tokens. */
void print_estimate(double microseconds, u32 tokens);

#endif
