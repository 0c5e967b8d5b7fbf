/* SPDX-License-Identifier: MIT */
/* A model's matrices, and where their values are. */
#ifndef GGML_SALVO_WEIGHT_H
#define GGML_SALVO_WEIGHT_H

#include "matrix.h"

struct decoder;

/*
 * ggml gives each tensor a place in a buffer, whose pages cost nothing until they are written.
 * Values that came from a mapped file are borrowed from it instead. Any others are copied to their
 * place, and discarded once the NPU has them.
 */
struct weight {
	char name[GGML_MAX_NAME];
	char *place;
	size_t size;
	uint32_t outputs;
	size_t slices;			/* matrices in the tensor, such as experts */
	struct source source;		/* its data is the place, borrowed, or NULL */
	struct matrix *matrices;	/* packed for the matmul placement, or NULL */
	struct decoder *decoder;	/* holds it for the token placement, or NULL */
	bool needed_in_place;		/* the CPU reads it too */
};

/* Whether the NPU could multiply by the tensor, going by its shape and type. */
bool tensor_is_matrix(const struct ggml_tensor *tensor);

/* Whether it is also part of a model, and so worth keeping packed. */
bool tensor_is_weight(const struct ggml_tensor *tensor);

/* The memory that such a tensor takes once it is packed. */
uint64_t tensor_packed_bytes(const struct ggml_tensor *tensor);

/* Describes a tensor whose values are in their place. */
void weight_init(struct weight *weight, const struct ggml_tensor *tensor);
bool weight_is(const struct weight *weight, const struct ggml_tensor *tensor);
uint64_t weight_packed_bytes(const struct weight *weight);

/* These return -1 with a message. */
int weight_pack(struct weight *weight, const struct source *source);
int weight_put_in_place(struct weight *weight);

/* Stops holding the values, which the NPU now has, in memory. */
void weight_drop_values(struct weight *weight);

void weight_release(struct weight *weight);

#endif
