// SPDX-License-Identifier: MIT
/*
 * job_cost [SAMPLES [tokens]]: the cost of a job, or of a token, on rocket and on salvo, in one
 * boot of the lab. Under --icount a nanosecond is an instruction. Prints CSV.
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../common/sum.h"
#include "../common/system.h"
#include "on_rocket.h"
#include "tools/bench/tokens.h"
#include "tools/run/pass.h"

#define WARM_UP		20
#define TOKEN_SAMPLES	10
#define UNRELATED	10000
#define SYNC_BYTES	4096

typedef void step_fn(void *state);

static int samples = 1000;

static double per_step(const char *counter)
{
	return (double)lab_count(counter) / samples;
}

/* The mean, so that deferred work such as freeing counts too. */
static void measure(const char *name, u32 tasks, double estimate_us, step_fn *step, void *state)
{
	long calls;
	s64 cost;

	for (int i = 0; i < min(samples, WARM_UP); i++)
		step(state);
	lab("clear");
	calls = system_calls;
	cost = now_ns();
	for (int i = 0; i < samples; i++)
		step(state);
	cost = now_ns() - cost;
	calls = system_calls - calls;

	printf("%s,%s,%u,%lld,%g,%g,%g,%g,", on_rocket ? "rocket" : "salvo", name, tasks,
	       (long long)cost / samples, per_step("irqs"), per_step("mmio"), per_step("mmu"),
	       (double)calls / samples);
	printf(estimate_us ? "%.0f\n" : "\n", estimate_us);
	fflush(stdout);
}

/* Every task repeats the first, so that only their number differs between cases. */
struct repeated_sum {
	struct sum sum;
	struct buffer shared;
};

static void submit_and_wait(void *state)
{
	struct repeated_sum *job = state;
	struct drm_salvo_range out = { job->shared.handle, 0, SLOT_OUT * SUM_TASK_BYTES,
				       SUM_TASK_BYTES };

	sum_submit(&job->sum);
	must(try_wait_for_output(job->sum.fd, &job->sum.job, out, INT64_MAX));
}

static void measure_sum(const char *name, int fd, u32 tasks)
{
	struct repeated_sum job;
	struct source source;

	source_init(&source, tasks);
	source_begin_sum(&source);
	for (u32 task = 0; task < tasks; task++)
		source_sum_task(&source, 0);
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		source.slots[slot].size = SUM_TASK_BYTES;
	sum_init_from(&job.sum, fd, &source, 1);
	source_free(&source);

	job.shared = buffer_create(fd, SUM_SLOTS * SUM_TASK_BYTES);
	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		job.sum.bindings[slot] = (struct drm_salvo_binding){ job.shared.handle, 0,
								     slot * SUM_TASK_BYTES };
		memcpy(job.shared.data + slot * SUM_TASK_BYTES, job.sum.buffers[slot].data,
		       SUM_TASK_BYTES);
		buffer_close(fd, &job.sum.buffers[slot]);
	}

	measure(name, tasks, 0, submit_and_wait, &job);
	must(sum_matches(&job.sum, job.shared.data + SLOT_OUT * SUM_TASK_BYTES) ? 0 : -EBADMSG);
	buffer_close(fd, &job.shared);
}

static void front_step(void *state)
{
	struct pass *pass = state;

	must(salvo_chain_set_position(pass->chain, ++pass->position));
	must(salvo_chain_run(pass->chain));
}

static void front_step_with_copies(void *state)
{
	struct pass *pass = state;

	pass->position++;
	must(pass_run(pass));
}

static void measure_front(const struct layer *layer)
{
	struct salvo_device *device = salvo_device_open(NULL);
	struct accuracy found[PASS_MAX_OUTPUTS] = { 0 };
	struct pass pass = { .layer = layer, .position = 1000 };
	u64 seed = 1;
	double estimate_us;
	u32 tasks;

	must(device ? salvo_device_set_dispatch(device, SALVO_DISPATCH_LINKED) : -1);
	pass_seed_inputs(&pass, 1, &seed);
	must(pass_compile(&pass, device, &(struct salvo_chain_options){
		.size = sizeof(struct salvo_chain_options), .core_mask = 1 }));
	tasks = salvo_chain_get_info(pass.chain)->tasks;
	estimate_us = on_rocket ? 0 : salvo_chain_get_info(pass.chain)->estimate_us;

	must(pass_run(&pass));
	measure("front", tasks, estimate_us, front_step, &pass);
	measure("front-with-copies", tasks, estimate_us, front_step_with_copies, &pass);
	pass_check(&pass, 1, found);
	for (u32 i = 0; i < pass_output_count(&pass); i++)
		must(found[i].error <= pass_bound(&pass).error ? 0 : -EBADMSG);
	pass_free(&pass);
	salvo_device_close(device);
}

struct synced {
	int fd;
	struct buffer buffer;
};

static void sync_the_end(void *state)
{
	struct synced *synced = state;

	must(try_buffer_sync(synced->fd, synced->buffer.handle, synced->buffer.size - SYNC_BYTES,
			     SYNC_BYTES, DRM_SALVO_CACHE_CLEAN));
}

static void measure_scaling(int fd)
{
	struct synced small = { fd, buffer_create(fd, SYNC_BYTES) };
	struct synced large = { fd, buffer_create(fd, 256 << 20) };

	measure("sync-small", 0, 0, sync_the_end, &small);
	measure("sync-large", 0, 0, sync_the_end, &large);
	for (int i = 0; i < UNRELATED; i++)
		buffer_create(fd, 1);
	measure_sum("crowded", fd, 1);
}

static void measure_driver(const struct layer *layer)
{
	static const u32 lengths[] = { 1, 2, 4, 8, 16, 32, 54, 128, 256, 600 };
	int fd = must(try_open_npu());

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		measure_sum("sum", fd, lengths[i]);
	measure_front(layer);
	if (!on_rocket)
		measure_scaling(fd);
	close(fd);
}

static void token_step(void *feeder)
{
	must(feeder_step(feeder));
}

/* Returns its number of tasks. */
static u32 measure_token(const char *name, struct whole_options options)
{
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_feed_cost cost;
	struct feeder feeder;

	must(feeder_init(&feeder, device, layer_shape("qwen3-0.6b"), options) ? -EIO : 0);
	feeder_set(&feeder, 1);
	must(feeder_estimate(&feeder, NULL, &cost));
	measure(name, cost.tasks, cost.estimate_us, token_step, &feeder);
	feeder_free(&feeder);
	salvo_device_close(device);
	return cost.tasks;
}

static void load_driver(const char *command, bool rocket)
{
	must(system(command) ? -ENODEV : 0);
	on_rocket = rocket;
}

/* Rocket cannot spread a job, so it runs as many of the smallest tasks, and converts no logits. */
static void measure_tokens(void)
{
	static const struct {
		const char *name;
		struct whole_options options;
	} cases[] = {
		{ "token-int8", { .weights = SALVO_I8, .spread = true } },
	};
	u32 tasks[ARRAY_SIZE(cases)];
	int fd;

	samples = min(samples, TOKEN_SAMPLES);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		tasks[i] = measure_token(cases[i].name, cases[i].options);
	load_driver("sleep 1 && rmmod salvo && modprobe rocket", true);
	fd = must(try_open_npu());
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		measure_sum(cases[i].name, fd, tasks[i]);
	close(fd);
}

int main(int argc, char **argv)
{
	struct layer layer;
	u64 seed = 1;

	if (argc > 1)
		samples = max(atoi(argv[1]), 1);
	layer_seed(&layer, PART_ATTENTION_FRONT, layer_shape("qwen3-0.6b"), &seed);
	/* The device takes no time: it interrupts as soon as it is kicked. */
	lab_task_ns(0);
	puts("driver,case,tasks,instructions,irqs,mmio,mmu,system_calls,estimate_us");

	/* Not after the others, whose mapped buffers would keep the module from unloading. */
	if (argc > 2) {
		load_driver("modprobe salvo", false);
		measure_tokens();
		return 0;
	}
	load_driver("modprobe rocket", true);
	measure_driver(&layer);

	load_driver("rmmod rocket && modprobe salvo", false);
	measure_driver(&layer);
	return 0;
}
