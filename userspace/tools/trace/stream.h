/* SPDX-License-Identifier: MIT */
/* Any file that the analysers take, as one pass of submits and tasks. */
#ifndef SALVO_TRACE_STREAM_H
#define SALVO_TRACE_STREAM_H

#include "operation.h"
#include "sniff.h"

#define STREAM_CORES	3

/* A program of salvo's, inside its record. */
struct program {
	const struct trace_program *head;
	const u64 *words;
	const struct drm_salvo_reloc *relocs;
	const struct drm_salvo_slot *slots;
};

/* A record of a trace, whose size suits its type. */
struct record {
	enum trace_type type;
	u32 size;
	const void *payload;
	/* What a TRACE_JOB runs, or NULL. */
	const struct program *program;
};

struct task_job {
	/* Counts from zero in each submit. */
	u32 index;
	/* Each task is a kick of its own. */
	bool stepped;
	/* The strands of a phase may run at once. */
	bool borrows;
};

struct task {
	const u64 *words;
	u32 count;
	/* Its address is valid if @has_address. */
	struct trace_task head;
	bool has_address;
	bool has_op_index;
	u32 core_mask;
	struct task_job job;
	/* The file lacks the lines that say whether it ran. */
	bool unconfirmed;
	/* The program that @words lie in, or NULL. */
	const struct program *program;

	/* stream_task() fills these in. The index counts from zero in each submit. */
	u64 index;
	/* The strongest that stands just before it. */
	enum marker marker;
	struct operation operation;
	struct timing_load load;
};

static inline bool task_ran(const struct task *task)
{
	return !(task->head.flags & TRACE_TASK_NOT_RUN) && !task->unconfirmed;
}

/* Each may be NULL, and returns 0, or -1 once it has said why it cannot go on. */
struct listener {
	int (*submit)(void *context, const struct trace_submit *submit);
	int (*task)(void *context, const struct task *task);
	/* A trace's record, before the submit or the tasks that come of it. */
	int (*record)(void *context, const struct record *record);
	/* These two cannot fail. A submit's failure may come after later submits. */
	void (*marker)(void *context, enum marker marker);
	void (*failure)(void *context, u64 number, const char *cause);
};

struct stream {
	const struct listener *listener;
	void *context;
	struct input *input;
	enum file_format format;

	/* What the file lacks, as a sentence, or NULL. A warning has said where. */
	const char *gap;
	/* Jobs of which some tasks are missing altogether. */
	u64 unread_jobs;

	u64 submit_count;
	u64 next_index;
	enum marker next_marker;
	/* The last is for tasks whose core is not known. */
	struct core_state cores[STREAM_CORES + 1];
	struct core_state program_state;
};

/* Takes over @input, which may be NULL. Says why it returns NULL, as for an empty file. */
struct stream *stream_open(struct input *input);
/* Returns 0, or -1 with a message; the listener has then seen everything before the damage. */
int stream_read(struct stream *stream, const struct listener *listener, void *context);
void stream_close(struct stream *stream);

/* The core that runs @task, or STREAM_CORES if the kernel chooses. */
u32 task_core(const struct task *task);
const char *stream_format_name(enum file_format format);
const char *driver_name(u32 driver);

/* For the readers. */
int stream_submit(struct stream *stream, const struct trace_submit *submit);
/* For tasks that come with no submit of their own. */
int stream_only_submit(struct stream *stream);
void stream_failure(struct stream *stream, u64 number, const char *cause);
void stream_marker(struct stream *stream, enum marker marker);
int stream_task(struct stream *stream, struct task *task);
/* Words that hold tasks back to back. @model gives the rest of each. */
int stream_tasks(struct stream *stream, const struct task *model);
/* Print "salvo: NAME: offset N: MESSAGE". Returns -1. */
__printf(3, 4) int stream_error(const struct stream *stream, u64 offset, const char *format, ...);

int read_trace(struct stream *stream);
int read_log(struct stream *stream);
int read_hex(struct stream *stream);
int read_raw(struct stream *stream);

#endif
