/* SPDX-License-Identifier: MIT */
/* The fake node is a file. salvo-sim puts its settings there, and each process adds its counts. */
#ifndef SIM_SHARED_H
#define SIM_SHARED_H

#include <stdlib.h>
#include <string.h>

#include "model/npu_probe.h"

/* Names the file for the preload, whatever becomes of SALVO_DEVICE. */
#define SIM_NODE_VARIABLE "SALVO_SIM_NODE"
/* Set if the node for rocket's programs is wanted too. */
#define SIM_ROCKET_VARIABLE "SALVO_SIM_ROCKET_NODE"

/* How the strands of a phase are dealt to cores. A program without races cannot tell. */
struct sim_order {
	enum { SIM_ORDER_WRITTEN, SIM_ORDER_REVERSE, SIM_ORDER_SHUFFLE } kind;
	unsigned int seed;
};

/* From "written", "reverse", "shuffle" or "shuffle:SEED". */
static inline bool sim_order_parse(const char *text, struct sim_order *order)
{
	static const char seeded[] = "shuffle:";
	struct sim_order parsed = { SIM_ORDER_SHUFFLE, 1 };
	char *end;

	if (!strcmp(text, "written")) {
		parsed.kind = SIM_ORDER_WRITTEN;
	} else if (!strcmp(text, "reverse")) {
		parsed.kind = SIM_ORDER_REVERSE;
	} else if (!strncmp(text, seeded, strlen(seeded))) {
		text += strlen(seeded);
		parsed.seed = strtoul(text, &end, 10);
		if (end == text || *end)
			return false;
	} else if (strcmp(text, "shuffle")) {
		return false;
	}
	*order = parsed;
	return true;
}

#define SIM_ORDERS "written, reverse, shuffle or shuffle:SEED"

struct sim_shared {
	struct sim_order order;
	bool stepped, unsafe_inline, rocket_node, rocket_linked;
	/* For npu_control(), each ended by a zero. An empty one ends the list. */
	char commands[16384];
	struct npu_counters counters;
	uint64_t complaints;
};

/*
 * npu_control() on the model of the calling process, for tests. It also takes "strands=ORDER".
 * Find it with dlsym(RTLD_DEFAULT, "salvo_sim_control").
 */
bool salvo_sim_control(const char *command, char *reply, size_t size);

#endif
