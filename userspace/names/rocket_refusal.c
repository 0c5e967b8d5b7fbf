// SPDX-License-Identifier: MIT
/* These clients know nothing of slots and relocations, so those reasons get other sentences. */
#include "rocket_refusal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "salvo_regs.h"

static bool describe_commands(const struct drm_salvo_refusal *refusal, char *text, size_t size)
{
	switch (refusal->reason) {
	case DRM_SALVO_REASON_NOT_MULTIPLE:
		return snprintf(text, size, "its commands at %#llx are not aligned to %llu bytes",
				refusal->value, refusal->limit);
	case DRM_SALVO_REASON_NO_RELOC:
		return snprintf(text, size,
				"its commands at %#llx lie in none of the file's buffers",
				refusal->value);
	case DRM_SALVO_REASON_EXTENT:
		return snprintf(text, size,
				"its %llu bytes of commands at offset %llu pass the end of buffer %u",
				refusal->size, refusal->value, refusal->slot);
	default:
		return false;
	}
}

/* Returns false if the validator's own sentence will do. */
static bool describe(const struct drm_salvo_refusal *refusal, char *text, size_t size)
{
	if (refusal->reg == PC_BASE_ADDRESS)
		return describe_commands(refusal, text, size);

	switch (refusal->reason) {
	case DRM_SALVO_REASON_NO_RELOC:
		return snprintf(text, size, "the address %#llx lies in none of the file's buffers",
				refusal->value);
	case DRM_SALVO_REASON_ACCESS:
		return snprintf(text, size,
				"writes buffer %u, which its job does not list as an output",
				refusal->slot);
	case DRM_SALVO_REASON_EXTENT:
		return snprintf(text, size,
				"%s %llu bytes at offset %llu of buffer %u, which has %llu",
				refusal->access & DRM_SALVO_ACCESS_WRITE ? "writes" : "reads",
				refusal->size, refusal->value, refusal->slot, refusal->limit);
	case DRM_SALVO_REASON_SPLIT_OPERAND:
		return snprintf(text, size,
				"a fused operand starts in buffer %llu and goes on in buffer %u",
				refusal->limit, refusal->slot);
	case DRM_SALVO_REASON_TOO_MANY_SLOTS:
		return snprintf(text, size, "it uses or lists more than %llu buffers",
				refusal->limit);
	case DRM_SALVO_REASON_TOO_MANY_WORDS:
		return snprintf(text, size, "%llu command words pass the limit of %llu",
				refusal->value, refusal->limit);
	case DRM_SALVO_REASON_NO_TASK:
		return snprintf(text, size, "it has no command words");
	case DRM_SALVO_REASON_UNCLOSED:
		return snprintf(text, size, "the task's last word is not an enable word");
	default:
		return false;
	}
}

void salvo_rocket_refusal_format(int error, const struct drm_salvo_refusal *refusal, char *text,
				 size_t size)
{
	char cause[SALVO_REFUSAL_TEXT_SIZE], place[SALVO_REFUSAL_TEXT_SIZE] = "";

	if (!refusal->reason) {
		if (error == ENOENT)
			snprintf(text, size, "the file has no buffer %u", refusal->slot);
		else if (error == EINVAL)
			snprintf(text, size, "a count, a size or a reserved field is wrong");
		else
			snprintf(text, size, "%s", strerror(error));
		return;
	}
	if (!describe(refusal, cause, sizeof(cause))) {
		salvo_refusal_format(refusal, text, size);
		return;
	}
	if (refusal->word != DRM_SALVO_NONE)
		salvo_refusal_format_place(refusal, place, sizeof(place));
	else if (refusal->task != DRM_SALVO_NONE)
		snprintf(place, sizeof(place), "task %u: ", refusal->task);
	snprintf(text, size, "%s%s", place, cause);
}
