// SPDX-License-Identifier: MIT
/*
 * Three matmuls, each reading the one before, as a single hardware task. The first is long, so
 * that a front end which does not wait starts the second too early. The driver resets the core at
 * the interrupt, so what is compared is what had been written by then.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "raw_matmul.h"
#include "salvo_regs.h"
#include "tools/common/alloc.h"
#include "tools/common/clock.h"
#include "tools/common/device.h"
#include "tools/run/seeded.h"
#include "wait_chain.h"

#define OPERATIONS	3
#define ROWS		RAW_MATMUL_ROWS
/* The first matmul streams 16 MB of weights, which takes a board over 1 ms. */
#define LONG_INPUTS	2048
#define LONG_OUTPUTS	4096
#define SHORT_WIDTH	64
#define ROW_BYTES(n)	((size_t)ROWS * (n) * sizeof(u16))
#define RESULT_BYTES	ROW_BYTES(LONG_OUTPUTS + 2 * SHORT_WIDTH)

/* The rounds take these in turn, so that what the last round left is wrong. */
#define INPUT_SETS	3
#define MAX_ROUNDS	1000
#define MAX_SECONDS	3
#define POISON		0xff

enum slot { SLOT_INPUT, SLOT_WEIGHTS, SLOT_RESULTS, SLOTS };

static const struct raw_matmul matmuls[OPERATIONS] = {
	{ LONG_INPUTS, LONG_OUTPUTS, { SLOT_INPUT, 0 }, { SLOT_WEIGHTS, 0 }, { SLOT_RESULTS, 0 } },
	/* This reads the channels that the first writes last. */
	{ SHORT_WIDTH, SHORT_WIDTH, { SLOT_RESULTS, ROW_BYTES(LONG_OUTPUTS - SHORT_WIDTH) },
	  { SLOT_WEIGHTS, 0 }, { SLOT_RESULTS, ROW_BYTES(LONG_OUTPUTS) } },
	{ SHORT_WIDTH, SHORT_WIDTH, { SLOT_RESULTS, ROW_BYTES(LONG_OUTPUTS) },
	  { SLOT_WEIGHTS, 0 }, { SLOT_RESULTS, ROW_BYTES(LONG_OUTPUTS + SHORT_WIDTH) } },
};

static const struct variant {
	const char *name;
	enum salvo_dispatch dispatch;
	bool enable;
	bool sync;
} variants[] = {
	{ "A three linked tasks, the control", SALVO_DISPATCH_LINKED, false, false },
	{ "B one task, with wait words", SALVO_DISPATCH_INLINE, false, false },
	{ "C one task, with enable words", SALVO_DISPATCH_INLINE, true, false },
	{ "D one task, with sync and enable", SALVO_DISPATCH_INLINE, true, true },
};

struct experiment {
	struct salvo_device *device;
	struct salvo_queue *queue;
	struct salvo_buffer *buffers[SLOTS];
	/* What stepped dispatch makes of each set of inputs. */
	u8 expected[INPUT_SETS][RESULT_BYTES];
};

static void append_matmul(struct salvo_commands *commands, const struct raw_matmul *matmul,
			  const struct variant *variant)
{
	const u32 units = NPU_ENABLE_CNA | NPU_ENABLE_CORE | NPU_ENABLE_DPU;

	raw_matmul_write(commands, matmul);
	if (variant->sync)
		salvo_commands_word(commands, FIELD_PREP(NPU_WORD_TARGET, NPU_TARGET_SYNC));
	if (variant->enable)
		salvo_commands_word(commands, FIELD_PREP(NPU_WORD_TARGET, NPU_TARGET_ENABLE) |
				    FIELD_PREP(NPU_WORD_VALUE, units) | PC_OPERATION_ENABLE);
	else
		salvo_commands_wait(commands);
}

static struct salvo_program *create_program(struct experiment *experiment,
					    const struct variant *variant)
{
	struct salvo_commands *commands = salvo_commands_create();
	struct salvo_program *program;

	if (!commands)
		return NULL;
	salvo_commands_slot(commands, ROW_BYTES(LONG_INPUTS), SALVO_READ);
	salvo_commands_slot(commands, salvo_buffer_size(experiment->buffers[SLOT_WEIGHTS]),
			    SALVO_READ);
	salvo_commands_slot(commands, RESULT_BYTES, SALVO_READ | SALVO_WRITE);
	for (u32 i = 0; i < OPERATIONS; i++)
		append_matmul(commands, &matmuls[i], variant);
	salvo_device_set_dispatch(experiment->device, variant->dispatch);
	program = salvo_program_create(experiment->device, commands);
	salvo_commands_destroy(commands);
	return program;
}

static struct salvo_job *create_job(struct experiment *experiment, const struct variant *variant)
{
	struct salvo_program *program = create_program(experiment, variant);
	struct salvo_job *job = program ? salvo_job_create(experiment->queue, program) : NULL;
	struct salvo_buffer *results = experiment->buffers[SLOT_RESULTS];

	salvo_program_destroy(program);
	if (job && (salvo_job_bind(job, SLOT_WEIGHTS, experiment->buffers[SLOT_WEIGHTS], 0, 0) ||
		    salvo_job_bind(job, SLOT_RESULTS, results, 0, 0) ||
		    salvo_job_clean(job, results, 0, RESULT_BYTES) ||
		    salvo_job_invalidate(job, results, 0, RESULT_BYTES))) {
		salvo_job_destroy(job);
		return NULL;
	}
	return job;
}

/* Returns the results, or NULL. */
static const u8 *run_round(struct experiment *experiment, struct salvo_job *job, u32 set)
{
	u8 *results = salvo_buffer_data(experiment->buffers[SLOT_RESULTS]);

	memset(results, POISON, RESULT_BYTES);
	if (salvo_job_bind(job, SLOT_INPUT, experiment->buffers[SLOT_INPUT],
			   set * ROW_BYTES(LONG_INPUTS), 0) ||
	    salvo_jobs_submit(&job, 1, NULL) || salvo_jobs_wait(&job, 1, SALVO_FOREVER))
		return NULL;
	return results;
}

static struct salvo_buffer *create_seeded(struct salvo_device *device, u32 rows, u32 columns,
					  float deviation)
{
	const size_t size = (size_t)rows * columns * sizeof(u16);
	struct salvo_buffer *buffer = salvo_buffer_create(device, size);
	struct matrix values;
	u64 state = size;

	if (!buffer)
		return NULL;
	values = seeded_matrix(&state, ELEMENT_F16, rows, columns, 0, deviation);
	memcpy(salvo_buffer_data(buffer), values.data, size);
	matrix_free(&values);
	if (!salvo_buffer_clean(buffer, 0, size))
		return buffer;
	salvo_buffer_destroy(buffer);
	return NULL;
}

static int prepare(struct experiment *experiment)
{
	static const struct variant stepped = { .dispatch = SALVO_DISPATCH_STEPPED };
	struct salvo_device *device = experiment->device;
	struct salvo_buffer **buffers = experiment->buffers;
	struct salvo_job *job;
	u32 set;

	experiment->queue = salvo_queue_create(device, 0, SALVO_PRIORITY_NORMAL);
	buffers[SLOT_INPUT] = create_seeded(device, INPUT_SETS * ROWS, LONG_INPUTS, 1);
	buffers[SLOT_WEIGHTS] = create_seeded(device, LONG_OUTPUTS, LONG_INPUTS, 0.05f);
	buffers[SLOT_RESULTS] = salvo_buffer_create(device, RESULT_BYTES);
	if (!experiment->queue || !buffers[SLOT_INPUT] || !buffers[SLOT_WEIGHTS] ||
	    !buffers[SLOT_RESULTS])
		return -1;

	job = create_job(experiment, &stepped);
	for (set = 0; job && set < INPUT_SETS; set++) {
		const u8 *results = run_round(experiment, job, set);

		if (!results)
			break;
		memcpy(experiment->expected[set], results, RESULT_BYTES);
	}
	salvo_job_destroy(job);
	return set == INPUT_SETS ? 0 : -1;
}

static const char *describe(const struct raw_matmul *matmul, const u8 *results,
			    const u8 *expected)
{
	const size_t start = matmul->result.offset, size = ROW_BYTES(matmul->outputs);

	if (!memcmp(results + start, expected + start, size))
		return "right";
	for (size_t i = start; i < start + size; i++)
		if (results[i] != POISON)
			return "wrong";
	return "not written";
}

/* Returns whether every round was right. It stops at the first that is not. */
static bool run_rounds(struct experiment *experiment, struct salvo_job *job)
{
	const double end = clock_seconds(CLOCK_MONOTONIC) + MAX_SECONDS;
	u32 round;

	for (round = 0; round < MAX_ROUNDS; round++) {
		const u8 *expected = experiment->expected[round % INPUT_SETS], *results;

		if (round >= INPUT_SETS && clock_seconds(CLOCK_MONOTONIC) > end)
			break;
		results = run_round(experiment, job, round % INPUT_SETS);
		if (!results) {
			printf("round %u: %s\n", round + 1, salvo_last_error());
			return false;
		}
		if (memcmp(results, expected, RESULT_BYTES) != 0) {
			printf("round %u: %s, %s, %s\n", round + 1,
			       describe(&matmuls[0], results, expected),
			       describe(&matmuls[1], results, expected),
			       describe(&matmuls[2], results, expected));
			return false;
		}
	}
	printf("all right in %u rounds\n", round);
	return true;
}

static int run_variants(struct experiment *experiment)
{
	bool right[ARRAY_SIZE(variants)] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++) {
		struct salvo_job *job;

		printf("  %-37s", variants[i].name);
		fflush(stdout);
		if (!dispatch_allowed(experiment->device, variants[i].dispatch)) {
			puts("skipped");
			continue;
		}
		job = create_job(experiment, &variants[i]);
		if (!job)
			return -1;
		right[i] = run_rounds(experiment, job);
		salvo_job_destroy(job);
	}
	putchar('\n');
	if (right[1])
		print_field("answer", "yes: one task runs them all, and the wait word orders them");
	else if (right[2] || right[3])
		print_field("answer", "partly: enable words order them, the wait word does not");
	else
		print_field("answer", "no: one task does not run several operations in order");
	return 0;
}

int run_wait_chain_experiment(struct salvo_device *device)
{
	struct experiment *experiment = xcalloc(1, sizeof(*experiment));
	int status;

	puts("\nWait-chaining: three dependent matmuls");
	experiment->device = device;
	status = prepare(experiment) || run_variants(experiment) ? fail_in_library() : STATUS_OK;
	for (u32 slot = 0; slot < SLOTS; slot++)
		salvo_buffer_destroy(experiment->buffers[slot]);
	salvo_queue_destroy(experiment->queue);
	free(experiment);
	return status;
}
