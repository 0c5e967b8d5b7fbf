/* SPDX-License-Identifier: MIT */
/* What the subcommands of salvo have in common. */
#ifndef SALVO_COMMAND_H
#define SALVO_COMMAND_H

#include "kernel_shim.h"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
};

/* Print "salvo: MESSAGE" on standard error. Returns STATUS_FAILED. */
__printf(1, 2) int fail(const char *format, ...);

/* Print "warning: MESSAGE" on standard error. */
__printf(1, 2) void print_warning(const char *format, ...);

/* Print the message and the subcommand's @usage on standard error. Returns STATUS_USAGE. */
__printf(2, 3) int usage_error(const char *usage, const char *format, ...);

/* Each gets its own name as argv[0], and returns an enum exit_status. */
int bench_command(int argc, char **argv);
int doctor_command(int argc, char **argv);
int info_command(int argc, char **argv);
int overlay_command(int argc, char **argv);
int run_command(int argc, char **argv);
int selftest_command(int argc, char **argv);
int check_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int trace_command(int argc, char **argv);
int decode_command(int argc, char **argv);
int report_command(int argc, char **argv);
int export_command(int argc, char **argv);

#endif
