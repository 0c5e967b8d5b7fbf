/* SPDX-License-Identifier: MIT */
/* What sysfs says about the NPU. Nothing here needs root. */
#ifndef SALVO_SURVEY_H
#define SALVO_SURVEY_H

#include "kernel_shim.h"

#define SURVEY_TEXT 96

struct survey {
	bool has_sysfs;
	bool rk3588;
	/* Nodes in the device tree. An enabled core counts only if its IOMMU is enabled too. */
	u32 core_nodes;
	u32 enabled_cores;
	bool vendor_node;
	bool opp_table;
	/* The directory in sysfs through which the clock is scaled, and its settings. */
	char devfreq[SURVEY_TEXT];
	char governor[SURVEY_TEXT];
	u32 highest_mhz;
	/* The driver, other than salvo, that holds a core or the vendor's node. */
	char other_driver[SURVEY_TEXT];
	/* An enabled core, or its IOMMU, that no driver holds. */
	char unbound_core[SURVEY_TEXT];
	char unbound_iommu[SURVEY_TEXT];
	bool module_loaded;
	bool module_installed;
	/* The kernel was built without it, so that salvo cannot be built for that kernel. */
	bool lacks_shmem_helper;
	/* Where the registered device's node belongs, and its "MAJOR:MINOR". */
	char node[SURVEY_TEXT];
	char node_number[SURVEY_TEXT];
};

void survey_board(struct survey *survey);

#endif
