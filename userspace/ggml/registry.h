/* SPDX-License-Identifier: MIT */
/* Every weight, by address: an RPC server makes its tensors anew for each request. */
#ifndef GGML_SALVO_REGISTRY_H
#define GGML_SALVO_REGISTRY_H

#include "weight.h"

struct registry_totals {
	size_t packed_count;
	uint64_t packed_bytes;
	uint64_t pending_bytes;	/* more memory that weights will take once they are packed */
};

/* Nothing may overlap the tensor. Returns NULL with a message. */
struct weight *registry_add(const struct ggml_tensor *tensor);
void registry_remove(struct weight *weight);

/* The lowest weight that overlaps the range, or NULL. */
struct weight *registry_first_in(const void *start, size_t size);

/* The weight that is this very tensor, or NULL. */
struct weight *registry_find(const struct ggml_tensor *tensor);

struct registry_totals registry_totals(void);

#endif
