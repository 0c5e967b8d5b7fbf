// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "command.h"

static __printf(2, 0) void print_message(const char *prefix, const char *format, va_list args)
{
	char message[2 * PATH_MAX];

	vsnprintf(message, sizeof(message), format, args);
	/* It may quote a file, which must not reach the terminal as control codes. */
	for (char *c = message; *c; c++)
		if (iscntrl((unsigned char)*c) && *c != '\n' && *c != '\t')
			*c = '?';
	fflush(stdout);
	fprintf(stderr, "%s: %s\n", prefix, message);
}

void print_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("warning", format, args);
	va_end(args);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("salvo", format, args);
	va_end(args);
	return STATUS_FAILED;
}

int usage_error(const char *usage, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message("salvo", format, args);
	va_end(args);
	fputs(usage, stderr);
	return STATUS_USAGE;
}
