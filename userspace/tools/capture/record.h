/* SPDX-License-Identifier: MIT */
/* The traced process's end of the ring. The caller holds the capture lock unless it says so. */
#ifndef SALVO_CAPTURE_RECORD_H
#define SALVO_CAPTURE_RECORD_H

#include "tools/trace/format.h"

/* Join the trace that the environment names. Returns false if it names one out of reach. */
bool record_attach(void);

/* Both need no lock. */
bool recording(void);
bool recording_buffers(void);

/* End the whole trace for want of memory: a trace with a silent gap would mislead. */
void record_out_of_memory(void);

/* A number that no other object in the trace has. */
u64 record_new_id(void);

/* Zero-padded room for a payload, or NULL. It lasts until the next call. */
void *record_start(size_t size);
/* Send the first @size bytes of that room. */
void record_finish(enum trace_type type, size_t size);
void record_write(enum trace_type type, const void *payload, size_t size);

/* Keep other processes' records out until record_end_submit(). Returns the submit's number. */
u64 record_begin_submit(void);
void record_end_submit(void);

#endif
