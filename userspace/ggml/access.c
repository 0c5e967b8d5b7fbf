// SPDX-License-Identifier: MIT
#include "access.h"

#include "cache.h"
#include "decoder.h"
#include "memory.h"
#include "registry.h"
#include "settings.h"

/* llama.cpp does nothing but multiply by these. Other weights wait for a graph to show that. */
static const char *const factors[] = {
	".attn_q.", ".attn_k.", ".attn_v.", ".attn_qkv.", ".attn_output.",
	".ffn_gate.", ".ffn_up.", ".ffn_down.",
	".ffn_gate_exps.", ".ffn_up_exps.", ".ffn_gate_up_exps.", ".ffn_down_exps.",
};

static bool is_known_factor(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(factors); i++)
		if (strstr(name, factors[i]))
			return !strstr(name, "lora");
	return !strcmp(name, "output.weight");
}

static int put_weights_in_place(const char *start, size_t size)
{
	const char *end = start + size;
	struct weight *weight;

	while (start < end && (weight = registry_first_in(start, end - start))) {
		if (weight_put_in_place(weight))
			return -1;
		start = weight->place + weight->size;
	}
	return 0;
}

static int remove_weights(void *start, size_t size)
{
	struct weight *weight;

	while ((weight = registry_first_in(start, size))) {
		if (weight->decoder && decoder_leave(weight->decoder))
			return -1;
		registry_remove(weight);
	}
	return 0;
}

int access_read(const void *start, size_t size)
{
	return put_weights_in_place(start, size) ?: caches_fetch(start, size, false);
}

int access_write(void *start, size_t size)
{
	return put_weights_in_place(start, size) ?: remove_weights(start, size) ?:
	       caches_fetch(start, size, true);
}

/* Most tensors are activations, of which the NPU keeps nothing. */
static bool may_be_held(const struct ggml_tensor *tensor)
{
	return tensor && tensor->buffer &&
	       tensor->buffer->usage != GGML_BACKEND_BUFFER_USAGE_COMPUTE;
}

int access_node(const struct ggml_tensor *node)
{
	for (size_t i = 0; i < GGML_MAX_SRC; i++)
		if (may_be_held(node->src[i]) &&
		    access_read(node->src[i]->data, ggml_nbytes(node->src[i])))
			return -1;
	return may_be_held(node) ? access_write(node->data, ggml_nbytes(node)) : 0;
}

void access_forget(void *start, size_t size)
{
	struct weight *weight;

	caches_forget(start, size);
	while ((weight = registry_first_in(start, size))) {
		if (weight->decoder)
			decoder_destroy(weight->decoder);
		registry_remove(weight);
	}
}

static int store_weight(const struct ggml_tensor *tensor, const void *data, size_t size)
{
	struct weight *weight;
	struct source source;

	if (remove_weights(tensor->data, size))
		return -1;
	weight = registry_add(tensor);
	if (!weight)
		return -1;
	source = weight->source;
	source.data = data;
	weight->source.data = memory_borrow(data, size);

	/* A decoder cannot be made before a graph has shown its shape. */
	if (!settings.token && is_known_factor(weight->name))
		return weight_pack(weight, &source);
	if (weight->source.data)
		return 0;
	if (size > memory_available())
		return fail("the model does not fit in memory: there is no room for %s",
			    weight->name);
	weight->source.data = memcpy(weight->place, data, size);
	return 0;
}

int access_store(const struct ggml_tensor *tensor, const void *data, size_t offset, size_t size)
{
	char *place = (char *)tensor->data + offset;

	if (tensor_is_weight(tensor) && size == ggml_nbytes(tensor))
		return store_weight(tensor, data, size);
	if (access_write(place, size))
		return -1;
	memcpy(place, data, size);
	return 0;
}

int access_fetch(const struct ggml_tensor *tensor, void *data, size_t offset, size_t size)
{
	const struct weight *weight = registry_find(tensor);
	const char *values = weight ? weight->source.data : NULL;

	if (!values) {
		values = tensor->data;
		if (access_read(values + offset, size))
			return -1;
	}
	memcpy(data, values + offset, size);
	return 0;
}
