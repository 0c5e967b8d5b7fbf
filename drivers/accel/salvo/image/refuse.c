// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Filling in a refusal. Each function returns the errno that goes with its reason. */
#include "task.h"

void salvo_refusal_clear(struct drm_salvo_refusal *refusal)
{
	*refusal = (struct drm_salvo_refusal) {
		.word = DRM_SALVO_NONE,
		.task = DRM_SALVO_NONE,
		.reg = DRM_SALVO_NONE,
		.slot = DRM_SALVO_NONE,
	};
}

int salvo_refuse(struct drm_salvo_refusal *refusal, enum drm_salvo_reason reason, u64 value,
		 u64 limit)
{
	refusal->reason = reason;
	refusal->value = value;
	refusal->limit = limit;

	switch (reason) {
	case DRM_SALVO_REASON_TOO_MANY_WORDS:
	case DRM_SALVO_REASON_TOO_MANY_RELOCS:
	case DRM_SALVO_REASON_TOO_MANY_SLOTS:
	case DRM_SALVO_REASON_TOO_MANY_TASKS:
	case DRM_SALVO_REASON_TOO_SLOW:
	case DRM_SALVO_REASON_INLINE_TOO_LONG:
		return -E2BIG;
	default:
		return -EINVAL;
	}
}

int salvo_refuse_task(const struct salvo_task *task, enum drm_salvo_reason reason, u64 value,
		      u64 limit)
{
	task->refusal->word = task->closing_word;
	task->refusal->task = task->index;
	return salvo_refuse(task->refusal, reason, value, limit);
}

int salvo_refuse_register(const struct salvo_task *task, u32 reg, enum drm_salvo_reason reason,
			  u64 limit)
{
	int ret = salvo_refuse_task(task, reason, salvo_task_value(task, reg), limit);

	task->refusal->reg = reg;
	if (task->origins[REG_INDEX(reg)] != DRM_SALVO_NONE)
		task->refusal->word = task->origins[REG_INDEX(reg)];
	return ret;
}

int salvo_refuse_field(const struct salvo_task *task, u64 field, enum drm_salvo_reason reason,
		       u64 limit)
{
	int ret = salvo_refuse_register(task, field >> 32, reason, limit);

	task->refusal->value = salvo_task_field(task, field);
	task->refusal->size = (u32)field;
	return ret;
}
