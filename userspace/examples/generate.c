// SPDX-License-Identifier: MIT
/* A whole language model: hand over its weights, feed a prompt, and go on greedily. */
#include <err.h>
#include <salvo.h>
#include <stdio.h>

#define LAYERS		2
#define HIDDEN		128
#define HEAD_DIM	64
#define INTERMEDIATE	192
#define VOCABULARY	100
#define CONTEXT		11

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

/* Made-up values stand in for a checkpoint. The decoder keeps no pointer to them. */
static void load(struct salvo_decoder *decoder, enum salvo_part part, int layer, int count)
{
	static float values[INTERMEDIATE * HIDDEN];
	static uint32_t state = 1;
	struct salvo_array array = { .data = values, .type = SALVO_F32 };

	for (int i = 0; i < count; i++) {
		state = state * 1664525 + 1013904223;
		values[i] = (float)(state >> 24) / 512 + (count == HIDDEN ? 0.75f : -0.25f);
	}
	check(salvo_decoder_load(decoder, part, layer, array));
}

static struct salvo_decoder *load_model(struct salvo_device *device)
{
	struct salvo_rope_desc rope = { .size = sizeof(rope), .head_dim = HEAD_DIM, .theta = 1e4 };
	struct salvo_decoder_desc desc = {
		.size = sizeof(desc), .layers = LAYERS, .vocabulary = VOCABULARY,
		.hidden = HIDDEN, .intermediate = INTERMEDIATE, .epsilon = 0.00001f,
		.q_heads = HIDDEN / HEAD_DIM, .kv_heads = 1, .rope = salvo_rope_create(&rope),
		.weights = SALVO_F16, .flags = SALVO_DECODER_SPREAD,
	};
	struct salvo_decoder *decoder;

	check(!desc.rope);
	decoder = salvo_decoder_create(device, &desc);
	check(!decoder);
	salvo_rope_destroy(desc.rope);
	for (int layer = 0; layer < LAYERS; layer++) {
		load(decoder, SALVO_PART_ATTENTION_NORM, layer, HIDDEN);
		load(decoder, SALVO_PART_Q, layer, HIDDEN * HIDDEN);
		load(decoder, SALVO_PART_K, layer, HEAD_DIM * HIDDEN);
		load(decoder, SALVO_PART_V, layer, HEAD_DIM * HIDDEN);
		load(decoder, SALVO_PART_O, layer, HIDDEN * HIDDEN);
		load(decoder, SALVO_PART_FEED_FORWARD_NORM, layer, HIDDEN);
		load(decoder, SALVO_PART_GATE, layer, INTERMEDIATE * HIDDEN);
		load(decoder, SALVO_PART_UP, layer, INTERMEDIATE * HIDDEN);
		load(decoder, SALVO_PART_DOWN, layer, HIDDEN * INTERMEDIATE);
	}
	load(decoder, SALVO_PART_FINAL_NORM, 0, HIDDEN);
	load(decoder, SALVO_PART_HEAD, 0, VOCABULARY * HIDDEN);
	load(decoder, SALVO_PART_EMBEDDING, 0, VOCABULARY * HIDDEN);
	return decoder;
}

int main(void)
{
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_decoder *decoder = load_model(device);
	struct salvo_sequence *sequence = salvo_sequence_create(decoder, CONTEXT);
	uint32_t ids[] = { 3, 14, 15, 92 };
	float logits[VOCABULARY];
	struct salvo_feed feed = {
		.size = sizeof(feed), .count = 4, .ids = ids, .logit_rows = 1, .logits = logits,
	};

	check(!sequence);
	/* First the prompt, and then each chosen token: one job, with the cache on the device. */
	for (; salvo_sequence_position(sequence) < CONTEXT; feed.count = 1) {
		check(salvo_sequence_feed(sequence, &feed));
		ids[0] = 0;
		for (uint32_t id = 1; id < VOCABULARY; id++)
			if (logits[id] > logits[ids[0]])
				ids[0] = id;
		printf("%u\n", ids[0]);
	}
	salvo_sequence_destroy(sequence);
	salvo_decoder_destroy(decoder);
	salvo_device_close(device);
	return 0;
}
