// SPDX-License-Identifier: MIT
#include "registry.h"

#include <stdlib.h>

/* In order of address. */
static struct weight **weights;
static size_t count;

static size_t first_ending_after(const void *address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((uintptr_t)weights[middle]->place + weights[middle]->size > (uintptr_t)address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct weight *registry_add(const struct ggml_tensor *tensor)
{
	struct weight **larger = reallocarray(weights, count + 1, sizeof(struct weight *));
	struct weight *weight = malloc(sizeof(*weight));
	size_t index;

	weights = larger ?: weights;
	if (!larger || !weight) {
		free(weight);
		fail("out of memory");
		return NULL;
	}
	weight_init(weight, tensor);
	index = first_ending_after(tensor->data);
	memmove(&weights[index + 1], &weights[index], (count++ - index) * sizeof(struct weight *));
	weights[index] = weight;
	return weight;
}

void registry_remove(struct weight *weight)
{
	size_t index = first_ending_after(weight->place);

	memmove(&weights[index], &weights[index + 1], (--count - index) * sizeof(struct weight *));
	weight_release(weight);
	free(weight);
}

struct weight *registry_first_in(const void *start, size_t size)
{
	size_t index = first_ending_after(start);

	if (index == count || !overlap(weights[index]->place, weights[index]->size, start, size))
		return NULL;
	return weights[index];
}

struct weight *registry_find(const struct ggml_tensor *tensor)
{
	struct weight *weight;

	if (tensor->op != GGML_OP_NONE)
		return NULL;
	weight = registry_first_in(tensor->data, 1);
	return weight && weight_is(weight, tensor) ? weight : NULL;
}

struct registry_totals registry_totals(void)
{
	struct registry_totals totals = {};

	for (size_t i = 0; i < count; i++) {
		const struct weight *weight = weights[i];
		uint64_t bytes = weight_packed_bytes(weight);

		if (weight->matrices) {
			totals.packed_count += weight->slices;
			totals.packed_bytes += bytes;
		} else if (!weight->decoder && !weight->needed_in_place) {
			if (weight->source.data == weight->place)
				bytes -= MIN(bytes, weight->size);
			totals.pending_bytes += bytes;
		}
	}
	return totals;
}
