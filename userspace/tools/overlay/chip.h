/* SPDX-License-Identifier: MIT */
/* Which member of the RK3588 family a tree is for. */
#ifndef SALVO_OVERLAY_CHIP_H
#define SALVO_OVERLAY_CHIP_H

#include "draft.h"

/* Refuses any other chip. *@chip stays CHIP_UNKNOWN if nothing tells the grade. */
bool identify_chip(struct draft *draft, struct chip_evidence evidence, enum chip *chip);

#endif
