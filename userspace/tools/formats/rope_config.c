// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "rope_config.h"
#include "tools/common/command.h"

#define ORIGINAL "original_max_position_embeddings"

static const char * const type_names[] = {
	[ROPE_DEFAULT] = "default", [ROPE_LINEAR] = "linear", [ROPE_LLAMA3] = "llama3",
	[ROPE_YARN] = "yarn", [ROPE_DYNAMIC] = "dynamic", [ROPE_LONGROPE] = "longrope",
};

struct reader {
	const struct settings *model;
	const struct family *family;
	/* The RoPE settings, from wherever they stand. */
	struct settings rope;
	struct rope_config *config;
	u32 positions;
	u32 pairs;
};

const char *rope_type_name(enum rope_type type)
{
	return type_names[type];
}

static int merge_setting(const struct settings *rope, const char *key, json_t *value)
{
	json_t *known = json_object_get(rope->object, key);

	if (!value || (known && json_is_null(value)))
		return STATUS_OK;
	if (known && !json_is_null(known) && !json_equal(known, value))
		return fail("%s: %s is given twice, with different values", rope->path, key);
	return json_object_set(rope->object, key, value) ? fail("out of memory") : STATUS_OK;
}

static int merge_group(struct reader *reader, const char *name)
{
	json_t *group = setting(reader->model, name), *value;
	const char *key;

	if (group && !json_is_object(group))
		return fail("%s: %s must be an object", reader->rope.path, name);
	json_object_foreach(group, key, value)
		if (merge_setting(&reader->rope, key, value))
			return STATUS_FAILED;
	return STATUS_OK;
}

/* transformers 4 writes rope_theta and rope_scaling, and version 5 writes rope_parameters. */
static int merge(struct reader *reader)
{
	const struct settings *model = reader->model, *rope = &reader->rope;
	json_t *theta = setting(model, "rope_theta");
	bool had_theta;

	if (merge_setting(rope, "rope_theta",
			  theta ?: settings_have(model, "rope_theta") ? json_null() : NULL) ||
	    merge_setting(rope, "partial_rotary_factor", setting(model, "partial_rotary_factor")) ||
	    merge_group(reader, "rope_scaling"))
		return STATUS_FAILED;
	had_theta = settings_have(rope, "rope_theta");
	if (merge_group(reader, "rope_parameters"))
		return STATUS_FAILED;
	/* transformers would drop all of rope_parameters, and take the default theta. */
	if (json_object_size(setting(model, "rope_scaling")) && !had_theta &&
	    settings_have(rope, "rope_theta"))
		return fail("%s: rope_scaling hides the rope_theta in rope_parameters; join them",
			    rope->path);
	return STATUS_OK;
}

static const char *current_name(const struct family *family, const char *name)
{
	if (family->phi_rope && (!strcmp(name, "su") || !strcmp(name, "yarn")))
		return "longrope";
	return family->rope_axes && !strcmp(name, "mrope") ? "default" : name;
}

static int read_type(struct reader *reader)
{
	const struct settings *rope = &reader->rope;
	const char *old = NULL, *name = NULL;

	if (setting_text(rope, "type", &old) || setting_text(rope, "rope_type", &name))
		return STATUS_FAILED;
	name = current_name(reader->family, name ?: old ?: "default");
	if (old && strcmp(name, current_name(reader->family, old)) != 0)
		print_warning("%s: rope_type '%s' counts, and not type '%s'", rope->path, name,
			      old);
	for (size_t type = 0; type < ARRAY_SIZE(type_names); type++) {
		reader->config->type = type;
		if (!strcmp(name, type_names[type]))
			return STATUS_OK;
	}
	return fail("%s: rope_type '%s' is not supported; only %s are", rope->path, name,
		    "default, linear, dynamic, yarn, longrope and llama3");
}

static int read_turned_part(struct reader *reader, u32 head_dim)
{
	double share = 1;
	u32 turned;

	if (setting_optional(&reader->rope, "partial_rotary_factor", &share))
		return STATUS_FAILED;
	turned = head_dim * fmin(share, 1);
	if (share != 1 && (!reader->family->phi_rope || share > 1 || !turned || turned % 2))
		return fail("%s: partial_rotary_factor %g is not supported for %s heads of %u",
			    reader->rope.path, share, reader->family->model_type, head_dim);
	reader->config->unturned = head_dim - turned;
	reader->pairs = turned / 2;
	return STATUS_OK;
}

/* As in transformers, the value beside the model's other settings outranks the one among RoPE's. */
static int read_original(struct reader *reader)
{
	u32 *original = &reader->config->original_positions;

	*original = reader->positions;
	if (setting_size(&reader->rope, ORIGINAL, UINT32_MAX, original))
		return STATUS_FAILED;
	*original = reader->family->original_positions ?: *original;
	return setting_size(reader->model, ORIGINAL, UINT32_MAX, original);
}

static int read_stretch(struct reader *reader)
{
	struct rope_config *config = reader->config;

	config->factor = (double)reader->positions / config->original_positions;
	if (setting_optional(&reader->rope, "attention_factor", &config->magnitude))
		return STATUS_FAILED;
	if (setting(&reader->rope, "attention_factor") && !config->magnitude)
		return fail("%s: attention_factor must be a number above 0", reader->rope.path);
	if (!setting(&reader->rope, "factor"))
		return STATUS_OK;
	return setting_positive(&reader->rope, "factor", &config->factor);
}

static int read_llama3(struct reader *reader)
{
	const struct settings *rope = &reader->rope;
	struct rope_config *config = reader->config;

	if (setting_positive(rope, "factor", &config->factor) ||
	    setting_positive(rope, "low_freq_factor", &config->low_freq_factor) ||
	    setting_positive(rope, "high_freq_factor", &config->high_freq_factor))
		return STATUS_FAILED;
	if (config->high_freq_factor <= config->low_freq_factor)
		return fail("%s: high_freq_factor must be above low_freq_factor", rope->path);
	return STATUS_OK;
}

static int read_yarn(struct reader *reader)
{
	const struct settings *rope = &reader->rope;
	struct rope_config *config = reader->config;
	double above = 0, below = 0, growth;

	if (!settings_have(rope, "factor"))
		return fail("%s: factor is missing", rope->path);
	config->truncate = !settings_have(rope, "truncate");
	if (read_stretch(reader) || setting_flag(rope, "truncate", &config->truncate) ||
	    setting_optional(rope, "beta_slow", &config->low_freq_factor) ||
	    setting_optional(rope, "beta_fast", &config->high_freq_factor) ||
	    setting_optional(rope, "mscale", &above) ||
	    setting_optional(rope, "mscale_all_dim", &below))
		return STATUS_FAILED;
	/* A note on how the model was trained. */
	setting(rope, "finetuned");

	config->low_freq_factor = config->low_freq_factor ?: 1;
	config->high_freq_factor = config->high_freq_factor ?: 32;
	growth = 0.1 * log(fmax(config->factor, 1));
	if (!config->magnitude)
		config->magnitude = above && below ? (1 + growth * above) / (1 + growth * below) :
						     1 + growth;
	return STATUS_OK;
}

static int read_divisors(struct reader *reader, const char *key, float *divisors)
{
	json_t *list = setting(&reader->rope, key);
	bool sound = json_array_size(list) == reader->pairs;

	for (u32 i = 0; sound && i < reader->pairs; i++) {
		divisors[i] = fmin(json_number_value(json_array_get(list, i)), 1e30);
		sound = divisors[i] > 0;
	}
	return sound ? STATUS_OK : fail("%s: %s must be a list of %u numbers above 0",
					reader->rope.path, key, reader->pairs);
}

static int read_longrope(struct reader *reader)
{
	struct rope_config *config = reader->config;

	if (read_stretch(reader) || read_divisors(reader, "short_factor", config->divisors[0]) ||
	    read_divisors(reader, "long_factor", config->divisors[1]))
		return STATUS_FAILED;
	if (!config->magnitude && config->factor > 1)
		config->magnitude = sqrt(1 + log(config->factor) / log(config->original_positions));
	return STATUS_OK;
}

static int read_scaling(struct reader *reader)
{
	struct rope_config *config = reader->config;

	switch (config->type) {
	case ROPE_DEFAULT:
		return STATUS_OK;
	case ROPE_LLAMA3:
		return read_llama3(reader);
	case ROPE_YARN:
		return read_yarn(reader);
	case ROPE_LONGROPE:
		return read_longrope(reader);
	default:
		/* dynamic starts to stretch here, whatever the original context was. */
		config->original_positions = reader->positions;
		return setting_positive(&reader->rope, "factor", &config->factor);
	}
}

static int refuse_unread(const struct reader *reader)
{
	static const char * const axes[] = { "mrope_section", "mrope_interleaved", NULL };
	const struct settings *rope = &reader->rope;
	const char *key;
	json_t *value;

	json_object_foreach(rope->object, key, value)
		if (setting_is_unread(rope, key) &&
		    !(reader->family->rope_axes && matches_any(key, axes)))
			return fail("%s: the RoPE setting %s is not supported with rope_type '%s'",
				    rope->path, key, type_names[reader->config->type]);
	if (!isfinite(reader->config->magnitude))
		return fail("%s: the RoPE settings give no finite attention_factor", rope->path);
	return STATUS_OK;
}

int rope_config_read(const struct settings *model, const struct family *family, u32 head_dim,
		     struct rope_config *config)
{
	json_t *merged = json_object();
	struct reader reader = {
		model, family, settings_open(model->path, merged), config, family->positions, 0
	};
	int status;

	*config = (struct rope_config){ .theta = family->theta ?: 10000 };
	status = setting_size(model, "max_position_embeddings", UINT32_MAX, &reader.positions) ?:
		 merge(&reader) ?: read_type(&reader) ?:
		 setting_positive(&reader.rope, "rope_theta", &config->theta) ?:
		 read_turned_part(&reader, head_dim) ?: read_original(&reader) ?:
		 read_scaling(&reader) ?: refuse_unread(&reader);
	settings_close(&reader.rope);
	json_decref(merged);
	return status;
}
