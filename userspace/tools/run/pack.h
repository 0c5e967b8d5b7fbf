/* SPDX-License-Identifier: MIT */
/* Handing a layer's weights and settings to libsalvo. Failures are returned as libsalvo's are. */
#ifndef SALVO_RUN_PACK_H
#define SALVO_RUN_PACK_H

#include "layer.h"
#include "salvo.h"

/* Either @front or the other four. */
struct packed_layer {
	struct salvo_front *front;
	struct salvo_weights *output, *gate, *up, *down;
};

/* A matrix must not be float64. */
struct salvo_array matrix_array(const struct matrix *matrix);
struct salvo_weights *pack_projection(struct salvo_device *device,
				      const struct projection *projection);
struct salvo_rope *create_rope(const struct rope_config *config, u32 head_dim,
			       enum salvo_pairing pairing);

/* The same for heads that heads_arrange() has brought to @width. */
struct salvo_rope *create_padded_rope(const struct rope_config *config, u32 head_dim, u32 width,
				      enum salvo_pairing pairing);

/* @packed starts zeroed. Call packed_layer_free() whatever the result. */
bool pack_layer(struct salvo_device *device, const struct layer *layer,
		struct packed_layer *packed);
void packed_layer_free(struct packed_layer *packed);

#endif
