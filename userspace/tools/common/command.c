// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "command.h"

static __printf(1, 0) void print_error(const char *format, va_list args)
{
	fflush(stdout);
	fputs("salvo: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_error(format, args);
	va_end(args);
	return STATUS_FAILED;
}

int usage_error(const char *usage, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_error(format, args);
	va_end(args);
	fputs(usage, stderr);
	return STATUS_USAGE;
}
