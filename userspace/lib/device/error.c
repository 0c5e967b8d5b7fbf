// SPDX-License-Identifier: MIT
#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "salvo.h"

#define MAX_STRUCT_SIZE		4096

static _Thread_local char message[ERROR_SIZE];
static _Thread_local int message_code;

const char *salvo_version(void)
{
	return SALVO_VERSION;
}

const char *salvo_last_error(void)
{
	return message[0] ? message : "no error";
}

void error_set(int code, const char *format, ...)
{
	char text[ERROR_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(message, text, strlen(text) + 1);
	message_code = code;
	errno = code;
}

void error_repeat(const char *argument)
{
	if (message[0])
		errno = message_code;
	else
		error_set(EINVAL, "%s is NULL", argument);
}

void error_set_errno(const char *what)
{
	error_set(errno, "%s: %m", what);
}

void *zalloc(size_t size)
{
	void *memory = calloc(1, size ?: 1);

	return memory ?: fail_null(ENOMEM, "out of memory");
}

int copy_sized(void *to, size_t size, const void *from, const char *name)
{
	return copy_grown(to, size, size, from, name);
}

int copy_grown(void *to, size_t size, size_t first_size, const void *from, const char *name)
{
	const u8 *bytes = from;
	size_t given;

	if (!from)
		return fail(EINVAL, "struct %s is missing", name);
	memcpy(&given, from, sizeof(given));
	if (given < first_size || given > MAX_STRUCT_SIZE)
		return fail(EINVAL, "struct %s has size %zu; set it to its sizeof", name, given);
	for (size_t i = size; i < given; i++)
		if (bytes[i])
			return fail(E2BIG, "struct %s uses a field that libsalvo %s lacks", name,
				    SALVO_VERSION);
	memset(to, 0, size);
	memcpy(to, from, min(given, size));
	return 0;
}
