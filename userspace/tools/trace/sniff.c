// SPDX-License-Identifier: MIT
#include "sniff.h"

#include "format.h"
#include "hex_groups.h"
#include "tools/common/command.h"

#define MAX_ROW_GROUPS	64

static bool starts_with_word(const char *line)
{
	u64 word;

	return parse_hex(&line, &word) == 16;
}

static bool is_in_comment(const char *line, const char *at)
{
	return memchr(line, '#', at - line) || memmem(line, at - line, "//", 2);
}

/* A hex dump may quote a log, and a log may hold some lines of digits. */
static enum file_format sniff_lines(struct input *start, bool has_nul)
{
	bool has_words = false, has_tag = false, is_binary;
	struct hex_groups groups = { 0 };
	size_t hex_lines = 0, other_lines = 0;
	const char *line, *tag;

	while ((line = input_line(start))) {
		size_t count = groups.values.count;

		tag = strcasestr(line, "[dump]");
		if (tag && !is_in_comment(line, tag))
			break;
		has_tag |= !!tag;
		has_words |= starts_with_word(line) || !strncasecmp(line, "# task:", 7);
		/* A row of a log starts with its index in brackets, and so may a list cut short. */
		if (hex_groups_add_line(&groups, line) &&
		    groups.values.count - count <= (*line == '[' ? MAX_ROW_GROUPS : 0))
			other_lines++;
		else if (groups.values.count > count)
			hex_lines++;
	}
	free(groups.values.items);
	is_binary = has_nul && start->encoding.unit == 1;
	if (line)
		return FORMAT_LOG;
	if (has_words || (hex_lines > other_lines && !is_binary))
		return FORMAT_HEX;
	return is_binary && !has_tag ? FORMAT_RAW : FORMAT_OTHER_TEXT;
}

int sniff(struct input *input, enum file_format *format, const char *wanted)
{
	size_t size = input_fill(input);
	struct input *start;
	FILE *copy;

	if (input_check(input))
		return -1;
	if (!size)
		return -fail("%s: the file is empty", input->name);
	/* The magic's line ending is left out here, so that the reader can name its loss. */
	*format = FORMAT_TRACE;
	if (!memcmp(input->buffer, TRACE_MAGIC, min(size, strcspn(TRACE_MAGIC, "\r"))))
		return 0;
	if (input_check_kind(input, wanted))
		return -1;

	copy = fmemopen(input->buffer, size, "r");
	if (!copy)
		return -fail("%s: out of memory", input->name);
	start = input_from(copy, input->name);
	if (!start)
		return -1;
	*format = sniff_lines(start, memchr(input->buffer, 0, size));
	input_close(start);
	return 0;
}
