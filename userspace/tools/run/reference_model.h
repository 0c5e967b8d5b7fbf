/* SPDX-License-Identifier: MIT */
/* A whole model in float64, a layer at a time. It shares no code with libsalvo. */
#ifndef SALVO_REFERENCE_MODEL_H
#define SALVO_REFERENCE_MODEL_H

#include "divergence.h"
#include "model.h"
#include "tokens.h"

struct reference_weights {
	const struct model_config *config;
	/* As model_find(). The caller frees @tensor->held. */
	int (*find)(void *context, enum tensor_id id, u32 layer, struct model_tensor *tensor);
	void *context;
};

/* Compare the first @rows of the logits. Returns STATUS_OK, or prints the cause and fails. */
int reference_model_compare(const struct reference_weights *weights, const struct tokens *tokens,
			    u32 rows, struct divergence *divergence);

#endif
