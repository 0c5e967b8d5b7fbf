/* SPDX-License-Identifier: MIT */
/* What ggml calls a back end: the object that runs one context's graphs. */
#ifndef GGML_SALVO_STREAM_H
#define GGML_SALVO_STREAM_H

#include "util.h"

ggml_backend_t stream_create(ggml_backend_dev_t device);
void stream_set_threads(ggml_backend_t backend, int threads);
void stream_set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void *data);

#endif
