/* SPDX-License-Identifier: MIT */
/* The families of decoder: what a model_type implies, and its defaults in transformers. */
#ifndef SALVO_FAMILY_H
#define SALVO_FAMILY_H

#include "settings.h"

enum family_bias {
	BIAS_NEVER,
	/* attention_bias gives one to Q, K, V and the output. */
	BIAS_BY_SETTING,
	/* Q, K and V always have one, and the output has none. */
	BIAS_ON_QKV,
};

enum family_window {
	WINDOW_NEVER,
	/* sliding_window holds for every layer, or for those that layer_types marks. */
	WINDOW_BY_SIZE,
	/* use_sliding_window turns it on, from layer max_window_layers or by layer_types. */
	WINDOW_BY_FLAG,
};

struct family {
	const char *model_type;
	/* How the names of its classes start, and those of a family with the same layers. */
	const char *classes[2];
	enum family_bias bias;
	enum family_window window;
	bool mlp_bias;
	bool head_norm;
	/* Q, K and V share a tensor, and so do gate and up. */
	bool fused;
	/* RoPE may turn only part of a head, and "su" and "yarn" are old names of longrope. */
	bool phi_rope;
	/* Pictures have positions on several axes, which for text are all the same. */
	bool rope_axes;

	/* Where one of these is zero, the default follows from other settings, or there is none. */
	struct {
		u32 layers, hidden, intermediate, heads, vocabulary;
	} sizes;
	u32 kv_heads;
	u32 head_dim;
	u32 positions;
	u32 original_positions;
	u32 sliding_window;
	double eps;
	double theta;
};

/* NULL if there is no such family. */
const struct family *family_named(const char *model_type);

/* The family that @settings name. Prints the cause of a NULL, such as a class of another one. */
const struct family *family_read(const struct settings *settings);

#endif
