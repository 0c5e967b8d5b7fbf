// SPDX-License-Identifier: MIT
/*
 * The text log of ork-driver's regcmd_capture. It shares standard error with the traced program,
 * whose output may come between the lines or at the start of one. People trim such logs, and
 * loggers drop lines, so every sign of a missing line marks the stream as incomplete.
 */
#include <ctype.h>
#include <inttypes.h>

#include "stream.h"
#include "tools/common/alloc.h"
#include "vendor_abi.h"

/* A row of a block has four 32-bit halves of words. */
#define ROW_HALVES	4

enum block { BLOCK_NONE, BLOCK_TASK, BLOCK_OTHER };

struct log {
	struct stream *stream;
	struct input *input;
	bool recognised;

	/* The block that comes just before a SUBMIT line has been seen, and that line has not. */
	bool submit_due;
	bool in_submit;
	/* Without that line, nothing says which tasks ran. */
	bool has_submit_line;
	bool failed;
	struct vendor_submit submit;
	/* The log lists the descriptors from zero, whichever of them run. */
	u64 listed_count;

	bool in_task;
	/* Its block has come, or the line that stands for one that the tool could not read. */
	bool has_words;
	u64 descriptor;
	struct trace_task head;

	enum block block;
	u64 block_halves, halves_read;
	u64 task_halves;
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

static int lacks(const struct log *log, const char *fields)
{
	return input_line_error(log->input, "expected %s; was the line cut or wrapped?", fields);
}

/* Only the first gap is reported, as one often causes others. */
static void note_gap(struct log *log, const char *gap)
{
	log->recognised = true;
	if (log->stream->gap)
		return;
	log->stream->gap = gap;
	input_line_error(log->input, "%s", gap);
}

/* For a line that belongs to a submit, or to a block, whose start is not there. */
static void note_stray_line(struct log *log)
{
	note_gap(log, log->has_submit_line ? "the log has lost lines of a submit" :
					     "the log starts inside a submit");
}

static bool knows_what_ran(const struct log *log, u32 job_count)
{
	u32 cores = __builtin_popcount(log->submit.core_mask & GENMASK(VENDOR_CORES - 1, 0));

	return log->has_submit_line && job_count == max(cores, 1U);
}

static int send_task(struct log *log, u32 job, u32 core_mask, u32 flags, bool unconfirmed)
{
	struct task task = {
		.words = log->words,
		.count = min_t(u64, log->task_halves / 2, log->head.stated_count),
		.head = log->head,
		.has_address = true,
		.has_op_index = true,
		.core_mask = core_mask,
		.job.index = job,
		.unconfirmed = unconfirmed,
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

	if (log->block == BLOCK_TASK)
		return missing(log, "row ", log->halves_read);
	if (log->block == BLOCK_OTHER)
		note_stray_line(log);
	log->block = BLOCK_NONE;
	if (!log->in_task)
		return 0;
	log->in_task = false;
	if (!log->has_words)
		note_gap(log, "the log lacks the words of a task");

	for (u32 i = 0; i < job_count; i++) {
		if (log->descriptor - jobs[i].range.first >= jobs[i].range.count)
			continue;
		if (send_task(log, i, jobs[i].core_mask, 0, false))
			return -1;
		runs = true;
	}
	if (runs)
		return 0;
	return knows_what_ran(log, job_count) ? send_task(log, 0, 0, TRACE_TASK_NOT_RUN, false) :
						send_task(log, 0, 0, 0, true);
}

static int finish_submit(struct log *log)
{
	struct vendor_job jobs[VENDOR_CORES];
	u32 job_count = vendor_jobs(&log->submit, jobs);

	if (finish_task(log))
		return -1;
	if (!log->has_submit_line)
		return 0;
	for (u32 i = 0; i < job_count; i++)
		if ((u64)jobs[i].range.first + jobs[i].range.count > log->listed_count)
			log->stream->unread_jobs++;
	if (log->listed_count < log->submit.task_number)
		note_gap(log, "the log lacks the last tasks of a submit");
	if (!knows_what_ran(log, job_count))
		note_gap(log, "the log lacks a subcore line, which says what a core ran");
	if (log->failed)
		stream_failure(log->stream, log->stream->submit_count,
			       "the log shows that it did not finish");
	return 0;
}

static int parse_submit(struct log *log, const char *text)
{
	struct trace_submit submit = {
		.number = log->stream->submit_count + 1,
		.driver = TRACE_DRIVER_VENDOR_DRM,
	};
	u64 core_mask, task_number, domain, counter, flags = 0;

	if (finish_submit(log))
		return -1;
	if (!parse_key(text, "core", &core_mask) || !parse_key(text, "task_number", &task_number))
		return lacks(log, "task_number= and core= after SUBMIT");
	if (parse_key(text, "domain", &domain))
		submit.domain = domain;
	parse_key(text, "flags", &flags);
	/* The line is written after the ioctl, which on success sets the counter to task_number. */
	log->failed = !(flags & VENDOR_SUBMIT_NONBLOCK) && parse_key(text, "counter", &counter) &&
		      counter != task_number;
	log->submit = (struct vendor_submit){ .core_mask = core_mask, .task_number = task_number };
	log->submit_due = false;
	log->in_submit = true;
	log->has_submit_line = true;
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
	if (!log->has_submit_line || log->listed_count || log->submit_due)
		note_stray_line(log);
	else
		log->submit.ranges[index] = (struct vendor_range){ first, count };
	return 0;
}

static int start_task(struct log *log, u64 index, struct trace_task head)
{
	if (!log->has_submit_line || log->submit_due || index != log->listed_count)
		note_stray_line(log);
	if (!log->in_submit && stream_only_submit(log->stream))
		return -1;
	log->head = head;
	log->in_submit = true;
	log->in_task = true;
	log->has_words = false;
	log->descriptor = index;
	log->listed_count = index + 1;
	log->task_halves = 0;
	return 0;
}

static int parse_task(struct log *log, u64 index, const char *text)
{
	u64 amount, address, op_index = 0;

	if (finish_task(log))
		return -1;
	if (!parse_key(text, "regcfg_amount", &amount) || !parse_key(text, "regcmd_addr", &address))
		return lacks(log, "regcfg_amount= and regcmd_addr= in a task");
	if (log->has_submit_line && log->listed_count && index != log->listed_count)
		return missing(log, "task", log->listed_count);
	parse_key(text, "op_idx", &op_index);
	return start_task(log, index, (struct trace_task){
		.address = address,
		.stated_address = address,
		.stated_count = vendor_task_words(amount),
		.op_index = op_index,
	});
}

/* @text follows the "--- " of a block's header. Of other blocks than a task's, only gaps matter. */
static int parse_block(struct log *log, const char *text)
{
	bool is_task = !strncasecmp(text, "regcmd", strlen("regcmd"));
	bool before_submit = !strncasecmp(text, "submit-struct", strlen("submit-struct"));
	const char *size = strrchr(text, '(');
	struct trace_task alone = { 0 };
	u64 halves;

	if (!size || !isdigit((u8)size[1]))
		return input_line_error(log->input, "expected '--- NAME (N u32 words) ---'");
	halves = strtoull(size + 1, NULL, 10);
	if (is_task && log->has_submit_line && (!log->in_task || log->block))
		return input_line_error(log->input, "a regcmd block with no task line before it");
	if ((!is_task || !log->in_task || log->block) && finish_task(log))
		return -1;
	/* A block that was pasted alone. The tool prints four words beyond the trailer. */
	alone.stated_count = max_t(u64, halves / 2, 4) - 4;
	if (is_task && !log->in_task && start_task(log, 0, alone))
		return -1;
	if (log->submit_due || (!before_submit && !log->has_submit_line))
		note_stray_line(log);

	log->submit_due = before_submit;
	log->has_words |= is_task;
	log->block = !halves ? BLOCK_NONE : is_task ? BLOCK_TASK : BLOCK_OTHER;
	log->block_halves = halves;
	log->halves_read = 0;
	return 0;
}

static bool parse_halves(const char *text, u64 *index, u64 halves[ROW_HALVES])
{
	char *end;

	if (!isdigit((u8)text[1]))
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
	const char *text = strchr(line, '[');
	u64 index, halves[ROW_HALVES];

	while (text && !parse_halves(text, &index, halves))
		text = strchr(text + 1, '[');
	if (!text)
		return 0;
	if (log->block == BLOCK_TASK && index != log->halves_read)
		return missing(log, "row ", log->halves_read);
	if (!log->block || index != log->halves_read) {
		note_stray_line(log);
		return 0;
	}
	log->halves_read = min(index + ROW_HALVES, log->block_halves);
	if (log->block == BLOCK_TASK && index / 2 < TASK_MAX_WORDS) {
		log->words[index / 2] = halves[1] << 32 | halves[0];
		log->words[index / 2 + 1] = halves[3] << 32 | halves[2];
		log->task_halves = log->halves_read;
	}
	if (log->halves_read < log->block_halves)
		return 0;
	log->block = BLOCK_NONE;
	return finish_task(log);
}

/* What the tool, the vendor's runtime and driver, and the journal say in words of their own. */
static void parse_remark(struct log *log, const char *line)
{
	if (strcasestr(line, "(regcmd buffer for"))
		log->has_words = true;
	if (strcasestr(line, "RKN") && (strcasestr(line, "failed to submit") ||
					strcasestr(line, "failed to wait job") ||
					strcasestr(line, "job timeout")))
		log->failed = true;
	if (log->recognised && strcasestr(line, "Suppressed ") &&
	    strcasestr(line, " messages from "))
		note_gap(log, "the journal has dropped lines of the log");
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
	if (text && (log->in_submit || strcasestr(text, "task_start")))
		return parse_range(log, index, text);
	text = indexed_line(line, "task[", &index);
	if (text && (strcasestr(text, "regcfg_") || strcasestr(text, "op_idx")))
		return parse_task(log, index, text);
	text = strcasestr(line, "u32 words)") ? strstr(line, "--- ") : NULL;
	if (text)
		return parse_block(log, text + strspn(text, "- "));
	parse_remark(log, line);
	return parse_row(log, line);
}

static int read_lines(struct log *log)
{
	const char *line;

	while ((line = input_line(log->input)))
		if (parse_line(log, line))
			return -1;
	if (input_check(log->input))
		return -1;
	if (!log->recognised && !log->submit_due)
		return -fail("%s:1: not a trace, a [dump] log, or command words in hexadecimal",
			     log->input->name);
	if (log->block || log->submit_due || log->listed_count < log->submit.task_number ||
	    (log->in_task && !log->has_words))
		note_gap(log, "the log is cut short, and was read up to its last whole task");
	if (log->block == BLOCK_TASK)
		log->in_task = false;
	log->block = BLOCK_NONE;
	return finish_submit(log);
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
