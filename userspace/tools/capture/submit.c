// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "capture.h"
#include "array.h"

#define NS_PER_SECOND		1000000000ULL
/* For the jobs of other programs that ours may queue behind. */
#define WAIT_MARGIN_NS		(30 * NS_PER_SECOND)
#define PAGES_PER_RECORD	16U
#define COMMAND_LINE_SIZE	1024U

struct binding {
	struct trace_binding range;
	struct object *object;
};

static DECLARE_ARRAY(struct binding, bindings);

static u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

s64 wait_deadline(u64 timeout_ns)
{
	return now_ns() + timeout_ns + WAIT_MARGIN_NS;
}

void map_at_offset(struct object *object)
{
	if (object->buffer.mmap_offset)
		buffer_map(object, object->node->fd, object->buffer.mmap_offset,
			   object->buffer.size);
}

const u8 *buffer_bytes(struct object *object)
{
	const struct buffer *buffer = &object->buffer;

	if (!buffer->mapping && object->node->driver->map)
		object->node->driver->map(object);
	return buffer->mapping_size >= buffer->size ? buffer->mapping : NULL;
}

const u64 *words_at(u32 space, u32 address, u32 *count)
{
	struct object *object = buffer_at(space, address);
	const u8 *bytes = object ? buffer_bytes(object) : NULL;
	u32 offset = bytes ? address - object->buffer.address : 0;

	if (!bytes || !IS_ALIGNED(offset, sizeof(u64))) {
		*count = 0;
		return NULL;
	}
	*count = min_t(u64, *count, (object->buffer.size - offset) / sizeof(u64));
	return (const u64 *)(bytes + offset);
}

void submit_reset(void)
{
	bindings.count = 0;
}

size_t submit_binding_count(void)
{
	return bindings.count;
}

void submit_bind(struct object *object, u64 offset, u64 size, u32 access)
{
	struct binding binding = { .range = { .size = size, .access = access } };

	if (object && offset <= object->buffer.size && size <= object->buffer.size - offset &&
	    offset + size <= UINT32_MAX) {
		object->id = object->id ?: record_new_id();
		binding.object = object;
		binding.range.buffer = object->id;
		binding.range.offset = offset;
		binding.range.address = object->buffer.address;
	}
	if (!array_append(&bindings, binding))
		record_out_of_memory();
}

void submit_reach(struct object *object, u32 offset, u32 access)
{
	size_t *index = &object->buffer.binding_index[access == TRACE_ACCESS_WRITE];
	struct binding *known = *index < bindings.count ? &bindings.items[*index] : NULL;

	offset -= offset % TRACE_PAGE_SIZE;
	if (!known || known->object != object || known->range.access != access) {
		*index = bindings.count;
		submit_bind(object, offset, object->buffer.size - offset, access);
	} else if (offset < known->range.offset) {
		known->range.size += known->range.offset - offset;
		known->range.offset = offset;
	}
}

static void reach_addresses(u32 space, const u64 *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u64 word = words[i];
		u32 access = word_access(word);
		struct object *object = access ? buffer_at(space, word_value(word)) : NULL;

		if (object)
			submit_reach(object, word_value(word) - object->buffer.address, access);
	}
}

static u64 fingerprint(const u8 *page)
{
	static const u8 zeroes[TRACE_PAGE_SIZE];
	static u64 hash_of_zeroes;

	hash_of_zeroes = hash_of_zeroes ?: trace_hash(zeroes, sizeof(zeroes));
	return trace_hash(page, TRACE_PAGE_SIZE) ^ hash_of_zeroes;
}

/* Record the pages from @page on for as long as they have changed. Returns the next to look at. */
static u64 record_changed_run(struct object *object, u64 page, u64 end)
{
	struct buffer *buffer = &object->buffer;
	struct trace_data *data = record_start(sizeof(*data) + PAGES_PER_RECORD * TRACE_PAGE_SIZE);
	u32 count = 0;

	if (!data)
		return end;
	*data = (struct trace_data){ object->id, page * TRACE_PAGE_SIZE };
	while (page < end && count < PAGES_PER_RECORD) {
		u8 *copy = (u8 *)(data + 1) + count * TRACE_PAGE_SIZE;
		u64 *known = &buffer->fingerprints[page], before = *known;

		memcpy(copy, buffer->mapping + page++ * TRACE_PAGE_SIZE, TRACE_PAGE_SIZE);
		*known = fingerprint(copy);
		if (*known == before)
			break;
		count++;
	}
	if (count)
		record_finish(TRACE_DATA, sizeof(*data) + count * TRACE_PAGE_SIZE);
	return page;
}

static bool record_memory(const struct binding *binding)
{
	u64 end = DIV_ROUND_UP((u64)binding->range.offset + binding->range.size, TRACE_PAGE_SIZE);
	struct buffer *buffer;

	if (!binding->object || !buffer_bytes(binding->object))
		return false;
	buffer = &binding->object->buffer;
	if (!buffer->fingerprints)
		buffer->fingerprints = calloc(buffer->size / TRACE_PAGE_SIZE, sizeof(u64));
	if (!buffer->fingerprints) {
		record_out_of_memory();
		return false;
	}
	for (u64 page = binding->range.offset / TRACE_PAGE_SIZE; page < end && recording();)
		page = record_changed_run(binding->object, page, end);
	return true;
}

static void sync_outputs(bool for_cpu)
{
	for (size_t i = 0; i < bindings.count; i++) {
		const struct binding *binding = &bindings.items[i];

		if (binding->object && binding->range.access & TRACE_ACCESS_WRITE)
			binding->object->node->driver->sync(binding->object, &binding->range,
							    for_cpu);
	}
}

bool submit_record_inputs(void)
{
	bool whole = true;

	if (!recording_buffers())
		return false;
	/* Reading the outputs will invalidate them, which must find no write of the program's. */
	sync_outputs(false);
	for (size_t i = 0; i < bindings.count; i++)
		whole &= record_memory(&bindings.items[i]);
	return whole;
}

static bool record_outputs(void)
{
	bool whole = true;

	sync_outputs(true);
	for (size_t i = 0; i < bindings.count; i++)
		if (bindings.items[i].range.access & TRACE_ACCESS_WRITE)
			whole &= record_memory(&bindings.items[i]);
	return whole;
}

static void record_process(void)
{
	struct trace_process *process = record_start(sizeof(*process) + COMMAND_LINE_SIZE);
	ssize_t length = 0;
	int fd;

	if (!process)
		return;
	*process = (struct trace_process){ process_id(), getppid() };
	memset(process + 1, 0, COMMAND_LINE_SIZE);
	fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		length = read(fd, process + 1, COMMAND_LINE_SIZE - 1);
		close(fd);
	}
	record_finish(TRACE_PROCESS, sizeof(*process) + max_t(ssize_t, length, 0) + 1);
}

u64 submit_begin(const struct call *call, struct trace_submit submit, const void *argument,
		 size_t size)
{
	static pid_t introduced;
	struct trace_submit *record;

	if (introduced != process_id())
		record_process();
	introduced = process_id();

	submit.number = record_begin_submit();
	submit.time_ns = now_ns();
	submit.pid = process_id();
	submit.thread = thread_id();
	submit.driver = call->node->driver->id;
	submit.driver_version = call->node->driver_version;
	record = record_start(sizeof(*record) + size);
	if (record) {
		*record = submit;
		memcpy(record + 1, argument, size);
		record_finish(TRACE_SUBMIT, sizeof(*record) + size);
	}
	return submit.number;
}

void submit_job(u64 program, u32 core_mask, u32 flags)
{
	struct trace_job job = { program, core_mask, flags };

	record_write(TRACE_JOB, &job, sizeof(job));
}

void submit_task(struct trace_task task, u32 space, u32 count)
{
	u32 readable = min(count, TASK_MAX_WORDS);
	const u64 *words = words_at(space, task.address, &readable);
	size_t size = sizeof(task) + readable * sizeof(u64);
	struct trace_task *record = record_start(size);

	if (!record)
		return;
	*record = task;
	if (!words)
		record->flags |= TRACE_TASK_UNREAD;
	else if (readable < count)
		record->flags |= TRACE_TASK_CLIPPED;
	if (words)
		memcpy(record + 1, words, readable * sizeof(u64));
	if (!(task.flags & TRACE_TASK_NOT_RUN))
		reach_addresses(space, (const u64 *)(record + 1), readable);
	record_finish(TRACE_TASK, size);
}

void submit_record_bindings(size_t first, size_t count)
{
	struct trace_binding *ranges = record_start(count * sizeof(*ranges));

	if (!ranges || first + count > bindings.count)
		return;
	for (size_t i = 0; i < count; i++)
		ranges[i] = bindings.items[first + i].range;
	record_finish(TRACE_BINDINGS, count * sizeof(*ranges));
}

void submit_end(bool has_inputs)
{
	struct trace_submit_end end = { .flags = has_inputs ? TRACE_SUBMIT_END_INPUTS : 0 };

	record_write(TRACE_SUBMIT_END, &end, sizeof(end));
	record_end_submit();
}

void submit_result(u64 number, int error, bool finished)
{
	struct trace_result result = { .number = number, .error = error };

	if (!error && !recording_buffers())
		return;
	if (finished && record_outputs() && !error)
		result.flags = TRACE_RESULT_OUTPUTS;
	record_write(TRACE_RESULT, &result, sizeof(result));
}
