/* SPDX-License-Identifier: MIT */
/*
 * The shared memory through which traced processes hand their records to "salvo trace". Only that
 * process touches the file, so a traced program holds no descriptor of ours, meets no full disk,
 * makes no system call per record, and loses nothing when it crashes.
 */
#ifndef SALVO_TRACE_RING_H
#define SALVO_TRACE_RING_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "kernel_shim.h"

/* Holds "TOKEN:PATH". The token proves that the path still leads to this run's ring. */
#define RING_VARIABLE	"SALVO_TRACE_RING"

struct ring {
	u64 token;
	/* Differs if the two sides come from different releases or architectures. */
	char version[16];
	u32 header_size;
	u32 size;
	bool with_buffers;

	/* Both are robust. The writer holds @writer for as long as it lives. */
	pthread_mutex_t writer;
	pthread_mutex_t producers;
	sem_t wake_writer;

	/* The errno that stopped the trace, or zero. */
	atomic_int stopped;
	/* Bytes ever put in, and taken out. */
	_Atomic u64 head, tail;
	_Atomic u64 last_id;
	_Atomic u64 submits;
	/* Part of a record that is larger than the ring has gone in. Under @producers. */
	bool mid_record;

	u8 data[];
};

#endif
