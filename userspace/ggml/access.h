/* SPDX-License-Identifier: MIT */
/* Keeping a buffer's plain memory true to the weights and caches that the NPU holds. */
#ifndef GGML_SALVO_ACCESS_H
#define GGML_SALVO_ACCESS_H

#include "util.h"

/* Call these before the CPU reads or changes a range. They return -1 with a message. */
int access_read(const void *start, size_t size);
int access_write(void *start, size_t size);

/* The same for all that a node reads and writes. */
int access_node(const struct ggml_tensor *node);

/* The range's content is no longer wanted. It holds whole tensors. */
void access_forget(void *start, size_t size);

/* Stores bytes of a tensor, or converts them if they are all of a weight. */
int access_store(const struct ggml_tensor *tensor, const void *data, size_t offset, size_t size);

/* Fetches them, without making a copy of borrowed values. */
int access_fetch(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size);

#endif
