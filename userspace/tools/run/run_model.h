/* SPDX-License-Identifier: MIT */
/* salvo run for a whole model. */
#ifndef SALVO_RUN_MODEL_COMMAND_H
#define SALVO_RUN_MODEL_COMMAND_H

#include "request.h"

/* Returns an enum exit_status. */
int run_whole_model(const struct request *request);

#endif
