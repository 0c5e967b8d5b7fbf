// SPDX-License-Identifier: MIT
#include "buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "access.h"
#include "lock.h"
#include "memory.h"
#include "registry.h"

#define ALIGNMENT	64

struct buffer {
	void *base;
	uint64_t room;		/* the memory that was free when it was made */
	uint64_t expected;	/* what its tensors will take */
	bool spoiled;		/* a transfer failed */
};

static unsigned int spoiled_buffers;

uint64_t buffers_room(void)
{
	uint64_t available = memory_available(), pending = registry_totals().pending_bytes;

	return available - MIN(available, pending);
}

static void set_spoiled(struct buffer *buffer, bool spoiled)
{
	spoiled_buffers += spoiled - buffer->spoiled;
	buffer->spoiled = spoiled;
}

int buffers_check(const struct ggml_cgraph *graph)
{
	for (int i = 0; spoiled_buffers && i < graph->n_nodes; i++) {
		for (size_t j = 0; j < GGML_MAX_SRC; j++) {
			const struct ggml_tensor *source = graph->nodes[i]->src[j];

			if (source && source->buffer && source->buffer->buft == &buffer_type &&
			    ((struct buffer *)source->buffer->context)->spoiled)
				return fail("%s cannot run after the earlier error",
					    graph->nodes[i]->name);
		}
	}
	return 0;
}

static void free_buffer(ggml_backend_buffer_t outer)
{
	struct buffer *buffer = outer->context;

	backend_lock();
	access_forget(buffer->base, outer->size);
	set_spoiled(buffer, false);
	backend_unlock();
	munmap(buffer->base, outer->size ?: 1);
	free(buffer);
}

static void *get_base(ggml_backend_buffer_t outer)
{
	return ((struct buffer *)outer->context)->base;
}

/* This is the last point at which llama.cpp takes no for an answer, and nothing is loaded yet. */
static enum ggml_status init_tensor(ggml_backend_buffer_t outer, struct ggml_tensor *tensor)
{
	struct buffer *buffer = outer->context;

	if (tensor->view_src || outer->usage == GGML_BACKEND_BUFFER_USAGE_COMPUTE)
		return GGML_STATUS_SUCCESS;
	buffer->expected += tensor_is_weight(tensor) ? tensor_packed_bytes(tensor) :
						       ggml_nbytes(tensor);
	if (buffer->expected <= buffer->room)
		return GGML_STATUS_SUCCESS;
	fail("the %s does not fit in memory: the %llu MiB that are free run out at %s",
	     strstr(tensor->name, "cache") ? "context" : "model", buffer->room / MIB, tensor->name);
	return GGML_STATUS_ALLOC_FAILED;
}

static void reset(ggml_backend_buffer_t outer)
{
	((struct buffer *)outer->context)->expected = 0;
}

static void memset_tensor(ggml_backend_buffer_t outer, struct ggml_tensor *tensor, uint8_t value,
			  size_t offset, size_t size)
{
	char *place = (char *)tensor->data + offset;

	backend_lock();
	if (access_write(place, size))
		set_spoiled(outer->context, true);
	memset(place, value, size);
	backend_unlock();
}

static void set_tensor(ggml_backend_buffer_t outer, struct ggml_tensor *tensor, const void *data,
		       size_t offset, size_t size)
{
	struct buffer *buffer = outer->context;

	backend_lock();
	if (!buffer->spoiled && access_store(tensor, data, offset, size))
		set_spoiled(buffer, true);
	backend_unlock();
}

static void get_tensor(ggml_backend_buffer_t outer, const struct ggml_tensor *tensor, void *data,
		       size_t offset, size_t size)
{
	backend_lock();
	if (access_fetch(tensor, data, offset, size)) {
		memset(data, 0, size);
		set_spoiled(outer->context, true);
	}
	backend_unlock();
}

static void clear(ggml_backend_buffer_t outer, uint8_t value)
{
	struct buffer *buffer = outer->context;

	backend_lock();
	access_forget(buffer->base, outer->size);
	set_spoiled(buffer, false);
	if (value)
		memset(buffer->base, value, outer->size);
	else
		memory_discard(buffer->base, outer->size);
	backend_unlock();
}

static const struct ggml_backend_buffer_i buffer_interface = {
	.free_buffer = free_buffer,
	.get_base = get_base,
	.init_tensor = init_tensor,
	.memset_tensor = memset_tensor,
	.set_tensor = set_tensor,
	.get_tensor = get_tensor,
	.clear = clear,
	.reset = reset,
};

static ggml_backend_buffer_t alloc_buffer(ggml_backend_buffer_type_t type, size_t size)
{
	struct buffer *buffer = allocate(1, sizeof(*buffer));

	if (!buffer)
		return NULL;
	buffer->base = mmap(NULL, size ?: 1, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (buffer->base == MAP_FAILED) {
		fail("cannot map %llu MiB: %s", size / MIB, strerror(errno));
		free(buffer);
		return NULL;
	}
	/* Or each small tensor would bring in 2 MiB of the unused places around it. */
	madvise(buffer->base, size, MADV_NOHUGEPAGE);
	backend_lock();
	buffer->room = buffers_room();
	backend_unlock();
	return ggml_backend_buffer_init(type, buffer_interface, buffer, size);
}

static const char *get_name(ggml_backend_buffer_type_t type)
{
	return "SALVO";
}

static size_t get_alignment(ggml_backend_buffer_type_t type)
{
	return ALIGNMENT;
}

struct ggml_backend_buffer_type buffer_type = {
	.iface = {
		.get_name = get_name,
		.alloc_buffer = alloc_buffer,
		.get_alignment = get_alignment,
	},
};
