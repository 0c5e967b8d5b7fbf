// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "tools/common/alloc.h"
#include "unread_settings.h"

#define MOST_NAMED 8

static const char * const harmless[] = {
	/* Where the model came from, and how it is stored. */
	"_*", "*_version", "version", "*name_or_path", "*model_name", "run_name", "name", "*_path",
	"*_url", "*_hash", "*_date", "*_by", "author*", "license*", "description", "*comment*",
	"*note", "*notes", "tags", "language*", "*metadata", "base_model*", "*dtype",
	"use_bfloat16", "bf16", "fp16", "is_llama_config", "unsloth*", "transformers.js_config",
	"transformers_weights", "organization", "framework", "pipeline_tag", "custom_pipelines",
	"*_vocab_size", "pad_vocab_size_multiple",
	/* Training. */
	"*dropout*", "*_pdrop", "layerdrop", "initializer_*", "init_*", "gradient_checkpointing*",
	"pretraining_*", "training_*", "finetuning_task", "neftune_*", "*_loss", "*_loss_coef",
	"loss_type", "freeze_*", "id2label", "label2id", "num_labels", "problem_type",
	/* Tokens, and choosing among them. */
	"*_token", "*_token_id", "*_token_ids", "*_token_index", "tokenizer_*", "padding_side",
	"chat_template", "prefix", "generation_config", "task_specific_params", "do_sample",
	"temperature", "top_[kp]", "min_p", "typical_p", "*_penalty", "early_stopping", "num_beam*",
	"num_return_sequences", "*no_repeat_ngram_size", "bad_words_ids", "*suppress_tokens",
	"remove_invalid_values", "m[ai][xn]_length", "m[ai][xn]_new_tokens", "*max_length",
	"max_seq*", "seq_len*", "n_positions", "context_length", "*max_position_embeddings",
	/* How a framework computes and returns the same numbers. */
	"use_cache", "cache_implementation", "*attn_implementation*", "*flash_att*", "torchscript",
	"chunk_size_feed_forward", "output_attentions", "output_hidden_states", "output_scores",
	"output_logits", "output_past", "return_dict*", "keys_to_ignore_at_inference",
	"num_logits_to_keep", "is_decoder", "tie_encoder_decoder",
	/* Pictures and sound. */
	"vision_*", "image_*", "video_*", "audio_*", "mm_*", "perceiver_config", "use_resampler",
	"pixel_shuffle_factor",
	/* Read where they matter, and otherwise of no effect. */
	"sliding_window", "use_sliding_window", "max_window_layers", "vocab_size",
	"tie_word_embeddings", "intermediate_size", "mlp_bias", "hidden_act",
	NULL
};

/* What only the attention front depends on, and what neither half of a layer does. */
static const char * const rotation[] = { "rope_*", "partial_rotary_factor", NULL };
static const char * const attention[] = { "is_causal", "use_bidirectional_attention", NULL };

/* Features of other networks, at the value that turns them off. */
static const char * const off_if_false[] = {
	"*bias", "*qk_*norm*", "*alibi", "use_mrope", "rope_interleaved", "rope_traditional",
	"add_cross_attention", "is_encoder_decoder", "use_bidirectional_attention", "parallel_attn",
	"use_parallel_residual", NULL
};

static const char * const off_if_true[] = { "is_causal", "rope_is_neox_style", NULL };

static const char * const off_if_one[] = {
	"embedding_multiplier", "residual_multiplier", "logits_scaling", "logit_scale",
	"interpolate_factor", "full_attn_mod", "rope_ratio", "rotary_pct", NULL
};

static bool is_off(const char *key, json_t *value)
{
	switch (json_typeof(value)) {
	case JSON_FALSE:
		return matches_any(key, off_if_false);
	case JSON_TRUE:
		return matches_any(key, off_if_true);
	case JSON_OBJECT:
		return !json_object_size(value);
	case JSON_ARRAY:
		return !json_array_size(value);
	case JSON_STRING:
		return !strcmp(key, "position_embedding_type") &&
		       !strcmp(json_string_value(value), "rope");
	default:
		return json_number_value(value) == 1 && matches_any(key, off_if_one);
	}
}

static bool is_harmless(const char *key, json_t *value, const struct model_use *use)
{
	return matches_any(key, harmless) || matches_any(key, use->ignored) || is_off(key, value) ||
	       (use->part == PART_FEED_FORWARD && matches_any(key, rotation)) ||
	       (use->part != PART_MODEL && matches_any(key, attention));
}

int refuse_unread_settings(const struct settings *model, const struct model_use *use)
{
	char *names = NULL;
	const char *key;
	json_t *value;
	u32 count = 0;

	json_object_foreach(model->object, key, value) {
		if (!setting_is_unread(model, key) || is_harmless(key, value, use))
			continue;
		append_name(&names, count < MOST_NAMED ? key : "...");
		if (count++ == MOST_NAMED)
			break;
	}
	if (!count)
		return STATUS_OK;
	fail("%s: not supported, and may change the result: %s\n%s", model->path, names,
	     "If you know that a setting does not, pass --ignore NAME.");
	free(names);
	return STATUS_FAILED;
}
