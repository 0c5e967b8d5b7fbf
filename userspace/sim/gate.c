// SPDX-License-Identifier: MIT
/* Fences that a test signals when it likes, as sw_sync gives in a kernel. */
#include <stdio.h>
#include <string.h>

#include "sim.h"

static int create_gate(int *fd)
{
	struct fence *fence = fence_create();
	int error = fence_export(fence, fd);

	fence->is_gate = true;
	fence_put(fence);
	return error;
}

static int open_gate(int fd)
{
	struct fence *fence = fence_import(fd);
	bool closed = fence && fence->is_gate;

	if (closed)
		fence_signal(fence, 0);
	fence_put(fence);
	return closed ? 0 : -EBADF;
}

bool gate_control(const char *value, char *reply, size_t size)
{
	int fd = (int)strtol(value, NULL, 10);
	int error = strcmp(value, "new") ? open_gate(fd) : create_gate(&fd);

	if (error)
		snprintf(reply, size, "%s", strerror(-error));
	else
		snprintf(reply, size, "%d", fd);
	return !error;
}
