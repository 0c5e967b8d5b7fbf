/* SPDX-License-Identifier: MIT */
/* The settings of some published models, for seeded weights. */
#ifndef SALVO_SHAPES_H
#define SALVO_SHAPES_H

#include "tools/formats/model_config.h"

#define DEFAULT_SHAPE	"qwen3-0.6b"
#define SHAPE_NAMES	"qwen3-0.6b, smollm2-135m, smollm2-360m, qwen2.5-0.5b,\n" \
			"                    llama-3.2-1b, tinymistral-248m or mistral-7b"

/* The settings of one of SHAPE_NAMES, or NULL. */
const struct model_config *layer_shape(const char *name);

#endif
