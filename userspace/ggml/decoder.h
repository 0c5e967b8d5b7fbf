/* SPDX-License-Identifier: MIT */
/* A model's weights as one of libsalvo's decoders. */
#ifndef GGML_SALVO_DECODER_H
#define GGML_SALVO_DECODER_H

#include "pattern.h"

struct decoder_part {
	const void *place;
	struct weight *weight;	/* for a matrix that has been loaded */
};

struct decoder {
	struct salvo_decoder *compiled;
	struct shape shape;
	struct decoder_part parts[][PART_COUNT];
};

/* Returns the pattern's decoder, loading it the first time; or NULL, with the reason. */
struct decoder *decoder_get(const struct pattern *pattern, char *obstacle);

/* Hands its weights and caches over to the matmul placement, and destroys it even on failure. */
int decoder_leave(struct decoder *decoder);

void decoder_destroy(struct decoder *decoder);

#endif
