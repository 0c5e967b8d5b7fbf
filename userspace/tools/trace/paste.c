// SPDX-License-Identifier: MIT
#include "paste.h"

#include <ctype.h>
#include <string.h>

bool is_wide_blank(u32 code)
{
	return code == 0xa0 || (code >= 0x2000 && code <= 0x200b) || code == 0x202f ||
	       code == 0x3000 || code == 0xfeff;
}

/* The length of a blank at @text, in UTF-8 or Latin-1, or zero. */
static size_t blank_length(const char *text)
{
	const u8 *byte = (const u8 *)text;

	if (byte[0] >> 4 == 0xe && byte[1] >> 6 == 2 && byte[2] >> 6 == 2 &&
	    is_wide_blank((byte[0] & 0xf) << 12 | (byte[1] & 0x3f) << 6 | (byte[2] & 0x3f)))
		return 3;
	if (byte[0] == 0xc2 && byte[1] == 0xa0)
		return 2;
	return isspace(byte[0]) || byte[0] == 0x1a || byte[0] == 0xa0;
}

/* The length of ESC at @text: itself, or as cat -v, syslog, JSON, C or a browser shows it. */
static size_t escape_length(const char *text)
{
	static const char *const forms[] = {
		"\033", "^[", "#033", "\\u001b", "\\033", "\\x1b", "\\e", "\xe2\x90\x9b",
		"\xef\xbf\xbd",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (*text == forms[i][0] && !strncasecmp(text, forms[i], strlen(forms[i])))
			return strlen(forms[i]);
	return 0;
}

/* The length of a sequence that sets a colour, moves the cursor or names a window, or zero. */
static size_t sequence_length(const char *text)
{
	size_t length = escape_length(text);

	if (length && text[length] == '[') {
		length += 1 + strspn(text + length + 1, "0123456789;:?");
		/* What only looks like ESC must not take the bracket of "[dump]" or "[004]". */
		if (!text[length] || (*text != '\033' && !strchr("mK", text[length])))
			return 0;
		return length + 1;
	}
	if (*text == '\033' && text[1] == '(' && text[2])
		return 3;
	if (*text == '\033' && text[1] == ']') {
		length = 2 + strcspn(text + 2, "\a\033");
		return length + strnlen(text + length, text[length] == '\a' ? 1 : 2);
	}
	/* Markdown puts a backslash before each character that it would otherwise act on. */
	return *text == '\\' && text[1] && strchr("[]_-=#()", text[1]);
}

char *clean_line(char *line)
{
	char *out = line;

	for (const char *in = line; *in;) {
		size_t hidden = isalnum((u8)*in) || *in == ' ' ? 0 : sequence_length(in);
		size_t blank = hidden || isgraph((u8)*in) ? 0 : blank_length(in);

		if (blank && out != line)
			*out++ = ' ';
		if (hidden || blank)
			in += hidden + blank;
		else
			*out++ = *in++;
	}
	while (out != line && out[-1] == ' ')
		out--;
	*out = '\0';
	return line;
}
