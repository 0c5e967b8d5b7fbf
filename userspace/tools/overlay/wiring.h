/* SPDX-License-Identifier: MIT */
/* What the NPU's cores are connected to, in a tree that lacks mainline's nodes for them. */
#ifndef SALVO_OVERLAY_WIRING_H
#define SALVO_OVERLAY_WIRING_H

#include "draft.h"

/* A clock, reset or power domain: its provider's node, and its number there. */
struct line {
	int provider;
	u32 id;
};

struct wiring {
	struct {
		struct line aclk, hclk, reset_a, reset_h, domain;
	} cores[CORES];
	struct line npu_clock, pclk;
	u32 interrupt_cells;
};

/* From the vendor's node if there is one, whose kernel has its own numbers, or else mainline's. */
bool find_wiring(struct draft *draft, struct wiring *wiring);

/* The node of a power domain by its number, if the tree has one for it. */
int find_power_domain(const void *tree, u32 id);

#endif
