/* SPDX-License-Identifier: MIT */
/* Command lines, on top of getopt_long(). */
#ifndef SALVO_OPTIONS_H
#define SALVO_OPTIONS_H

#include <getopt.h>

#include "command.h"

struct option_parser {
	const char *usage;
	/* Without --help, which every command has. */
	const struct option *options;
	/* Called for each option with its entry in @options; returns an enum exit_status. */
	int (*take)(void *context, const struct option *option, const char *value);
};

/* From parse_options(): the command line is sound and the command should go on. */
#define OPTIONS_PARSED (-1)

/* Parse a command that takes only options. Returns OPTIONS_PARSED or the status to exit with. */
int parse_options(const struct option_parser *parser, void *context, int argc, char **argv);

/* The same with operands, anywhere among the options. They move to argv[1] to argv[*@count]. */
int parse_arguments(const struct option_parser *parser, void *context, int argc, char **argv,
		    int *count);

/* The same for a command that has only --help. */
int parse_no_options(const char *usage, int argc, char **argv);

/* Read the decimal @value of an option. Returns STATUS_OK, or STATUS_USAGE with a message. */
int option_number(const struct option *option, const char *value, u32 least, u32 most, u32 *number);

#endif
