// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The parts of a program that are not words: its counts, slots and relocations. */
#include "task.h"

#define ACCESS_BITS	(DRM_SALVO_ACCESS_READ | DRM_SALVO_ACCESS_WRITE)

int salvo_source_check_counts(const struct salvo_source *source, struct drm_salvo_refusal *refusal)
{
	salvo_refusal_clear(refusal);

	if (source->word_count > SALVO_MAX_WORDS)
		return salvo_refuse(refusal, DRM_SALVO_REASON_TOO_MANY_WORDS, source->word_count,
				    SALVO_MAX_WORDS);
	if (source->reloc_count > SALVO_MAX_RELOCS)
		return salvo_refuse(refusal, DRM_SALVO_REASON_TOO_MANY_RELOCS, source->reloc_count,
				    SALVO_MAX_RELOCS);
	if (source->slot_count > SALVO_MAX_SLOTS)
		return salvo_refuse(refusal, DRM_SALVO_REASON_TOO_MANY_SLOTS, source->slot_count,
				    SALVO_MAX_SLOTS);
	if (!source->word_count)
		return salvo_refuse(refusal, DRM_SALVO_REASON_NO_TASK, 0, 0);
	return 0;
}

SALVO_EXPORT_FOR_TESTS(salvo_source_check_counts);

static int check_slot(const struct drm_salvo_slot *slot, struct drm_salvo_refusal *refusal)
{
	if (!slot->size || slot->size > U32_MAX)
		return salvo_refuse(refusal, DRM_SALVO_REASON_SLOT_SIZE, slot->size, U32_MAX);
	if (!slot->access || slot->access & ~ACCESS_BITS)
		return salvo_refuse(refusal, DRM_SALVO_REASON_SLOT_FLAGS, slot->access,
				    ACCESS_BITS);
	if (slot->pad)
		return salvo_refuse(refusal, DRM_SALVO_REASON_SLOT_PAD, slot->pad, 0);
	return 0;
}

static int check_reloc(const struct salvo_source *source, u32 index,
		       struct drm_salvo_refusal *refusal)
{
	const struct drm_salvo_reloc *reloc = &source->relocs[index];

	if (reloc->word >= source->word_count)
		return salvo_refuse(refusal, DRM_SALVO_REASON_RELOC_WORD, index,
				    source->word_count);
	if (index && reloc->word <= reloc[-1].word)
		return salvo_refuse(refusal, DRM_SALVO_REASON_RELOC_ORDER, index, reloc[-1].word);
	if (reloc->slot >= source->slot_count)
		return salvo_refuse(refusal, DRM_SALVO_REASON_RELOC_SLOT, index,
				    source->slot_count);
	if (salvo_word_kind(source->words[reloc->word]) != SALVO_REG_ADDRESS)
		return salvo_refuse(refusal, DRM_SALVO_REASON_RELOC_TARGET, index, 0);
	return 0;
}

int salvo_source_check(const struct salvo_source *source, struct drm_salvo_refusal *refusal)
{
	int ret = salvo_source_check_counts(source, refusal);
	u32 i;

	if (ret)
		return ret;

	for (i = 0; i < source->slot_count; i++) {
		ret = check_slot(&source->slots[i], refusal);
		if (ret) {
			refusal->slot = i;
			return ret;
		}
	}
	for (i = 0; i < source->reloc_count; i++) {
		ret = check_reloc(source, i, refusal);
		if (ret) {
			refusal->word = source->relocs[i].word;
			refusal->slot = source->relocs[i].slot;
			return ret;
		}
	}
	return 0;
}
