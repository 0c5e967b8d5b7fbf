/* SPDX-License-Identifier: MIT */
/* ggml's ROPE as one of libsalvo's. */
#ifndef GGML_SALVO_ROPE_H
#define GGML_SALVO_ROPE_H

#include <salvo.h>

#include "util.h"

/* Whether it turns whole heads, by one position for each token. */
bool rope_is_plain(const struct ggml_tensor *node);

struct salvo_rope *rope_create(const struct ggml_tensor *node);

#endif
