// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "overlays/rk3588-npu-ids.h"
#include "wiring.h"

#define POWER_CONTROLLER	"rockchip,rk3588-power-controller"
#define SCMI_CLOCK_PROTOCOL	0x14

struct line_kind {
	const char *list, *names, *cells;
};

static const struct line_kind clock = { "clocks", "clock-names", "#clock-cells" };
static const struct line_kind reset = { "resets", "reset-names", "#reset-cells" };
static const struct line_kind domain = { "power-domains", "power-domain-names",
					 "#power-domain-cells" };

static bool provides(const void *tree, int node, const struct line_kind *kind)
{
	return tree_is_enabled(tree, node) && tree_cell(tree, node, kind->cells, 0) == 1;
}

/* @core is part of the name unless it is negative. */
static bool take_vendor_line(struct draft *draft, const struct line_kind *kind, const char *stem,
			     int core, struct line *line)
{
	const void *tree = draft->tree;
	const int node = draft->vendor_node;
	char name[16];
	int index;

	snprintf(name, sizeof(name), core < 0 ? "%s" : "%s%d", stem, core);
	index = fdt_stringlist_search(tree, node, kind->names, name);
	if (index >= 0 && (int)tree_cell_count(tree, node, kind->list) ==
			  2 * fdt_stringlist_count(tree, node, kind->names)) {
		line->provider = tree_follow(tree, node, kind->list, 2 * index);
		line->id = tree_cell(tree, node, kind->list, 2 * index + 1);
		if (provides(tree, line->provider, kind))
			return true;
	}
	return draft_refuse(draft, "the vendor's node %s has no usable '%s' among its %s",
			    tree_path(tree, node).text, name, kind->list);
}

static bool take_vendor_wiring(struct draft *draft, struct wiring *wiring)
{
	for (int i = 0; i < CORES; i++)
		if (!take_vendor_line(draft, &clock, "aclk", i, &wiring->cores[i].aclk) ||
		    !take_vendor_line(draft, &clock, "hclk", i, &wiring->cores[i].hclk) ||
		    !take_vendor_line(draft, &reset, "srst_a", i, &wiring->cores[i].reset_a) ||
		    !take_vendor_line(draft, &reset, "srst_h", i, &wiring->cores[i].reset_h) ||
		    !take_vendor_line(draft, &domain, "npu", i, &wiring->cores[i].domain))
			return false;
	return take_vendor_line(draft, &clock, "clk_npu", -1, &wiring->npu_clock) &&
	       take_vendor_line(draft, &clock, "pclk", -1, &wiring->pclk);
}

static int find_provider(const void *tree, const char *compatible, const char *label)
{
	const int node = fdt_node_offset_by_compatible(tree, -1, compatible);

	return node >= 0 ? node : tree_find_label(tree, label);
}

static int find_firmware_clock(const void *tree)
{
	const int firmware = fdt_node_offset_by_compatible(tree, -1, "arm,scmi-smc");
	int protocol;

	if (firmware < 0)
		return tree_find_label(tree, "scmi_clk");
	fdt_for_each_subnode(protocol, tree, firmware)
		if (tree_cell(tree, protocol, "reg", 0) == SCMI_CLOCK_PROTOCOL)
			return protocol;
	return NO_NODE;
}

int find_power_domain(const void *tree, u32 id)
{
	int node = fdt_node_offset_by_compatible(tree, -1, POWER_CONTROLLER), depth = 0;

	while (node >= 0 && (node = fdt_next_node(tree, node, &depth)) >= 0 && depth > 0)
		if (tree_cell(tree, node, "reg", 0) == id)
			return node;
	return NO_NODE;
}

/* The NPU's domain lists the bus clock that the cores share, and so shows whose numbers apply. */
static bool has_mainline_numbers(const void *tree)
{
	const int top = find_power_domain(tree, RK3588_PD_NPUTOP);

	for (u32 i = 1; i < tree_cell_count(tree, top, "clocks"); i += 2)
		if (tree_cell(tree, top, "clocks", i) == PCLK_NPU_ROOT)
			return true;
	return fdt_node_offset_by_compatible(tree, -1, POWER_CONTROLLER) < 0;
}

static bool take_mainline_wiring(struct draft *draft, struct wiring *wiring)
{
	static const struct {
		u32 aclk, hclk, reset_a, reset_h, domain;
	} ids[CORES] = {
		{ ACLK_NPU0, HCLK_NPU0, SRST_A_RKNN0, SRST_H_RKNN0, RK3588_PD_NPUTOP },
		{ ACLK_NPU1, HCLK_NPU1, SRST_A_RKNN1, SRST_H_RKNN1, RK3588_PD_NPU1 },
		{ ACLK_NPU2, HCLK_NPU2, SRST_A_RKNN2, SRST_H_RKNN2, RK3588_PD_NPU2 },
	};
	const void *tree = draft->tree;
	const int cru = find_provider(tree, "rockchip,rk3588-cru", "cru");
	const int power = find_provider(tree, POWER_CONTROLLER, "power");
	const int firmware = find_firmware_clock(tree);

	if (!provides(tree, cru, &clock) || !provides(tree, cru, &reset))
		return draft_refuse(draft, "the tree has no usable clock and reset unit (CRU)");
	if (!provides(tree, power, &domain))
		return draft_refuse(draft, "the tree has no usable power controller");
	if (!provides(tree, firmware, &clock))
		return draft_refuse(draft, "the tree lacks the firmware's clocks (SCMI)");
	if (!has_mainline_numbers(tree))
		return draft_refuse(draft, "the NPU's power domain is missing, or %s",
				    "does not number its clocks as mainline does");

	for (int i = 0; i < CORES; i++) {
		wiring->cores[i].aclk = (struct line){ cru, ids[i].aclk };
		wiring->cores[i].hclk = (struct line){ cru, ids[i].hclk };
		wiring->cores[i].reset_a = (struct line){ cru, ids[i].reset_a };
		wiring->cores[i].reset_h = (struct line){ cru, ids[i].reset_h };
		wiring->cores[i].domain = (struct line){ power, ids[i].domain };
	}
	wiring->npu_clock = (struct line){ firmware, SCMI_CLK_NPU };
	wiring->pclk = (struct line){ cru, PCLK_NPU_ROOT };
	return true;
}

bool find_wiring(struct draft *draft, struct wiring *wiring)
{
	const void *tree = draft->tree;
	const int gic = tree_follow(tree, 0, "interrupt-parent", 0);

	if (fdt_address_cells(tree, 0) != 2 || fdt_size_cells(tree, 0) != 2)
		return draft_refuse(draft, "the tree's root does not use 64-bit addresses");
	wiring->interrupt_cells = tree_cell(tree, gic, "#interrupt-cells", 0);
	if (fdt_node_check_compatible(tree, gic, "arm,gic-v3") || wiring->interrupt_cells < 3 ||
	    wiring->interrupt_cells > 4)
		return draft_refuse(draft, "the tree's interrupt-parent is not a usable GICv3");
	return draft->vendor_node >= 0 ? take_vendor_wiring(draft, wiring) :
					 take_mainline_wiring(draft, wiring);
}
