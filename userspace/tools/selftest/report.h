/* SPDX-License-Identifier: MIT */
/* The file of salvo selftest --report, and the cases beside it. */
#ifndef SALVO_SELFTEST_REPORT_H
#define SALVO_SELFTEST_REPORT_H

#include "salvo.h"

/*
 * Between these, standard output also goes to @path, and each fflush() reaches the disk. Both
 * return an enum exit_status.
 */
int report_open(const char *path);
int report_close(void);

/* Run the check @name again under the tracer, and keep its jobs. Does nothing without a report. */
void report_keep_case(const char *name, enum salvo_dispatch dispatch);

#endif
