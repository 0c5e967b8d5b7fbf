/* SPDX-License-Identifier: MIT */
/* Telling the kinds of file that hold command words apart, by their content. */
#ifndef SALVO_TRACE_SNIFF_H
#define SALVO_TRACE_SNIFF_H

#include "input.h"

enum file_format {
	FORMAT_TRACE,
	FORMAT_LOG,
	FORMAT_HEX,
	FORMAT_RAW,
	/* Its start shows nothing. A log may begin with any amount of a server's own output. */
	FORMAT_OTHER_TEXT,
};

/* Consumes nothing. Returns 0, or -1 with a message if the file is empty or plainly not @wanted. */
int sniff(struct input *input, enum file_format *format, const char *wanted);

#endif
