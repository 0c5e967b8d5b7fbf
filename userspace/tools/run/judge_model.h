/* SPDX-License-Identifier: MIT */
/* The verdict on a whole model's logits. */
#ifndef SALVO_JUDGE_MODEL_H
#define SALVO_JUDGE_MODEL_H

#include "model.h"
#include "tokens.h"

/*
 * Compare the first @most rows with float64, and print the result. @quantized is the decoder if its
 * weights are int8, or else NULL. Returns STATUS_OK, or prints the cause and fails.
 */
int judge_model(struct model *model, struct salvo_decoder *quantized, const struct tokens *tokens,
		u32 most);

#endif
