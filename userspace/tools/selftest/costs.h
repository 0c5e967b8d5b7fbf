/* SPDX-License-Identifier: MIT */
#ifndef SALVO_SELFTEST_COSTS_H
#define SALVO_SELFTEST_COSTS_H

#include <stdbool.h>

#include "salvo.h"

/* Measure what the estimator's constants stand for, and print both. Returns false on a failure. */
bool print_costs(struct salvo_device *device, bool may_link);

#endif
