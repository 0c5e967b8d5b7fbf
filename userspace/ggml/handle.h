/* SPDX-License-Identifier: MIT */
/* Handles of the device. Each has 4 GiB of addresses, so a large model takes several. */
#ifndef GGML_SALVO_HANDLE_H
#define GGML_SALVO_HANDLE_H

#include <salvo.h>

struct handle {
	struct salvo_device *device;
	uint64_t capacity;		/* bytes of weights that leave room for chains */
	uint64_t used;
	struct salvo_buffer *workspace;	/* of its chains */
	struct handle *next;
};

/* Returns the first handle, opening it if need be; or NULL, with a message. */
struct handle *handle_first(void);

/* Returns a handle with @bytes set aside; or NULL, with a message. */
struct handle *handle_reserve(uint64_t bytes);
void handle_release(struct handle *handle, uint64_t bytes);

/* How many handles hold weights. */
unsigned int handles_in_use(void);

#endif
