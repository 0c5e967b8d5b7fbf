// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "family.h"
#include "tools/common/alloc.h"
#include "tools/common/command.h"

static const struct family families[] = {
	{
		.model_type = "llama", .classes = { "Llama", "Mistral" },
		.bias = BIAS_BY_SETTING, .mlp_bias = true,
		.sizes = { 32, 4096, 11008, 32, 32000 }, .positions = 2048,
	}, {
		.model_type = "mistral", .classes = { "Mistral", "Llama" },
		.window = WINDOW_BY_SIZE, .sliding_window = 4096,
		.sizes = { 32, 4096, 14336, 32, 32000 }, .kv_heads = 8, .positions = 131072,
	}, {
		.model_type = "ministral", .classes = { "Ministral", "Mistral" },
		.window = WINDOW_BY_SIZE, .sliding_window = 4096,
		.sizes = { 32, 4096, 14336, 32, 32000 }, .kv_heads = 8, .positions = 131072,
	}, {
		.model_type = "qwen2", .classes = { "Qwen2" },
		.bias = BIAS_ON_QKV, .window = WINDOW_BY_FLAG, .sliding_window = 4096,
		.sizes = { 32, 4096, 22016, 32, 151936 }, .positions = 32768,
	}, {
		.model_type = "qwen3", .classes = { "Qwen3" }, .head_norm = true,
		.bias = BIAS_BY_SETTING, .window = WINDOW_BY_FLAG, .sliding_window = 4096,
		.sizes = { 32, 4096, 22016, 32, 151936 }, .head_dim = 128, .positions = 32768,
	}, {
		.model_type = "phi3", .classes = { "Phi3" }, .fused = true, .phi_rope = true,
		.window = WINDOW_BY_SIZE, .sizes = { 32, 3072, 8192, 32, 32064 },
		.positions = 4096, .original_positions = 4096, .eps = 0.00001,
	}, {
		.model_type = "qwen2_vl", .classes = { "Qwen2VL" }, .rope_axes = true,
		.bias = BIAS_ON_QKV, .window = WINDOW_BY_FLAG, .sliding_window = 4096,
		.kv_heads = 8, .positions = 32768, .eps = 0.00001, .theta = 1e6,
	}, {
		.model_type = "qwen2_5_vl", .classes = { "Qwen2_5_VL" }, .rope_axes = true,
		.bias = BIAS_ON_QKV, .window = WINDOW_BY_FLAG, .sliding_window = 4096,
		.kv_heads = 8, .positions = 32768, .eps = 0.00001, .theta = 1e6,
	}, {
		.model_type = "qwen3_vl", .classes = { "Qwen3VL" }, .rope_axes = true,
		.bias = BIAS_BY_SETTING, .head_norm = true,
		.head_dim = 128, .positions = 128000, .theta = 5e5,
	},
};

const struct family *family_named(const char *model_type)
{
	for (size_t i = 0; model_type && i < ARRAY_SIZE(families); i++) {
		const size_t length = strlen(families[i].model_type);

		if (!strncmp(model_type, families[i].model_type, length) &&
		    (!model_type[length] ||
		     (families[i].rope_axes && !strcmp(model_type + length, "_text"))))
			return &families[i];
	}
	return NULL;
}

static bool has_class(const struct family *family, const char *name)
{
	static const char * const roles[] = {
		"Config", "Model", "TextModel", "ForCausalLM", "ForConditionalGeneration",
		"ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering", NULL
	};

	/* auto_map puts a module in front. */
	if (strrchr(name, '.'))
		name = strrchr(name, '.') + 1;
	for (size_t i = 0; i < ARRAY_SIZE(family->classes) && family->classes[i]; i++) {
		const size_t length = strlen(family->classes[i]);

		if (!strncasecmp(name, family->classes[i], length) &&
		    matches_any(name + length, roles))
			return true;
	}
	return false;
}

static int check_class(const struct settings *settings, const struct family *family,
		       const char *key, json_t *name)
{
	if (!json_is_string(name))
		return fail("%s: %s must hold names of classes", settings->path, key);
	if (has_class(family, json_string_value(name)))
		return STATUS_OK;
	return fail("%s: %s names %s, which may compute otherwise than its model_type, %s",
		    settings->path, key, json_string_value(name), family->model_type);
}

/* Other networks have been published, and relabelled by hand, under a familiar model_type. */
static int check_classes(const struct settings *settings, const struct family *family)
{
	json_t *classes = setting(settings, "architectures"), *code = setting(settings, "auto_map");
	const char *role;
	json_t *name;
	size_t index;

	if (classes && !json_is_array(classes) &&
	    check_class(settings, family, "architectures", classes))
		return STATUS_FAILED;
	json_array_foreach(classes, index, name)
		if (check_class(settings, family, "architectures", name))
			return STATUS_FAILED;
	json_object_foreach(code, role, name)
		if (!strncmp(role, "AutoModel", strlen("AutoModel")) &&
		    check_class(settings, family, "auto_map", name))
			return STATUS_FAILED;
	return STATUS_OK;
}

static void refuse_type(const struct settings *settings, const char *type)
{
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		append_name(&names, families[i].model_type);
	fail("%s: model_type '%s' is not supported; only %s are", settings->path, type, names);
	free(names);
}

const struct family *family_read(const struct settings *settings)
{
	const struct family *family;
	const char *type = NULL;

	if (setting_text(settings, "model_type", &type))
		return NULL;
	family = family_named(type);
	if (!type)
		fail("%s: model_type is missing", settings->path);
	else if (!family)
		refuse_type(settings, type);
	return family && !check_classes(settings, family) ? family : NULL;
}
