/* SPDX-License-Identifier: MIT */
/* The thermal trip that lowers the NPU's clock. Shipped trees have at most one that shuts down. */
#ifndef SALVO_OVERLAY_TRIP_H
#define SALVO_OVERLAY_TRIP_H

#include "draft.h"

int find_npu_zone(const void *tree);

bool zone_has_sensor(const void *tree, int zone);

/* Make the cores cooling devices of the NPU's zone, unless some zone has them already. */
void provide_trip(struct draft *draft);

#endif
