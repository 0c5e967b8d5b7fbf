/* SPDX-License-Identifier: MIT */
/*
 * The library that "salvo trace" preloads. hooks.c takes the calls, one file per driver
 * understands them, and submit.c turns them into records.
 *
 * A file is recognised at its first ioctl, so it does not matter how it was opened or inherited.
 */
#ifndef SALVO_CAPTURE_H
#define SALVO_CAPTURE_H

#include <sys/types.h>

#include "objects.h"
#include "record.h"
#include "tools/trace/words.h"

/* The program's ioctl. Its argument may point anywhere until it has succeeded. */
struct call {
	int fd;
	unsigned long request;
	void *argument;
	struct node *node;
	bool done;
	int result;
	int error;
};

struct driver {
	enum trace_driver id;
	/* As DRM_IOCTL_VERSION gives it. */
	const char *name;
	/* Whether handle() wants a request; it needs neither lock nor node. */
	bool (*wants)(u32 request);
	/* May leave the call to be made by its caller. */
	void (*handle)(struct call *call);
	/* Give a buffer its mapping. */
	void (*map)(struct object *object);
	/* Let the NPU see the CPU's writes, or the reverse. */
	void (*sync)(const struct object *object, const struct trace_binding *range, bool for_cpu);
};

extern const struct driver vendor_drm_driver, vendor_misc_driver, rocket_driver, salvo_driver;

/* hooks.c */

/* Make the program's call. Returns whether it succeeded. */
bool call_through(struct call *call);
/* The same for one that may block: other threads go on, and call->node is gone afterwards. */
bool call_through_unlocked(struct call *call);
/* An ioctl of our own. Returns whether it succeeded. */
bool own_ioctl(int fd, unsigned long request, void *argument);
/* Copy from a pointer that the kernel has not yet accepted. */
bool copy_checked(void *to, u64 from, size_t size);
pid_t process_id(void);
pid_t thread_id(void);

static inline void *user_pointer(u64 address)
{
	return (void *)(uintptr_t)address;
}

/*
 * submit.c. A submit is recorded as submit_begin(), its jobs, tasks and bindings, and then
 * submit_end(). Its inputs come before that end, and its result after the ioctl.
 */

/* Start again with no bindings. */
void submit_reset(void);
/* Bind exactly these bytes, after the bindings so far. @object may be NULL. */
void submit_bind(struct object *object, u64 offset, u64 size, u32 access);
/* Bind from @offset to the end, or widen the binding that @object has for @access. */
void submit_reach(struct object *object, u32 offset, u32 access);
size_t submit_binding_count(void);
/* With --buffers, record the bound memory. Returns whether all of it is now in the trace. */
bool submit_record_inputs(void);

/* Fills in the rest of @submit, whose number it returns. */
u64 submit_begin(const struct call *call, struct trace_submit submit, const void *argument,
		 size_t size);
void submit_job(u64 program, u32 core_mask, u32 flags);
/* Record @count words, and bind whatever their address registers point into. */
void submit_task(struct trace_task task, u32 space, u32 count);
void submit_record_bindings(size_t first, size_t count);
void submit_end(bool has_inputs);
/* If the NPU has @finished, which only --buffers waits for, this records the outputs too. */
void submit_result(u64 number, int error, bool finished);

/* The words at @address, with *@count cut to the end of their buffer; or NULL. */
const u64 *words_at(u32 space, u32 address, u32 *count);
/* NULL unless the whole buffer can be read. */
const u8 *buffer_bytes(struct object *object);
/* The map() of a driver that gives out an mmap offset with each buffer. */
void map_at_offset(struct object *object);
/* The CLOCK_MONOTONIC time at which to give up on a job that may take @timeout_ns. */
s64 wait_deadline(u64 timeout_ns);

#endif
