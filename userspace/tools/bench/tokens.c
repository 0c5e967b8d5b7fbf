// SPDX-License-Identifier: MIT
#include "tokens.h"

#include <stdio.h>
#include <stdlib.h>

#include "timing.h"
#include "tools/board/tuning.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"
#include "tools/run/shapes.h"

/* As many as speculative decoding checks at once. */
#define MAX_STEP	8

int feeder_init(struct feeder *feeder, struct salvo_device *device,
		const struct model_config *config, struct whole_options options)
{
	struct model model;
	int status;

	model_seed(&model, config, 0);
	*feeder = (struct feeder){
		.decoder = whole_create(device, &model.config, options),
		.feed.size = sizeof(feeder->feed),
		.feed.ids = feeder->ids,
		.feed.logits = xcalloc((size_t)MAX_STEP * config->vocabulary, sizeof(float)),
	};
	for (u32 i = 0; i < BENCH_CONTEXT; i++)
		feeder->ids[i] = i % config->vocabulary;
	status = feeder->decoder ? whole_load(feeder->decoder, &model) : STATUS_FAILED;
	model_close(&model);
	if (status)
		return status;
	feeder->sequence = salvo_sequence_create(feeder->decoder, BENCH_CONTEXT + MAX_STEP);
	return feeder->sequence ? STATUS_OK : fail_in_library();
}

void feeder_free(struct feeder *feeder)
{
	salvo_sequence_destroy(feeder->sequence);
	salvo_decoder_destroy(feeder->decoder);
	free(feeder->feed.logits);
}

void feeder_set(struct feeder *feeder, u32 tokens)
{
	feeder->position = tokens > MAX_STEP ? 0 : BENCH_CONTEXT;
	feeder->feed.count = tokens;
	feeder->feed.logit_rows = tokens > MAX_STEP ? 1 : tokens;
}

int feeder_step(void *context)
{
	struct feeder *feeder = context;

	return salvo_sequence_seek(feeder->sequence, feeder->position) ?:
	       salvo_sequence_feed(feeder->sequence, &feeder->feed);
}

int feeder_estimate(struct feeder *feeder, const struct salvo_timing *timing,
		    struct salvo_feed_cost *cost)
{
	*cost = (struct salvo_feed_cost){ .size = sizeof(*cost) };
	return salvo_decoder_estimate(feeder->decoder, feeder->position, feeder->feed.count,
				      feeder->feed.logit_rows, timing, cost);
}

static int bench_feed(struct salvo_device *device, struct feeder *feeder, const char *weights,
		      double seconds)
{
	struct salvo_timing here = { .size = sizeof(here) };
	struct salvo_feed_cost cost, tuned;
	u32 tokens = feeder->feed.count;
	struct timing timing;
	char label[40];

	if (time_steps(feeder_step, feeder, seconds, &timing))
		return fail_in_library();
	/* The clocks follow the load, so they are read after it. */
	here.npu_mhz = clock_mhz(device);
	here.dram_mhz = dram_mhz();
	if (feeder_estimate(feeder, &here, &cost) || feeder_estimate(feeder, NULL, &tuned))
		return fail_in_library();

	snprintf(label, sizeof(label), "%s, %s of %u", weights,
		 feeder->position ? "step" : "prompt", tokens);
	printf("  %-22s%5.0f%7u%11.2f%10.2f%9.2f%11.1f%11.2f%10.2f\n", label, here.npu_mhz,
	       cost.tasks, timing.median * 1e3, timing.least * 1e3, timing.cpu * 1e3,
	       tokens / timing.median, cost.estimate_us / 1e3, tuned.estimate_us / 1e3);
	fflush(stdout);
	return STATUS_OK;
}

static int bench_weights(struct salvo_device *device, const struct token_cases *asked,
			 enum salvo_type weights, double seconds)
{
	const struct whole_options options = { .weights = weights, .spread = true };
	const u32 usual[] = { 1, MAX_STEP, BENCH_CONTEXT };
	const char *name = weights == SALVO_I8 ? "int8" : "fp16";
	size_t count = asked->tokens ? 1 : ARRAY_SIZE(usual);
	struct feeder feeder;
	int status = feeder_init(&feeder, device, layer_shape(asked->shape), options);

	for (size_t i = 0; !status && i < count; i++) {
		feeder_set(&feeder, asked->tokens ?: usual[i]);
		status = bench_feed(device, &feeder, name, seconds);
	}
	feeder_free(&feeder);
	return status;
}

int bench_tokens(struct salvo_device *device, const struct token_cases *asked, double seconds)
{
	int status = STATUS_OK;

	printf("\nWhole tokens of %s, on all cores\n", asked->shape);
	printf("%36s%41s%21s\n", "", "------------- measured ----------------",
	       "--- estimated ms --");
	printf("%24s%5s%7s%11s%10s%9s%11s%11s%10s\n", "", "MHz", "tasks", "median ms", "least ms",
	       "CPU ms", "tokens/s", "as clocked", "if tuned");
	fflush(stdout);
	/* A board that has no room for fp16 may have it for int8. */
	if (asked->weights != SALVO_F16)
		status = bench_weights(device, asked, SALVO_I8, seconds);
	if (!status && asked->weights != SALVO_I8)
		status = bench_weights(device, asked, SALVO_F16, seconds);
	return status;
}
