// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "draft.h"

bool draft_refuse(struct draft *draft, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(draft->plan->refusal, sizeof(draft->plan->refusal), format, args);
	va_end(args);
	return false;
}

void draft_say(char line[PLAN_TEXT], const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(line, PLAN_TEXT, format, args);
	va_end(args);
}
