// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rocket_node.h"
#include "survey.h"
#include "tools/common/device.h"
#include "tools/common/options.h"
#include "tools/overlay/load.h"
#include "tools/overlay/plan.h"
#include "tuning.h"

#define BOOT_CLOCK_MHZ	200

#define problem(...)	print_field("problem", __VA_ARGS__)
#define mend(...)	print_field("mend", __VA_ARGS__)
#define more(...)	print_field("", __VA_ARGS__)

static const char usage[] =
	"usage: salvo doctor\n"
	"Say why the NPU is missing or slow, and how to mend that. It changes nothing.\n";

/* The overlay for the running tree, tried on a copy. It is empty on any other machine. */
static void try_overlay(const struct survey *survey, struct overlay_plan *plan)
{
	const struct chip_evidence evidence = { .fused = chip_from_fuses() };
	void *tree = survey->rk3588 ? load_running_tree() : NULL;

	*plan = (struct overlay_plan){ .refusal = "the running tree cannot be read" };
	if (tree && !overlay_plan_make(plan, tree, evidence))
		plan->changes = 0;
	free(tree);
}

static void mend_with_overlay(const struct overlay_plan *plan)
{
	if (*plan->refusal) {
		mend("No overlay is known to be safe: %s.", plan->refusal);
		return;
	}
	mend("salvo overlay -o salvo-npu.dtbo");
	more("That overlay applied to a copy of this tree. The command only writes the file,");
	more("and says how to install and undo it.");
}

/* These come first, because any other advice would lead to powering the NPU. */
static bool explain_hazard(const struct survey *survey, const struct overlay_plan *plan)
{
	/* salvo holds a rail that its nodes name. */
	const bool held = *survey->node && !(plan->changes & NAMES_RAIL);

	if (!survey->enabled_cores)
		return false;
	if (plan->changes & HOLDS_RAIL && !held)
		problem("Nothing keeps the NPU's rail on. Using the NPU then stops the SoC.");
	else if (plan->changes & REMOVES_RATES)
		problem("The device tree allows rates too high for this chip: %s.", plan->chip);
	else
		return false;
	mend_with_overlay(plan);
	return true;
}

static void explain_missing_rates(const struct overlay_plan *plan)
{
	problem("The device tree has no table of operating points for the NPU.");
	if (*plan->refusal || plan->changes & ADDS_RATES) {
		mend_with_overlay(plan);
		return;
	}
	mend("No overlay can add one. It allows %s.", plan->rates);
	more("A newer kernel's tree may describe more of this board.");
}

static void explain_slow_clock(const struct survey *survey, const struct overlay_plan *plan)
{
	if (!survey->enabled_cores) {
		problem("Without the NPU in /sys, a stuck clock looks like an idle one.");
		mend("In a container, run 'salvo doctor' on the host.");
		more("Under salvo-sim there is nothing to mend: the model's clock is fixed.");
	} else if (!survey->opp_table) {
		explain_missing_rates(plan);
	} else if (!*survey->devfreq) {
		problem("The driver could not use the device tree's operating points.");
		mend("sudo dmesg | grep 'not scaling'");
		more("It needs npu-supply in the nodes, and CONFIG_DEVFREQ_GOV_SIMPLE_ONDEMAND.");
	} else if (survey->highest_mhz <= BOOT_CLOCK_MHZ) {
		problem("A setting, or the temperature, caps the clock.");
		mend("echo 0 | sudo tee %s/max_freq", survey->devfreq);
	} else {
		problem("The governor %s does not follow the load.", survey->governor);
		mend("echo simple_ondemand | sudo tee %s/governor", survey->devfreq);
	}
}

static void judge_clock(struct salvo_device *device, const struct survey *survey,
			const struct overlay_plan *plan)
{
	const u32 mhz = clock_mhz(device);
	const bool rises = survey->highest_mhz > mhz &&
			   !strcmp(survey->governor, "simple_ondemand");

	if (rises)
		print_field("clock", "%u MHz, and up to %u under load", mhz, survey->highest_mhz);
	else
		print_field("clock", "%u MHz", mhz);
	print_tuning(stdout);
	if (explain_hazard(survey, plan)) {
		print_field("result", "the NPU opens, but is not safe to use yet");
		return;
	}
	if (rises || mhz > BOOT_CLOCK_MHZ) {
		print_field("result", "the NPU is ready");
		return;
	}
	print_field("result", "the NPU is ready, but its clock is left at %u MHz", BOOT_CLOCK_MHZ);
	explain_slow_clock(survey, plan);
}

static void explain_permission(const char *node)
{
	const struct group *group;
	struct stat info;

	problem("This user has no permission to open %s.", node);
	group = !stat(node, &info) && info.st_gid ? getgrgid(info.st_gid) : NULL;
	if (group && (info.st_mode & 0060) == 0060) {
		mend("sudo usermod -aG %s \"$USER\"", group->gr_name);
	} else {
		mend("sudo chgrp render %s && sudo chmod g+rw %s", node, node);
		more("sudo usermod -aG render \"$USER\"");
		more("salvo's udev rule does the first at every boot, once it is installed.");
	}
	more("Then log in again. A container needs --group-add with the node's group.");
}

/* The driver has registered its device. */
static void explain_node(const struct survey *survey, const char *failure)
{
	const char *chosen = getenv("SALVO_DEVICE");
	int file = open(survey->node, O_RDWR | O_CLOEXEC), error = file < 0 ? errno : 0;

	if (file >= 0)
		close(file);
	if (error == EACCES) {
		explain_permission(survey->node);
	} else if (error == ENOENT || error == EPERM) {
		problem("The driver is running, but its node %s (%s) is not available here.",
			survey->node, survey->node_number);
		mend("Start the container with --device %s", survey->node);
		more("Outside a container: sudo udevadm trigger --action=add");
	} else if (chosen && *chosen) {
		problem("SALVO_DEVICE is wrong: %s", failure);
		mend("unset SALVO_DEVICE");
	} else {
		problem("The driver is running, but %s", failure);
		mend("sudo modprobe -r salvo && sudo modprobe salvo");
	}
}

static void explain_device_tree(const struct survey *survey, const struct overlay_plan *plan)
{
	if (survey->core_nodes)
		problem("The NPU's nodes, or their IOMMUs', are disabled in the device tree.");
	else if (survey->vendor_node)
		problem("The device tree describes the NPU in the vendor's style, for rknpu.");
	else
		problem("The NPU's nodes are absent from the device tree.");
	mend_with_overlay(plan);
	if (survey->vendor_node && !*plan->refusal)
		more("Programs written for rknpu stop working while the overlay is in use.");
}

/* The option has no prompt: a kernel gets it along with a GPU driver from mainline. */
static void explain_kernel(void)
{
	problem("This kernel was built without CONFIG_DRM_GEM_SHMEM_HELPER, which salvo needs.");
	mend("Boot a kernel that has it: Debian's, Armbian's (mainline or vendor) or Radxa's.");
	more("Or build yours with CONFIG_DRM_PANFROST, which selects it.");
}

static void explain_binding(const struct survey *survey)
{
	if (*survey->other_driver) {
		problem("The NPU is bound to another driver, %s.", survey->other_driver);
		mend("sudo salvo-takeover on");
		if (!strcmp(survey->other_driver, "rocket"))
			more("Programs written for rocket keep working.");
		else
			more("Programs for %s stop working until 'sudo salvo-takeover off'.",
			     survey->other_driver);
	} else if (!survey->module_loaded) {
		problem("The module salvo is not loaded.");
		mend("sudo modprobe salvo");
		if (!survey->module_installed)
			more("This kernel lacks it: first install its headers and salvo-dkms.");
	} else if (*survey->unbound_iommu) {
		problem("The IOMMU %s has no driver.", survey->unbound_iommu);
		mend("Boot a kernel that has CONFIG_ROCKCHIP_IOMMU=y.");
	} else if (*survey->unbound_core) {
		problem("salvo is loaded, but waits for the core %s.", survey->unbound_core);
		mend("echo %s | sudo tee /sys/bus/platform/drivers/salvo/bind",
		     survey->unbound_core);
		more("If that fails, 'sudo dmesg' says what the core lacks.");
	} else {
		problem("salvo holds every core, but could not register the device.");
		mend("sudo dmesg | grep salvo");
	}
}

static void explain(const struct survey *survey, const struct overlay_plan *plan,
		    const char *failure, int error)
{
	if (explain_hazard(survey, plan))
		return;
	if (*survey->node) {
		explain_node(survey, failure);
	} else if (!survey->has_sysfs && error == EACCES) {
		problem("This user has no permission: %s", failure);
		mend("Start the container with --group-add and the node's group.");
	} else if (!survey->has_sysfs) {
		problem("There is no node, and no /sys to show why: %s", failure);
		mend("Run 'salvo doctor' on the host, and pass its node in with --device.");
	} else if (!survey->rk3588) {
		problem("This machine is not an RK3588.");
		mend("salvo-sim salvo run");
		more("That runs on a model of the NPU, and needs no board.");
	} else if (survey->lacks_shmem_helper && !survey->module_loaded) {
		explain_kernel();
	} else if (!survey->enabled_cores) {
		explain_device_tree(survey, plan);
	} else {
		explain_binding(survey);
	}
}

int doctor_command(int argc, char **argv)
{
	int status = parse_no_options(usage, argc, argv), error;
	struct salvo_device *device;
	struct overlay_plan plan;
	struct survey survey;

	if (status != OPTIONS_PARSED)
		return status;
	device = salvo_device_open(NULL);
	error = errno;
	survey_board(&survey);
	try_overlay(&survey, &plan);
	if (device) {
		print_device(device);
		if (*survey.node)
			print_rocket_node();
		judge_clock(device, &survey, &plan);
	} else {
		explain(&survey, &plan, salvo_last_error(), error);
	}
	status = device ? STATUS_OK : STATUS_FAILED;
	overlay_plan_free(&plan);
	salvo_device_close(device);
	return status;
}
