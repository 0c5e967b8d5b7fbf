// SPDX-License-Identifier: MIT
#include <strings.h>

#include "shapes.h"

static const struct {
	const char *name;
	struct model_config config;
} shapes[] = {
	{ "qwen3-0.6b", {
		.family = "qwen3", .layers = 28, .hidden = 1024, .intermediate = 3072, .heads = 16,
		.kv_heads = 8, .head_dim = 128, .vocabulary = 151936, .eps = 0.000001,
		.rope.theta = 1e6, .head_norm = true, .tied = true } },
	{ "smollm2-135m", {
		.family = "llama", .layers = 30, .hidden = 576, .intermediate = 1536, .heads = 9,
		.kv_heads = 3, .head_dim = 64, .vocabulary = 49152, .eps = 0.00001,
		.rope.theta = 1e5, .tied = true } },
	{ "smollm2-360m", {
		.family = "llama", .layers = 32, .hidden = 960, .intermediate = 2560, .heads = 15,
		.kv_heads = 5, .head_dim = 64, .vocabulary = 49152, .eps = 0.00001,
		.rope.theta = 1e5, .tied = true } },
	{ "qwen2.5-0.5b", {
		.family = "qwen2", .layers = 24, .hidden = 896, .intermediate = 4864, .heads = 14,
		.kv_heads = 2, .head_dim = 64, .vocabulary = 151936, .eps = 0.000001,
		.rope.theta = 1e6, .qkv_bias = true, .tied = true } },
	{ "llama-3.2-1b", {
		.family = "llama", .layers = 16, .hidden = 2048, .intermediate = 8192, .heads = 32,
		.kv_heads = 8, .head_dim = 64, .vocabulary = 128256, .eps = 0.00001, .tied = true,
		.rope = { .theta = 5e5, .type = ROPE_LLAMA3, .factor = 32, .low_freq_factor = 1,
			  .high_freq_factor = 4, .original_positions = 8192 } } },
	{ "tinymistral-248m", {
		.family = "mistral", .layers = 12, .hidden = 1024, .intermediate = 4096,
		.heads = 32, .kv_heads = 8, .head_dim = 32, .vocabulary = 32005, .eps = 0.000001,
		.rope.theta = 1e4, .window = 32 } },
	{ "mistral-7b", {
		.family = "mistral", .layers = 32, .hidden = 4096, .intermediate = 14336,
		.heads = 32, .kv_heads = 8, .head_dim = 128, .vocabulary = 32000, .eps = 0.00001,
		.rope.theta = 1e4, .window = 4096 } },
};

const struct model_config *layer_shape(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (!strcasecmp(name, shapes[i].name))
			return &shapes[i].config;
	return NULL;
}
