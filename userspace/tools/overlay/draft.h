/* SPDX-License-Identifier: MIT */
/* An overlay in the making: what its steps have found and decided so far. */
#ifndef SALVO_OVERLAY_DRAFT_H
#define SALVO_OVERLAY_DRAFT_H

#include "patch.h"
#include "plan.h"
#include "tree.h"

#define CORES 3

struct draft {
	const void *tree;
	struct patch patch;
	struct overlay_plan *plan;
	struct place cores[CORES];
	/* Nodes of the base, negative if it has none. */
	int vendor_node;
	int rail;
	int sram_rail;
};

/* Record why no overlay can be made. Returns false. */
__printf(2, 3) bool draft_refuse(struct draft *draft, const char *format, ...);

/* Fill one of the plan's lines. */
__printf(2, 3) void draft_say(char line[PLAN_TEXT], const char *format, ...);

#endif
