// SPDX-License-Identifier: MIT
#include "refusal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "reg_names.h"

#define REASON(name)	DRM_SALVO_REASON_##name

/*
 * $v and $l are the value and the limit in decimal, $V is the value in hexadecimal, and $w is it
 * as a command word. expand() has the rest.
 */
static const char *const sentences[] = {
	[REASON(NONE)] = "the program was not refused",
	[REASON(TOO_MANY_WORDS)] = "the program has $v words; the limit is $l",
	[REASON(TOO_MANY_RELOCS)] = "the program has $v relocations; the limit is $l",
	[REASON(TOO_MANY_SLOTS)] = "the program has $v slots; the limit is $l",
	[REASON(TOO_MANY_TASKS)] = "the program has more than $l tasks",
	[REASON(TOO_SLOW)] = "the program needs a timeout of $v ns by now; the limit is $l",
	[REASON(INLINE_TOO_LONG)] = "the inline program takes $v words by now; the limit is $l",
	[REASON(NO_TASK)] = "the program has no task",
	[REASON(SLOT_SIZE)] = "slot $s has $v bytes; it must have 1 to $l",
	[REASON(SLOT_FLAGS)] = "slot $s has access $V; it must be read, write or both",
	[REASON(SLOT_PAD)] = "slot $s has padding $V; it must be zero",
	[REASON(RELOC_ORDER)] = "relocation $v is out of order: the one before it names word $l",
	[REASON(RELOC_WORD)] = "relocation $v lies past the program's $l words",
	[REASON(RELOC_SLOT)] = "relocation $v names slot $s, but the program has $l slots",
	[REASON(RELOC_TARGET)] = "relocation $v is on a word that writes no address register",
	[REASON(TARGET)] = "$w has an unknown target, or one that does not own its register",
	[REASON(REGISTER)] = "programs may not write this register",
	[REASON(TRAILER)] = "a link or sync must be among the last $l words before the enable",
	[REASON(ENABLE)] = "enable mask $V is none of 0xd, 0x1d, 0x18 and 0x60",
	[REASON(WAIT)] = "the units written ($V) are no whole task; use an enable word",
	[REASON(UNCLOSED)] = "no wait or enable word closes this task",
	[REASON(LUT_UPLOAD)] = "$w breaks off a LUT upload that lacks $l entries",
	[REASON(LUT_NO_DPU)] = "uploads a LUT table, but enable mask $V lacks the DPU",
	[REASON(LUT_EMPTY)] = "uses the LUT, but the program has uploaded $v of its $l tables",
	[REASON(RESERVED)] = "$V sets reserved bits $r",
	[REASON(UNBOUNDED)] = "$f, a mode with no known bound on its accesses; it must be $F",
	[REASON(UNDEFINED)] = "$f, which has no known arithmetic in this task; it must be $F",
	[REASON(CODE)] = "$f, which is not known to work in this task; it must be $c",
	[REASON(TOO_SMALL)] = "$f; it must be at least $F",
	[REASON(TOO_LARGE)] = "$f; it must be at most $F",
	[REASON(NOT_MULTIPLE)] = "$f; it must be a multiple of $l",
	[REASON(MISMATCH)] = "$f, but this task needs $F",
	[REASON(READER)] = "$f, so a stage and its reader disagree and would hang; it must be $F",
	[REASON(BANKS)] = "$f, but the operand needs $l CBUF banks",
	[REASON(REUSE)] = "$f, but $p",
	[REASON(NO_RELOC)] = "the address $V has no relocation",
	[REASON(SPLIT_OPERAND)] = "a fused operand starts in slot $l and goes on in slot $s",
	[REASON(ACCESS)] = "$a of slot $s, which does not allow that",
	[REASON(EXTENT)] = "$a of a $l-byte slot",
	[REASON(MARKER)] = "the marker $w must stand between two tasks, and cannot be inline",
};

struct text {
	char *next;
	size_t room;
};

static __printf(2, 3) void append(struct text *text, const char *format, ...)
{
	va_list args;
	size_t length;

	if (!text->room)
		return;
	va_start(args, format);
	vsnprintf(text->next, text->room, format, args);
	va_end(args);
	length = strlen(text->next);
	text->next += length;
	text->room -= length;
}

static void append_register(struct text *text, u32 offset)
{
	const char *unit = salvo_reg_unit_name(offset);
	const char *name = salvo_reg_name(offset);

	if (!name || !unit)
		append(text, "register %#06x", offset);
	else if (!strncmp(name, unit, strlen(unit)))
		append(text, "%s %s", unit, name + strlen(unit) + 1);
	else
		append(text, "%s %s", unit, strchr(name, '_') + 1);
}

static void append_place(struct text *text, const struct drm_salvo_refusal *refusal)
{
	if (refusal->word == DRM_SALVO_NONE)
		return;
	append(text, "word %u", refusal->word);
	if (refusal->task != DRM_SALVO_NONE) {
		append(text, " (task %u", refusal->task);
		if (refusal->reg != DRM_SALVO_NONE) {
			append(text, ", ");
			append_register(text, refusal->reg);
		}
		append(text, ")");
	}
	append(text, ": ");
}

static bool is_whole_register(const struct drm_salvo_refusal *refusal)
{
	return refusal->size == U32_MAX;
}

/* A field reads best in decimal, and a whole register in hexadecimal. */
static void append_like_field(struct text *text, const struct drm_salvo_refusal *refusal,
			      unsigned long long number)
{
	append(text, is_whole_register(refusal) ? "%#llx" : "%llu", number);
}

static void append_field(struct text *text, const struct drm_salvo_refusal *refusal)
{
	const char *name = salvo_reg_field_name(refusal->reg, refusal->size);

	append(text, "%s is ", name && !is_whole_register(refusal) ? name : "the value");
	append_like_field(text, refusal, refusal->value);
}

static void append_codes(struct text *text, u64 codes)
{
	while (codes) {
		append(text, "%d", __builtin_ctzll(codes));
		codes &= codes - 1;
		if (codes)
			append(text, codes & (codes - 1) ? ", " : " or ");
	}
}

static void append_previous_task(struct text *text, u32 differing_register)
{
	if (differing_register == DRM_SALVO_NONE) {
		append(text, "no convolution comes right before this task");
	} else {
		append(text, "the previous task had another ");
		append_register(text, differing_register);
	}
}

static void expand(struct text *text, const struct drm_salvo_refusal *refusal, char letter)
{
	switch (letter) {
	case 'v':
	case 'l':
		append(text, "%llu", letter == 'v' ? refusal->value : refusal->limit);
		break;
	case 'V':
		append(text, "%#llx", refusal->value);
		break;
	case 'w':
		append(text, "%016llx", refusal->value);
		break;
	case 'r':
		append(text, "%#llx", refusal->value & ~refusal->limit);
		break;
	case 's':
		append(text, "%u", refusal->slot);
		break;
	case 'f':
		append_field(text, refusal);
		break;
	case 'F':
		append_like_field(text, refusal, refusal->limit);
		break;
	case 'c':
		append_codes(text, refusal->limit);
		break;
	case 'p':
		append_previous_task(text, refusal->limit);
		break;
	case 'a':
		append(text, "%s %llu bytes at offset %llu",
		       refusal->access & DRM_SALVO_ACCESS_WRITE ? "writes" : "reads", refusal->size,
		       refusal->value);
		break;
	}
}

static const char *sentence_for(const struct drm_salvo_refusal *refusal)
{
	if (refusal->reason == REASON(LUT_UPLOAD) && !refusal->limit)
		return "$w writes the LUT's port outside a whole upload";
	return refusal->reason < ARRAY_SIZE(sentences) ? sentences[refusal->reason] : NULL;
}

void salvo_refusal_format(const struct drm_salvo_refusal *refusal, char *text, size_t size)
{
	const char *sentence = sentence_for(refusal);
	struct text out = { text, size };

	append_place(&out, refusal);
	if (!sentence) {
		append(&out, "refused for reason %u, which is newer than this library",
		       refusal->reason);
		return;
	}
	for (; *sentence; sentence++) {
		if (*sentence == '$')
			expand(&out, refusal, *++sentence);
		else
			append(&out, "%c", *sentence);
	}
}

void salvo_refusal_format_place(const struct drm_salvo_refusal *refusal, char *text, size_t size)
{
	struct text out = { text, size };

	append(&out, "%s", "");
	append_place(&out, refusal);
}
