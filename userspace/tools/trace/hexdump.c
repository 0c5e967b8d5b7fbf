// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "hexdump.h"
#include "tools/common/command.h"

struct parser {
	struct input *input;
	struct hexdump *dump;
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

/* Words may share a line, as they do in a C array, and a comment may follow them. */
static int parse_words(struct parser *parser, const char *text)
{
	while (*text && *text != '#' && strncmp(text, "//", 2) != 0) {
		const char *start = text;
		unsigned int digits;
		u64 word;

		digits = parse_hex(&text, &word);
		text += strspn(text, "ulUL");
		if (digits != 16 || !strchr(" ,#/", *text))
			return input_line_error(parser->input,
						"expected a word of 16 hex digits, found '%.40s'",
						start);
		if (!array_append(&parser->dump->words, word))
			return input_line_error(parser->input, "out of memory");
		text += strspn(text, " ,");
	}
	return 0;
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
	const char *line;

	*dump = (struct hexdump){ 0 };
	while ((line = input_line(input))) {
		if (input->line_cut)
			return input_line_error(input, "the line is longer than %d bytes",
						INPUT_LINE_SIZE - 1);
		if (*line == '#' ? parse_comment(&parser, line + strspn(line, "# ")) :
				   parse_words(&parser, line))
			return -1;
	}
	return input_check(input) ? -1 : check_counts(&parser);
}

int hexdump_load(struct hexdump *dump, const char *path)
{
	struct input *input = input_open(path);
	int result;

	*dump = (struct hexdump){ 0 };
	if (!input)
		return -1;
	result = hexdump_read(dump, input);
	input_close(input);
	return result;
}

void hexdump_free(struct hexdump *dump)
{
	free(dump->words.items);
	free(dump->tasks.items);
}
