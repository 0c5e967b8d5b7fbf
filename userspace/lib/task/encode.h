/* SPDX-License-Identifier: MIT */
/* The command words of a task. */
#ifndef SALVO_LIB_ENCODE_H
#define SALVO_LIB_ENCODE_H

#include "task.h"

/* Where a region starts. */
struct region_base {
	u32 slot;
	u32 offset;
};

struct encoder {
	struct salvo_commands *commands;
	/* By region, up to the first bound one. Each of those has the slot after the last. */
	struct region_base bases[REGION_BOUND + 1];
};

/* Appends its marker, its register writes and the wait word. */
void task_encode(const struct encoder *encoder, const struct task *task);

#endif
