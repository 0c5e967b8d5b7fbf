/* SPDX-License-Identifier: MIT */
/* The config.json of a Llama, Qwen2 or Qwen3 model. */
#ifndef SALVO_MODEL_CONFIG_H
#define SALVO_MODEL_CONFIG_H

#include <jansson.h>

#include "kernel_shim.h"

struct rope_config {
	double theta;
	/* Llama 3's scaling of the low frequencies; all zero without it. */
	double factor;
	double low_freq_factor;
	double high_freq_factor;
	u32 original_positions;
};

struct model_config {
	const char *family;
	u32 layers;
	u32 hidden;
	u32 intermediate;
	u32 heads;
	u32 kv_heads;
	u32 head_dim;
	double eps;
	struct rope_config rope;
	bool head_norm;
	bool qkv_bias;
	bool output_bias;
	bool mlp_bias;
	/* The attention front does not depend on it, so another one is not refused here. */
	char activation[32];
};

/*
 * Settings that are absent take the defaults of transformers. Returns STATUS_OK, or fails with
 * the name of a setting that is damaged or not supported; @path only names the file in messages.
 */
int model_config_parse(const char *path, json_t *root, struct model_config *config);

#endif
