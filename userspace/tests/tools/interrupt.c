// SPDX-License-Identifier: MIT
/* Preloaded with INTERRUPT="CALL SIGNAL", it signals in the second such call on an output. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void count_call(const char *call)
{
	const char *wanted = getenv("INTERRUPT");
	static int calls;

	if (wanted && !strncmp(wanted, call, strlen(call)) && ++calls == 2)
		kill(getpid(), atoi(wanted + strlen(call)));
}

int rename(const char *from, const char *to)
{
	int (*next)(const char *from, const char *to) = dlsym(RTLD_NEXT, "rename");

	count_call("rename");
	return next(from, to);
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *file)
{
	__typeof__(fwrite) *next = dlsym(RTLD_NEXT, "fwrite");

	if (size > 6 && !memcmp(data, "\x93NUMPY", 6))
		count_call("fwrite");
	return next(data, size, count, file);
}
