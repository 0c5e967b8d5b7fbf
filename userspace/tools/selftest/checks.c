// SPDX-License-Identifier: MIT
#include "checks.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "report.h"
#include "trial.h"

#define LABEL		"  %-37s"
#define CELL		"%-18s"
#define NAME_SIZE	64

static const enum salvo_dispatch modes[MODES] = { SALVO_DISPATCH_LINKED, SALVO_DISPATCH_STEPPED };

/* One line of a table. Without an operation or a layer's shape, it is the w8a8 matmul. */
struct check {
	const char *label;
	const struct operation *operation;
	u32 rounds;
	/* Flushing is a finding and not a failure; rounding is reported as a share. */
	enum { JUDGE_BOUND, JUDGE_FLUSHING, JUDGE_ROUNDING } judge;
	const char *shape;
	enum model_part part;
	u32 core_mask;
	u32 flags;
	bool only_stepped;
};

/* The words of @label, joined by hyphens. */
static void make_name(char name[NAME_SIZE], const char *label)
{
	size_t length = 0;

	for (; *label && length < NAME_SIZE - 1; label++) {
		if (isalnum((unsigned char)*label))
			name[length++] = (char)tolower((unsigned char)*label);
		else if (length && name[length - 1] != '-')
			name[length++] = '-';
	}
	name[length] = '\0';
}

static struct outcome attempt(const struct selftest *test, const struct check *check)
{
	struct outcome outcome;
	struct layer layer;
	u64 state = 0;

	if (check->operation)
		return try_operation(test->device, check->operation,
				     test->only ? TRIAL_ROUNDS : check->rounds ?: TRIAL_ROUNDS);
	if (!check->shape)
		return try_w8a8(test->device);
	layer_seed(&layer, check->part, layer_shape(check->shape), &state);
	outcome = try_layer(test->device, &layer, check->core_mask, check->flags);
	layer_free(&layer);
	return outcome;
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

static void run_check(struct selftest *test, const struct check *check)
{
	const char *label = check->label ?: check->operation->name;
	enum salvo_dispatch wrong_in = SALVO_DISPATCH_AUTO;
	struct outcome outcomes[MODES] = { 0 };
	char name[NAME_SIZE];

	make_name(name, label);
	if (test->only && strcmp(test->only, name) != 0)
		return;
	test->found = true;
	printf(LABEL, label);
	for (u32 mode = 0; mode < MODES; mode++) {
		/* If this locks the board, the line says where. */
		fflush(stdout);
		if (test->skips[mode] || (check->only_stepped && mode != STEPPED)) {
			printf(CELL, "skipped");
			continue;
		}
		salvo_device_set_dispatch(test->device, modes[mode]);
		outcomes[mode] = attempt(test, check);
		if (print_cell(test, check, &outcomes[mode]))
			continue;
		test->failures[mode]++;
		/* A job that hung is not run again. If both modes are wrong, stepped says more. */
		if (!*outcomes[mode].failure)
			wrong_in = modes[mode];
	}
	printf("%5u\n", outcomes[STEPPED].tasks ?: outcomes[LINKED].tasks);
	for (u32 mode = 0; mode < MODES; mode++)
		if (*outcomes[mode].failure)
			printf("    %s: %s\n", salvo_dispatch_name(modes[mode]),
			       outcomes[mode].failure);
	if (wrong_in)
		report_keep_case(name, wrong_in);
}

static void print_heading(const struct selftest *test, const char *title)
{
	if (!test->only)
		printf("\n%-39s" CELL CELL "tasks\n", title, "linked", "stepped");
}

void check_first_job(struct selftest *test)
{
	static const struct check check = { .operation = &first_matmul, .only_stepped = true };

	print_heading(test, "As mainline's driver runs it");
	run_check(test, &check);
}

void check_operations(struct selftest *test)
{
	static const struct check checks[] = {
		{ "attention front, Qwen3-0.6B", .shape = "qwen3-0.6b",
		  .part = PART_ATTENTION_FRONT },
		{ "feed-forward half, SmolLM2-135M", .shape = "smollm2-135m",
		  .part = PART_FEED_FORWARD },
		{ .label = "matmul, w8a8" },
	};

	print_heading(test, "Operations");
	for (const struct operation *operation = basic_operations; operation->name; operation++)
		run_check(test, &(struct check){ .operation = operation });
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		run_check(test, &checks[i]);
}

void check_cores(struct selftest *test)
{
	const u32 present = salvo_device_get_info(test->device)->core_mask;
	char label[16];
	struct check check = { label, .shape = "smollm2-135m", .part = PART_ATTENTION_FRONT };

	print_heading(test, "SmolLM2-135M's front on each core");
	for (u32 core = 0; core < SALVO_MAX_CORES; core++) {
		snprintf(label, sizeof(label), "core %u", core);
		check.core_mask = BIT(core);
		if (present & BIT(core))
			run_check(test, &check);
		else if (!test->only)
			printf(LABEL "absent\n", label);
	}
	check.label = "all at once";
	check.core_mask = 0;
	check.flags = SALVO_CHAIN_SPREAD;
	run_check(test, &check);
}

void check_open_points(struct selftest *test)
{
	static const struct check checks[] = {
		{ .operation = &subnormal_matmul, .judge = JUDGE_FLUSHING },
		{ .operation = &subnormal_add, .judge = JUDGE_FLUSHING },
		{ .operation = &subnormal_multiply, .judge = JUDGE_FLUSHING },
		{ .operation = &rounded_multiply, .judge = JUDGE_ROUNDING },
		{ .operation = &ordered_matmul, .judge = JUDGE_ROUNDING },
		{ .operation = &multiply_then_matmul, .rounds = 1000 },
		{ .operation = &norm_then_matmul, .rounds = 1000 },
		{ .operation = &streamed_matmul, .rounds = 20 },
		{ .operation = &tall_norm, .rounds = 20 },
		{ .operation = &long_add, .rounds = 20 },
		{ .operation = &long_norm, .rounds = 20 },
		{ .operation = &long_chain, .rounds = 20 },
	};

	print_heading(test, "Rounding, races and large sizes");
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		run_check(test, &checks[i]);
}
