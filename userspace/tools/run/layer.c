// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "layer.h"
#include "seeded.h"
#include "tools/common/alloc.h"
#include "tools/formats/checkpoint.h"
#include "tools/formats/json_file.h"

static const struct {
	const char *name;
	struct model_config config;
} shapes[] = {
	{ "qwen3-0.6b", {
		.family = "qwen3", .hidden = 1024, .intermediate = 3072, .heads = 16, .kv_heads = 8,
		.head_dim = 128, .eps = 0.000001, .rope = { 1e6 }, .head_norm = true } },
	{ "smollm2-135m", {
		.family = "llama", .hidden = 576, .intermediate = 1536, .heads = 9, .kv_heads = 3,
		.head_dim = 64, .eps = 0.00001, .rope = { 1e5 } } },
	{ "qwen2.5-0.5b", {
		.family = "qwen2", .hidden = 896, .intermediate = 4864, .heads = 14, .kv_heads = 2,
		.head_dim = 64, .eps = 0.000001, .rope = { 1e6 }, .qkv_bias = true } },
	{ "llama-3.2-1b", {
		.family = "llama", .hidden = 2048, .intermediate = 8192, .heads = 32, .kv_heads = 8,
		.head_dim = 64, .eps = 0.00001, .rope = { 5e5, 32, 1, 4, 8192 } } },
};

const struct model_config *layer_shape(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (!strcasecmp(name, shapes[i].name))
			return &shapes[i].config;
	return NULL;
}

struct tensor {
	const char *name;
	struct matrix *matrix;
	/* Zero rows for a vector. */
	u32 rows;
	u32 columns;
	bool present;
};

/* Each part has this many tensors at most. */
#define PART_TENSORS 9

struct tensor_list {
	struct tensor items[PART_TENSORS];
};

static struct tensor_list list_tensors(struct layer *layer)
{
	const struct model_config *config = &layer->config;
	const u32 hidden = config->hidden, wide = config->intermediate, head = config->head_dim;
	const u32 q = config->heads * head, kv = config->kv_heads * head;

	if (layer->part == PART_ATTENTION_FRONT)
		return (struct tensor_list){ {
			{ "input_layernorm.weight", &layer->gain, 0, hidden, true },
			{ "self_attn.q_proj.weight", &layer->q.weight, q, hidden, true },
			{ "self_attn.k_proj.weight", &layer->k.weight, kv, hidden, true },
			{ "self_attn.v_proj.weight", &layer->v.weight, kv, hidden, true },
			{ "self_attn.q_proj.bias", &layer->q.bias, 0, q, config->qkv_bias },
			{ "self_attn.k_proj.bias", &layer->k.bias, 0, kv, config->qkv_bias },
			{ "self_attn.v_proj.bias", &layer->v.bias, 0, kv, config->qkv_bias },
			{ "self_attn.q_norm.weight", &layer->q_gain, 0, head, config->head_norm },
			{ "self_attn.k_norm.weight", &layer->k_gain, 0, head, config->head_norm },
		} };
	return (struct tensor_list){ {
		{ "post_attention_layernorm.weight", &layer->gain, 0, hidden, true },
		{ "self_attn.o_proj.weight", &layer->output.weight, hidden, q, true },
		{ "mlp.gate_proj.weight", &layer->gate.weight, wide, hidden, true },
		{ "mlp.up_proj.weight", &layer->up.weight, wide, hidden, true },
		{ "mlp.down_proj.weight", &layer->down.weight, hidden, wide, true },
		{ "self_attn.o_proj.bias", &layer->output.bias, 0, hidden, config->output_bias },
		{ "mlp.gate_proj.bias", &layer->gate.bias, 0, wide, config->mlp_bias },
		{ "mlp.up_proj.bias", &layer->up.bias, 0, wide, config->mlp_bias },
		{ "mlp.down_proj.bias", &layer->down.bias, 0, hidden, config->mlp_bias },
	} };
}

void layer_seed(struct layer *layer, enum model_part part, const struct model_config *config,
		u64 *state)
{
	struct tensor_list list;

	*layer = (struct layer){ .config = *config, .part = part };
	list = list_tensors(layer);
	for (size_t i = 0; i < PART_TENSORS; i++) {
		const struct tensor *tensor = &list.items[i];
		float mean = strstr(tensor->name, "norm") ? 1 : 0;
		float deviation = tensor->rows ? 1 / sqrtf(tensor->columns) : 0.25f;

		if (tensor->present)
			*tensor->matrix = seeded_matrix(state, ELEMENT_BF16, tensor->rows ?: 1,
							tensor->columns, mean, deviation);
	}
}

static int load_tensor(struct checkpoint *checkpoint, u32 index, const struct tensor *tensor)
{
	char *full = xasprintf("model.layers.%u.%s", index, tensor->name);
	/* A model that was saved without its head has no prefix. */
	const char *bare = full + strlen("model.");
	const char *name = checkpoint_has(checkpoint, bare) ? bare : full;
	int status = STATUS_OK;

	if (tensor->present)
		status = checkpoint_load(checkpoint, name, tensor->rows, tensor->columns,
					 tensor->matrix);
	else if (checkpoint_has(checkpoint, name))
		status = fail("%s: the weights have %s, and config.json has no use for it",
			      checkpoint->folder, name);
	free(full);
	return status;
}

static int load_config(struct layer *layer, const char *path, u32 index)
{
	const struct model_config *config = &layer->config;
	json_t *root = json_file_read(path);
	int status = root ? model_config_parse(path, root, &layer->config) : STATUS_FAILED;

	json_decref(root);
	if (status)
		return status;
	if (index >= config->layers)
		return fail("%s: no layer %u; the model has layers 0 to %u", path, index,
			    config->layers - 1);
	if (layer->part == PART_ATTENTION_FRONT)
		return STATUS_OK;
	if (!config->intermediate)
		return fail("%s: intermediate_size is missing", path);
	if (strcmp(config->activation, "silu") != 0 && strcmp(config->activation, "swish") != 0)
		return fail("%s: hidden_act '%s' is not supported; only silu is", path,
			    config->activation);
	return STATUS_OK;
}

int layer_load(struct layer *layer, enum model_part part, const char *folder, u32 index)
{
	char *path = xasprintf("%s/config.json", folder);
	struct checkpoint checkpoint;
	struct tensor_list list;
	int status;

	*layer = (struct layer){ .part = part };
	status = load_config(layer, path, index);
	free(path);
	if (status)
		return status;

	list = list_tensors(layer);
	status = checkpoint_open(&checkpoint, folder);
	for (size_t i = 0; !status && i < PART_TENSORS; i++)
		status = load_tensor(&checkpoint, index, &list.items[i]);
	checkpoint_close(&checkpoint);
	return status;
}

void layer_free(struct layer *layer)
{
	struct tensor_list list = list_tensors(layer);

	for (size_t i = 0; i < PART_TENSORS; i++)
		matrix_free(list.items[i].matrix);
}
