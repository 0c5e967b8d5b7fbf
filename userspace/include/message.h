/* SPDX-License-Identifier: MIT */
/* Messages for the terminal. */
#ifndef SALVO_MESSAGE_H
#define SALVO_MESSAGE_H

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#ifndef __printf
#define __printf(text, first)	__attribute__((__format__(printf, text, first)))
#endif

/* One line on standard error. It may quote a file, which must not send control codes. */
static inline __printf(2, 0) void print_message(const char *speaker, const char *format,
						va_list args)
{
	char message[2 * PATH_MAX];

	vsnprintf(message, sizeof(message), format, args);
	for (char *c = message; *c; c++)
		if (iscntrl((unsigned char)*c) && *c != '\n' && *c != '\t')
			*c = '?';
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", speaker, message);
}

#endif
