// SPDX-License-Identifier: MIT
/* The command lines of salvo decode, report and export. */
#include <ctype.h>
#include <stdlib.h>

#include "analysers.h"
#include "tools/common/options.h"

#define FILE_HELP \
	"FILE is a trace, a hex dump, raw little-endian words or a [dump] log; - is standard input.\n"

struct settings {
	struct selection selection;
	bool brief, as_json, as_timeline;
	struct timing_board board;
};

static bool parse_selection(const char *text, struct selection *selection)
{
	unsigned long long first, last;
	char *end;

	first = strtoull(text, &end, 10);
	last = first;
	if (*end == '-' && isdigit((u8)end[1]))
		last = strtoull(end + 1, &end, 10);
	*selection = (struct selection){ first, last };
	return isdigit((u8)*text) && !*end && first && first <= last && last <= UINT32_MAX;
}

static int take_figure(const struct option *option, const char *value, double *figure)
{
	char *end;

	*figure = strtod(value, &end);
	if (end == value || *end || !(*figure >= 0.001 && *figure <= 100000))
		return usage_error("", "--%s takes a number from 0.001 to 100000, not '%s'",
				   option->name, value);
	return STATUS_OK;
}

static int take_option(void *context, const struct option *option, const char *value)
{
	struct settings *settings = context;

	if (option->val == 'n')
		return take_figure(option, value, &settings->board.npu_mhz);
	if (option->val == 'd')
		return take_figure(option, value, &settings->board.dram_mhz);
	if (option->val == 'u')
		return take_figure(option, value, &settings->board.task_us);
	settings->as_timeline |= option->val == 't';
	settings->brief |= option->val == 'b';
	settings->as_json |= option->val == 'j';
	if (option->val == 's' && !parse_selection(value, &settings->selection))
		return usage_error("", "--submits takes N or FIRST-LAST, counting from 1, not '%s'",
				   value);
	return STATUS_OK;
}

static int run_decode(struct stream *stream, const struct settings *settings,
		      __maybe_unused const char *directory)
{
	return decode_stream(stream, settings->selection, settings->brief);
}

static int run_report(struct stream *stream, const struct settings *settings,
		      __maybe_unused const char *directory)
{
	if (settings->as_timeline && settings->as_json)
		return usage_error("", "choose one of --json and --timeline");
	if (settings->as_timeline)
		return timeline_stream(stream, settings->board);
	return report_stream(stream, settings->as_json, settings->board);
}

static int run_export(struct stream *stream, const struct settings *settings, const char *directory)
{
	return export_stream(stream, settings->selection, directory);
}

struct analyser {
	const char *usage;
	struct option options[6];
	int operand_count;
	int (*run)(struct stream *stream, const struct settings *settings, const char *directory);
};

static int analyse(const struct analyser *analyser, int argc, char **argv)
{
	struct option_parser parser = { analyser->usage, analyser->options, take_option };
	struct settings settings = { .selection = ALL_SUBMITS, .board = TUNED_BOARD };
	struct stream *stream;
	int count, status;

	status = parse_arguments(&parser, &settings, argc, argv, &count);
	if (status != OPTIONS_PARSED)
		return status;
	if (count < analyser->operand_count)
		return usage_error(analyser->usage, "name the %s", count ? "directory" : "file");
	if (count > analyser->operand_count)
		return usage_error(analyser->usage, "unexpected argument '%s'", argv[count]);
	stream = stream_open(input_open(argv[1]));
	if (!stream)
		return STATUS_FAILED;
	status = analyser->run(stream, &settings, argv[count]);
	if (!status && settings.selection.last != UINT32_MAX &&
	    settings.selection.first > stream->submit_count)
		status = fail("%s has only %llu submits", stream->input->name,
			      (unsigned long long)stream->submit_count);
	stream_close(stream);
	return status;
}

int decode_command(int argc, char **argv)
{
	static const struct analyser decode = {
		.usage = "usage: salvo decode [--brief] [--submits N[-M]] FILE\n"
			 "Disassemble command words, and say what each task is.\n" FILE_HELP
			 "  --brief          one line per task, without its words\n"
			 "  --submits N[-M]  only these submits, counting from 1\n",
		.options = {
			{ "brief", no_argument, NULL, 'b' },
			{ "submits", required_argument, NULL, 's' },
		},
		.operand_count = 1,
		.run = run_decode,
	};

	return analyse(&decode, argc, argv);
}

int report_command(int argc, char **argv)
{
	static const struct analyser report = {
		.usage = "usage: salvo report [OPTION]... FILE\n"
			 "Summarise what reached the NPU, estimate its time, and say whether it was all matmul.\n"
			 FILE_HELP
			 "  --json        the same, for scripts\n"
			 "  --timeline    only the estimated core, start and end of each strand, as CSV\n"
			 "  --npu-mhz N   estimate for this clock of the NPU (default 1000)\n"
			 "  --dram-mhz N  and of the DRAM (default 2112)\n"
			 "  --task-us N   and for this fixed cost of a task (default 5)\n",
		.options = {
			{ "json", no_argument, NULL, 'j' },
			{ "timeline", no_argument, NULL, 't' },
			{ "npu-mhz", required_argument, NULL, 'n' },
			{ "dram-mhz", required_argument, NULL, 'd' },
			{ "task-us", required_argument, NULL, 'u' },
		},
		.operand_count = 1,
		.run = run_report,
	};

	return analyse(&report, argc, argv);
}

int export_command(int argc, char **argv)
{
	static const struct analyser export = {
		.usage = "usage: salvo export [--submits N[-M]] FILE DIR\n"
			 "Write each submit of a trace as a case for 'salvo replay' and 'salvo check'.\n"
			 "The cases have data and expected outputs if the trace was made with --buffers.\n"
			 "  --submits N[-M]  only these submits, counting from 1\n",
		.options = { { "submits", required_argument, NULL, 's' } },
		.operand_count = 2,
		.run = run_export,
	};

	return analyse(&export, argc, argv);
}
