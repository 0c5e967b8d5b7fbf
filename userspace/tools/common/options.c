// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

/* With a NULL @count, operands are an error. */
int parse_arguments(const struct option_parser *parser, void *context, int argc, char **argv,
		    int *count)
{
	bool only_operands = false;

	if (count)
		*count = 0;
	opterr = 0;
	while (optind < argc) {
		const char *word = argv[optind];
		int index = -1, found, status;

		if (count && (only_operands || word[0] != '-' || !word[1])) {
			argv[++*count] = argv[optind++];
			continue;
		}
		if (count && !strcmp(word, "--")) {
			only_operands = true;
			optind++;
			continue;
		}
		if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
			fputs(parser->usage, stdout);
			return STATUS_OK;
		}
		found = getopt_long(argc, argv, "+:", parser->options, &index);
		if (found == -1)
			return usage_error(parser->usage, "unexpected argument '%s'", word);
		if (found == ':')
			return usage_error(parser->usage, "%s needs a value", word);
		/* An abbreviation that works today could turn ambiguous in a later release. */
		if (found == '?' || !parser->take ||
		    strcspn(word + 2, "=") != strlen(parser->options[index].name))
			return usage_error(parser->usage, "unknown option '%s'", word);

		status = parser->take(context, &parser->options[index], optarg);
		if (status)
			return status;
	}
	return OPTIONS_PARSED;
}

int parse_options(const struct option_parser *parser, void *context, int argc, char **argv)
{
	return parse_arguments(parser, context, argc, argv, NULL);
}

int parse_no_options(const char *usage, int argc, char **argv)
{
	static const struct option none[] = { { 0 } };
	const struct option_parser parser = { .usage = usage, .options = none };

	return parse_options(&parser, NULL, argc, argv);
}

int option_number(const struct option *option, const char *value, u32 least, u32 most, u32 *number)
{
	char *end;
	unsigned long long parsed = strtoull(value, &end, 10);

	if (!isdigit((unsigned char)*value) || *end || parsed < least || parsed > most)
		return usage_error("", "--%s takes a whole number from %u to %u, not '%s'",
				   option->name, least, most, value);
	*number = parsed;
	return STATUS_OK;
}
