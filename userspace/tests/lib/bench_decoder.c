// SPDX-License-Identifier: MIT
/*
 * The estimator's profile of Qwen3-0.6B's shapes and, unless there is an argument, the CPU's time
 * to load and compile.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "models/decoder.h"

#define HIDDEN		1024
#define INNER		3072
#define HEAD_DIM	128
#define LAYERS		28
#define WORDS		151936
#define PROMPT		128
#define LONG_CONTEXT	8192
#define MAX_KINDS	16

static struct salvo_device *device;

static void check(bool failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static struct salvo_decoder *create(enum salvo_type weights, u32 flags, u32 layers, u32 words)
{
	struct salvo_rope_desc rope = { .size = sizeof(rope), .head_dim = HEAD_DIM, .theta = 1e6 };
	struct salvo_decoder_desc desc = {
		.size = sizeof(desc), .layers = layers, .hidden = HIDDEN, .intermediate = INNER,
		.q_heads = 16, .kv_heads = 8, .vocabulary = words, .epsilon = 0.000001f,
		.rope = salvo_rope_create(&rope), .weights = weights, .flags = flags,
	};
	struct salvo_decoder *decoder = salvo_decoder_create(device, &desc);
	static const float gain[HEAD_DIM];

	check(!decoder);
	salvo_rope_destroy(desc.rope);
	for (u32 i = 0; i < 2 * layers; i++)
		check(salvo_decoder_load(decoder, SALVO_PART_Q_NORM + i % 2, i / 2,
					 (struct salvo_array){ gain, SALVO_F32, 0 }));
	return decoder;
}

static struct salvo_feed_cost estimate(struct salvo_decoder *decoder, u32 position, u32 count,
				       u32 logits, double task_us)
{
	struct salvo_timing timing = { .size = sizeof(timing), .task_us = task_us };
	struct salvo_feed_cost cost = { .size = sizeof(cost) };

	check(salvo_decoder_estimate(decoder, position, count, logits, &timing, &cost));
	return cost;
}

static void print_profile(struct salvo_decoder *decoder, u32 position, u32 count, u32 logits)
{
	struct tokens_left left = { MAX_CAPACITY, position, count, logits, 0 };
	struct piece piece = runner_cut_piece(&decoder->runner, left);
	struct salvo_stage kinds[MAX_KINDS] = {};
	struct ports ports;
	struct cost cost;
	struct plan plan;
	double rest;

	check(runner_plan(&decoder->runner, &piece.shape, &plan, &ports) ||
	      plan_cost(&plan, false, NULL, &cost));
	for (size_t i = 0; i < plan.stages.count; i++) {
		const struct salvo_stage *stage = &plan.stages.items[i];
		struct salvo_stage *kind = kinds;

		while (kind->operation && strcmp(kind->operation, stage->operation) != 0)
			kind++;
		kind->operation = stage->operation;
		kind->estimate_us += stage->estimate_us;
	}
	rest = cost.time_us;
	printf("    ms:");
	for (const struct salvo_stage *kind = kinds; kind->operation; kind++) {
		printf(" %s %.2f,", kind->operation, kind->estimate_us / 1000);
		rest -= kind->estimate_us;
	}
	printf(" barriers %.2f\n", rest / 1000);
	plan_free(&plan);
}

static void print_feed(struct salvo_decoder *decoder, u32 position, u32 count, u32 logits)
{
	struct salvo_feed_cost cost = estimate(decoder, position, count, logits, 0);
	double bytes = cost.weight_bytes + cost.other_bytes;

	printf("  %u at %u: %.1f ms, %.1f tokens/s (%.1f at 2 us a task, %.1f at 10)\n", count,
	       position, cost.estimate_us / 1000, count * 1e6 / cost.estimate_us,
	       count * 1e6 / estimate(decoder, position, count, logits, 2).estimate_us,
	       count * 1e6 / estimate(decoder, position, count, logits, 10).estimate_us);
	printf("    %u tasks, %u a layer, %u kicks, %.0f MB, weights read %.3fx, busiest %.1f%%\n",
	       cost.tasks, cost.layer_tasks, cost.kicks, bytes / 1e6,
	       (double)cost.weight_bytes / salvo_decoder_get_info(decoder)->weight_bytes,
	       100 * cost.busiest_core_bytes / bytes);
	print_profile(decoder, position, count, logits);
}

static void print_estimates(enum salvo_type weights, u32 flags, bool by_table)
{
	struct salvo_decoder *decoder = create(weights, flags, LAYERS, WORDS);

	if (by_table)
		decoder->runner.planning.route = ROUTE_TABLE;
	printf("%s, %u cores; estimates\n", by_table ? "int8 by table" : decoder->info.route,
	       decoder->info.strands);
	print_feed(decoder, PROMPT, 1, 1);
	print_feed(decoder, 0, PROMPT, 1);
	if (flags && !by_table) {
		print_feed(decoder, PROMPT, 8, 8);
		print_feed(decoder, 4000, 1, 1);
	}
	salvo_decoder_destroy(decoder);
}

/* The most that programs and scratch take, over prompts and steps up to a long context. */
static void print_memory(struct salvo_decoder *decoder)
{
	u64 most = 0;

	for (u32 position = 0; position < LONG_CONTEXT; position = 2 * position + PROMPT) {
		for (u32 count = 1; count <= PROMPT; count *= PROMPT) {
			struct tokens_left left = { LONG_CONTEXT, position, count, 1, 0 };
			struct piece piece;

			check(!runner_prepare(&decoder->runner, left, &piece));
			most = max(most, runner_memory(&decoder->runner));
		}
	}
	printf("  programs and scratch up to a context of %u: %.0f MB\n", LONG_CONTEXT, most / 1e6);
}

/* Every tensor is the start of one array of bfloat16. */
static void print_loading(enum salvo_type weights, u32 layers)
{
	struct salvo_decoder *decoder = create(weights, SALVO_DECODER_SPREAD, layers, INNER);
	u16 *values = zalloc(sizeof(*values) * HIDDEN * INNER);
	struct salvo_array array = { values, SALVO_BF16, 0 };
	struct tokens_left last = { PAGE_TOKENS, PAGE_TOKENS - 1, 1, 1, 0 };
	double start, loaded;
	struct piece piece;

	check(!values);
	for (size_t i = 0; i < (size_t)HIDDEN * INNER; i++)
		values[i] = 0x3c00 | (random() & 0x81ff);
	start = cpu_seconds();
	for (u32 layer = 0; layer < layers; layer++)
		for (u32 part = 0; part <= (layer ? SALVO_PART_DOWN : SALVO_PART_HEAD); part++)
			if (part < SALVO_PART_Q_BIAS || part > SALVO_PART_K_NORM)
				check(salvo_decoder_load(decoder, part, layer, array));
	loaded = cpu_seconds();
	check(!runner_prepare(&decoder->runner, last, &piece));
	printf("%s, %u layers: loads in %.2f s, %.0f M weights/s; a token's program in %.1f ms\n",
	       decoder->info.route, layers, loaded - start,
	       decoder->info.weight_bytes / (weights == SALVO_I8 ? 1e6 : 2e6) / (loaded - start),
	       1000 * (cpu_seconds() - loaded));
	if (layers >= LAYERS)
		print_memory(decoder);
	salvo_decoder_destroy(decoder);
	free(values);
}

int main(int argc, char **argv __maybe_unused)
{
	device = salvo_device_open(NULL);
	check(!device);
	print_estimates(SALVO_I8, SALVO_DECODER_SPREAD, false);
	print_estimates(SALVO_I8, SALVO_DECODER_SPREAD, true);
	print_estimates(SALVO_F16, SALVO_DECODER_SPREAD, false);
	print_estimates(SALVO_F16, 0, false);
	for (u32 layers = 3; argc == 1 && layers <= 30; layers *= 10) {
		print_loading(SALVO_I8, layers);
		print_loading(SALVO_F16, layers);
	}
	salvo_device_close(device);
	return 0;
}
