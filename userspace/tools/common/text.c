// SPDX-License-Identifier: MIT
/* Not through iconv(), whose modules for these encodings a small system may lack. */
#include <ctype.h>

#include "alloc.h"
#include "text.h"

#define BYTE_ORDER_MARK	0xfeff
#define REPLACEMENT	0xfffd
#define LAST_CHARACTER	0x10ffff
/* Characters that must be Latin-1 for text without a mark to count as wide. */
#define TELLING_UNITS	8

u32 text_unit(struct text_encoding encoding, const void *bytes)
{
	const u8 *byte = bytes;
	u32 unit = 0;

	for (u32 i = 0; i < encoding.unit; i++)
		unit = unit << 8 | byte[encoding.big_endian ? i : encoding.unit - 1 - i];
	return unit;
}

static bool starts_in_latin1(struct text_encoding encoding, const u8 *head, size_t units)
{
	for (size_t i = 0; i < min_t(size_t, units, TELLING_UNITS); i++) {
		u32 unit = text_unit(encoding, head + i * encoding.unit);

		if (unit > 0xff || (unit < ' ' && !isspace(unit) && unit != '\033'))
			return false;
	}
	return true;
}

struct text_encoding text_encoding_of(const void *head, size_t size)
{
	static const struct text_encoding wide[] = {
		{ .unit = 4 }, { .unit = 4, .big_endian = true },
		{ .unit = 2 }, { .unit = 2, .big_endian = true },
	};
	const u8 *byte = head;

	for (size_t i = 0; i < ARRAY_SIZE(wide); i++) {
		struct text_encoding encoding = wide[i];

		if (size < encoding.unit)
			continue;
		if (text_unit(encoding, head) == BYTE_ORDER_MARK)
			encoding.mark = encoding.unit;
		if (encoding.mark || starts_in_latin1(encoding, head, size / encoding.unit))
			return encoding;
	}
	return (struct text_encoding){
		.unit = 1,
		.mark = size >= 3 && byte[0] == 0xef && byte[1] == 0xbb && byte[2] == 0xbf ? 3 : 0,
	};
}

static bool is_character(u32 code)
{
	return code <= LAST_CHARACTER && (code < 0xd800 || code > 0xdfff);
}

/* A byte that starts no valid sequence is taken as Latin-1. */
static u32 take_narrow(const u8 **at, const u8 *end)
{
	static const u32 least[] = { 0, 0x80, 0x800, 0x10000 };
	const u32 first = *(*at)++, more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
	u32 code = first & (0x7f >> more);

	if (!more || end - *at < (ptrdiff_t)more)
		return first;
	for (u32 i = 0; i < more; i++) {
		if (((*at)[i] & 0xc0) != 0x80)
			return first;
		code = code << 6 | ((*at)[i] & 0x3f);
	}
	if (code < least[more] || !is_character(code))
		return first;
	*at += more;
	return code;
}

static u32 take_wide(struct text_encoding encoding, const u8 **at, const u8 *end)
{
	u32 code = text_unit(encoding, *at);

	*at += encoding.unit;
	if (code >> 10 == 0xd800 >> 10 && end - *at >= encoding.unit &&
	    text_unit(encoding, *at) >> 10 == 0xdc00 >> 10) {
		code = 0x10000 + ((code & 0x3ff) << 10 | (text_unit(encoding, *at) & 0x3ff));
		*at += encoding.unit;
	}
	return is_character(code) ? code : REPLACEMENT;
}

static char *put_utf8(char *out, u32 code)
{
	u32 more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (more ? 0xff80 >> more : 0) | code >> 6 * more;
	while (more--)
		*out++ = 0x80 | (code >> 6 * more & 0x3f);
	return out;
}

char *text_decode(const void *data, size_t size, size_t *length)
{
	const struct text_encoding encoding = text_encoding_of(data, size);
	const u8 *at = (const u8 *)data + encoding.mark, *end = (const u8 *)data + size;
	char *text = xcalloc(size + 1, 2), *out = text;
	u32 previous = 0;

	while (end - at >= encoding.unit) {
		u32 code = encoding.unit == 1 ? take_narrow(&at, end) :
						take_wide(encoding, &at, end);

		if (code != BYTE_ORDER_MARK && (code != '\n' || previous != '\r'))
			out = put_utf8(out, code == '\r' ? '\n' : code);
		previous = code;
	}
	*length = out - text;
	return text;
}
