/* SPDX-License-Identifier: MIT */
/*
 * The trace file; see Documentation/trace-format.rst. Users keep traces, so nothing here may
 * change. New facts go in new flags and new types of record, which older readers skip.
 */
#ifndef SALVO_TRACE_FORMAT_H
#define SALVO_TRACE_FORMAT_H

#include <string.h>

#include "kernel_shim.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "traces are little-endian");

#define TRACE_MAGIC		"\x89SALVO\r\n"
#define TRACE_VERSION		1
#define TRACE_MAX_PAYLOAD	(128U << 20)
#define TRACE_PAGE_SIZE		4096U

struct trace_file_header {
	char magic[8];
	u32 version;
	u32 reserved;
};

enum trace_type {
	TRACE_PROCESS = 1,
	TRACE_SUBMIT = 2,
	TRACE_JOB = 3,
	TRACE_TASK = 4,
	TRACE_BINDINGS = 5,
	TRACE_SUBMIT_END = 6,
	TRACE_RESULT = 7,
	TRACE_PROGRAM = 8,
	TRACE_DATA = 9,
	TRACE_FORGET = 10,
	TRACE_END = 11,
};

struct trace_header {
	/* Of the payload, which is a multiple of 8 bytes. */
	u32 size;
	u16 type;
	/* Tells a damaged size from a file that was cut short. */
	u16 check;
	u64 hash;
};

/* The command line follows, as NUL-terminated strings. */
struct trace_process {
	u32 pid;
	u32 parent;
};

enum trace_driver {
	TRACE_DRIVER_NONE = 0,
	TRACE_DRIVER_VENDOR_DRM = 1,
	TRACE_DRIVER_VENDOR_MISC = 2,
	TRACE_DRIVER_ROCKET = 3,
	TRACE_DRIVER_SALVO = 4,
};

/* The vendor driver's task_base_addr, which moves every data address, is not zero. */
#define TRACE_SUBMIT_REBASED	0x1

/* The ioctl's own argument follows. */
struct trace_submit {
	u64 number;
	u64 time_ns;
	u32 pid;
	u32 thread;
	u32 driver;
	u32 driver_version;
	u32 domain;
	u32 flags;
};

/* The job's tasks are one hardware chain, and not a kick each. */
#define TRACE_JOB_CHAINED	0x1
/* The job's list of tasks could not be read, or not all of it. */
#define TRACE_JOB_UNREAD	0x2
/* Its queue runs the strands of a phase at once. */
#define TRACE_JOB_BORROWS	0x4

struct trace_job {
	/* The TRACE_PROGRAM that it runs, or zero if TRACE_TASK records follow. */
	u64 program;
	/* The cores that may run it; zero for any. */
	u32 core_mask;
	u32 flags;
};

#define TRACE_TASK_UNREAD	0x01
#define TRACE_TASK_CLIPPED	0x02
#define TRACE_TASK_UNLINKED	0x04
#define TRACE_TASK_LINK_DIFFERS	0x08
#define TRACE_TASK_NOT_RUN	0x10

/* The command words follow. */
struct trace_task {
	u32 address;
	u32 flags;
	/* What the descriptor says, where the hardware may follow a link to somewhere else. */
	u32 stated_address;
	u32 stated_count;
	u32 op_index;
	u32 reserved;
};

#define TRACE_ACCESS_READ	0x1
#define TRACE_ACCESS_WRITE	0x2

/* Part of a buffer that a submit may reach. TRACE_BINDINGS is an array of these. */
struct trace_binding {
	/* Zero if the tracer never saw the buffer. */
	u64 buffer;
	u32 offset;
	u32 size;
	/* The IOVA of the buffer's first byte; zero under salvo, which shows none. */
	u32 address;
	u32 access;
};

/* Earlier TRACE_DATA records hold the bound memory as this submit found it. */
#define TRACE_SUBMIT_END_INPUTS	0x1

struct trace_submit_end {
	u32 flags;
	u32 reserved;
};

/* Earlier TRACE_DATA records hold the bound memory as this submit left it. */
#define TRACE_RESULT_OUTPUTS	0x1
/* A struct drm_salvo_refusal (48 bytes) follows, from salvo's node for rocket's programs. */
#define TRACE_RESULT_REFUSAL	0x2

struct trace_result {
	u64 number;
	u32 error;
	u32 flags;
};

/* The words, struct drm_salvo_reloc and struct drm_salvo_slot (8, 8 and 16 bytes) follow. */
struct trace_program {
	u64 id;
	u32 word_count;
	u32 reloc_count;
	u32 slot_count;
	u32 dispatch;
};

/* Whole pages follow. A page that no record gives is zero. */
struct trace_data {
	u64 buffer;
	u64 offset;
};

struct trace_forget {
	u64 id;
};

struct trace_end {
	u32 exit_status;
	u32 signal;
};

/* For a tsearch() tree of structures that start with their id. */
static inline int compare_ids(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

static inline u16 trace_header_check(const struct trace_header *header)
{
	return ~(header->size ^ header->size >> 16 ^ header->type);
}

/* A sum, so that no word waits for the one before. Each term is SplitMix64's reversible mix. */
static inline u64 trace_hash(const void *data, size_t size)
{
	u64 hash = 0, position = 0, word;

	for (size_t at = 0; at < size; at += sizeof(word)) {
		memcpy(&word, (const u8 *)data + at, sizeof(word));
		position += 0x9e3779b97f4a7c15ULL;
		word += position;
		word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9ULL;
		word = (word ^ word >> 27) * 0x94d049bb133111ebULL;
		hash += word ^ word >> 31;
	}
	return hash;
}

static inline struct trace_header trace_seal(enum trace_type type, const void *payload, u32 size)
{
	struct trace_header header = { .size = size, .type = type };

	header.check = trace_header_check(&header);
	header.hash = trace_hash(payload, size);
	return header;
}

#endif
