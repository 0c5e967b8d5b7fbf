/* SPDX-License-Identifier: MIT */
/* Recognising a graph as one that libsalvo's decoder computes. */
#ifndef GGML_SALVO_PATTERN_H
#define GGML_SALVO_PATTERN_H

#include <salvo.h>

#include "util.h"

/* For the words that say why a graph cannot have the token placement. */
#define OBSTACLE_SIZE	320

#define PART_COUNT	(SALVO_PART_HEAD + 1)

/* Compared as bytes. */
struct shape {
	const float *rope_factors;
	int32_t rope_params[GGML_MAX_OP_PARAMS / sizeof(int32_t)];
	uint32_t layers, hidden, intermediate, q_heads, kv_heads, head_dim, vocabulary;
	float epsilon;
};

struct pattern_layer {
	/* NULL where there is none. The final norm and the head are in layer 0. */
	const struct ggml_tensor *parts[PART_COUNT];
	/* By &enum salvo_cache: fp16, as streams of cells of all heads. */
	const struct ggml_tensor *caches[2];
};

enum pattern_input {
	INPUT_EMBEDDINGS,
	INPUT_POSITIONS,
	INPUT_K_CELLS,		/* where each token is stored, counting through all streams */
	INPUT_V_CELLS,
	INPUT_MASK,
	INPUT_WANTED,		/* the tokens that get logits; NULL for all */
	INPUT_COUNT,
};

struct pattern {
	struct shape shape;
	struct pattern_layer *layers;
	const struct ggml_tensor *inputs[INPUT_COUNT];
	struct ggml_tensor *logits;
	const struct ggml_tensor *rope;	/* one of them; all turn alike */
	uint32_t tokens;
	uint32_t first_stream, streams;	/* each has an equal share of the tokens */
	int first, end;			/* the nodes that the decoder stands for */
	struct scratch layer_scratch, node_scratch;
};

bool pattern_match(struct pattern *pattern, const struct ggml_cgraph *graph, char *obstacle);
void pattern_release(struct pattern *pattern);

__printf(2, 3) void obstacle_set(char *obstacle, const char *format, ...);

#endif
