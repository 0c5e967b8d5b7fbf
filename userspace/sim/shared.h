/* SPDX-License-Identifier: MIT */
/* The fake node is a file. salvo-sim puts its settings there, and each process adds its counts. */
#ifndef SIM_SHARED_H
#define SIM_SHARED_H

#include "model/npu_probe.h"

/* Names the file for the preload, whatever becomes of SALVO_DEVICE. */
#define SIM_NODE_VARIABLE "SALVO_SIM_NODE"

struct sim_shared {
	bool stepped, unsafe_inline;
	/* For npu_control(), each ended by a zero. An empty one ends the list. */
	char commands[16384];
	struct npu_counters counters;
	uint64_t complaints;
};

/*
 * npu_control() on the model of the calling process, for tests. Find it with
 * dlsym(RTLD_DEFAULT, "salvo_sim_control").
 */
bool salvo_sim_control(const char *command, char *reply, size_t size);

#endif
