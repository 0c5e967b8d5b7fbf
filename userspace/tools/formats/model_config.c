// SPDX-License-Identifier: MIT
#include <string.h>

#include "model_config.h"
#include "tools/common/command.h"
#include "unread_settings.h"

/* Far above any model, and low enough that all the heads times head_dim fit 32 bits. */
#define MAX_SIZE	0xfffffU
#define MAX_HEADS	1024U

static int read_sizes(const struct settings *model, const struct family *family,
		      enum model_part part, struct model_config *config)
{
	if (setting_size(model, "num_hidden_layers", MAX_SIZE, &config->layers) ||
	    setting_size(model, "hidden_size", MAX_SIZE, &config->hidden) ||
	    setting_size(model, "num_attention_heads", MAX_HEADS, &config->heads))
		return STATUS_FAILED;
	config->kv_heads = settings_have(model, "num_key_value_heads") ? config->heads :
			   family->kv_heads ?: config->heads;
	config->head_dim = family->head_dim ?: config->hidden / config->heads;
	if (setting_size(model, "num_key_value_heads", MAX_HEADS, &config->kv_heads) ||
	    setting_size(model, "head_dim", MAX_SIZE, &config->head_dim))
		return STATUS_FAILED;
	if (part != PART_FEED_FORWARD && (config->head_dim % 2 || config->head_dim > MAX_HEAD_SIZE))
		return fail("%s: head_dim is %u, and must be even and at most %u", model->path,
			    config->head_dim, MAX_HEAD_SIZE);
	return STATUS_OK;
}

static int read_attention(const struct settings *model, const struct family *family,
			  struct model_config *config)
{
	bool bias = false;

	config->eps = family->eps ?: 0.000001;
	if (setting_positive(model, "rms_norm_eps", &config->eps) ||
	    setting_flag(model, "attention_bias", &bias))
		return STATUS_FAILED;
	config->output_bias = bias && family->bias == BIAS_BY_SETTING;
	config->qkv_bias = config->output_bias || family->bias == BIAS_ON_QKV;
	return STATUS_OK;
}

static int read_feed_forward(const struct settings *model, const struct family *family,
			     struct model_config *config)
{
	const char *activation = "silu";

	if (setting_size(model, "intermediate_size", MAX_SIZE, &config->intermediate) ||
	    setting_flag(model, "mlp_bias", &config->mlp_bias) ||
	    setting_text(model, "hidden_act", &activation))
		return STATUS_FAILED;
	config->mlp_bias &= family->mlp_bias;
	if (strcmp(activation, "silu") != 0 && strcmp(activation, "swish") != 0)
		return fail("%s: hidden_act '%s' is not supported; only silu is", model->path,
			    activation);
	return STATUS_OK;
}

/* Count the layers that layer_types marks as sliding, if it is there. */
static int read_layer_types(const struct settings *model, const struct model_use *use, u32 layers,
			    u32 *sliding)
{
	json_t *types = setting(model, "layer_types");

	if (!types)
		return STATUS_OK;
	*sliding = 0;
	for (u32 i = 0; i < layers; i++) {
		const char *type = json_string_value(json_array_get(types, i));

		if (use->part != PART_MODEL && i != use->layer)
			continue;
		if (!type)
			return fail("%s: layer_types has no name for layer %u", model->path, i);
		if (!strcmp(type, "sliding_attention"))
			++*sliding;
		else if (strcmp(type, "full_attention") != 0)
			return fail("%s: '%s' in layer_types is not supported", model->path, type);
	}
	return STATUS_OK;
}

static int read_window(const struct settings *model, const struct family *family,
		       const struct model_use *use, struct model_config *config)
{
	bool used = family->window != WINDOW_BY_FLAG;
	u32 window = settings_have(model, "sliding_window") ? 0 : family->sliding_window, sliding;
	double first = family->window == WINDOW_BY_FLAG ? 28 : 0;

	/* The other families' window is there whatever these say. */
	if (family->window != WINDOW_BY_SIZE && setting_flag(model, "use_sliding_window", &used))
		return STATUS_FAILED;
	if (family->window == WINDOW_BY_FLAG &&
	    setting_optional(model, "max_window_layers", &first))
		return STATUS_FAILED;
	if (used && setting(model, "sliding_window") &&
	    setting_size(model, "sliding_window", UINT32_MAX, &window))
		return STATUS_FAILED;
	sliding = first < config->layers ? config->layers - (u32)first : 0;
	if (read_layer_types(model, use, config->layers, &sliding))
		return STATUS_FAILED;

	if (!used || !sliding)
		return STATUS_OK;
	/* In a family that has no window, transformers' cache heeds one and its mask does not. */
	if (sliding == config->layers && family->window != WINDOW_NEVER)
		config->window = window;
	else
		config->longest_sequence = window;
	return STATUS_OK;
}

static int read_whole(const struct settings *model, const struct family *family,
		      const struct model_use *use, struct model_config *config)
{
	bool tied = false;

	if (setting_size(model, "vocab_size", 16 * MAX_SIZE, &config->vocabulary) ||
	    setting_flag(model, "tie_word_embeddings", &tied))
		return STATUS_FAILED;
	config->tied |= tied;
	if (config->heads % config->kv_heads)
		return fail("%s: num_key_value_heads, %u, must divide num_attention_heads, %u",
			    model->path, config->kv_heads, config->heads);
	return read_window(model, family, use, config);
}

static int read_model(const struct settings *model, bool nested, const struct model_use *use,
		      struct model_config *config)
{
	const struct family *family = family_read(model);
	const enum model_part part = use->part;
	u32 sliding;

	if (!family)
		return STATUS_FAILED;
	config->family = family->model_type;
	config->head_norm = family->head_norm;
	config->fused = family->fused;
	/* transformers leaves the defaults out of a nested configuration, and of no other. */
	if (nested) {
		config->layers = family->sizes.layers;
		config->hidden = family->sizes.hidden;
		config->intermediate = family->sizes.intermediate;
		config->heads = family->sizes.heads;
		config->vocabulary = family->sizes.vocabulary;
	}
	if (read_sizes(model, family, part, config) || read_attention(model, family, config))
		return STATUS_FAILED;
	if (use->layer >= config->layers)
		return fail("%s: no layer %u; the model has layers 0 to %u", model->path,
			    use->layer, config->layers - 1);
	if (part != PART_FEED_FORWARD &&
	    rope_config_read(model, family, config->head_dim, &config->rope))
		return STATUS_FAILED;
	if (part != PART_ATTENTION_FRONT && read_feed_forward(model, family, config))
		return STATUS_FAILED;
	if (part == PART_MODEL ? read_whole(model, family, use, config) :
				 read_layer_types(model, use, config->layers, &sliding))
		return STATUS_FAILED;
	return refuse_unread_settings(model, use);
}

/* The settings of a language model inside a model for pictures or sound, or NULL. */
static json_t *find_nested(json_t *root)
{
	static const char * const keys[] = { "text_config", "llm_config", "language_config" };
	const struct family *own;

	own = family_named(json_string_value(json_object_get(root, "model_type")));
	for (size_t i = 0; (!own || own->rope_axes) && i < ARRAY_SIZE(keys); i++)
		if (json_is_object(json_object_get(root, keys[i])))
			return json_object_get(root, keys[i]);
	return NULL;
}

/* Text passes through the inner model alone, which shares only its head with the outer one. */
static int read_outer(const struct settings *outer, json_t *inner, struct model_config *config)
{
	static const char * const tied_by_default[] = { "mistral3", "internvl", NULL };
	static const char * const misplaced[] = { "rope_scaling", "rope_parameters" };
	const char *type = "";

	if (setting_text(outer, "model_type", &type))
		return STATUS_FAILED;
	for (size_t i = 0; !family_named(type) && i < ARRAY_SIZE(misplaced); i++) {
		json_t *value = setting(outer, misplaced[i]);

		if (value && !json_equal(value, json_object_get(inner, misplaced[i])))
			return fail("%s: %s stands outside the language model's settings",
				    outer->path, misplaced[i]);
	}
	config->tied = matches_any(type, tied_by_default);
	return setting_flag(outer, "tie_word_embeddings", &config->tied);
}

static int refuse_quantized(const struct settings *settings)
{
	static const char * const keys[] = {
		"quantization_config", "quantization", "compression_config",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (setting(settings, keys[i]))
			return fail("%s: %s is not supported; use the unquantized model",
				    settings->path, keys[i]);
	return STATUS_OK;
}

int model_config_parse(const char *path, json_t *root, const struct model_use *use,
		       struct model_config *config)
{
	json_t *nested = find_nested(root);
	struct settings outer = settings_open(path, root);
	struct settings model = settings_open(path, nested ?: root);
	int status;

	*config = (struct model_config){ 0 };
	status = refuse_quantized(&outer) ?: refuse_quantized(&model);
	if (!status && nested)
		status = read_outer(&outer, nested, config);
	status = status ?: read_model(&model, nested, use, config);
	settings_close(&model);
	settings_close(&outer);
	return status;
}
