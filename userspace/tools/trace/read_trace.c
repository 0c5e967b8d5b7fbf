// SPDX-License-Identifier: MIT
/* The reader of traces. It holds one record, and the programs that are still in use. */
#include <search.h>

#include "rocket_refusal.h"
#include "stream.h"
#include "array.h"
#include "tools/common/alloc.h"

struct kept_program {
	u64 id;
	struct program program;
	u64 payload[];
};

struct reader {
	struct stream *stream;
	struct record record;
	u64 record_offset;
	DECLARE_ARRAY(u64, payload);
	/* A tsearch() tree of struct kept_program. */
	void *programs;

	bool in_submit, ended;
	u32 driver;
	bool in_job;
	struct trace_job job;
	/* Jobs of this submit so far. */
	u32 job_count;
};

/* A payload is a head and then any number of items. */
static const struct layout {
	u32 head, item;
} layouts[] = {
	[TRACE_PROCESS] = { sizeof(struct trace_process), 1 },
	[TRACE_SUBMIT] = { sizeof(struct trace_submit), 1 },
	[TRACE_JOB] = { sizeof(struct trace_job), 1 },
	[TRACE_TASK] = { sizeof(struct trace_task), sizeof(u64) },
	[TRACE_BINDINGS] = { 0, sizeof(struct trace_binding) },
	[TRACE_SUBMIT_END] = { sizeof(struct trace_submit_end), 1 },
	[TRACE_RESULT] = { sizeof(struct trace_result), 1 },
	[TRACE_PROGRAM] = { sizeof(struct trace_program), 1 },
	[TRACE_DATA] = { sizeof(struct trace_data), TRACE_PAGE_SIZE },
	[TRACE_FORGET] = { sizeof(struct trace_forget), 1 },
	[TRACE_END] = { sizeof(struct trace_end), 1 },
};

static int bad_record(const struct reader *reader, const char *cause)
{
	return stream_error(reader->stream, reader->record_offset, "damaged record: %s", cause);
}

static int cut_short(struct reader *reader)
{
	if (input_check(reader->stream->input))
		return -1;
	reader->stream->gap = "the trace is cut short, and was read up to its last whole record";
	stream_error(reader->stream, reader->record_offset, "%s", reader->stream->gap);
	return 0;
}

/* After a power cut, a file system may leave zeroes where the last writes should be. */
static bool only_zeroes_follow(struct input *input)
{
	u8 byte;

	while (input_read(input, &byte, 1))
		if (byte)
			return false;
	return true;
}

static bool lost_to_zeroes(struct input *input, const void *data, size_t size)
{
	return size && !((const u8 *)data)[size - 1] && only_zeroes_follow(input);
}

/* Returns 0 or -1. At the end of the file, the record has no payload. */
static int next_record(struct reader *reader)
{
	struct input *input = reader->stream->input;
	struct trace_header header;

	reader->record = (struct record){ 0 };
	reader->record_offset = input->offset;
	if (reader->ended && !input_fill(input))
		return input_check(input);
	if (reader->ended)
		return bad_record(reader, "it follows the end of the trace");
	if (input_read(input, &header, sizeof(header)) < sizeof(header))
		return cut_short(reader);
	if (header.check != trace_header_check(&header) || header.size > TRACE_MAX_PAYLOAD ||
	    !IS_ALIGNED(header.size, sizeof(u64)))
		return !header.hash && only_zeroes_follow(input) ?
			cut_short(reader) : bad_record(reader, "bad header");

	if (!array_reserve(&reader->payload, header.size / sizeof(u64) + 1))
		return stream_error(reader->stream, reader->record_offset, "out of memory");
	if (input_read(input, reader->payload.items, header.size) < header.size)
		return cut_short(reader);
	if (header.hash != trace_hash(reader->payload.items, header.size))
		return header.type != TRACE_END &&
		       lost_to_zeroes(input, reader->payload.items, header.size) ?
			cut_short(reader) : bad_record(reader, "wrong checksum");
	reader->record = (struct record){ header.type, header.size, reader->payload.items, NULL };
	return 0;
}

static struct kept_program *find_program(const struct reader *reader, u64 id)
{
	struct kept_program **found = tfind(&id, &reader->programs, compare_ids);

	return found ? *found : NULL;
}

static void forget_program(struct reader *reader, u64 id)
{
	struct kept_program *kept = find_program(reader, id);

	if (kept)
		tdelete(kept, &reader->programs, compare_ids);
	free(kept);
}

static int keep_program(struct reader *reader)
{
	const struct trace_program *head = reader->record.payload;
	struct kept_program *kept;
	struct program *program;

	if (reader->record.size != sizeof(*head) + (u64)head->word_count * sizeof(u64) +
				   (u64)head->reloc_count * sizeof(*program->relocs) +
				   (u64)head->slot_count * sizeof(*program->slots))
		return bad_record(reader, "the program's counts do not match its size");
	forget_program(reader, head->id);
	kept = xcalloc(1, sizeof(*kept) + reader->record.size);
	kept->id = head->id;
	program = &kept->program;
	program->head = memcpy(kept->payload, head, reader->record.size);
	program->words = (const void *)(program->head + 1);
	program->relocs = (const void *)(program->words + head->word_count);
	program->slots = (const void *)(program->relocs + head->reloc_count);
	if (tsearch(kept, &reader->programs, compare_ids))
		return 0;
	free(kept);
	return stream_error(reader->stream, reader->record_offset, "out of memory");
}

static int check_job(struct reader *reader)
{
	const struct kept_program *kept;

	reader->job = *(const struct trace_job *)reader->record.payload;
	reader->in_job = !reader->job.program;
	if (!reader->job.program)
		return 0;
	kept = find_program(reader, reader->job.program);
	if (!kept)
		return bad_record(reader, "the job's program is not in the trace");
	reader->record.program = &kept->program;
	return 0;
}

static int check_bindings(const struct reader *reader)
{
	const struct trace_binding *bindings = reader->record.payload;

	for (size_t i = 0; i < reader->record.size / sizeof(*bindings); i++)
		if ((u64)bindings[i].address + bindings[i].offset + bindings[i].size > BIT_ULL(32))
			return bad_record(reader, "a binding ends past 4 GiB");
	return 0;
}

/* What a listener may take for granted. */
static int check_record(struct reader *reader)
{
	const struct record *record = &reader->record;
	const struct layout *layout = &layouts[record->type];
	const struct trace_data *data = record->payload;

	if (record->size < layout->head || (record->size - layout->head) % layout->item)
		return bad_record(reader, "its size does not suit its type");
	if (!reader->in_submit && record->type >= TRACE_JOB && record->type <= TRACE_SUBMIT_END)
		return bad_record(reader, "it belongs to no submit");

	switch (record->type) {
	case TRACE_JOB:
		return check_job(reader);
	case TRACE_TASK:
		return reader->in_job ? 0 : bad_record(reader, "the task belongs to no job");
	case TRACE_BINDINGS:
		return check_bindings(reader);
	case TRACE_PROGRAM:
		return keep_program(reader);
	case TRACE_DATA:
		if (IS_ALIGNED(data->offset, TRACE_PAGE_SIZE) &&
		    data->offset <= BIT_ULL(32) - (record->size - sizeof(*data)))
			return 0;
		return bad_record(reader, "the data is not whole pages below 4 GiB");
	default:
		return 0;
	}
}

static int play_job(struct reader *reader)
{
	const struct program *program = reader->record.program;
	struct stream *stream = reader->stream;

	reader->job_count++;
	stream->unread_jobs += !!(reader->job.flags & TRACE_JOB_UNREAD);
	if (!program)
		return 0;
	stream->program_state = (struct core_state){ 0 };
	return stream_tasks(stream, &(struct task){
		.words = program->words,
		.count = program->head->word_count,
		.core_mask = reader->job.core_mask,
		.job = {
			.index = reader->job_count - 1,
			.stepped = program->head->dispatch == DRM_SALVO_DISPATCH_STEPPED,
			.borrows = reader->job.flags & TRACE_JOB_BORROWS,
		},
		.program = program,
	});
}

static int play_task(const struct reader *reader)
{
	const struct trace_task *head = reader->record.payload;

	return stream_task(reader->stream, &(struct task){
		.words = (const u64 *)(head + 1),
		.count = (reader->record.size - sizeof(*head)) / sizeof(u64),
		.head = *head,
		.has_address = true,
		.has_op_index = reader->driver != TRACE_DRIVER_ROCKET,
		.core_mask = reader->job.core_mask,
		.job.index = reader->job_count - 1,
		.job.stepped = !(reader->job.flags & TRACE_JOB_CHAINED),
	});
}

static int play_result(const struct reader *reader)
{
	const struct trace_result *result = reader->record.payload;
	const struct drm_salvo_refusal *refusal = (const void *)(result + 1);
	char cause[SALVO_REFUSAL_TEXT_SIZE];

	if (result->flags & TRACE_RESULT_REFUSAL) {
		if (reader->record.size < sizeof(*result) + sizeof(*refusal))
			return bad_record(reader, "a result lacks its refusal");
		salvo_rocket_refusal_format((int)result->error, refusal, cause, sizeof(cause));
	} else {
		snprintf(cause, sizeof(cause), "%s", strerror((int)result->error));
	}
	if (result->error)
		stream_failure(reader->stream, result->number, cause);
	return 0;
}

static int play_record(struct reader *reader)
{
	const struct trace_submit *submit = reader->record.payload;

	/* A process was killed while it described a submit. */
	if (reader->record.type == TRACE_SUBMIT || reader->record.type == TRACE_END)
		reader->stream->unread_jobs += reader->in_submit;

	switch (reader->record.type) {
	case TRACE_SUBMIT:
		reader->in_submit = true;
		reader->in_job = false;
		reader->job_count = 0;
		reader->driver = submit->driver;
		return stream_submit(reader->stream, submit);
	case TRACE_JOB:
		return play_job(reader);
	case TRACE_TASK:
		return play_task(reader);
	case TRACE_SUBMIT_END:
		reader->in_submit = false;
		return 0;
	case TRACE_RESULT:
		return play_result(reader);
	case TRACE_FORGET:
		forget_program(reader, ((const struct trace_forget *)reader->record.payload)->id);
		return 0;
	case TRACE_END:
		reader->ended = true;
		return 0;
	default:
		return 0;
	}
}

static int read_records(struct reader *reader)
{
	const struct stream *stream = reader->stream;
	const struct record *record = &reader->record;

	for (;;) {
		if (next_record(reader))
			return -1;
		if (!record->payload)
			return 0;
		if (record->type >= ARRAY_SIZE(layouts) || !layouts[record->type].item)
			continue;
		if (check_record(reader) ||
		    (stream->listener->record &&
		     stream->listener->record(stream->context, record)) ||
		    play_record(reader))
			return -1;
	}
}

int read_trace(struct stream *stream)
{
	struct reader reader = { .stream = stream };
	struct trace_file_header header;
	int result;

	if (input_read(stream->input, &header, sizeof(header)) < sizeof(header))
		return cut_short(&reader);
	if (memcmp(header.magic, TRACE_MAGIC, sizeof(header.magic)) != 0)
		return stream_error(stream, 0, "damaged header; was the trace copied as text?");
	if (!header.version || header.version > TRACE_VERSION)
		return stream_error(stream, offsetof(struct trace_file_header, version),
				    "the trace has format %u, and this salvo reads up to format %u",
				    header.version, TRACE_VERSION);

	result = read_records(&reader);
	tdestroy(reader.programs, free);
	free(reader.payload.items);
	return result;
}
