/* SPDX-License-Identifier: MIT */
/* A decoder-only language model of Llama's kind. */
#ifndef SALVO_LIB_DECODER_H
#define SALVO_LIB_DECODER_H

#include "host/rotation.h"
#include "run/runner.h"

/* A sum takes the parts and the residual. */
#define MAX_PARTS	(MAX_OPERANDS - 1)

/* A share of a sublayer: some K and V heads with their queries, or some of the inner columns. */
struct share {
	u32 first;
	u32 count;
};

struct split {
	u32 parts;
	struct share shares[MAX_PARTS];
};

/*
 * Each part has a projection of the normalised state, and one back into the state. The first has
 * the values and then the interleaved queries and keys, or the gates and then the ups.
 */
struct sublayer {
	float *gain;
	struct salvo_weights *in[MAX_PARTS];
	struct salvo_weights *out[MAX_PARTS];
};

struct layer {
	struct sublayer attention;
	struct sublayer feed_forward;
	u16 *query_gain;
	u16 *key_gain;
	/* Bit N is set once enum salvo_part N is loaded. The first layer has the model's too. */
	u32 loaded;
};

/*
 * The state is kept rotated, and times @state_scale. Each norm's gain and the rotation are folded
 * into the matrices around it.
 */
struct salvo_decoder {
	/* First, so that the runner's address is the decoder's. */
	struct runner runner;
	struct salvo_decoder_desc desc;
	struct salvo_decoder_info info;
	struct split heads;
	struct split inner;
	struct split logits;
	struct layer *layers;
	struct sublayer head;
	struct rotation rotation;
	float state_scale;
	/* Made when the first matrix is loaded. */
	struct salvo_buffer *weights;
	/* In 16 bits, and in the CPU's memory. */
	struct salvo_array embedding;
	/* Once a sequence has been made, nothing more can be loaded. */
	bool sealed;
};

static inline struct salvo_decoder *decoder_of(const struct runner *runner)
{
	return (struct salvo_decoder *)runner;
}

static inline u32 decoder_hidden(const struct salvo_decoder *decoder)
{
	return ALIGN(decoder->desc.hidden, RUN_CHANNELS);
}

/* Makes the buffer of all the matrices, unless it exists. */
int decoder_allocate(struct salvo_decoder *decoder);

#endif
