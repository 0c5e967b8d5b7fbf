/* SPDX-License-Identifier: MIT */
/* The overlay that a board's device tree needs, tried on a copy of that tree. */
#ifndef SALVO_OVERLAY_PLAN_H
#define SALVO_OVERLAY_PLAN_H

#include "kernel_shim.h"
#include "tools/board/fuses.h"

#define PLAN_TEXT 512

enum overlay_change {
	CHANGES_NODES = BIT(0),
	HOLDS_RAIL = BIT(1),
	NAMES_RAIL = BIT(2),
	ADDS_RATES = BIT(3),
	REMOVES_RATES = BIT(4),
	ADDS_TRIP = BIT(5),
};

struct overlay_plan {
	/* Why there is no overlay, or "". The rest may be filled only in part then. */
	char refusal[PLAN_TEXT];
	/* Of enum overlay_change. Zero if the tree needs nothing. */
	u32 changes;
	/* What was found and what the overlay does about it, for the owner. */
	char chip[PLAN_TEXT];
	char nodes[PLAN_TEXT];
	char rail[PLAN_TEXT];
	char rates[PLAN_TEXT];
	char trip[PLAN_TEXT];
	/* Flattened trees: the overlay, and the base with it applied. */
	void *overlay;
	void *result;
};

/* What is known of the chip apart from the tree. Either may be CHIP_UNKNOWN. */
struct chip_evidence {
	enum chip fused;
	enum chip stated;
};

/* Returns false if it refuses. Call overlay_plan_free() either way. */
bool overlay_plan_make(struct overlay_plan *plan, const void *tree, struct chip_evidence evidence);
void overlay_plan_free(struct overlay_plan *plan);

#endif
