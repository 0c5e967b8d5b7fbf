// SPDX-License-Identifier: MIT
#include "decoder.h"

#include <stdlib.h>

#include "cache.h"
#include "memory.h"
#include "registry.h"
#include "rope.h"
#include "settings.h"

/* It gets a handle to itself, as one job must reach all of it. */
static struct salvo_decoder *create_compiled(const struct pattern *pattern)
{
	const struct shape *shape = &pattern->shape;
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_decoder_desc desc = {
		.size = sizeof(desc),
		.layers = shape->layers,
		.hidden = shape->hidden,
		.intermediate = shape->intermediate,
		.q_heads = shape->q_heads,
		.kv_heads = shape->kv_heads,
		.vocabulary = shape->vocabulary,
		.epsilon = shape->epsilon,
		.rope = device ? rope_create(pattern->rope) : NULL,
		.weights = settings.fp16 ? SALVO_F16 : SALVO_I8,
		.flags = SALVO_DECODER_SPREAD,
	};
	struct salvo_decoder *compiled = desc.rope ? salvo_decoder_create(device, &desc) : NULL;

	salvo_rope_destroy(desc.rope);
	salvo_device_close(device);
	return compiled;
}

static bool can_load(const struct pattern *pattern, char *obstacle)
{
	uint64_t bytes = 0;

	for (uint32_t layer = 0; layer < pattern->shape.layers; layer++) {
		for (size_t part = 0; part < PART_COUNT; part++) {
			const struct ggml_tensor *tensor = pattern->layers[layer].parts[part];
			const struct weight *weight = tensor ? registry_find(tensor) : NULL;

			if (!weight)
				continue;
			if (weight->matrices || weight->decoder || !weight->source.data) {
				obstacle_set(obstacle, "another graph has taken %s", weight->name);
				return false;
			}
			bytes += weight_packed_bytes(weight);
		}
	}
	if (bytes > handle_first()->capacity) {
		obstacle_set(obstacle, "one job cannot address %llu MiB of weights", bytes / MIB);
		return false;
	}
	if (registry_totals().pending_bytes > memory_available()) {
		obstacle_set(obstacle, "too little memory is free");
		return false;
	}
	return true;
}

static int read_rows(void *context, uint32_t first, uint32_t count, void *rows)
{
	source_read(context, first, count, rows);
	return 0;
}

static int load_part(struct decoder *decoder, uint32_t layer, enum salvo_part part,
		     const struct ggml_tensor *tensor)
{
	struct salvo_array vector = { tensor->data, SALVO_F32, 0 };
	struct weight *weight = registry_find(tensor);

	decoder->parts[layer][part].place = tensor->data;
	if (!weight)
		return salvo_decoder_load(decoder->compiled, part, layer, vector);
	if (salvo_decoder_load_rows(decoder->compiled, part, layer, read_rows, &weight->source))
		return -1;
	decoder->parts[layer][part].weight = weight;
	weight->decoder = decoder;
	return 0;
}

static int load_parts(struct decoder *decoder, const struct pattern *pattern, char *obstacle)
{
	for (uint32_t layer = 0; layer < pattern->shape.layers; layer++) {
		for (size_t part = 0; part < PART_COUNT; part++) {
			const struct ggml_tensor *tensor = pattern->layers[layer].parts[part];

			if (tensor && load_part(decoder, layer, part, tensor)) {
				obstacle_set(obstacle, "%s cannot be loaded: %s", tensor->name,
					     salvo_last_error());
				return -1;
			}
			if (decoder->parts[layer][part].weight)
				weight_drop_values(decoder->parts[layer][part].weight);
		}
	}
	return 0;
}

static struct decoder *decoder_create(const struct pattern *pattern, char *obstacle)
{
	struct decoder *decoder;

	if (!can_load(pattern, obstacle))
		return NULL;
	decoder = allocate(1, sizeof(*decoder) + pattern->shape.layers * sizeof(*decoder->parts));
	if (!decoder) {
		obstacle_set(obstacle, "memory ran out");
		return NULL;
	}
	decoder->shape = pattern->shape;
	decoder->compiled = create_compiled(pattern);
	if (!decoder->compiled)
		obstacle_set(obstacle, "libsalvo has no such decoder: %s", salvo_last_error());
	else if (!load_parts(decoder, pattern, obstacle))
		return decoder;
	decoder_leave(decoder);
	return NULL;
}

static bool decoder_fits(const struct decoder *decoder, const struct pattern *pattern)
{
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what is meant. */
	if (memcmp(&decoder->shape, &pattern->shape, sizeof(decoder->shape)) != 0)
		return false;
	for (uint32_t layer = 0; layer < pattern->shape.layers; layer++) {
		for (size_t part = 0; part < PART_COUNT; part++) {
			const struct ggml_tensor *tensor = pattern->layers[layer].parts[part];

			if (decoder->parts[layer][part].place != (tensor ? tensor->data : NULL))
				return false;
		}
	}
	return true;
}

struct decoder *decoder_get(const struct pattern *pattern, char *obstacle)
{
	struct decoder *decoder = registry_find(pattern->layers->parts[SALVO_PART_HEAD])->decoder;

	if (!decoder)
		return decoder_create(pattern, obstacle);
	if (decoder_fits(decoder, pattern))
		return decoder;
	obstacle_set(obstacle, "another context runs these weights with other settings");
	return NULL;
}

/* Without a mapped file, the decoder has the only copy. */
static int repack(struct decoder *decoder, uint32_t layer, enum salvo_part part)
{
	struct weight *weight = decoder->parts[layer][part].weight;
	uint64_t count = (uint64_t)weight->outputs * weight->source.columns;
	struct source source = { .type = GGML_TYPE_F32, .columns = weight->source.columns };
	float *values = NULL;
	int err;

	if (count * sizeof(*values) < memory_available())
		values = malloc(count * sizeof(*values));
	if (!values)
		return fail("there is no memory in which to convert %s again", weight->name);
	source.data = values;
	if (salvo_decoder_read_matrix(decoder->compiled, part, layer, values))
		err = fail("cannot read back %s: %s", weight->name, salvo_last_error());
	else
		err = weight_pack(weight, &source);
	free(values);
	return err;
}

int decoder_leave(struct decoder *decoder)
{
	int err = caches_leave(decoder->compiled);

	for (uint32_t layer = 0; layer < decoder->shape.layers; layer++) {
		for (size_t part = 0; part < PART_COUNT && !err; part++) {
			const struct weight *weight = decoder->parts[layer][part].weight;

			if (weight && !weight->source.data)
				err = repack(decoder, layer, part);
		}
	}
	decoder_destroy(decoder);
	return err;
}

void decoder_destroy(struct decoder *decoder)
{
	caches_leave(decoder->compiled);
	for (uint32_t layer = 0; layer < decoder->shape.layers; layer++)
		for (size_t part = 0; part < PART_COUNT; part++)
			if (decoder->parts[layer][part].weight)
				decoder->parts[layer][part].weight->decoder = NULL;
	salvo_decoder_destroy(decoder->compiled);
	free(decoder);
}
