// SPDX-License-Identifier: MIT
#include "tensors.h"

struct tensor_shape tensor_shape(const struct model_config *config, enum tensor_id id)
{
	const u32 hidden = config->hidden, wide = config->intermediate, head = config->head_dim;
	const u32 q = config->heads * head, kv = config->kv_heads * head;
	const struct tensor_shape shapes[TENSOR_COUNT] = {
		[TENSOR_ATTENTION_NORM] = { 0, hidden },
		[TENSOR_Q] = { q, hidden },
		[TENSOR_K] = { kv, hidden },
		[TENSOR_V] = { kv, hidden },
		[TENSOR_Q_BIAS] = { 0, config->qkv_bias ? q : 0 },
		[TENSOR_K_BIAS] = { 0, config->qkv_bias ? kv : 0 },
		[TENSOR_V_BIAS] = { 0, config->qkv_bias ? kv : 0 },
		[TENSOR_Q_NORM] = { 0, config->head_norm ? head : 0 },
		[TENSOR_K_NORM] = { 0, config->head_norm ? head : 0 },
		[TENSOR_FEED_FORWARD_NORM] = { 0, hidden },
		[TENSOR_O] = { hidden, q },
		[TENSOR_GATE] = { wide, hidden },
		[TENSOR_UP] = { wide, hidden },
		[TENSOR_DOWN] = { hidden, wide },
		[TENSOR_O_BIAS] = { 0, config->output_bias ? hidden : 0 },
		[TENSOR_GATE_BIAS] = { 0, config->mlp_bias ? wide : 0 },
		[TENSOR_UP_BIAS] = { 0, config->mlp_bias ? wide : 0 },
		[TENSOR_DOWN_BIAS] = { 0, config->mlp_bias ? hidden : 0 },
		[TENSOR_FINAL_NORM] = { 0, hidden },
		[TENSOR_HEAD] = { config->vocabulary, hidden },
		[TENSOR_EMBEDDING] = { config->vocabulary, hidden },
	};

	return shapes[id];
}

const char *tensor_name(enum tensor_id id)
{
	static const char * const names[TENSOR_COUNT] = {
		[TENSOR_ATTENTION_NORM] = "input_layernorm.weight",
		[TENSOR_Q] = "self_attn.q_proj.weight",
		[TENSOR_K] = "self_attn.k_proj.weight",
		[TENSOR_V] = "self_attn.v_proj.weight",
		[TENSOR_Q_BIAS] = "self_attn.q_proj.bias",
		[TENSOR_K_BIAS] = "self_attn.k_proj.bias",
		[TENSOR_V_BIAS] = "self_attn.v_proj.bias",
		[TENSOR_Q_NORM] = "self_attn.q_norm.weight",
		[TENSOR_K_NORM] = "self_attn.k_norm.weight",
		[TENSOR_FEED_FORWARD_NORM] = "post_attention_layernorm.weight",
		[TENSOR_O] = "self_attn.o_proj.weight",
		[TENSOR_GATE] = "mlp.gate_proj.weight",
		[TENSOR_UP] = "mlp.up_proj.weight",
		[TENSOR_DOWN] = "mlp.down_proj.weight",
		[TENSOR_O_BIAS] = "self_attn.o_proj.bias",
		[TENSOR_GATE_BIAS] = "mlp.gate_proj.bias",
		[TENSOR_UP_BIAS] = "mlp.up_proj.bias",
		[TENSOR_DOWN_BIAS] = "mlp.down_proj.bias",
		[TENSOR_FINAL_NORM] = "norm.weight",
		[TENSOR_HEAD] = "lm_head.weight",
		[TENSOR_EMBEDDING] = "embed_tokens.weight",
	};

	return names[id];
}

enum model_part tensor_part(enum tensor_id id)
{
	if (id < TENSOR_FEED_FORWARD_NORM)
		return PART_ATTENTION_FRONT;
	return id < LAYER_TENSORS ? PART_FEED_FORWARD : PART_MODEL;
}
