/* SPDX-License-Identifier: MIT */
/* The answers of libsalvo's probes, for salvo info and salvo selftest. */
#ifndef SALVO_SELFTEST_ASSUMPTIONS_H
#define SALVO_SELFTEST_ASSUMPTIONS_H

#include <stdbool.h>

#include "salvo.h"

/*
 * Run the probe and print its line, and the reason unless it holds. Returns as
 * salvo_device_check().
 */
int print_assumption(struct salvo_device *device, enum salvo_assumption assumption);

/*
 * All of them, from the safest to the riskiest; those that may hang only if @risky. Returns how
 * many could not give an answer.
 */
unsigned int print_assumptions(struct salvo_device *device, bool risky);

#endif
