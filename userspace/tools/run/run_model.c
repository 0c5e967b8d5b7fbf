// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "judge_model.h"
#include "report.h"
#include "run_model.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"
#include "tools/common/files.h"
#include "tools/formats/npy.h"
#include "tools/formats/npy_write.h"
#include "tools/formats/rope_angles.h"
#include "whole.h"

#define MAX_LOGIT_BYTES	(4ULL << 30)
#define SHOWN_IDS	32

static int gather_ids(const struct request *request, u32 vocabulary, struct tokens *tokens)
{
	u64 state = request->seed;

	if (request->ids)
		return npy_read_ids(request->ids, vocabulary, &tokens->ids, &tokens->given);
	tokens->given = request->tokens;
	tokens->ids = xcalloc(tokens->given, sizeof(*tokens->ids));
	for (u32 i = 0; i < tokens->given; i++)
		tokens->ids[i] = seeded_bits(&state) % vocabulary;
	return STATUS_OK;
}

static int check_length(const struct model_config *config, const struct tokens *tokens)
{
	if (tokens->prompt > tokens->given)
		return fail("--prefill is %u, and there are only %u ids", tokens->prompt,
			    tokens->given);
	if (config->longest_sequence && tokens->count > config->longest_sequence)
		return fail("%u tokens pass the sliding_window of %u, which %s", tokens->count,
			    config->longest_sequence,
			    "is supported only on all the layers of a Mistral, Qwen or Phi-3");
	if ((u64)tokens->kept_rows * config->vocabulary * sizeof(float) > MAX_LOGIT_BYTES)
		return fail("%u rows of %u logits pass the limit of %llu GiB; raise --prefill",
			    tokens->kept_rows, config->vocabulary, MAX_LOGIT_BYTES >> 30);
	if (config->rope.type == ROPE_LONGROPE &&
	    rope_differs(&config->rope, tokens->prompt, tokens->count))
		print_warning("longrope changes its angles at token %u, and the cache keeps the %s",
			      config->rope.original_positions,
			      "old ones; a prompt past that token has the new ones throughout");
	return STATUS_OK;
}

static int gather(const struct request *request, struct model *model, struct tokens *tokens)
{
	const struct model_use use = { .part = PART_MODEL, .ignored = request->ignored };
	const struct model_config *config = &model->config;

	if (!request->model)
		model_seed(model, layer_shape(request->shape), request->seed);
	else if (model_open(model, request->model, &use))
		return STATUS_FAILED;
	if (whole_check(config) || gather_ids(request, config->vocabulary, tokens))
		return STATUS_FAILED;

	tokens->prompt = request->prefill ?: tokens->given;
	tokens->count = tokens->given + request->generate;
	tokens->kept_rows = min(tokens_logit_rows(tokens),
				request->output ? U32_MAX : request->check_tokens);
	if (check_length(config, tokens))
		return STATUS_FAILED;
	tokens->ids = xrealloc(tokens->ids, tokens->count * sizeof(*tokens->ids));
	tokens->logits = xcalloc(tokens->kept_rows, config->vocabulary * sizeof(float));
	return request->output ? make_directories(request->output) : STATUS_OK;
}

static void print_work(const struct request *request, const struct model_config *config,
		       const struct tokens *tokens)
{
	print_source(request);
	print_shape(config, PART_MODEL);
	print_field("weights", "%.1f million in %s: %u layer%s, vocabulary %u%s",
		    model_weight_count(config) / 1e6,
		    request->weights == SALVO_I8 ? "int8" : "fp16", config->layers,
		    plural(config->layers), config->vocabulary, config->tied ? ", tied head" : "");
	printf("%-10s%s: a prompt of %u token%s", "input", request->ids ?: "seeded", tokens->prompt,
	       plural(tokens->prompt));
	if (tokens->given > tokens->prompt)
		printf(", then %u one at a time", tokens->given - tokens->prompt);
	if (request->generate)
		printf(", then %u generated", request->generate);
	putchar('\n');
}

static int print_cost(struct salvo_decoder *decoder, const char *label, u32 position, u32 count)
{
	struct salvo_feed_cost cost = { .size = sizeof(cost) };

	if (salvo_decoder_estimate(decoder, position, count, 1, NULL, &cost))
		return fail_in_library();
	print_field(label, "%u task%s, %u job%s, %u kick%s, %.1f MB", cost.tasks,
		    plural(cost.tasks), cost.jobs, plural(cost.jobs), cost.kicks,
		    plural(cost.kicks), (cost.weight_bytes + cost.other_bytes) / 1e6);
	print_estimate(cost.estimate_us, count);
	return STATUS_OK;
}

static void print_memory(struct salvo_decoder *decoder)
{
	const struct salvo_decoder_info *info = salvo_decoder_get_info(decoder);

	print_field("memory", "%.1f MB on the device: %.1f of weights, %.1f of cache",
		    info->memory_bytes / 1e6, info->weight_bytes / 1e6, info->cache_bytes / 1e6);
	print_field("route", "%s, on up to %u core%s", info->route, info->strands,
		    plural(info->strands));
}

static void print_generated(const struct tokens *tokens)
{
	if (tokens->given == tokens->count)
		return;
	printf("%-9s", "generated");
	for (u32 i = tokens->given; i < min(tokens->count, tokens->given + SHOWN_IDS); i++)
		printf(" %u", tokens->ids[i]);
	puts(tokens->count - tokens->given > SHOWN_IDS ? " ..." : "");
}

static int repeat(struct tokens *tokens, struct salvo_sequence *sequence,
		  const struct model_config *config, u32 count)
{
	const u64 first = tokens->checksum;

	for (u32 done = 1; done < count; done++) {
		if (tokens_feed(tokens, sequence, config))
			return STATUS_FAILED;
		if (tokens->checksum != first)
			return fail("run %u gave other logits than the first", done + 1);
	}
	if (count > 1)
		print_field("repeats", "%u runs gave the same bytes", count);
	return STATUS_OK;
}

static int write_outputs(const struct request *request, const struct tokens *tokens, u32 vocabulary)
{
	s64 *ids = xcalloc(tokens->count, sizeof(*ids));
	const struct npy_output files[] = {
		{ "logits", 'f', sizeof(float), { tokens->kept_rows, vocabulary }, tokens->logits },
		{ "ids", 'i', sizeof(*ids), { tokens->count }, ids },
	};
	int status;

	for (u32 i = 0; i < tokens->count; i++)
		ids[i] = tokens->ids[i];
	/* Seeded ids are known in no other way. */
	status = npy_write_all(request->output, files, request->generate || !request->ids ? 2 : 1);
	free(ids);
	return status;
}

static int run_decoder(struct salvo_decoder *decoder, const struct request *request,
		       struct model *model, struct tokens *tokens)
{
	struct salvo_feed_cost cost = { .size = sizeof(cost) };
	const struct model_config *config = &model->config;
	struct salvo_sequence *sequence;
	int status;

	/* A context that is too long is refused before the long load. */
	if (salvo_decoder_estimate(decoder, tokens->count - 1, 1, 1, NULL, &cost))
		return fail_in_library();
	if (whole_load(decoder, model))
		return STATUS_FAILED;
	sequence = salvo_sequence_create(decoder, tokens->count);
	if (!sequence)
		return fail_in_library();
	status = print_cost(decoder, "prompt", 0, tokens->prompt) ?:
		 print_cost(decoder, "token", min(tokens->prompt, tokens->count - 1), 1) ?:
		 tokens_feed(tokens, sequence, config) ?:
		 repeat(tokens, sequence, config, request->repeat);
	if (!status) {
		print_memory(decoder);
		print_generated(tokens);
	}
	salvo_sequence_destroy(sequence);
	if (!status && request->output)
		status = write_outputs(request, tokens, config->vocabulary);
	return status ?: judge_model(model, request->weights == SALVO_I8 ? decoder : NULL, tokens,
				     request->check_tokens);
}

static int run_on(struct salvo_device *device, const struct request *request, struct model *model,
		  struct tokens *tokens)
{
	const struct whole_options options = {
		request->weights, request->placement.core_mask,
		request->placement.flags & SALVO_CHAIN_SPREAD,
	};
	struct salvo_decoder *decoder;
	int status;

	if (start_report(device, request))
		return STATUS_FAILED;
	print_work(request, &model->config, tokens);
	decoder = whole_create(device, &model->config, options);
	status = decoder ? run_decoder(decoder, request, model, tokens) : STATUS_FAILED;
	salvo_decoder_destroy(decoder);
	return status;
}

int run_whole_model(const struct request *request)
{
	struct tokens tokens = { 0 };
	struct model model = { 0 };
	int status = gather(request, &model, &tokens);

	if (!status) {
		struct salvo_device *device = open_npu();

		status = device ? run_on(device, request, &model, &tokens) : STATUS_FAILED;
		salvo_device_close(device);
	}
	free(tokens.logits);
	free(tokens.ids);
	model_close(&model);
	return status;
}
