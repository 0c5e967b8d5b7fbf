// SPDX-License-Identifier: MIT
/* Picks the reader for a file, and hands what it finds to the listener. */
#include <inttypes.h>
#include <stdarg.h>

#include "stream.h"
#include "tools/common/alloc.h"

const char *stream_format_name(enum file_format format)
{
	static const char *const names[] = { "trace", "log", "hex", "raw" };

	return names[format];
}

const char *driver_name(u32 driver)
{
	static const char *const names[] = {
		[TRACE_DRIVER_VENDOR_DRM] = "rknpu",
		[TRACE_DRIVER_VENDOR_MISC] = "rknpu-misc",
		[TRACE_DRIVER_ROCKET] = "rocket",
		[TRACE_DRIVER_SALVO] = "salvo",
	};

	return driver && driver < ARRAY_SIZE(names) ? names[driver] : "unknown";
}

int stream_error(const struct stream *stream, u64 offset, const char *format, ...)
{
	char message[256];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	return -fail("%s: offset %" PRIu64 ": %s", stream->input->name, offset, message);
}

int stream_submit(struct stream *stream, const struct trace_submit *submit)
{
	stream->submit_count++;
	stream->next_index = 0;
	stream->next_marker = MARKER_NONE;
	return stream->listener->submit ? stream->listener->submit(stream->context, submit) : 0;
}

int stream_only_submit(struct stream *stream)
{
	return stream_submit(stream, &(struct trace_submit){ .number = 1 });
}

void stream_failure(struct stream *stream, u64 number, const char *cause)
{
	if (stream->listener->failure)
		stream->listener->failure(stream->context, number, cause);
}

void stream_marker(struct stream *stream, enum marker marker)
{
	stream->next_marker = max(stream->next_marker, marker);
	if (stream->listener->marker)
		stream->listener->marker(stream->context, marker);
}

u32 task_core(const struct task *task)
{
	u32 core = 0;

	while (core < STREAM_CORES && task->core_mask != BIT(core))
		core++;
	return core;
}

int stream_task(struct stream *stream, struct task *task)
{
	struct core_state *core = task->program ? &stream->program_state :
						  &stream->cores[task_core(task)];
	struct core_state unchanged;

	task->index = stream->next_index;
	task->marker = stream->next_marker;
	stream->next_marker = MARKER_NONE;
	if (task->head.flags & TRACE_TASK_NOT_RUN) {
		unchanged = *core;
		core = &unchanged;
	} else {
		stream->next_index++;
	}
	operation_decode(&task->operation, &task->load, core,
			 task->program ? INHERIT_PREVIOUS : INHERIT_ALTERNATE, task->words,
			 task->count);
	return stream->listener->task ? stream->listener->task(stream->context, task) : 0;
}

int stream_tasks(struct stream *stream, const struct task *model)
{
	for (u32 first = 0; first < model->count;) {
		struct task task = *model;

		if (word_marker(model->words[first]))
			stream_marker(stream, word_marker(model->words[first]));
		if (word_is_null(model->words[first]) || word_marker(model->words[first])) {
			first++;
			continue;
		}
		task.words += first;
		task.count = task_length(task.words, model->count - first);
		task.head.address += first * sizeof(u64);
		if (stream_task(stream, &task))
			return -1;
		first += task.count;
	}
	return 0;
}

struct stream *stream_open(struct input *input)
{
	struct stream *stream;

	if (!input)
		return NULL;
	stream = xcalloc(1, sizeof(*stream));
	stream->input = input;
	if (sniff(input, &stream->format, "a trace, a log or command words")) {
		stream_close(stream);
		return NULL;
	}
	if (stream->format == FORMAT_OTHER_TEXT)
		stream->format = FORMAT_LOG;
	return stream;
}

int stream_read(struct stream *stream, const struct listener *listener, void *context)
{
	static int (*const readers[])(struct stream *stream) = {
		[FORMAT_TRACE] = read_trace,
		[FORMAT_LOG] = read_log,
		[FORMAT_HEX] = read_hex,
		[FORMAT_RAW] = read_raw,
	};

	stream->listener = listener;
	stream->context = context;
	return readers[stream->format](stream);
}

void stream_close(struct stream *stream)
{
	input_close(stream->input);
	free(stream);
}
