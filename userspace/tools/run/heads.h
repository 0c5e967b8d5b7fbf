/* SPDX-License-Identifier: MIT */
/*
 * Heads that libsalvo does not take as they are. One of an unusual size is padded with zeros, and
 * one that turns only in part is reordered, so that the turned dimensions pair across the middle.
 */
#ifndef SALVO_HEADS_H
#define SALVO_HEADS_H

#include "tools/formats/matrix.h"
#include "tools/formats/tensors.h"

/* The head size at which a chain runs the model's heads. */
u32 padded_head_dim(const struct model_config *config);

/* Whether tensor @id has to be changed for heads of @width. */
bool heads_need_arranging(const struct model_config *config, u32 width, enum tensor_id id);

/* A copy of that tensor for heads of @width, in float32. */
struct matrix heads_arrange(const struct model_config *config, u32 width, enum tensor_id id,
			    const struct matrix *tensor);

/* The opposite of heads_arrange() for a matrix, whose heads were not padded. */
struct matrix heads_restore_matrix(const struct model_config *config, enum tensor_id id,
				   const struct matrix *arranged);

/* Put @count heads of @width, which matrix @id gave, back in the model's own order. */
void heads_restore(const struct model_config *config, u32 width, enum tensor_id id,
		   const u16 *arranged, size_t count, u16 *heads);

#endif
