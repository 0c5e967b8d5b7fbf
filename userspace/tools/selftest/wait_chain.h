/* SPDX-License-Identifier: MIT */
#ifndef SALVO_WAIT_CHAIN_H
#define SALVO_WAIT_CHAIN_H

#include "salvo.h"

/*
 * Find out whether one hardware task can hold several operations, and print the answer. Returns
 * STATUS_OK for either answer, and fails if the experiment could not be made.
 */
int run_wait_chain_experiment(struct salvo_device *device);

#endif
