// SPDX-License-Identifier: MIT
/* Tells the kinds of file apart, and hands what their readers find to the listener. */
#include <inttypes.h>
#include <stdarg.h>

#include "stream.h"
#include "tools/common/alloc.h"

const char *stream_format_name(enum stream_format format)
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
	return stream->listener->submit ? stream->listener->submit(stream->context, submit) : 0;
}

int stream_only_submit(struct stream *stream)
{
	return stream_submit(stream, &(struct trace_submit){ .number = 1 });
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
	if (task->head.flags & TRACE_TASK_NOT_RUN) {
		unchanged = *core;
		core = &unchanged;
	} else {
		stream->next_index++;
	}
	operation_decode(&task->operation, core,
			 task->program ? INHERIT_PREVIOUS : INHERIT_ALTERNATE, task->words,
			 task->count);
	return stream->listener->task ? stream->listener->task(stream->context, task) : 0;
}

int stream_tasks(struct stream *stream, const struct task *model)
{
	for (u32 first = 0; first < model->count;) {
		struct task task = *model;

		if (word_is_null(model->words[first])) {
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

static bool starts_with_word(const char *line)
{
	u64 word;

	return parse_hex(&line, &word) == 16;
}

static bool is_in_comment(const char *line, const char *at)
{
	return memchr(line, '#', at - line) || memmem(line, at - line, "//", 2);
}

/* A log may begin with any amount of a server's own output, and a hex dump may quote a log. */
static enum stream_format sniff_lines(struct input *start, bool has_nul)
{
	bool has_words = false, has_tag = false;
	const char *line;

	while ((line = input_line(start))) {
		const char *tag = strcasestr(line, "[dump]");

		if (tag && !is_in_comment(line, tag))
			return STREAM_LOG;
		has_tag |= !!tag;
		has_words |= starts_with_word(line) || !strncasecmp(line, "# task:", 7);
	}
	if (has_words)
		return STREAM_HEX;
	return has_nul && !has_tag && start->encoding == INPUT_BYTES ? STREAM_RAW : STREAM_LOG;
}

static int sniff(struct stream *stream)
{
	struct input *input = stream->input, *start;
	size_t size = input_fill(input);
	FILE *copy;

	if (input_check(input))
		return -1;
	if (!size)
		return -fail("%s: the file is empty", input->name);
	/* The magic's line ending is left out here, so that the reader can name its loss. */
	if (!memcmp(input->buffer, TRACE_MAGIC, min(size, strcspn(TRACE_MAGIC, "\r")))) {
		stream->format = STREAM_TRACE;
		return 0;
	}

	copy = fmemopen(input->buffer, size, "r");
	if (!copy)
		return -fail("%s: out of memory", input->name);
	start = input_from(copy, input->name);
	if (!start)
		return -1;
	stream->format = sniff_lines(start, memchr(input->buffer, 0, size));
	input_close(start);
	return 0;
}

struct stream *stream_open(struct input *input)
{
	struct stream *stream;

	if (!input)
		return NULL;
	stream = xcalloc(1, sizeof(*stream));
	stream->input = input;
	if (!sniff(stream))
		return stream;
	stream_close(stream);
	return NULL;
}

int stream_read(struct stream *stream, const struct listener *listener, void *context)
{
	static int (*const readers[])(struct stream *stream) = {
		[STREAM_TRACE] = read_trace,
		[STREAM_LOG] = read_log,
		[STREAM_HEX] = read_hex,
		[STREAM_RAW] = read_raw,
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
