/* SPDX-License-Identifier: MIT */
/* What salvo's node for rocket's programs has refused one open file. The tracer reads it too. */
#ifndef SALVO_ROCKET_FDINFO_H
#define SALVO_ROCKET_FDINFO_H

#include <drm/salvo_accel.h>
#include <stdio.h>

#include "rocket/abi.h"

struct rocket_refusals {
	unsigned long long count;
	/* Of the latest. */
	int error;
	struct drm_salvo_refusal refusal;
};

/* Returns false unless @path is the fdinfo of such a file, and that has had a refusal. */
static inline bool rocket_fdinfo_read(const char *path, struct rocket_refusals *found)
{
	struct drm_salvo_refusal *last = &found->refusal;
	FILE *file = fopen(path, "re");
	bool has_last = false;
	char line[256];

	/* NOLINTBEGIN(cert-err34-c): the kernel wrote these numbers. */
	while (file && !has_last && fgets(line, sizeof(line), file)) {
		if (sscanf(line, ROCKET_FDINFO_REFUSALS "%llu", &found->count) == 1)
			continue;
		has_last = sscanf(line, ROCKET_FDINFO_LAST_REFUSAL ROCKET_REFUSAL_FORMAT,
				  &found->error, &last->reason, &last->word, &last->task,
				  &last->reg, &last->slot, &last->access, &last->value,
				  &last->size, &last->limit) == 10;
	}
	/* NOLINTEND(cert-err34-c) */
	if (file)
		fclose(file);
	return has_last;
}

#endif
