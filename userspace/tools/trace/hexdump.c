// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "hex_groups.h"
#include "hexdump.h"
#include "sniff.h"
#include "tools/common/command.h"

#define WANTED		"a case or command words in hexadecimal"
#define OTHER_FORMS	"; start a remark with #, and print bytes with xxd"

struct parser {
	struct input *input;
	struct hexdump *dump;
	struct hex_groups groups;
	/* From "# words:", which shows up a dump that has lost lines. */
	u64 stated_count;
	u64 stated_line;
};

/* The text after "NAME:", or NULL if @comment is about something else. */
static const char *header_value(const char *comment, const char *name)
{
	if (strncasecmp(comment, name, strlen(name)) != 0)
		return NULL;
	comment += strlen(name);
	comment += strspn(comment, " ");
	return *comment == ':' ? comment + 1 + strspn(comment + 1, " ") : NULL;
}

static int parse_task(struct parser *parser, const char *text)
{
	struct hexdump_task task = { .line_number = parser->input->line_number };
	u64 first, count;

	if (!parse_key(text, "first", &first) || !parse_key(text, "count", &count) ||
	    first > UINT32_MAX || count > UINT32_MAX || !count)
		return input_line_error(parser->input, "expected '# task: first=I count=N'");
	task.first = first;
	task.count = count;
	if (!array_append(&parser->dump->tasks, task))
		return input_line_error(parser->input, "out of memory");
	return 0;
}

static int parse_comment(struct parser *parser, const char *comment)
{
	const char *task = header_value(comment, "task"), *iova = header_value(comment, "iova");
	const char *count = header_value(comment, "words");
	u64 address;

	if (task)
		return parse_task(parser, task);
	if (iova) {
		if (!parse_hex(&iova, &address) || *iova)
			return input_line_error(parser->input, "expected '# iova: 0xADDRESS'");
		parser->dump->iova = address;
		parser->dump->has_iova = true;
	} else if (count && isdigit((u8)*count)) {
		parser->stated_count = strtoull(count, NULL, 10);
		parser->stated_line = parser->input->line_number;
	}
	return 0;
}

static int parse_words(struct parser *parser, const char *line)
{
	const char *wrong = hex_groups_add_line(&parser->groups, line);
	u32 digits = parser->groups.values.count ? hex_groups_digits(&parser->groups) : 16;

	if (!wrong)
		return 0;
	return input_line_error(parser->input, "expected %s%u hex digits, found '%.40s'%s",
				digits == 16 ? "a word of " : "", digits, wrong,
				digits == 16 && parser->groups.values.count ? "" : OTHER_FORMS);
}

static int parse_lines(struct parser *parser)
{
	struct input *input = parser->input;
	const char *line;

	input->whole_lines = true;
	while ((line = input_line(input))) {
		if (input->line_too_long)
			return input_line_error(input, "the line is longer than %u MiB",
						INPUT_MAX_LINE >> 20);
		line += strspn(line, "> ");
		if (*line == '#' ? parse_comment(parser, line + strspn(line, "# ")) :
				   parse_words(parser, line))
			return -1;
	}
	return input_check(input);
}

static int check_counts(const struct parser *parser)
{
	const struct hexdump *dump = parser->dump;
	const char *name = parser->input->name;

	if (!dump->words.count)
		return -fail("%s: no command words", name);
	if (parser->stated_line && parser->stated_count != dump->words.count)
		return -fail("%s:%" PRIu64 ": says %" PRIu64 " words, but the file has %zu", name,
			     parser->stated_line, parser->stated_count, dump->words.count);
	for (size_t i = 0; i < dump->tasks.count; i++) {
		const struct hexdump_task *task = &dump->tasks.items[i];

		if ((u64)task->first + task->count > dump->words.count)
			return -fail("%s:%" PRIu64 ": the task ends past the file's %zu words",
				     name, task->line_number, dump->words.count);
	}
	return 0;
}

int hexdump_read(struct hexdump *dump, struct input *input)
{
	struct parser parser = { .input = input, .dump = dump };
	const char *problem;
	int result;

	*dump = (struct hexdump){ 0 };
	result = parse_lines(&parser);
	problem = result ? NULL : hex_groups_to_words(&parser.groups);
	dump->words.items = parser.groups.values.items;
	dump->words.count = parser.groups.values.count;
	if (problem)
		return -fail("%s: %s", input->name, problem);
	return result ?: check_counts(&parser);
}

static int check_is_hex(struct input *input)
{
	const char *name = input->name;
	enum file_format format;

	if (sniff(input, &format, WANTED))
		return -1;
	if (format == FORMAT_TRACE && input_check_kind(input, WANTED))
		return -1;
	if (format == FORMAT_LOG)
		return -fail("%s: a [dump] log; 'salvo decode' and 'salvo report' read it", name);
	if (format == FORMAT_RAW)
		return -fail("%s: not text; name its case's folder, or print it with xxd", name);
	return 0;
}

int hexdump_load(struct hexdump *dump, const char *path)
{
	struct input *input = input_open(path);
	int result;

	*dump = (struct hexdump){ 0 };
	if (!input)
		return -1;
	result = check_is_hex(input) ?: hexdump_read(dump, input);
	input_close(input);
	return result;
}

void hexdump_free(struct hexdump *dump)
{
	free(dump->words.items);
	free(dump->tasks.items);
}
