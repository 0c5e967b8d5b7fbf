// SPDX-License-Identifier: MIT
#include "rocket_node.h"

#include <glob.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "rocket_refusal.h"
#include "sysfs.h"
#include "tools/common/device.h"
#include "tools/common/rocket_fdinfo.h"

#define NODES		"/sys/devices/platform/salvo-npu/salvo-rocket/{accel/accel,drm/renderD}*"
#define PARAMETERS	"/sys/module/salvo/parameters"
#define MAX_CLIENTS	8

/* By number, because a container may have the node under any name. */
static bool is_node(const char *path, const char *number)
{
	struct stat status;
	char text[32];

	if (stat(path, &status) || !S_ISCHR(status.st_mode))
		return false;
	snprintf(text, sizeof(text), "%u:%u", major(status.st_rdev), minor(status.st_rdev));
	return !strcmp(text, number);
}

/* @path is /proc/PID/fd/N. */
static bool print_client(const char *path)
{
	char process[32], fdinfo[64], text[SALVO_REFUSAL_TEXT_SIZE];
	struct rocket_refusals found;

	snprintf(process, sizeof(process), "%.*s", (int)(strstr(path, "/fd/") - path), path);
	snprintf(fdinfo, sizeof(fdinfo), "%s/fdinfo%s", process, strrchr(path, '/'));
	if (!rocket_fdinfo_read(fdinfo, &found))
		return false;
	salvo_rocket_refusal_format(found.error, &found.refusal, text, sizeof(text));
	print_field("refused", "%llu of the submits of %s (process %s), so its results are stale.",
		    found.count, read_attribute_line(process, "comm").data,
		    strrchr(process, '/') + 1);
	print_field("", "The last: %s", text);
	return true;
}

/* Only root sees other users' files. */
static void print_refusals(const char *number)
{
	u32 printed = 0;
	glob_t files;

	if (glob("/proc/[0-9]*/fd/*", 0, NULL, &files))
		return;
	for (size_t i = 0; i < files.gl_pathc && printed < MAX_CLIENTS; i++)
		printed += is_node(files.gl_pathv[i], number) && print_client(files.gl_pathv[i]);
	globfree(&files);
}

static void print_absence(void)
{
	struct stat status;

	if (stat("/sys/class/accel", &status))
		print_field("rocket", "no node: Teflon needs a kernel with accel nodes");
	else if (!read_attribute(PARAMETERS, "rocket_node").size)
		print_field("rocket", "no node: this module was built without it");
	else
		print_field("rocket", "no node for its programs; 'salvo-takeover on' adds one");
}

static void print_presence(const char *directory)
{
	const struct attribute number = read_attribute_line(directory, "dev");
	const bool chained = *read_attribute(PARAMETERS, "rocket_linked").data == 'Y' &&
			     *read_attribute(PARAMETERS, "dispatch").data == 'l';
	const char *name = strrchr(directory, '/') + 1;
	char node[64];

	snprintf(node, sizeof(node), "/dev/%s/%s", *name == 'a' ? "accel" : "dri", name);
	print_field("rocket", "its programs use %s, with %s", node,
		    chained ? "their tasks chained" : "a kick for each task");
	if (!is_node(node, number.data))
		print_field("", "That is not available here. A container needs --device %s", node);
	if (*name != 'a')
		print_field("", "Teflon cannot find it, because this kernel has no accel nodes.");
	if (strcmp(name, "accel0") != 0)
		print_field("", "ggml-rocket needs ROCKET_DEV=%s", node);
	print_refusals(number.data);
}

void print_rocket_node(void)
{
	glob_t nodes;

	if (glob(NODES, GLOB_BRACE, NULL, &nodes)) {
		print_absence();
		return;
	}
	print_presence(nodes.gl_pathv[0]);
	globfree(&nodes);
}
