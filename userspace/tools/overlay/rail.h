/* SPDX-License-Identifier: MIT */
/* The NPU's supplies. Powering its domain while one is off stops the whole SoC. */
#ifndef SALVO_OVERLAY_RAIL_H
#define SALVO_OVERLAY_RAIL_H

#include "draft.h"

/* Find them, name them in the cores, and keep them on. Sets the draft's rails. */
bool hold_rails(struct draft *draft);

/* An enabled node, other than the NPU's own, that @rail supplies. */
int find_other_consumer(const struct draft *draft, int rail);

#endif
