// SPDX-License-Identifier: MIT
/* Each cost is the difference between the shortest times of two jobs that differ only in it. */
#include "costs.h"

#include <stdio.h>

#include "raw_matmul.h"
#include "tools/bench/timing.h"
#include "tools/board/tuning.h"
#include "tools/common/device.h"

#define SECONDS		0.25
#define TINY		32U
#define LARGE		2048U
#define MANY_TASKS	128U
#define ADDS		16U
#define ADD_ROWS	64U
#define ADD_COLUMNS	992U

#define ROW_BYTES(width)	((size_t)RAW_MATMUL_ROWS * (width) * sizeof(u16))
#define WEIGHT_BYTES(width)	((size_t)(width) * (width) * sizeof(u16))

struct meter {
	struct salvo_device *device;
	struct salvo_queue *queue;
	/* The input, the result and the weights of the large matmul, all zeros. */
	struct salvo_buffer *buffer;
	/* Of a job of one tiny task. */
	double base_us;
	bool may_link;
};

/* Microseconds. */
struct cost {
	double measured, estimated;
};

static int run_job(void *context)
{
	struct salvo_job *job = context;

	return salvo_jobs_submit(&job, 1, NULL) ?: salvo_jobs_wait(&job, 1, SALVO_FOREVER);
}

static int time_matmuls(const struct meter *meter, enum salvo_dispatch dispatch, u32 count,
			u32 width, double *us)
{
	const struct raw_matmul matmul = {
		width, width, .result.offset = ROW_BYTES(LARGE),
		.weights.offset = 2 * ROW_BYTES(LARGE),
	};
	struct salvo_commands *commands = salvo_commands_create();
	struct salvo_program *program;
	struct timing timing = { 0 };
	struct salvo_job *job;
	int result;

	if (!commands)
		return -1;
	salvo_commands_slot(commands, salvo_buffer_size(meter->buffer), SALVO_READ | SALVO_WRITE);
	for (u32 i = 0; i < count; i++) {
		raw_matmul_write(commands, &matmul);
		salvo_commands_wait(commands);
	}
	salvo_device_set_dispatch(meter->device, dispatch);
	program = salvo_program_create(meter->device, commands);
	job = program ? salvo_job_create(meter->queue, program) : NULL;
	result = !job || salvo_job_bind(job, 0, meter->buffer, 0, 0) ||
		 time_steps(run_job, job, SECONDS, &timing);
	*us = timing.least * 1e6;
	salvo_job_destroy(job);
	salvo_program_destroy(program);
	salvo_commands_destroy(commands);
	return -result;
}

/* At the clocks of this moment, which the jobs just timed have raised. */
static double estimate(const struct meter *meter, struct salvo_task_load load)
{
	const struct salvo_timing clocks = {
		.size = sizeof(clocks), .npu_mhz = clock_mhz(meter->device), .dram_mhz = dram_mhz(),
	};

	load.size = sizeof(load);
	return salvo_estimate_task(&load, 1, &clocks);
}

static double estimate_matmul(const struct meter *meter, u32 width)
{
	return estimate(meter, (struct salvo_task_load){
		.cycles = RAW_MATMUL_ROWS * WEIGHT_BYTES(width) / 1024,
		.read = ROW_BYTES(width) + WEIGHT_BYTES(width), .written = ROW_BYTES(width) });
}

static int cost_of_weights(struct meter *meter, struct cost *cost)
{
	const double megabytes = (double)(WEIGHT_BYTES(LARGE) - WEIGHT_BYTES(TINY)) / 1e6;
	double large_us;

	if (time_matmuls(meter, SALVO_DISPATCH_STEPPED, 1, LARGE, &large_us))
		return -1;
	cost->estimated = estimate_matmul(meter, LARGE) - estimate_matmul(meter, TINY);
	cost->estimated /= megabytes;
	if (time_matmuls(meter, SALVO_DISPATCH_STEPPED, 1, TINY, &meter->base_us))
		return -1;
	cost->measured = (large_us - meter->base_us) / megabytes;
	return 0;
}

static int cost_of_job(struct meter *meter, struct cost *cost)
{
	if (time_matmuls(meter, SALVO_DISPATCH_STEPPED, 1, TINY, &meter->base_us))
		return -1;
	cost->measured = meter->base_us;
	cost->estimated = salvo_estimate_overhead(1, 0) + estimate_matmul(meter, TINY);
	return 0;
}

static int cost_of_further_task(struct meter *meter, enum salvo_dispatch dispatch,
				struct cost *cost)
{
	double many_us;

	if (time_matmuls(meter, dispatch, MANY_TASKS, TINY, &many_us))
		return -1;
	cost->measured = (many_us - meter->base_us) / (MANY_TASKS - 1);
	cost->estimated = salvo_estimate_overhead(0, dispatch == SALVO_DISPATCH_STEPPED) +
			  estimate_matmul(meter, TINY);
	return 0;
}

static int cost_of_task(struct meter *meter, struct cost *cost)
{
	return cost_of_further_task(meter, SALVO_DISPATCH_LINKED, cost);
}

static int cost_of_kicked_task(struct meter *meter, struct cost *cost)
{
	return cost_of_further_task(meter, SALVO_DISPATCH_STEPPED, cost);
}

static int cost_of_kick(struct meter *meter, struct cost *cost)
{
	struct cost task;

	if (cost_of_task(meter, &task) || cost_of_kicked_task(meter, cost))
		return -1;
	cost->measured -= task.measured;
	cost->estimated = salvo_estimate_overhead(0, 1);
	return 0;
}

static int cost_of_add(struct meter *meter, struct cost *cost)
{
	const u64 bytes = (u64)ADD_ROWS * ADD_COLUMNS * sizeof(u16);
	struct timing one, many;

	salvo_device_set_dispatch(meter->device, meter->may_link ? SALVO_DISPATCH_LINKED :
								   SALVO_DISPATCH_STEPPED);
	if (time_adds(meter->device, 1, ADD_ROWS, ADD_COLUMNS, SECONDS, &one) ||
	    time_adds(meter->device, ADDS, ADD_ROWS, ADD_COLUMNS, SECONDS, &many))
		return -1;
	cost->measured = (many.least - one.least) * 1e6 / (ADDS - 1);
	cost->estimated = salvo_estimate_overhead(0, !meter->may_link) +
			  estimate(meter, (struct salvo_task_load){
				  .read = 2 * bytes, .written = bytes, .fetches_operand = 1 });
	return 0;
}

static bool print_cost(struct meter *meter, const char *label,
		       int (*measure)(struct meter *meter, struct cost *cost))
{
	struct cost cost;

	printf("  %-37s", label);
	fflush(stdout);
	if (!meter->buffer || measure(meter, &cost)) {
		printf("FAILED\n    %s\n", salvo_last_error());
		return false;
	}
	printf("%8.1f us %8.1f us %6u MHz\n", cost.measured, cost.estimated,
	       clock_mhz(meter->device));
	return true;
}

bool print_costs(struct salvo_device *device, bool may_link)
{
	struct meter meter = {
		.device = device, .may_link = may_link,
		.queue = salvo_queue_create(device, 0, SALVO_PRIORITY_NORMAL),
	};
	bool measured;

	if (meter.queue)
		meter.buffer = salvo_buffer_create(device,
						   2 * ROW_BYTES(LARGE) + WEIGHT_BYTES(LARGE));
	printf("\n%-39s%11s %11s %10s\n", "Costs", "measured", "estimated", "at");
	measured = print_cost(&meter, "a megabyte of weights", cost_of_weights);
	measured &= print_cost(&meter, "a job of one tiny task", cost_of_job);
	if (may_link) {
		measured &= print_cost(&meter, "a further tiny task", cost_of_task);
		measured &= print_cost(&meter, "a further kick", cost_of_kick);
	} else {
		measured &= print_cost(&meter, "a further kick and its tiny task",
				       cost_of_kicked_task);
	}
	measured &= print_cost(&meter, "a further add of 63,488 elements", cost_of_add);
	salvo_buffer_destroy(meter.buffer);
	salvo_queue_destroy(meter.queue);
	return measured;
}
