/* SPDX-License-Identifier: MIT */
/* Handing a whole model to libsalvo's decoder. Each function prints the cause of a failure. */
#ifndef SALVO_RUN_WHOLE_H
#define SALVO_RUN_WHOLE_H

#include "model.h"
#include "pack.h"

struct whole_options {
	/* SALVO_F16 or SALVO_I8. */
	enum salvo_type weights;
	u32 core_mask;
	bool spread;
};

/* Returns STATUS_OK, or fails with the setting for which a decoder has no place. */
int whole_check(const struct model_config *config);

/* A decoder with no weights yet, or NULL. */
struct salvo_decoder *whole_create(struct salvo_device *device, const struct model_config *config,
				   struct whole_options options);

/* Returns STATUS_OK or fails. */
int whole_load(struct salvo_decoder *decoder, struct model *model);

/* As model_find(), but a matrix is the one that @decoder multiplies by. Free @tensor->held. */
int whole_find(struct salvo_decoder *decoder, struct model *model, enum tensor_id id, u32 layer,
	       struct model_tensor *tensor);

#endif
