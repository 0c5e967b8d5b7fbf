// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "assumptions.h"
#include "checks.h"
#include "costs.h"
#include "report.h"
#include "tools/board/system.h"
#include "tools/board/tuning.h"
#include "tools/common/device.h"
#include "tools/common/options.h"
#include "wait_chain.h"

/* The driver powers an idle NPU off within this time. */
#define COOL_DOWN_US 400000

static const char usage[] =
	"usage: salvo selftest [--report FILE] [--wait-chain]\n"
	"       salvo selftest --only CHECK [--dispatch MODE]\n"
	"Qualify a board, from the safest check to the riskiest, and print a report.\n"
	"\n"
	"  --report FILE    also save it line by line, with the board's software and clocks, and\n"
	"                   keep a case for each wrong result in FILE.cases\n"
	"  --wait-chain     also try several operations in one hardware task; may hang the NPU\n"
	"  --only CHECK     run one check or probe: its name in lower case, with hyphens between words\n"
	"  --dispatch MODE  with --only: linked or stepped, in place of both\n";

enum { REPORT, WAIT_CHAIN, ONLY, DISPATCH };

struct settings {
	const char *report, *only;
	enum salvo_dispatch dispatch;
	bool wait_chain;
};

/* One report has a chain fail only on an NPU that has just been powered. */
static void check_linking(struct selftest *test)
{
	enum salvo_dispatch dispatch;
	const char *reason;

	printf("\n%-10s", "dispatch");
	fflush(stdout);
	usleep(COOL_DOWN_US);
	salvo_device_set_dispatch(test->device, SALVO_DISPATCH_AUTO);
	if (salvo_device_get_dispatch(test->device, &dispatch, &reason)) {
		printf("FAILED: %s\n", salvo_last_error());
		return;
	}
	printf("%s: %s\n", salvo_dispatch_name(dispatch), reason);

	/* Wrong bytes are worth a closer look, but one hang is enough. */
	switch (salvo_device_get_finding(test->device, SALVO_ASSUME_LINKED)) {
	case SALVO_FINDING_HUNG:
		test->failures[LINKED]++;
		test->skips[LINKED] = true;
		break;
	case SALVO_FINDING_NONE:
		test->skips[LINKED] = true;
		break;
	default:
		break;
	}
}

static int conclude(const struct selftest *test, u32 others)
{
	const u32 linked = test->failures[LINKED], stepped = test->failures[STEPPED];

	putchar('\n');
	if (test->flushes_subnormals)
		print_field("note", "subnormals are flushed, so very small rows miss the bound");
	if (stepped)
		print_field("result", "FAILED: %u checks when stepped and %u when linked", stepped,
			    linked);
	else if (linked)
		print_field("result", "FAILED: %u checks when linked, none when stepped\n%-10s%s",
			    linked, "mend", "Load the module with dispatch=stepped.");
	else if (others)
		print_field("result", "FAILED: a probe or a measurement could not be finished");
	else
		print_field("result", "passed%s",
			    test->skips[LINKED] ? ", in stepped mode only" : "");
	return linked || stepped || others ? STATUS_FAILED : STATUS_OK;
}

static int qualify(struct selftest *test)
{
	u32 others;

	print_device(test->device);
	if (print_hardware(test->device))
		return STATUS_FAILED;
	check_first_job(test);
	check_linking(test);
	check_operations(test);
	check_cores(test);
	others = !print_costs(test->device, !test->skips[LINKED]);
	check_open_points(test);
	salvo_device_set_dispatch(test->device, SALVO_DISPATCH_AUTO);
	others += print_assumptions(test->device, true);
	return conclude(test, others);
}

static int qualify_and_experiment(struct selftest *test)
{
	int status;

	if (!dispatch_allowed(test->device, SALVO_DISPATCH_INLINE))
		return fail("--wait-chain needs CAP_SYS_RAWIO, and the module's unsafe_inline=1");
	fputs("salvo: warning: the experiment after the other checks may hang the NPU until the\n"
	      "next power cycle. Press Ctrl-C before then to do without it.\n", stderr);
	status = qualify(test);
	return run_wait_chain_experiment(test->device) ?: status;
}

static int run_one(struct selftest *test, enum salvo_dispatch dispatch)
{
	for (enum salvo_assumption i = 0; salvo_assumption_name(i); i++) {
		if (!strcmp(test->only, salvo_assumption_name(i))) {
			salvo_device_set_dispatch(test->device, dispatch);
			return print_assumption(test->device, i) == 1 ? STATUS_OK : STATUS_FAILED;
		}
	}
	test->skips[LINKED] |= dispatch == SALVO_DISPATCH_STEPPED;
	test->skips[STEPPED] = dispatch == SALVO_DISPATCH_LINKED;
	if (test->skips[LINKED] && test->skips[STEPPED])
		return fail("the module parameter dispatch=stepped forbids linked dispatch");
	check_first_job(test);
	check_operations(test);
	check_cores(test);
	check_open_points(test);
	if (!test->found)
		return usage_error(usage, "there is no check '%s'", test->only);
	return test->failures[LINKED] || test->failures[STEPPED] ? STATUS_FAILED : STATUS_OK;
}

static int run(const struct settings *settings)
{
	struct selftest test = { .device = open_npu(), .only = settings->only };
	int status;

	if (!test.device) {
		if (settings->report)
			print_field("result", "FAILED: %s", salvo_last_error());
		return STATUS_FAILED;
	}
	test.skips[LINKED] = !dispatch_allowed(test.device, SALVO_DISPATCH_LINKED);
	if (settings->only)
		status = run_one(&test, settings->dispatch);
	else
		status = settings->wait_chain ? qualify_and_experiment(&test) : qualify(&test);
	salvo_device_close(test.device);
	return status;
}

static int run_with_report(const struct settings *settings)
{
	int status = report_open(settings->report);

	if (status)
		return status;
	print_system(stdout);
	print_tuning(stdout);
	putchar('\n');
	fflush(stdout);
	status = run(settings);
	return report_close() ?: status;
}

static int take(void *context, const struct option *option, const char *value)
{
	struct settings *settings = context;

	if (option->val == DISPATCH)
		return option_dispatch(value, &settings->dispatch);
	if (option->val == WAIT_CHAIN)
		settings->wait_chain = true;
	else
		*(option->val == REPORT ? &settings->report : &settings->only) = value;
	return STATUS_OK;
}

int selftest_command(int argc, char **argv)
{
	static const struct option options[] = {
		{ "report", required_argument, NULL, REPORT },
		{ "wait-chain", no_argument, NULL, WAIT_CHAIN },
		{ "only", required_argument, NULL, ONLY },
		{ "dispatch", required_argument, NULL, DISPATCH },
		{ 0 }
	};
	static const struct option_parser parser = { usage, options, take };
	struct settings settings = { 0 };
	int status = parse_options(&parser, &settings, argc, argv);

	if (status != OPTIONS_PARSED)
		return status;
	if (settings.only && (settings.report || settings.wait_chain))
		return usage_error(usage, "--only goes with neither --report nor --wait-chain");
	if (settings.dispatch && (!settings.only || settings.dispatch == SALVO_DISPATCH_INLINE))
		return usage_error(usage, "--dispatch takes linked or stepped, and needs --only");
	return settings.report ? run_with_report(&settings) : run(&settings);
}
