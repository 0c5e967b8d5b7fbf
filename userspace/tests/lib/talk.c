// SPDX-License-Identifier: MIT
#include "talk.h"

#include "tools/common/alloc.h"

#define SHAPE(h, inner, queries, keys, words) { .hidden = (h), .intermediate = (inner), \
	.q_heads = (queries), .kv_heads = (keys), .vocabulary = (words) }

const struct toy toy_llama = { .desc = SHAPE(192, 512, 6, 3, 256), .head_dim = 32 };
const struct toy toy_mistral = {
	.desc = { .hidden = 128, .intermediate = 192, .q_heads = 4, .kv_heads = 1,
		  .vocabulary = 96, .window = 40, .epsilon = 0.00001f },
	.head_dim = 64,
	.pairing = SALVO_PAIRING_INTERLEAVED,
};

const struct toy toy_qwen2 = {
	.desc = SHAPE(224, 320, 14, 2, 200), .head_dim = 32, .extras = TOY_BIASES,
};

const struct toy toy_qwen3 = {
	.desc = SHAPE(128, 384, 8, 4, 160), .head_dim = 64, .extras = TOY_HEAD_NORMS,
};

const struct toy toy_odd = {
	.desc = SHAPE(100, 77, 5, 5, 33), .head_dim = 50, .extras = TOY_BIASES | TOY_HEAD_NORMS,
};

void talk_open(struct talk *talk, struct salvo_device *handle)
{
	control_model("task-ns=0");
	talk->decoder = assert_made(toy_create(&talk->toy, handle));
	toy_load(&talk->toy, talk->decoder);
	if (talk->toy.desc.weights == SALVO_I8)
		toy_adopt(&talk->toy, talk->decoder);
	talk->sequence = assert_made(salvo_sequence_create(talk->decoder, talk->toy.capacity));
	talk->state = 1;
}

void talk_start(struct talk *talk, struct toy toy, enum salvo_type weights, u32 capacity)
{
	*talk = (struct talk){ .toy = toy };
	talk->toy.desc.weights = weights;
	toy_seed(&talk->toy, capacity);
	talk_open(talk, device);
}

void talk_end(struct talk *talk)
{
	salvo_decoder_destroy(talk->decoder);
	salvo_sequence_destroy(talk->sequence);
	toy_free(&talk->toy);
	free(talk->ids);
	free(talk->logits);
}

struct salvo_feed talk_prepare(struct talk *talk, u32 count, u32 logit_rows)
{
	free(talk->ids);
	free(talk->logits);
	talk->ids = xcalloc(count, sizeof(u32));
	talk->logits = xcalloc((size_t)logit_rows * talk->toy.desc.vocabulary + 1, sizeof(float));
	for (u32 i = 0; i < count; i++)
		talk->ids[i] = random_below(&talk->state, talk->toy.desc.vocabulary);
	return (struct salvo_feed){
		.size = sizeof(struct salvo_feed),
		.count = count,
		.logit_rows = logit_rows,
		.ids = talk->ids,
		.logits = talk->logits,
	};
}

void talk_check(struct talk *talk, const struct salvo_feed *feed, u32 first)
{
	/* A row's digits have a fixed length, so their squared error grows with its width. */
	u32 widest = max(talk->toy.desc.hidden, talk->toy.desc.intermediate / 3);
	double bound = talk->toy.desc.weights != SALVO_I8 ? FP16_DIVERGENCE :
		       INT8_DIVERGENCE * fmax(1, widest / 1024.0);
	size_t words = talk->toy.desc.vocabulary;
	double *wanted = xcalloc(words, sizeof(*wanted));
	const float *got = talk->logits;

	for (u32 i = 0; i < feed->count; i++) {
		const float *mask = feed->mask.data;
		double divergence;

		toy_step(&talk->toy, talk->ids[i], first + i,
			 feed->positions ? feed->positions[i] : first + i,
			 mask ? mask + (size_t)i * feed->mask_length : NULL, wanted);
		if (i < feed->count - feed->logit_rows)
			continue;
		divergence = toy_divergence(&talk->toy, wanted, got);
		if (!(divergence <= bound))
			fail_msg("row %u, in a feed of %u from %u: KL %g", first + i, feed->count,
				 first, divergence);
		talk->worst = fmax(talk->worst, divergence);
		for (size_t word = 0; word < words; word++)
			talk->digest = talk->digest * 1000003 + float_to_bits(*got++);
	}
	assert_true(*got == 0);
	free(wanted);
}

void talk_feed(struct talk *talk, u32 count, u32 logit_rows)
{
	struct salvo_feed feed = talk_prepare(talk, count, logit_rows);
	u32 first = salvo_sequence_position(talk->sequence);

	assert_ok(salvo_sequence_feed(talk->sequence, &feed));
	assert_int_equal(salvo_sequence_position(talk->sequence), first + count);
	talk_check(talk, &feed, first);
}
