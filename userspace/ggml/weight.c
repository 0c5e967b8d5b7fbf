// SPDX-License-Identifier: MIT
#include "weight.h"

#include <stdlib.h>

#include "chains.h"
#include "memory.h"

bool tensor_is_matrix(const struct ggml_tensor *tensor)
{
	return tensor->op == GGML_OP_NONE && !tensor->view_src && !ggml_is_empty(tensor) &&
	       tensor->ne[0] <= MATRIX_MAX_COLUMNS && tensor->ne[1] <= MATRIX_MAX_OUTPUTS &&
	       !(tensor->flags & GGML_TENSOR_FLAG_INPUT) && tensor->buffer &&
	       tensor->buffer->usage != GGML_BACKEND_BUFFER_USAGE_COMPUTE &&
	       source_can_read(tensor->type) && ggml_is_contiguous(tensor);
}

/* The name is all that says so in an RPC server, or before a model's buffer has been marked. */
bool tensor_is_weight(const struct ggml_tensor *tensor)
{
	return tensor_is_matrix(tensor) && tensor->ne[0] > 1 && tensor->ne[1] > 1 &&
	       (tensor->buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS ||
		(strstr(tensor->name, ".weight") && !strchr(tensor->name, '#')));
}

uint64_t tensor_packed_bytes(const struct ggml_tensor *tensor)
{
	return matrix_bytes(tensor->name, tensor->ne[1], tensor->ne[0]) * tensor->ne[2] *
	       tensor->ne[3];
}

void weight_init(struct weight *weight, const struct ggml_tensor *tensor)
{
	*weight = (struct weight){
		.place = tensor->data,
		.size = ggml_nbytes(tensor),
		.outputs = tensor->ne[1],
		.slices = tensor->ne[2] * tensor->ne[3],
		.source = { tensor->data, tensor->type, tensor->ne[0] },
	};
	memcpy(weight->name, tensor->name, sizeof(weight->name));
}

bool weight_is(const struct weight *weight, const struct ggml_tensor *tensor)
{
	return weight->place == tensor->data && weight->source.type == tensor->type &&
	       weight->source.columns == tensor->ne[0] && weight->outputs == tensor->ne[1] &&
	       weight->slices == (size_t)(tensor->ne[2] * tensor->ne[3]);
}

uint64_t weight_packed_bytes(const struct weight *weight)
{
	return matrix_bytes(weight->name, weight->outputs, weight->source.columns) * weight->slices;
}

static void release_matrices(struct weight *weight)
{
	for (size_t i = 0; weight->matrices && i < weight->slices; i++) {
		chains_forget(&weight->matrices[i]);
		matrix_release(&weight->matrices[i]);
	}
	free(weight->matrices);
	weight->matrices = NULL;
}

int weight_pack(struct weight *weight, const struct source *source)
{
	size_t slice_bytes = weight->outputs * ggml_row_size(source->type, source->columns);
	struct source slice = *source;

	if (weight_packed_bytes(weight) > memory_available())
		return fail("the model does not fit in memory: there is no room for %s",
			    weight->name);
	weight->matrices = allocate(weight->slices, sizeof(*weight->matrices));
	if (!weight->matrices)
		return -1;
	for (size_t i = 0; i < weight->slices; i++) {
		slice.data = (const char *)source->data + i * slice_bytes;
		if (matrix_pack(&weight->matrices[i], weight->name, &slice, weight->outputs)) {
			release_matrices(weight);
			return -1;
		}
	}
	return 0;
}

static bool is_borrowed(const struct weight *weight)
{
	return weight->source.data && weight->source.data != weight->place;
}

int weight_put_in_place(struct weight *weight)
{
	if (!weight->source.data)
		return fail("the CPU needs %s, which only the NPU holds; load the model with mmap",
			    weight->name);
	if (is_borrowed(weight)) {
		memcpy(weight->place, weight->source.data, weight->size);
		memory_give_back(weight->source.data, weight->size);
		weight->source.data = weight->place;
	}
	weight->needed_in_place = true;
	return 0;
}

void weight_drop_values(struct weight *weight)
{
	if (is_borrowed(weight)) {
		memory_set_aside(weight->source.data, weight->size);
	} else if (weight->source.data && !weight->needed_in_place) {
		memory_discard(weight->place, weight->size);
		weight->source.data = NULL;
	}
}

void weight_release(struct weight *weight)
{
	release_matrices(weight);
	if (is_borrowed(weight))
		memory_give_back(weight->source.data, weight->size);
}
