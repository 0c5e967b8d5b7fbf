/* SPDX-License-Identifier: MIT */
/* Tokens passing through part of a layer on the NPU. Failures are returned as libsalvo's are. */
#ifndef SALVO_PASS_H
#define SALVO_PASS_H

#include "accuracy.h"
#include "pack.h"

#define PASS_MAX_INPUTS		2
#define PASS_MAX_OUTPUTS	3

struct pass {
	const struct layer *layer;
	/* The caller supplies these, in fp16: x, and for the feed-forward half the attention. */
	struct matrix inputs[PASS_MAX_INPUTS];
	u32 position;
	/* Q, K and V, or the layer's output. */
	struct matrix outputs[PASS_MAX_OUTPUTS];
	struct salvo_chain *chain;
	/* Tokens in one run of @chain: all of them, unless that is past the driver's limits. */
	u32 batch;
	/* The first token of the latest run, from which libsalvo's messages count rows. */
	u32 batch_start;
	struct salvo_tensor *input_tensors[PASS_MAX_INPUTS];
	struct salvo_tensor *output_tensors[PASS_MAX_OUTPUTS];
};

/* The columns of input @index, or zero if the part has no such input. */
u32 pass_input_width(const struct layer *layer, u32 index);

u32 pass_output_count(const struct pass *pass);

void pass_seed_inputs(struct pass *pass, u32 tokens, u64 *state);

/* Pack the weights and compile the chain. */
int pass_compile(struct pass *pass, struct salvo_device *device,
		 const struct salvo_chain_options *options);

/* Write the inputs, run and read the outputs. */
int pass_run(struct pass *pass);

/* Compare up to @most tokens, spread evenly, with float64. Adds to one @accuracy per output. */
void pass_check(const struct pass *pass, u32 most, struct accuracy *accuracy);

/* The worst that pass_check() may find. */
struct accuracy pass_bound(const struct pass *pass);

void pass_free(struct pass *pass);

#endif
