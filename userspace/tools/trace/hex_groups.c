// SPDX-License-Identifier: MIT
#include "hex_groups.h"

#include <ctype.h>

#include "input.h"
#include "words.h"

#define WORD_DIGITS	16
#define XXD_COLUMNS	16
/* Around the numbers of a C array, a Python list or a quoted mail. */
#define PUNCTUATION	" ,;{}[]\"'>`"

enum order {
	/* Each group is a number, and the lowest comes first: words, halves or bytes in memory. */
	LOW_GROUP_FIRST,
	/* A word's digits from the highest, only broken up. */
	HIGH_GROUP_FIRST,
	/* Bytes as they lie in memory, only run together. */
	BYTES_IN_ORDER,
	ORDERS
};

static bool ends_group(const char *text)
{
	return strchr(PUNCTUATION "#/", *text);
}

static bool add_bytes(struct hex_groups *groups, const char *text, size_t digits)
{
	if (digits % 2 || !ends_group(text + digits) || (groups->values.count && !groups->runs_on))
		return false;
	groups->runs_on = true;
	groups->digits = 2;
	for (size_t i = 0; i < digits; i += 2) {
		char byte[] = { text[i], text[i + 1], '\0' };

		if (!array_append(&groups->values, strtoul(byte, NULL, 16)))
			return false;
	}
	return true;
}

/* A word as its three fields: "0201 000000b1 1040". Returns the text after it, or NULL. */
static const char *parse_fields(const char *text, u64 *word)
{
	static const u32 widths[] = { 4, 8, 4 };
	u64 field;

	*word = 0;
	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		text += strspn(text, " ");
		if (parse_hex(&text, &field) != widths[i])
			return NULL;
		*word = *word << 4 * widths[i] | field;
	}
	return text;
}

/* Returns the text after the group, or NULL. */
static const char *add_group(struct hex_groups *groups, const char *text)
{
	size_t run = strspn(text, "0123456789abcdefABCDEF");
	bool unpadded = !strncasecmp(text, "0x", 2) && (text[2] != '0' || !isxdigit((u8)text[3]));
	const char *end;
	u32 digits;
	u64 value;

	if (run && (run > WORD_DIGITS || groups->runs_on))
		return add_bytes(groups, text, run) ? text + run : NULL;
	end = parse_fields(text, &value);
	digits = end ? WORD_DIGITS : parse_hex(&text, &value);
	end = end ?: text + strspn(text, "ulUL");
	if (!digits || !ends_group(end) || (groups->digits && digits > groups->digits))
		return NULL;

	if (unpadded) {
		groups->unpadded_digits = max(groups->unpadded_digits, digits);
	} else {
		if (digits < 2 || digits & (digits - 1) || digits < groups->digits ||
		    digits < groups->unpadded_digits)
			return NULL;
		groups->digits = digits;
	}
	return array_append(&groups->values, value) ? end : NULL;
}

/* After the offset of xxd or gdb, the declaration of an array, or a fence of Markdown. */
static const char *skip_lead(const char *line, bool *has_offset)
{
	const char *text = line + strspn(line, "> "), *equals = strchr(text, '=');
	u64 offset;

	*has_offset = false;
	if (!strncmp(text, "```", 3))
		return text + strlen(text);
	if (equals && strcspn(text, "#/") > (size_t)(equals - text) && strpbrk(equals, "{["))
		return equals + 1;
	if (!parse_hex(&text, &offset))
		return line;
	if (!strncmp(text, " <", 2) && strstr(text, ">:"))
		text = strstr(text, ">:") + 1;
	*has_offset = *text == ':';
	return *has_offset ? text + 1 : line;
}

const char *hex_groups_add_line(struct hex_groups *groups, const char *line)
{
	bool has_offset = false;
	const char *text = groups->in_comment ? line : skip_lead(line, &has_offset), *end;

	for (;;) {
		if (groups->in_comment && !strstr(text, "*/"))
			return NULL;
		if (groups->in_comment)
			text = strstr(text, "*/") + 2;
		text += strspn(text, PUNCTUATION);
		if (!*text || *text == '#' || !strncmp(text, "//", 2))
			break;
		groups->in_comment = !strncmp(text, "/*", 2);
		end = groups->in_comment ? text + 2 : add_group(groups, text);
		if (!end)
			return text;
		/* xxd shows the same bytes again, as text. */
		if (has_offset && !strncmp(end, "  ", 2) && groups->digits < WORD_DIGITS &&
		    strnlen(end + strspn(end, " "), XXD_COLUMNS + 1) <= XXD_COLUMNS)
			break;
		text = end;
	}
	groups->in_comment = false;
	return NULL;
}

u32 hex_groups_digits(const struct hex_groups *groups)
{
	u32 digits = 2;

	while (digits < max(groups->digits, groups->unpadded_digits))
		digits *= 2;
	return digits;
}

static u64 join(const u64 *values, u32 digits, enum order order)
{
	u32 count = WORD_DIGITS / digits;
	u64 word = 0;

	for (u32 i = 0; i < count; i++)
		word |= values[i] << 4 * digits * (order == LOW_GROUP_FIRST ? i : count - 1 - i);
	return order == BYTES_IN_ORDER ? __builtin_bswap64(word) : word;
}

const char *hex_groups_to_words(struct hex_groups *groups)
{
	u32 digits = hex_groups_digits(groups), step = WORD_DIGITS / digits;
	size_t count = groups->values.count / step, known[ORDERS] = { 0 }, filled = 0;
	u64 *values = groups->values.items;
	enum order best = LOW_GROUP_FIRST;

	for (enum order order = 0; order < ORDERS; order++) {
		bool flawless = true;

		for (size_t i = 0; i < count; i++) {
			u64 word = join(values + i * step, digits, order);

			known[order] += word_is_command(word);
			filled += !order && word;
			flawless &= word_is_command(word) || word_is_null(word);
		}
		/* Low halves first, less the very first, mostly look like high halves first. */
		if (known[order] > known[best] && (flawless || order != HIGH_GROUP_FIRST))
			best = order;
	}
	/* Whole words are taken as they stand, so that one who is debugging can see bad ones. */
	if (2 * known[best] <= filled && digits == WORD_DIGITS)
		best = LOW_GROUP_FIRST;
	else if (2 * known[best] <= filled && count)
		return "no command words in any order of bytes; is the first number lost?";
	if (groups->values.count % step)
		return "the file ends inside a word";

	for (size_t i = 0; i < count; i++)
		values[i] = join(values + i * step, digits, best);
	groups->values.count = count;
	return NULL;
}
