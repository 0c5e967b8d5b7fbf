/* SPDX-License-Identifier: MIT */
/* salvo run for one half of a layer. */
#ifndef SALVO_RUN_LAYER_H
#define SALVO_RUN_LAYER_H

#include "request.h"

/* Returns an enum exit_status. */
int run_layer_part(const struct request *request);

#endif
