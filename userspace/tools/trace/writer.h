/* SPDX-License-Identifier: MIT */
/* The end of the ring that "salvo trace" holds: it moves records into the file. */
#ifndef SALVO_TRACE_WRITER_H
#define SALVO_TRACE_WRITER_H

#include "format.h"
#include "ring.h"

struct writer {
	const char *path;
	int file;
	int ring_fd;
	struct ring *ring;
	/* Our own copies, since a traced program can scribble on the ring. */
	u32 size;
	u64 tail;
	bool failed;
};

/* Create the ring and the file. Returns an enum exit_status. */
int writer_open(struct writer *writer, const char *path, bool with_buffers);
/* The value for RING_VARIABLE, to free(). */
char *writer_address(const struct writer *writer);
/* Wait a moment for records, and write those that have come. */
void writer_poll(struct writer *writer);
/* Without an @end, readers will say that the trace is cut short. */
void writer_close(struct writer *writer, const struct trace_end *end);

#endif
