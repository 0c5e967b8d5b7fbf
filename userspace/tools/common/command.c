// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "command.h"
#include "message.h"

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
