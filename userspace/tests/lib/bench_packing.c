// SPDX-License-Identifier: MIT
/*
 * The CPU's share of the work, beside memcpy() of the same caller's bytes. Where the clock counts
 * instructions, as in the lab with --icount, a nanosecond is an instruction.
 */
#include <stdio.h>
#include <string.h>

#include "host/cube_io.h"
#include "host/weights.h"
#include "tools/common/clock.h"
#include "tools/run/seeded.h"

/* Qwen3-0.6B's Q, K and V weights, and a tile of its hidden states. */
#define OUTPUTS		4096
#define COLUMNS		1024
#define ROWS		64
#define MEMORY		((size_t)OUTPUTS * COLUMNS * sizeof(float))

struct trial {
	const char *name;
	void (*run)(const struct trial *trial);
	enum salvo_type type;
	u32 rows;
};

static u8 *host, *device;

static size_t host_bytes(const struct trial *trial)
{
	return (size_t)trial->rows * COLUMNS * type_size(trial->type);
}

static void copy(const struct trial *trial)
{
	memcpy(device, host, host_bytes(trial));
	__asm__ volatile("" : : : "memory");
}

static void pack(const struct trial *trial)
{
	struct salvo_weights_desc desc = { 0, OUTPUTS, COLUMNS,
					   .matrix = { host, trial->type, 0 } };
	struct salvo_weights *weights = weights_plan(&desc, trial->name);

	if (!weights || weights_pack(weights, device, desc.matrix, trial->name))
		abort();
	salvo_weights_destroy(weights);
}

static struct row_block block_of(const struct trial *trial)
{
	return (struct row_block){ host, COLUMNS * type_size(trial->type), trial->type, device,
				   trial->rows * ATOM_BYTES, SALVO_F16, trial->rows, COLUMNS };
}

static void to_cube(const struct trial *trial)
{
	struct row_block block = block_of(trial);

	rows_to_cube(&block);
}

static void from_cube(const struct trial *trial)
{
	struct row_block block = block_of(trial);

	rows_from_cube(&block);
}

/* The inner loops alone, to set the two kinds side by side. */
static void convert(const struct trial *trial, const struct movers *movers)
{
	bool is_bf16 = trial->type == SALVO_BF16;
	round_runs_fn *round_runs = is_bf16 ? movers->from_bf16 : movers->from_f32;

	round_runs(device, RUN_CHANNELS * sizeof(u16), host, ROWS * COLUMNS / RUN_CHANNELS);
}

static void convert_portably(const struct trial *trial)
{
	convert(trial, &portable_movers);
}

static void __maybe_unused convert_best(const struct trial *trial)
{
	convert(trial, &best_movers);
}

static const struct trial trials[] = {
	{ "pack fp16 weights", pack, SALVO_F16, OUTPUTS },
	{ "pack bf16 weights", pack, SALVO_BF16, OUTPUTS },
	{ "pack fp32 weights", pack, SALVO_F32, OUTPUTS },
	{ "pack int8 weights", pack, SALVO_I8, OUTPUTS },
	{ "fp16 rows to cube", to_cube, SALVO_F16, ROWS },
	{ "fp16 rows from cube", from_cube, SALVO_F16, ROWS },
	{ "fp32 rows to cube", to_cube, SALVO_F32, ROWS },
	{ "fp32 rows from cube", from_cube, SALVO_F32, ROWS },
	{ "round bf16, portable", convert_portably, SALVO_BF16, ROWS },
	{ "round fp32, portable", convert_portably, SALVO_F32, ROWS },
#ifdef __aarch64__
	{ "round bf16, NEON", convert_best, SALVO_BF16, ROWS },
	{ "round fp32, NEON", convert_best, SALVO_F32, ROWS },
#endif
};

static void fill(const struct trial *trial)
{
	u64 state = 1;
	enum element_type type = trial->type == SALVO_BF16 ? ELEMENT_BF16 : ELEMENT_F16;
	struct matrix values = seeded_matrix(&state, type, ROWS, COLUMNS, 0, 0.03f);
	size_t bytes = (size_t)ROWS * COLUMNS * type_size(trial->type);

	memcpy(device, values.data, sizeof(u16) * ROWS * COLUMNS);
	if (trial->type == SALVO_F32)
		portable_movers.to_f32(host, values.data, ROWS * COLUMNS);
	else
		memcpy(host, values.data, bytes);
	for (size_t offset = bytes; offset < host_bytes(trial); offset += bytes)
		memcpy(host + offset, host, bytes);
	matrix_free(&values);
}

/* The best of several, so that other programs and the first touch of a page do not count. */
static double best_ns(void (*run)(const struct trial *), const struct trial *trial, int rounds)
{
	double best = 0;

	for (int round = 0; round < rounds; round++) {
		double start = clock_seconds(CLOCK_MONOTONIC), took;

		run(trial);
		took = clock_seconds(CLOCK_MONOTONIC) - start;
		best = round ? min(best, took) : took;
	}
	return best * 1e9;
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : 40;

	host = aligned_alloc(4096, MEMORY);
	device = aligned_alloc(4096, MEMORY);
	if (!host || !device)
		return 1;
	printf("%-20s %10s %12s %12s %8s\n", "", "bytes", "ns", "memcpy ns", "speed");
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		const struct trial *trial = &trials[i];
		int repeats = trial->rows == ROWS ? rounds * rounds : rounds;
		double ours, theirs;

		fill(trial);
		ours = best_ns(trial->run, trial, repeats);
		theirs = best_ns(copy, trial, repeats);
		printf("%-20s %10zu %12.0f %12.0f %8.2f\n", trial->name, host_bytes(trial), ours,
		       theirs, theirs / ours);
	}
	return 0;
}
