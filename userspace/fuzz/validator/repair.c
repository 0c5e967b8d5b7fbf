// SPDX-License-Identifier: MIT
#include "repair.h"

#include "salvo_regs.h"

bool repair_field(u64 *words, u32 *repairs, const struct drm_salvo_refusal *refusal)
{
	u32 mask = refusal->size, value = refusal->limit;
	u64 *word;

	switch (refusal->reason) {
	case DRM_SALVO_REASON_RESERVED:
		mask = ~refusal->limit;
		value = 0;
		break;
	case DRM_SALVO_REASON_CODE:
		value = __ffs(refusal->limit >> (refusal->value % 32) << (refusal->value % 32) ?:
			      refusal->limit);
		break;
	case DRM_SALVO_REASON_NOT_MULTIPLE:
		value = ALIGN(refusal->value, refusal->limit);
		break;
	case DRM_SALVO_REASON_UNBOUNDED:
	case DRM_SALVO_REASON_UNDEFINED:
	case DRM_SALVO_REASON_TOO_SMALL:
	case DRM_SALVO_REASON_TOO_LARGE:
	case DRM_SALVO_REASON_MISMATCH:
	case DRM_SALVO_REASON_READER:
	case DRM_SALVO_REASON_BANKS:
		break;
	default:
		return false;
	}

	word = &words[refusal->word];
	if (!*repairs || FIELD_GET(NPU_WORD_REG, *word) != refusal->reg)
		return false;
	--*repairs;
	*word &= ~FIELD_PREP(NPU_WORD_VALUE, mask);
	*word |= FIELD_PREP(NPU_WORD_VALUE, value << __ffs(mask) & mask);
	return true;
}
