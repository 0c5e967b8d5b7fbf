/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_PLAN_WALK_H
#define SALVO_LIB_PLAN_WALK_H

#include "value.h"

/* Gives each value its memory and has its operation lowered, in the order of running. */
int walk_plan(struct plan *plan);

#endif
