// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>

#include "tools/common/device.h"
#include "tools/common/options.h"
#include "tools/selftest/assumptions.h"

static const char usage[] =
	"usage: salvo info [--all]\n"
	"Describe the NPU, its dispatch modes, the driver's limits, and which of libsalvo's\n"
	"assumptions about the hardware hold.\n"
	"\n"
	"  --all  also run the probes that could hang the NPU\n";

static const struct {
	enum salvo_param param;
	u32 unit;
	const char *text;
} limits[] = {
	{ SALVO_PARAM_ADDRESS_SPACE, 1 << 20, "MiB of buffers and programs in a handle" },
	{ SALVO_PARAM_MAX_PROGRAMS, 1, "programs in a handle" },
	{ SALVO_PARAM_MAX_QUEUES, 1, "queues in a handle" },
	{ SALVO_PARAM_MAX_WORDS, 1, "words in a program" },
	{ SALVO_PARAM_MAX_TASKS, 1, "tasks in a program" },
	{ SALVO_PARAM_MAX_RELOCS, 1, "addresses in a program" },
	{ SALVO_PARAM_MAX_SLOTS, 1, "slots in a program" },
	{ SALVO_PARAM_MAX_TIMEOUT_NS, 1000000, "ms for a job" },
	{ SALVO_PARAM_MAX_SYNCS, 1, "fences for a job to wait for" },
	{ SALVO_PARAM_MAX_RANGES, 1, "cache ranges in a job" },
	{ SALVO_PARAM_MAX_JOBS, 1, "jobs in a submit" },
	{ SALVO_PARAM_MAX_QUEUED_JOBS, 1, "unfinished jobs on a queue" },
	{ SALVO_PARAM_VERDICT_HISTORY, 1, "verdicts remembered by a queue" },
};

static int describe(struct salvo_device *device, bool all)
{
	u64 value;

	print_device(device);
	if (print_hardware(device))
		return STATUS_FAILED;
	print_field("modes", "%sstepped%s",
		    dispatch_allowed(device, SALVO_DISPATCH_LINKED) ? "linked, " : "",
		    dispatch_allowed(device, SALVO_DISPATCH_INLINE) ? ", inline" : "");
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		if (salvo_device_query(device, limits[i].param, &value))
			return fail_in_library();
		print_field(i ? "" : "limits", "%" PRIu64 " %s", value / limits[i].unit,
			    limits[i].text);
	}
	/* Last, because they run jobs: on a broken board the rest is still printed. */
	fflush(stdout);
	return print_dispatch(device) || print_assumptions(device, all) ? STATUS_FAILED : STATUS_OK;
}

static int take(void *all, const struct option *option __maybe_unused,
		const char *value __maybe_unused)
{
	*(bool *)all = true;
	return STATUS_OK;
}

int info_command(int argc, char **argv)
{
	static const struct option options[] = { { .name = "all" }, { 0 } };
	static const struct option_parser parser = { usage, options, take };
	struct salvo_device *device;
	bool all = false;
	int status = parse_options(&parser, &all, argc, argv);

	if (status != OPTIONS_PARSED)
		return status;
	device = open_npu();
	status = device ? describe(device, all) : STATUS_FAILED;
	salvo_device_close(device);
	return status;
}
