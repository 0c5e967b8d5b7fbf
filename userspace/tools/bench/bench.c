// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu_front.h"
#include "tokens.h"
#include "tools/board/tuning.h"
#include "tools/common/alloc.h"
#include "tools/common/device.h"
#include "tools/common/options.h"
#include "tools/run/pass.h"
#include "tools/run/seeded.h"

#define WEIGHT_ROWS	4096
#define WEIGHT_COLUMNS	1024

static const char usage[] =
	"usage: salvo bench [OPTION]...\n"
	"Time jobs on the NPU in each dispatch mode, beside the CPU's norm and RoPE. Then time whole\n"
	"tokens, beside their estimates.\n"
	"\n"
	"  --time MS         how long to repeat each case (default 500)\n"
	"  --only PART       jobs, fronts, moves or tokens; may be repeated\n"
	"For whole tokens:\n"
	"  --shape NAME      " SHAPE_NAMES "\n"
	"  --weights TYPE    only fp16 or int8\n"
	"  --tokens N        only this many at once: a step of 1 to 8, or a prompt of up to 128\n";

enum section { SECTION_JOBS, SECTION_FRONTS, SECTION_MOVES, SECTION_TOKENS, SECTIONS };

struct bench {
	struct salvo_device *device;
	double seconds;
	/* One bit for each enum section that was asked for. */
	u32 sections;
	struct token_cases token_cases;
	/* The mode of the lines being printed. */
	enum salvo_dispatch dispatch;
};

static void print_heading(const char *title)
{
	printf("\n%-35s%-8s%6s%6s%12s%12s%10s\n", title, "where", "MHz", "tasks", "median us",
	       "least us", "CPU us");
}

static void print_times(const struct timing *timing)
{
	printf("%12.1f%12.1f%10.1f\n", timing->median * 1e6, timing->least * 1e6,
	       timing->cpu * 1e6);
	fflush(stdout);
}

/* The clock follows the load, so each line has its own. */
static void print_job(struct bench *bench, const char *label, const struct timing *timing)
{
	printf("  %-33s%-8s%6u%6u", label, salvo_dispatch_name(bench->dispatch),
	       clock_mhz(bench->device), timing->tasks);
	print_times(timing);
}

static void print_cpu(const char *label, const struct timing *timing)
{
	printf("  %-33s%-8s%6s%6s", label, "CPU", "-", "-");
	print_times(timing);
}

/* Step through linked and stepped, as far as the driver allows them; then start again. */
static bool next_mode(struct bench *bench)
{
	if (bench->dispatch == SALVO_DISPATCH_STEPPED)
		bench->dispatch = SALVO_DISPATCH_AUTO;
	else if (!bench->dispatch && dispatch_allowed(bench->device, SALVO_DISPATCH_LINKED))
		bench->dispatch = SALVO_DISPATCH_LINKED;
	else
		bench->dispatch = SALVO_DISPATCH_STEPPED;
	salvo_device_set_dispatch(bench->device, bench->dispatch);
	return bench->dispatch;
}

static int bench_small_jobs(struct bench *bench)
{
	static const u32 counts[] = { 1, 16, 54, 600 };
	struct timing timing;

	print_heading("The cost of a job");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		while (next_mode(bench)) {
			if (time_adds(bench->device, counts[i], 1, 64, bench->seconds, &timing))
				return -1;
			print_job(bench, "adds of 64 elements", &timing);
		}
	}
	return 0;
}

static int next_step(void *context)
{
	struct pass *pass = context;

	pass->position = (pass->position + pass->batch) % 32768;
	return pass_run(pass);
}

static int bench_pass(struct bench *bench, const char *label, const struct layer *layer, u32 tokens,
		      u32 flags)
{
	const struct salvo_chain_options options = { .size = sizeof(options), .flags = flags };
	int result = 0;

	while (!result && next_mode(bench)) {
		struct pass pass = { .layer = layer };
		struct timing timing;
		u64 state = 0;

		pass_seed_inputs(&pass, tokens, &state);
		result = pass_compile(&pass, bench->device, &options) ?:
			 time_steps(next_step, &pass, bench->seconds, &timing);
		if (!result) {
			timing.tasks = salvo_chain_get_info(pass.chain)->tasks;
			print_job(bench, label, &timing);
		}
		pass_free(&pass);
	}
	return result;
}

/* A chain of one matmul, and the host's rows on both sides of it. */
struct product {
	struct salvo_device *device;
	struct projection projection;
	struct salvo_chain *chain;
	struct salvo_tensor *input, *output;
	struct matrix x, y;
};

static int write_rows(void *context)
{
	const struct product *product = context;

	return salvo_tensor_write(product->input, matrix_array(&product->x));
}

static int read_rows(void *context)
{
	const struct product *product = context;

	return salvo_tensor_read(product->output, product->y.data, SALVO_F16, 0);
}

static int run_product(void *context)
{
	const struct product *product = context;

	return write_rows(context) ?: salvo_chain_run(product->chain) ?: read_rows(context);
}

static int pack_weights(void *context)
{
	const struct product *product = context;
	struct salvo_weights *weights = pack_projection(product->device, &product->projection);

	salvo_weights_destroy(weights);
	return weights ? 0 : -1;
}

static int create_product(struct product *product, struct salvo_device *device, u32 tokens,
			  u32 inputs, u32 outputs)
{
	struct salvo_weights *weights;
	u64 state = 0;

	*product = (struct product){
		.device = device,
		.projection.weight = seeded_matrix(&state, ELEMENT_F16, outputs, inputs, 0, 0.03f),
		.chain = salvo_chain_create(device, tokens),
		.y = matrix_create(ELEMENT_F16, tokens, outputs),
	};
	product->x = seeded_matrix(&state, ELEMENT_F16, tokens, inputs, 0, 1);
	weights = product->chain ? pack_projection(device, &product->projection) : NULL;
	if (!weights)
		return -1;
	product->input = salvo_chain_input(product->chain, SALVO_F16, inputs);
	product->output = salvo_chain_matmul(product->chain, product->input, weights);
	salvo_chain_output(product->chain, product->output);
	salvo_weights_destroy(weights);
	return salvo_chain_compile(product->chain, NULL);
}

static void free_product(struct product *product)
{
	salvo_chain_destroy(product->chain);
	matrix_free(&product->projection.weight);
	matrix_free(&product->x);
	matrix_free(&product->y);
}

/* The other way to divide the work: only the projections on the NPU. */
static int bench_divided(struct bench *bench, const struct model_config *config, u32 tokens)
{
	const u32 outputs = (config->heads + 2 * config->kv_heads) * config->head_dim;
	struct timing timing;
	int result = 0;

	while (!result && next_mode(bench)) {
		struct product product;

		result = create_product(&product, bench->device, tokens, config->hidden, outputs) ?:
			 time_steps(run_product, &product, bench->seconds, &timing);
		if (!result) {
			timing.tasks = salvo_chain_get_info(product.chain)->tasks;
			print_job(bench, "projections alone", &timing);
		}
		free_product(&product);
	}
	if (result)
		return result;
	time_cpu_front(config, tokens, bench->seconds, &timing);
	print_cpu("norms and RoPE alone, float32", &timing);
	return 0;
}

static int bench_front(struct bench *bench, const char *shape, u32 tokens)
{
	char *title = xasprintf("%s, %u token%s", shape, tokens, tokens > 1 ? "s" : "");
	struct layer layer;
	u64 state = 0;
	int result;

	print_heading(title);
	free(title);
	layer_seed(&layer, PART_ATTENTION_FRONT, layer_shape(shape), &state);
	result = bench_pass(bench, "attention front", &layer, tokens, 0) ?:
		 bench_pass(bench, "attention front, on all cores", &layer, tokens,
			    SALVO_CHAIN_SPREAD) ?:
		 bench_divided(bench, &layer.config, tokens);
	layer_free(&layer);
	return result;
}

struct copy {
	const void *from;
	void *to;
	size_t size;
};

static int copy_bytes(void *context)
{
	const struct copy *copy = context;

	memcpy(copy->to, copy->from, copy->size);
	return 0;
}

static int bench_move(struct bench *bench, const char *label, int (*move)(void *context),
		      struct product *product, const struct matrix *moved)
{
	const size_t size = (size_t)moved->rows * moved->columns * sizeof(u16);
	struct timing timing = { 0 };
	struct copy copy;

	if (time_steps(move, product, bench->seconds, &timing))
		return -1;
	print_cpu(label, &timing);
	copy = (struct copy){ moved->data, xcalloc(size, 1), size };
	time_steps(copy_bytes, &copy, bench->seconds, &timing);
	print_cpu("  memcpy of as many bytes", &timing);
	free(copy.to);
	return 0;
}

static int bench_moves(struct bench *bench)
{
	struct product product;
	int result;

	print_heading("Moving fp16 data");
	result = create_product(&product, bench->device, 64, WEIGHT_COLUMNS, WEIGHT_ROWS) ?:
		 run_product(&product) ?:
		 bench_move(bench, "allocate and pack 4096 x 1024", pack_weights, &product,
			    &product.projection.weight) ?:
		 bench_move(bench, "write 64 rows of 1024", write_rows, &product, &product.x) ?:
		 bench_move(bench, "read 64 rows of 4096", read_rows, &product, &product.y);
	free_product(&product);
	return result;
}

static bool wants(const struct bench *bench, enum section section)
{
	return !bench->sections || bench->sections & BIT(section);
}

static int bench_fronts(struct bench *bench)
{
	return bench_front(bench, "qwen3-0.6b", 1) ?: bench_front(bench, "qwen3-0.6b", 64) ?:
	       bench_front(bench, "smollm2-135m", 1) ?: bench_front(bench, "smollm2-135m", 64);
}

static int run_all(struct bench *bench)
{
	print_device(bench->device);
	if (print_hardware(bench->device) || print_dispatch(bench->device))
		return STATUS_FAILED;
	print_tuning(stdout);
	if ((wants(bench, SECTION_JOBS) && bench_small_jobs(bench)) ||
	    (wants(bench, SECTION_FRONTS) && bench_fronts(bench)) ||
	    (wants(bench, SECTION_MOVES) && bench_moves(bench)))
		return fail_in_library();
	if (wants(bench, SECTION_TOKENS) &&
	    bench_tokens(bench->device, &bench->token_cases, bench->seconds))
		return STATUS_FAILED;
	putchar('\n');
	print_field("note", "times on a modelled NPU say nothing about a board");
	return STATUS_OK;
}

static int take_section(struct bench *bench, const char *value)
{
	static const char *const names[SECTIONS] = { "jobs", "fronts", "moves", "tokens" };

	for (enum section section = 0; section < SECTIONS; section++) {
		if (!strcmp(value, names[section])) {
			bench->sections |= BIT(section);
			return STATUS_OK;
		}
	}
	return usage_error("", "--only takes jobs, fronts, moves or tokens, not '%s'", value);
}

static int take(void *context, const struct option *option, const char *value)
{
	struct bench *bench = context;
	struct token_cases *asked = &bench->token_cases;
	u32 milliseconds;

	switch (option->val) {
	case 'o':
		return take_section(bench, value);
	case 's':
		asked->shape = value;
		if (layer_shape(value))
			return STATUS_OK;
		return usage_error(usage, "no shape is named '%s'", value);
	case 'w':
		asked->weights = !strcmp(value, "int8") ? SALVO_I8 : SALVO_F16;
		if (asked->weights == SALVO_I8 || !strcmp(value, "fp16"))
			return STATUS_OK;
		return usage_error("", "--weights takes fp16 or int8, not '%s'", value);
	case 'n':
		return option_number(option, value, 1, BENCH_CONTEXT, &asked->tokens);
	default:
		if (option_number(option, value, 0, 60000, &milliseconds))
			return STATUS_USAGE;
		bench->seconds = milliseconds / 1e3;
		return STATUS_OK;
	}
}

int bench_command(int argc, char **argv)
{
	static const struct option options[] = {
		{ "time", required_argument, NULL, 't' },
		{ "only", required_argument, NULL, 'o' },
		{ "shape", required_argument, NULL, 's' },
		{ "weights", required_argument, NULL, 'w' },
		{ "tokens", required_argument, NULL, 'n' },
		{ 0 }
	};
	static const struct option_parser parser = { usage, options, take };
	struct bench bench = { .seconds = 0.5, .token_cases.shape = DEFAULT_SHAPE };
	int status = parse_options(&parser, &bench, argc, argv);

	if (status != OPTIONS_PARSED)
		return status;
	bench.device = open_npu();
	status = bench.device ? run_all(&bench) : STATUS_FAILED;
	salvo_device_close(bench.device);
	return status;
}
