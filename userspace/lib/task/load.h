/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_LOAD_H
#define SALVO_LIB_LOAD_H

#include "task.h"

/* What the task makes a core do, for the estimator. */
struct salvo_task_load task_load(const struct task *task);

#endif
