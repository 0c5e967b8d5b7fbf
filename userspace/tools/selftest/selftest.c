// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "tools/bench/timing.h"
#include "tools/common/device.h"
#include "tools/common/options.h"
#include "trial.h"
#include "wait_chain.h"

#define LABEL		"  %-37s"
#define CELL		"%-18s"
#define TIMING_SECONDS	0.25

static const char usage[] =
	"usage: salvo selftest [--wait-chain]\n"
	"Qualify a board, and print a report to paste into a bug.\n"
	"\n"
	"  --wait-chain  also try several operations in one hardware task; may hang the NPU\n";

/* The report's columns. */
enum { LINKED, STEPPED, MODES };

static const enum salvo_dispatch modes[MODES] = { SALVO_DISPATCH_LINKED, SALVO_DISPATCH_STEPPED };

struct selftest {
	struct salvo_device *device;
	/* LINKED, unless the module withholds that mode. */
	u32 first_mode;
	u32 failures[MODES];
	bool flushes_subnormals;
};

/* One line of the report. Without an operation or a layer, it is the w8a8 matmul. */
struct check {
	const char *label;
	const struct operation *operation;
	const struct layer *layer;
	u32 rounds;
	u32 core_mask;
	u32 flags;
	/* Flushing is a finding and not a failure; rounding is reported as a share. */
	enum { JUDGE_BOUND, JUDGE_FLUSHING, JUDGE_ROUNDING } judge;
};

static struct outcome attempt(struct salvo_device *device, const struct check *check)
{
	if (check->operation)
		return try_operation(device, check->operation, check->rounds ?: TRIAL_ROUNDS);
	if (check->layer)
		return try_layer(device, check->layer, check->core_mask, check->flags);
	return try_w8a8(device);
}

/* Returns false for a failure. */
static bool print_cell(struct selftest *test, const struct check *check,
		       const struct outcome *outcome)
{
	bool right = outcome_is_right(outcome);
	char text[32];

	if (*outcome->failure) {
		snprintf(text, sizeof(text), "FAILED");
	} else if (check->judge == JUDGE_FLUSHING && (right || !outcome->nonzero)) {
		snprintf(text, sizeof(text), right ? "kept" : "flushed");
		test->flushes_subnormals |= !right;
		right = true;
	} else if (check->judge == JUDGE_ROUNDING && right) {
		snprintf(text, sizeof(text), "%u of %u", outcome->exact, outcome->results);
	} else {
		snprintf(text, sizeof(text), "%s %.1e", right ? "ok" : "WRONG",
			 outcome->accuracy.error);
	}
	printf(CELL, text);
	return right;
}

static void end_line(u32 tasks, const struct outcome outcomes[MODES])
{
	printf("%5u\n", tasks);
	for (u32 mode = 0; mode < MODES; mode++)
		if (*outcomes[mode].failure)
			printf("    %s: %s\n", salvo_dispatch_name(modes[mode]),
			       outcomes[mode].failure);
}

static void run_check(struct selftest *test, const struct check *check)
{
	struct outcome outcomes[MODES] = { 0 };

	printf(LABEL, check->label);
	for (u32 mode = 0; mode < MODES; mode++) {
		/* If this locks the board, the line says where. */
		fflush(stdout);
		if (mode < test->first_mode) {
			printf(CELL, "skipped");
			continue;
		}
		salvo_device_set_dispatch(test->device, modes[mode]);
		outcomes[mode] = attempt(test->device, check);
		test->failures[mode] += !print_cell(test, check, &outcomes[mode]);
	}
	end_line(outcomes[STEPPED].tasks, outcomes);
}

static void print_heading(const char *title)
{
	printf("\n%-39s" CELL CELL "tasks\n", title, "linked", "stepped");
}

static void check_open_points(struct selftest *test)
{
	static const struct check checks[] = {
		{ "U1", &multiply_then_matmul, .rounds = 1000 },
		{ "U1", &norm_then_matmul, .rounds = 1000 },
		{ "U2", &subnormal_matmul, .judge = JUDGE_FLUSHING },
		{ "U2", &subnormal_add, .judge = JUDGE_FLUSHING },
		{ "U2", &subnormal_multiply, .judge = JUDGE_FLUSHING },
		{ "U3", &rounded_multiply, .judge = JUDGE_ROUNDING },
		{ "U3", &ordered_matmul, .judge = JUDGE_ROUNDING },
		{ "U4", &streamed_matmul, .rounds = 20 },
		{ "U4", &tall_norm, .rounds = 20 },
		{ "U5", &long_add, .rounds = 20 },
		{ "U5", &long_norm, .rounds = 20 },
		{ "U5", &long_chain, .rounds = 20 },
	};

	print_heading("Open points");
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct check check = checks[i];
		char label[64];

		snprintf(label, sizeof(label), "%s %s", check.label, check.operation->name);
		check.label = label;
		run_check(test, &check);
	}
}

/* What each further add costs, in seconds, in the present mode. */
static int time_further_add(struct salvo_device *device, u32 count, u32 rows, u32 columns,
			    double *seconds)
{
	struct timing one, many;

	if (time_adds(device, 1, rows, columns, TIMING_SECONDS, &one) ||
	    time_adds(device, count, rows, columns, TIMING_SECONDS, &many))
		return -1;
	*seconds = (many.least - one.least) / (count - 1);
	return 0;
}

static void check_speed(struct selftest *test, const char *label, u32 count, u32 rows, u32 columns)
{
	struct outcome outcomes[MODES] = { 0 };

	printf(LABEL, label);
	for (u32 mode = 0; mode < MODES; mode++) {
		char text[32] = "skipped";
		double seconds;

		fflush(stdout);
		salvo_device_set_dispatch(test->device, modes[mode]);
		if (mode >= test->first_mode) {
			if (time_further_add(test->device, count, rows, columns, &seconds)) {
				snprintf(text, sizeof(text), "FAILED");
				outcome_note_failure(&outcomes[mode]);
				test->failures[mode]++;
			} else {
				snprintf(text, sizeof(text), "%.1f us", seconds * 1e6);
			}
		}
		printf(CELL, text);
	}
	end_line(count, outcomes);
}

static void check_layer(struct selftest *test, const char *label, enum model_part part,
			const char *shape)
{
	struct layer layer;
	u64 state = 0;

	layer_seed(&layer, part, layer_shape(shape), &state);
	run_check(test, &(struct check){ label, .layer = &layer });
	layer_free(&layer);
}

static void check_operations(struct selftest *test)
{
	print_heading("Operations");
	for (const struct operation *operation = basic_operations; operation->name; operation++)
		run_check(test, &(struct check){ operation->name, .operation = operation });
	run_check(test, &(struct check){ .label = "matmul, w8a8" });
	check_layer(test, "attention front, Qwen3-0.6B", PART_ATTENTION_FRONT, "qwen3-0.6b");
	check_layer(test, "feed-forward half, SmolLM2-135M", PART_FEED_FORWARD, "smollm2-135m");
}

static void check_cores(struct selftest *test, const struct layer *front)
{
	const u32 present = salvo_device_get_info(test->device)->core_mask;
	const struct check spread = { "all at once", .layer = front, .flags = SALVO_CHAIN_SPREAD };

	print_heading("SmolLM2-135M's front on each core");
	for (u32 core = 0; core < SALVO_MAX_CORES; core++) {
		char label[16];
		const struct check check = { label, .layer = front, .core_mask = BIT(core) };

		snprintf(label, sizeof(label), "core %u", core);
		if (present & BIT(core))
			run_check(test, &check);
		else
			printf(LABEL "absent\n", label);
	}
	run_check(test, &spread);
}

static int conclude(const struct selftest *test)
{
	const u32 linked = test->failures[LINKED], stepped = test->failures[STEPPED];
	int status;

	putchar('\n');
	salvo_device_set_dispatch(test->device, SALVO_DISPATCH_AUTO);
	status = print_dispatch(test->device);
	if (test->flushes_subnormals)
		print_field("note", "subnormals are flushed, so very small rows miss the bound");
	if (stepped)
		print_field("result", "FAILED: %u checks when stepped and %u when linked", stepped,
			    linked);
	else if (linked)
		print_field("result", "FAILED: %u checks when linked, none when stepped\n%-10s%s",
			    linked, "mend", "Load the module with dispatch=stepped.");
	else if (!status)
		print_field("result", "passed%s", test->first_mode ? ", in stepped mode only" : "");
	return linked || stepped ? STATUS_FAILED : status;
}

static int qualify(struct salvo_device *device)
{
	struct selftest test = {
		.device = device,
		.first_mode = dispatch_allowed(device, SALVO_DISPATCH_LINKED) ? LINKED : STEPPED,
	};
	struct layer front;
	u64 state = 0;

	print_device(device);
	if (print_hardware(device))
		return STATUS_FAILED;
	/* A linked chain comes before any other job: one report has it fail only on a cold NPU. */
	check_open_points(&test);
	check_speed(&test, "U6 time of a further tiny task", 256, 1, 64);
	check_speed(&test, "U6 time of a further long add", 16, 64, 992);

	check_operations(&test);
	layer_seed(&front, PART_ATTENTION_FRONT, layer_shape("smollm2-135m"), &state);
	check_cores(&test, &front);
	layer_free(&front);
	return conclude(&test);
}

static int qualify_and_experiment(struct salvo_device *device)
{
	int status;

	if (!dispatch_allowed(device, SALVO_DISPATCH_INLINE))
		return fail("--wait-chain needs CAP_SYS_RAWIO, and the module's unsafe_inline=1");
	fputs("salvo: warning: the experiment after the other checks may hang the NPU until the\n"
	      "next power cycle. Press Ctrl-C before then to do without it.\n", stderr);
	status = qualify(device);
	return run_wait_chain_experiment(device) ?: status;
}

static int take(void *wait_chain, const struct option *option __maybe_unused,
		const char *value __maybe_unused)
{
	*(bool *)wait_chain = true;
	return STATUS_OK;
}

int selftest_command(int argc, char **argv)
{
	static const struct option options[] = { { "wait-chain", no_argument, NULL, 0 }, { 0 } };
	static const struct option_parser parser = { usage, options, take };
	bool wait_chain = false;
	int status = parse_options(&parser, &wait_chain, argc, argv);

	if (status != OPTIONS_PARSED)
		return status;
	return with_npu(wait_chain ? qualify_and_experiment : qualify);
}
