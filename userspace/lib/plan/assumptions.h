/* SPDX-License-Identifier: MIT */
/* Keeping a program to what its NPU has been seen to do. */
#ifndef SALVO_LIB_PLAN_ASSUMPTIONS_H
#define SALVO_LIB_PLAN_ASSUMPTIONS_H

#include "value.h"

/*
 * Probes each assumption that the tasks rest on. Where one about tasks that share a kick is false,
 * the kick is cut there. Any other false one fails with EOPNOTSUPP, by name.
 */
int check_assumptions(struct plan *plan, struct salvo_device *device);

/* The cheaper route that the NPU has. Fails in the same way if it has none. */
int choose_route(struct salvo_device *device, enum route *route);

#endif
