/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_PROBE_H
#define SALVO_LIB_PROBE_H

#include "salvo.h"

#define ASSUMPTIONS (SALVO_ASSUME_MIXED_PRECISION + 1)

/* What a handle's probes have found. */
struct findings {
	/* A static phrase, or NULL if the probe has not given an answer. */
	const char *reasons[ASSUMPTIONS];
	enum salvo_finding found[ASSUMPTIONS];
	/* The probe after which a core stayed dead, or NULL. */
	const char *fatal_probe;
};

/* As salvo_device_explain(), with dispatch_lock held. */
int probe_check(struct salvo_device *device, enum salvo_assumption assumption, const char **reason);

#endif
