// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model_config.h"
#include "tools/common/command.h"

/* Far above any model, and low enough that heads times head_dim fits 32 bits. */
#define MAX_SIZE	0xfffffU
#define MAX_HEADS	1024U

static const struct family {
	const char *model_type;
	bool head_norm;
	/* Q, K and V have a bias whatever attention_bias says, and the output has none. */
	bool fixed_bias;
	u32 default_head_dim;
} families[] = {
	{ .model_type = "llama" },
	{ .model_type = "qwen2", .fixed_bias = true },
	{ .model_type = "qwen3", .head_norm = true, .default_head_dim = 128 },
};

/*
 * The getters leave their result alone if the setting is absent. So does a null, except for a real
 * number: the shapes of the weights could not show that its default was wrong.
 */
struct settings {
	const char *path;
	json_t *object;
};

static json_t *get(const struct settings *settings, const char *key)
{
	json_t *value = json_object_get(settings->object, key);

	return json_is_null(value) ? NULL : value;
}

static int get_size(const struct settings *settings, const char *key, u32 most, u32 *size)
{
	json_t *value = get(settings, key);
	double number = json_number_value(value);

	if (!value)
		return *size ? STATUS_OK : fail("%s: %s is missing", settings->path, key);
	if (number < 1 || number > most || number != floor(number))
		return fail("%s: %s must be a whole number from 1 to %u", settings->path, key,
			    most);
	*size = number;
	return STATUS_OK;
}

static int get_positive(const struct settings *settings, const char *key, double *number)
{
	json_t *value = json_object_get(settings->object, key);

	if (!value)
		return *number ? STATUS_OK : fail("%s: %s is missing", settings->path, key);
	*number = json_number_value(value);
	if (*number <= 0)
		return fail("%s: %s must be a number above 0", settings->path, key);
	return STATUS_OK;
}

static int get_flag(const struct settings *settings, const char *key, bool *flag)
{
	json_t *value = get(settings, key);

	if (value && !json_is_boolean(value))
		return fail("%s: %s must be true or false", settings->path, key);
	if (value)
		*flag = json_is_true(value);
	return STATUS_OK;
}

static int get_text(const struct settings *settings, const char *key, const char **text)
{
	json_t *value = get(settings, key);

	if (value && !json_is_string(value))
		return fail("%s: %s must be a string", settings->path, key);
	if (value)
		*text = json_string_value(value);
	return STATUS_OK;
}

static bool same_value(json_t *a, json_t *b)
{
	if (json_is_number(a) && json_is_number(b))
		return json_number_value(a) == json_number_value(b);
	return json_equal(a, b);
}

static int merge_setting(const struct settings *rope, const char *key, json_t *value)
{
	const char *name = strcmp(key, "type") ? key : "rope_type";
	json_t *known = get(rope, name);

	if (!value || (known && json_is_null(value)))
		return STATUS_OK;
	if (known && !same_value(known, value))
		return fail("%s: %s is given twice, with different values", rope->path, name);
	return json_object_set(rope->object, name, value) ? fail("out of memory") : STATUS_OK;
}

static int merge_group(const struct settings *rope, const struct settings *top, const char *name)
{
	json_t *group = get(top, name), *value;
	const char *key;

	if (group && !json_is_object(group))
		return fail("%s: %s must be an object", top->path, name);
	json_object_foreach(group, key, value)
		if (merge_setting(rope, key, value))
			return STATUS_FAILED;
	return STATUS_OK;
}

static int read_llama3(const struct settings *rope, struct rope_config *config)
{
	if (get_positive(rope, "factor", &config->factor) ||
	    get_positive(rope, "low_freq_factor", &config->low_freq_factor) ||
	    get_positive(rope, "high_freq_factor", &config->high_freq_factor) ||
	    get_size(rope, "original_max_position_embeddings", UINT32_MAX,
		     &config->original_positions))
		return STATUS_FAILED;
	if (config->high_freq_factor <= config->low_freq_factor)
		return fail("%s: high_freq_factor must be above low_freq_factor", rope->path);
	return STATUS_OK;
}

/* A setting that nobody read might change the rotation. */
static int refuse_unread(const struct settings *rope, bool llama3)
{
	static const char * const keys[] = {
		"rope_type", "rope_theta", "partial_rotary_factor",
		"factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings",
	};

	for (size_t i = 0; i < (llama3 ? ARRAY_SIZE(keys) : 3); i++)
		json_object_del(rope->object, keys[i]);
	if (json_object_size(rope->object))
		return fail("%s: the RoPE setting %s is not supported with rope_type '%s'",
			    rope->path, json_object_iter_key(json_object_iter(rope->object)),
			    llama3 ? "llama3" : "default");
	return STATUS_OK;
}

static int read_merged_rope(const struct settings *rope, struct rope_config *config)
{
	const char *type = "default";
	double rotated = 1;
	bool llama3;

	config->theta = 10000;
	if (get_text(rope, "rope_type", &type) ||
	    get_positive(rope, "rope_theta", &config->theta) ||
	    get_positive(rope, "partial_rotary_factor", &rotated))
		return STATUS_FAILED;
	llama3 = !strcmp(type, "llama3");
	if (!llama3 && strcmp(type, "default") != 0)
		return fail("%s: rope_type '%s' is not supported; only default and llama3 are",
			    rope->path, type);
	if (rotated != 1)
		return fail("%s: partial_rotary_factor %g is not supported", rope->path, rotated);
	if (llama3 && read_llama3(rope, config))
		return STATUS_FAILED;
	return refuse_unread(rope, llama3);
}

/* transformers 4 writes rope_theta and rope_scaling, and version 5 writes rope_parameters. */
static int read_rope(const struct settings *top, struct rope_config *config)
{
	const struct settings rope = { top->path, json_object() };
	int status = merge_setting(&rope, "rope_theta",
				   json_object_get(top->object, "rope_theta")) ?:
		     merge_setting(&rope, "partial_rotary_factor",
				   get(top, "partial_rotary_factor")) ?:
		     merge_group(&rope, top, "rope_scaling") ?:
		     merge_group(&rope, top, "rope_parameters") ?:
		     read_merged_rope(&rope, config);

	json_decref(rope.object);
	return status;
}

static const struct family *read_family(const struct settings *top)
{
	const char *type = NULL;

	if (get_text(top, "model_type", &type))
		return NULL;
	for (size_t i = 0; type && i < ARRAY_SIZE(families); i++)
		if (!strcmp(type, families[i].model_type))
			return &families[i];
	if (type)
		fail("%s: model_type '%s' is not supported; only llama, qwen2 and qwen3 are",
		     top->path, type);
	else
		fail("%s: model_type is missing", top->path);
	return NULL;
}

static int read_sizes(const struct settings *top, const struct family *family,
		      struct model_config *config)
{
	if (get_size(top, "num_hidden_layers", MAX_SIZE, &config->layers) ||
	    get_size(top, "hidden_size", MAX_SIZE, &config->hidden) ||
	    get_size(top, "num_attention_heads", MAX_HEADS, &config->heads))
		return STATUS_FAILED;
	config->kv_heads = config->heads;
	config->head_dim = family->default_head_dim ?: config->hidden / config->heads;
	/* Only the feed-forward half needs this one. */
	if (get(top, "intermediate_size") &&
	    get_size(top, "intermediate_size", MAX_SIZE, &config->intermediate))
		return STATUS_FAILED;
	return get_size(top, "num_key_value_heads", MAX_HEADS, &config->kv_heads) ?:
	       get_size(top, "head_dim", MAX_SIZE, &config->head_dim);
}

int model_config_parse(const char *path, json_t *root, struct model_config *config)
{
	const struct settings top = { path, root };
	const struct family *family = read_family(&top);
	const char *activation = "silu";
	bool interleaved = false;

	*config = (struct model_config){ .eps = 0.000001 };
	if (!family)
		return STATUS_FAILED;
	if (get(&top, "quantization_config"))
		return fail("%s: quantization_config is not supported; use the unquantized model",
			    path);
	if (read_sizes(&top, family, config) || read_rope(&top, &config->rope) ||
	    get_positive(&top, "rms_norm_eps", &config->eps) ||
	    get_flag(&top, "attention_bias", &config->qkv_bias) ||
	    get_flag(&top, "mlp_bias", &config->mlp_bias) ||
	    get_flag(&top, "rope_interleaved", &interleaved) ||
	    get_text(&top, "hidden_act", &activation))
		return STATUS_FAILED;
	if (interleaved)
		return fail("%s: rope_interleaved is not supported", path);

	config->family = family->model_type;
	config->head_norm = family->head_norm;
	config->output_bias = config->qkv_bias && !family->fixed_bias;
	config->qkv_bias |= family->fixed_bias;
	snprintf(config->activation, sizeof(config->activation), "%s", activation);
	return STATUS_OK;
}
