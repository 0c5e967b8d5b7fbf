// SPDX-License-Identifier: MIT
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "survey.h"
#include "sysfs.h"
#include "tools/common/alloc.h"

#define PLATFORM	"/sys/bus/platform"
#define NPU_DEVICE	PLATFORM "/devices/salvo-npu"

static void keep_line(char text[SURVEY_TEXT], const char *line)
{
	snprintf(text, SURVEY_TEXT, "%.*s", (int)strcspn(line, "\n"), line);
}

static bool is_compatible(const char *node, const char *prefix)
{
	const struct attribute list = read_attribute(node, "compatible");

	for (const char *name = list.data; name < list.data + list.size; name += strlen(name) + 1)
		if (!strncmp(name, prefix, strlen(prefix)))
			return true;
	return false;
}

static bool is_enabled(const char *node)
{
	const struct attribute status = read_attribute(node, "status");

	return !status.size || !strcmp(status.data, "okay") || !strcmp(status.data, "ok");
}

/* The name of the driver that holds the device of a node "NAME@ADDRESS", or "". */
static void find_driver(const char *node, char device[SURVEY_TEXT], char driver[SURVEY_TEXT])
{
	const char *name = basename(node), *address = strchr(name, '@');
	char *link, *target;

	snprintf(device, SURVEY_TEXT, "%s.%.*s", address ? address + 1 : "",
		 (int)strcspn(name, "@"), name);
	link = xasprintf(PLATFORM "/devices/%s/driver", device);
	target = realpath(link, NULL);
	keep_line(driver, target ? basename(target) : "");
	free(target);
	free(link);
}

static const char *find_iommu(const glob_t *nodes, const char *core)
{
	const struct attribute iommus = read_attribute(core, "iommus");

	for (size_t i = 0; iommus.size && i < nodes->gl_pathc; i++) {
		const struct attribute phandle = read_attribute(nodes->gl_pathv[i], "phandle");

		if (phandle.size && !memcmp(phandle.data, iommus.data, sizeof(u32)))
			return nodes->gl_pathv[i];
	}
	return NULL;
}

static void survey_core(struct survey *survey, const glob_t *nodes, const char *core)
{
	char device[SURVEY_TEXT], driver[SURVEY_TEXT];
	const char *iommu = find_iommu(nodes, core);

	survey->core_nodes++;
	if (!is_enabled(core) || !iommu || !is_enabled(iommu))
		return;
	survey->enabled_cores++;
	survey->opp_table |= read_attribute(core, "operating-points-v2").size != 0;

	find_driver(core, device, driver);
	if (!*driver)
		keep_line(survey->unbound_core, device);
	else if (strcmp(driver, "salvo") != 0)
		keep_line(survey->other_driver, driver);
	find_driver(iommu, device, driver);
	if (!*driver)
		keep_line(survey->unbound_iommu, device);
}

static void survey_vendor_node(struct survey *survey, const char *node)
{
	char device[SURVEY_TEXT], driver[SURVEY_TEXT];

	survey->vendor_node = true;
	find_driver(node, device, driver);
	if (*driver)
		keep_line(survey->other_driver, driver);
}

static void survey_device_tree(struct survey *survey)
{
	glob_t nodes;

	/* The RK3582 and RK3583 are the same die. */
	survey->rk3588 = is_compatible(DEVICE_TREE, "rockchip,rk358");
	if (glob(DEVICE_TREE "/{,soc*/}*@*", GLOB_BRACE, NULL, &nodes))
		return;
	for (size_t i = 0; i < nodes.gl_pathc; i++) {
		if (is_compatible(nodes.gl_pathv[i], "rockchip,rk3588-rknn-core"))
			survey_core(survey, &nodes, nodes.gl_pathv[i]);
		else if (is_compatible(nodes.gl_pathv[i], "rockchip,rk3588-rknpu"))
			survey_vendor_node(survey, nodes.gl_pathv[i]);
	}
	globfree(&nodes);
}

/* Whether one of the lists that come with the running kernel's modules contains @text. */
static bool kernel_lists(const char *list, const char *text)
{
	struct utsname kernel = { 0 };
	char *path;
	bool found;

	uname(&kernel);
	path = xasprintf("/lib/modules/%s/modules.%s", kernel.release, list);
	found = file_mentions(path, text);
	free(path);
	return found;
}

/* Without the lists, as in a container, nothing is known to be missing. */
static bool kernel_lacks(const char *module)
{
	return kernel_lists("builtin", ".ko") && kernel_lists("dep", ".ko") &&
	       !kernel_lists("builtin", module) && !kernel_lists("dep", module);
}

static void survey_node(struct survey *survey)
{
	const char *name;
	glob_t minors;

	if (glob(NPU_DEVICE "/{accel/accel,drm/renderD}*", GLOB_BRACE, NULL, &minors))
		return;
	name = basename(minors.gl_pathv[0]);
	snprintf(survey->node, SURVEY_TEXT, "/dev/%s/%s", *name == 'a' ? "accel" : "dri", name);
	keep_line(survey->node_number, read_attribute(minors.gl_pathv[0], "dev").data);
	globfree(&minors);
}

static void survey_scaling(struct survey *survey)
{
	keep_line(survey->devfreq, find_npu_devfreq().data);
	if (!*survey->devfreq)
		return;
	keep_line(survey->governor, read_attribute(survey->devfreq, "governor").data);
	survey->highest_mhz = read_attribute_number(survey->devfreq, "max_freq") / 1000000;
}

void survey_board(struct survey *survey)
{
	*survey = (struct survey){
		.has_sysfs = !access("/sys/bus", F_OK),
		.module_loaded = !access(PLATFORM "/drivers/salvo", F_OK),
		.module_installed = kernel_lists("dep", "/salvo.ko"),
		.lacks_shmem_helper = kernel_lacks("drm_shmem_helper.ko"),
	};
	survey_device_tree(survey);
	survey_node(survey);
	survey_scaling(survey);
}
