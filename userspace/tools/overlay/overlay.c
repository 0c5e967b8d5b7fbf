// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "boot.h"
#include "load.h"
#include "plan.h"
#include "tools/board/sysfs.h"
#include "tools/common/device.h"
#include "tools/common/files.h"
#include "tools/common/options.h"
#include "tree.h"

static const char usage[] =
	"usage: salvo overlay [--dtb FILE] [--chip rk3588|rk3588j|rk3588m] -o OUT.dtbo\n"
	"Make the overlay that a device tree needs for salvo, try it on a copy, and say how to\n"
	"install and undo it. It writes only OUT.dtbo.\n"
	"  --dtb FILE    a compiled tree; by default, the running one\n"
	"  --chip NAME   the chip's grade, where neither its fuses nor the tree tell\n";

struct request {
	const char *tree;
	const char *output;
	enum chip chip;
};

static int take_option(void *context, const struct option *option, const char *value)
{
	struct request *request = context;

	if (option->val == 'd') {
		request->tree = value;
	} else if (option->val == 'o') {
		request->output = value;
	} else {
		for (request->chip = CHIP_RK3588; request->chip <= CHIP_RK3588M; request->chip++)
			if (!strcasecmp(value, chip_name(request->chip)))
				return STATUS_OK;
		return usage_error("", "--chip takes rk3588, rk3588j or rk3588m, not '%s'", value);
	}
	return STATUS_OK;
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat first, second;

	return !stat(one, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static int parse(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "dtb", required_argument, NULL, 'd' },
		{ "chip", required_argument, NULL, 'c' },
		{ "output", required_argument, NULL, 'o' },
		{ 0 }
	};
	static const struct option_parser parser = { usage, options, take_option };
	int status;

	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "-o"))
			argv[i] = "--output";
	status = parse_options(&parser, request, argc, argv);
	if (status != OPTIONS_PARSED)
		return status;
	if (!request->output)
		return usage_error(usage, "name the overlay's file with -o");
	if (request->tree && is_same_file(request->tree, request->output))
		return usage_error("", "%s is the tree, and would be lost", request->output);
	return OPTIONS_PARSED;
}

static bool is_this_board(const void *tree)
{
	const struct attribute running = read_attribute(DEVICE_TREE, "compatible");

	return running.size && !strcmp(running.data, tree_string(tree, 0, "compatible"));
}

static void print_plan(const void *tree, const struct overlay_plan *plan)
{
	print_field("board", "%s", tree_string(tree, 0, "model"));
	print_field("chip", "%s", plan->chip);
	print_field("nodes", "%s", plan->nodes);
	print_field("rail", "%s", plan->rail);
	print_field("rates", "%s", plan->rates);
	if (*plan->trip)
		print_field("trip", "%s", plan->trip);
}

static int deliver(const char *path, const struct overlay_plan *plan, bool this_board)
{
	/* That file may be the very overlay that made this tree complete. */
	if (!plan->changes && !access(path, F_OK)) {
		print_field("result", "the tree needs no change, so %s is left as it is", path);
		return STATUS_OK;
	}
	if (write_file(path, NULL, 0, plan->overlay, fdt_totalsize(plan->overlay)))
		return STATUS_FAILED;
	if (!plan->changes) {
		print_field("result", "the tree needs no change: %s is empty, do not install it",
			    path);
		return STATUS_OK;
	}
	print_field("result", "wrote %s, which applied to a copy of the tree", path);
	print_boot_steps(path, this_board);
	return STATUS_OK;
}

int overlay_command(int argc, char **argv)
{
	struct chip_evidence evidence = { 0 };
	struct request request = { 0 };
	int status = parse(&request, argc, argv);
	struct overlay_plan plan;
	void *tree;

	if (status != OPTIONS_PARSED)
		return status;
	tree = request.tree ? load_tree_file(request.tree) : load_running_tree();
	if (!tree)
		return STATUS_FAILED;

	evidence.stated = request.chip;
	if (is_this_board(tree))
		evidence.fused = chip_from_fuses();
	if (overlay_plan_make(&plan, tree, evidence)) {
		print_plan(tree, &plan);
		/* Nothing says that a named file is the running kernel's. */
		status = deliver(request.output, &plan, !request.tree);
	} else {
		status = fail("no overlay for %s: %s", request.tree ?: "this board", plan.refusal);
	}
	overlay_plan_free(&plan);
	free(tree);
	return status;
}
