// SPDX-License-Identifier: MIT
#include "calls.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <drm/salvo_accel.h>

_Thread_local u32 ioctls, allocations;
u32 programs_to_refuse;

#pragma GCC visibility push(default)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	allocations++;
	return __libc_realloc(memory, size);
}

int ioctl(int fd, unsigned long request, ...)
{
	u32 before = allocations;
	__typeof__(ioctl) (*next) = dlsym(RTLD_NEXT, "ioctl");
	va_list args;
	int result;

	if (programs_to_refuse && (u32)request == DRM_IOCTL_SALVO_PROGRAM_CREATE) {
		programs_to_refuse--;
		errno = E2BIG;
		return -1;
	}
	va_start(args, request);
	result = next(fd, request, va_arg(args, void *));
	va_end(args);
	allocations = before;
	ioctls++;
	return result;
}

#pragma GCC visibility pop
