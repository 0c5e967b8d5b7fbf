// SPDX-License-Identifier: MIT
/*
 * The text log of ork-driver's regcmd_capture. It shares standard error with the traced program,
 * whose output may come between the lines or at the start of one.
 */
#include <ctype.h>
#include <inttypes.h>

#include "stream.h"
#include "tools/common/alloc.h"
#include "vendor_abi.h"

/* A row of a block has four 32-bit halves of words. */
#define ROW_HALVES	4

struct log {
	struct stream *stream;
	struct input *input;
	bool recognised;

	bool in_submit;
	struct vendor_submit submit;
	/* The log lists the descriptors from zero, whichever of them run. */
	u64 listed_count;

	bool in_task;
	u64 descriptor;
	struct trace_task head;

	bool in_block;
	u64 block_halves, halves_read;
	u64 *words;
};

/* The text after "NAME[INDEX]:", or NULL. */
static const char *indexed_line(const char *line, const char *name, u64 *index)
{
	const char *at = strcasestr(line, name);
	char *end;

	if (!at || !isdigit((u8)at[strlen(name)]))
		return NULL;
	*index = strtoull(at + strlen(name), &end, 10);
	return strncmp(end, "]:", 2) ? NULL : end + 2;
}

static int missing(const struct log *log, const char *name, u64 index)
{
	return input_line_error(log->input, "expected %s[%" PRIu64 "]; %s", name, index,
				"it is damaged or lost, or two threads wrote at once");
}

static int send_task(struct log *log, u32 core_mask, u32 flags)
{
	struct task task = {
		.words = log->words,
		.count = min_t(u64, log->halves_read / 2, log->head.stated_count),
		.head = log->head,
		.has_address = true,
		.has_op_index = true,
		.core_mask = core_mask,
	};

	task.head.flags = flags;
	if (task.count < task.head.stated_count)
		task.head.flags |= task.count ? TRACE_TASK_CLIPPED : TRACE_TASK_UNREAD;
	return stream_task(log->stream, &task);
}

static int finish_task(struct log *log)
{
	struct vendor_job jobs[VENDOR_CORES];
	u32 job_count = vendor_jobs(&log->submit, jobs);
	bool runs = false;

	if (log->in_block)
		return missing(log, "row ", log->halves_read);
	if (!log->in_task)
		return 0;
	log->in_task = false;
	if (!job_count)
		return send_task(log, log->submit.core_mask, 0);

	for (u32 i = 0; i < job_count; i++) {
		if (log->descriptor - jobs[i].range.first >= jobs[i].range.count)
			continue;
		if (send_task(log, jobs[i].core_mask, 0))
			return -1;
		runs = true;
	}
	return runs ? 0 : send_task(log, 0, TRACE_TASK_NOT_RUN);
}

static int finish_submit(struct log *log)
{
	struct vendor_job jobs[VENDOR_CORES];
	u32 job_count = vendor_jobs(&log->submit, jobs);

	if (finish_task(log))
		return -1;
	for (u32 i = 0; i < job_count; i++)
		if ((u64)jobs[i].range.first + jobs[i].range.count > log->listed_count)
			log->stream->unread_jobs++;
	if (!job_count && log->submit.task_number > log->listed_count)
		log->stream->unread_jobs++;
	return 0;
}

static int parse_submit(struct log *log, const char *text)
{
	struct trace_submit submit = {
		.number = log->stream->submit_count + 1,
		.driver = TRACE_DRIVER_VENDOR_DRM,
	};
	u64 core_mask, task_number, domain;

	if (finish_submit(log))
		return -1;
	if (!parse_key(text, "core", &core_mask) || !parse_key(text, "task_number", &task_number))
		return input_line_error(log->input, "expected task_number= and core= after SUBMIT");
	if (parse_key(text, "domain", &domain))
		submit.domain = domain;
	log->submit = (struct vendor_submit){ .core_mask = core_mask, .task_number = task_number };
	log->in_submit = true;
	log->listed_count = 0;
	return stream_submit(log->stream, &submit);
}

static int parse_range(struct log *log, u64 index, const char *text)
{
	u64 first, count;

	if (index >= VENDOR_RANGES || !parse_key(text, "task_start", &first) ||
	    !parse_key(text, "task_number", &count))
		return input_line_error(log->input,
					"expected 'subcore[0-4]: task_start=N task_number=N'");
	log->submit.ranges[index] = (struct vendor_range){ first, count };
	return 0;
}

static int parse_task(struct log *log, u64 index, const char *text)
{
	u64 amount, address, op_index = 0;

	if (finish_task(log))
		return -1;
	if (!parse_key(text, "regcfg_amount", &amount) || !parse_key(text, "regcmd_addr", &address))
		return input_line_error(log->input,
					"expected regcfg_amount= and regcmd_addr= in a task");
	/* A log that was trimmed to start inside a submit still has its tasks. */
	if (!log->in_submit && stream_only_submit(log->stream))
		return -1;
	if (log->listed_count && index != log->listed_count)
		return missing(log, "task", log->listed_count);
	parse_key(text, "op_idx", &op_index);
	log->head = (struct trace_task){
		.address = address,
		.stated_address = address,
		.stated_count = vendor_task_words(amount),
		.op_index = op_index,
	};
	log->in_submit = true;
	log->in_task = true;
	log->descriptor = index;
	log->listed_count = index + 1;
	log->halves_read = 0;
	return 0;
}

/* @text follows the "--- " of a block's header. Only a task's own block matters. */
static int parse_block(struct log *log, const char *text)
{
	const char *size = strrchr(text, '(');

	if (strncasecmp(text, "regcmd", strlen("regcmd")) != 0)
		return finish_task(log);
	if (!log->in_task || log->in_block)
		return input_line_error(log->input, "a regcmd block with no task line before it");
	if (!size || !isdigit((u8)size[1]))
		return input_line_error(log->input, "expected '--- regcmd (N u32 words) ---'");
	log->block_halves = strtoull(size + 1, NULL, 10);
	log->in_block = log->block_halves;
	return 0;
}

static bool parse_halves(const char *text, u64 *index, u64 halves[ROW_HALVES])
{
	char *end;

	if (!text || !isdigit((u8)text[1]))
		return false;
	*index = strtoull(text + 1, &end, 10);
	if (*end != ']')
		return false;
	text = end + 1;
	for (u32 i = 0; i < ROW_HALVES; i++) {
		text += strspn(text, " ");
		if (parse_hex(&text, &halves[i]) != 8)
			return false;
	}
	return true;
}

static int parse_row(struct log *log, const char *line)
{
	u64 index, halves[ROW_HALVES];

	if (!parse_halves(strrchr(line, '['), &index, halves))
		return 0;
	if (index != log->halves_read)
		return missing(log, "row ", log->halves_read);
	if (index / 2 < TASK_MAX_WORDS) {
		log->words[index / 2] = halves[1] << 32 | halves[0];
		log->words[index / 2 + 1] = halves[3] << 32 | halves[2];
	}
	log->halves_read = min(index + ROW_HALVES, log->block_halves);
	log->in_block = log->halves_read < log->block_halves;
	return log->in_block ? 0 : finish_task(log);
}

static int parse_line(struct log *log, const char *line)
{
	const char *text = strcasestr(line, "[dump]");
	u64 index;

	if (text) {
		log->recognised = true;
		text = strcasestr(text, "=== SUBMIT");
		return text ? parse_submit(log, text) : 0;
	}
	text = indexed_line(line, "subcore[", &index);
	if (text && log->in_submit)
		return parse_range(log, index, text);
	text = indexed_line(line, "task[", &index);
	if (text && (strcasestr(text, "regcfg_") || strcasestr(text, "op_idx")))
		return parse_task(log, index, text);
	text = strcasestr(line, "u32 words)") ? strstr(line, "--- ") : NULL;
	if (text && log->in_submit)
		return parse_block(log, text + strspn(text, "- "));
	return log->in_block ? parse_row(log, line) : 0;
}

static int read_lines(struct log *log)
{
	const char *line;

	while ((line = input_line(log->input)))
		if (parse_line(log, line))
			return -1;
	if (input_check(log->input))
		return -1;
	if (!log->recognised && !log->in_submit)
		return -fail("%s:1: not a trace, a [dump] log, or words of 16 hex digits",
			     log->input->name);
	if (!log->in_block)
		return finish_submit(log);
	input_line_error(log->input, "the log is cut short; read up to its last whole task");
	log->stream->cut_short = true;
	return 0;
}

int read_log(struct stream *stream)
{
	struct log log = { .stream = stream, .input = stream->input };
	int result;

	log.words = xcalloc(TASK_MAX_WORDS, sizeof(*log.words));
	result = read_lines(&log);
	free(log.words);
	return result;
}
