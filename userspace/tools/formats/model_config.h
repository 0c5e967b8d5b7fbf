/* SPDX-License-Identifier: MIT */
/* A decoder's config.json. Each setting is used, known to be harmless, or refused by name. */
#ifndef SALVO_MODEL_CONFIG_H
#define SALVO_MODEL_CONFIG_H

#include "rope_config.h"

enum model_part {
	/* What lies before a layer's attention itself, and what lies behind it. */
	PART_ATTENTION_FRONT,
	PART_FEED_FORWARD,
	PART_MODEL,
};

/* What is wanted of a model. Nothing that only another part needs is read, or refused. */
struct model_use {
	enum model_part part;
	u32 layer;
	/* Patterns for settings and tensors that the user calls harmless; see matches_any(). */
	const char * const *ignored;
};

struct model_config {
	const char *family;
	u32 layers;
	u32 hidden;
	u32 intermediate;
	u32 heads;
	u32 kv_heads;
	u32 head_dim;
	u32 vocabulary;
	double eps;
	struct rope_config rope;
	/* A token sees this many, itself included; zero for all. */
	u32 window;
	/* Not zero if the layers differ in their windows, which shows in any longer sequence. */
	u32 longest_sequence;
	bool head_norm;
	bool qkv_bias;
	bool output_bias;
	bool mlp_bias;
	bool fused;
	bool tied;
};

/*
 * Settings that are absent take the defaults of transformers. Returns STATUS_OK, or fails with
 * the name of a setting that is damaged or not supported; @path only names the file in messages.
 */
int model_config_parse(const char *path, json_t *root, const struct model_use *use,
		       struct model_config *config);

#endif
