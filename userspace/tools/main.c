// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/command.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "run", run_command, "Run half a layer or a whole language model, and check it" },
	{ "info", info_command, "Describe the NPU" },
	{ "doctor", doctor_command, "Say why the NPU is missing or slow, and how to mend that" },
	{ "overlay", overlay_command, "Make the device-tree overlay that this board needs" },
	{ "selftest", selftest_command, "Qualify a board, with a report to paste into a bug" },
	{ "bench", bench_command, "Time jobs on the NPU, beside the CPU" },
	{ "check", check_command, "Validate recorded programs, with no device" },
	{ "replay", replay_command, "Run recorded programs on the NPU and compare their output" },
	{ "trace", trace_command, "Record what a program sends to the NPU" },
	{ "decode", decode_command, "Disassemble a trace or a dump of command words" },
	{ "report", report_command, "Summarise a trace: which work reached the NPU" },
	{ "export", export_command, "Turn the submits of a trace into cases" },
	{ 0 }
};

static void print_usage(FILE *out)
{
	fputs("usage: salvo COMMAND [--help] [ARGUMENT]...\n\n", out);
	for (const struct command *command = commands; command->name; command++)
		fprintf(out, "  %-10s%s\n", command->name, command->summary);
}

static int dispatch(int argc, char **argv)
{
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help")) {
		print_usage(stdout);
		return STATUS_OK;
	}
	if (!strcmp(argv[0], "--version")) {
		puts("salvo " SALVO_VERSION);
		return STATUS_OK;
	}
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[0], command->name))
			return command->run(argc, argv);

	return usage_error("Try 'salvo --help'.\n", "no command named '%s'", argv[0]);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		return fail("standard output: %s", strerror(errno));
	return status;
}
