/* SPDX-License-Identifier: MIT */
/* ggml's buffers: plain memory, which ggml reaches only through this back end. */
#ifndef GGML_SALVO_BUFFER_H
#define GGML_SALVO_BUFFER_H

#include "util.h"

extern struct ggml_backend_buffer_type buffer_type;

/* Memory that is free, and not owed to weights that have yet to be packed. */
uint64_t buffers_room(void);

/* A transfer cannot return an error, so a graph that would use what it left has to. */
int buffers_check(const struct ggml_cgraph *graph);

#endif
