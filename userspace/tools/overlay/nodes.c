// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "nodes.h"
#include "wiring.h"

#define CORE_COMPATIBLE		"rockchip,rk3588-rknn-core"
#define VENDOR_COMPATIBLE	"rockchip,rk3588-rknpu"

#define CORE_BASE(core)		(0xfdab0000U + 0x10000U * (core))
#define WINDOW_SIZE		0x1000
#define CNA_WINDOW		0x1000
#define CORE_WINDOW		0x3000
/* Only core 0 has the first bank. */
#define MMU_FIRST_BANK		0x9000
#define MMU_BANK		0xa000
#define MMU_BANK_SIZE		0x100
#define FIRST_SPI		110
#define LEVEL_HIGH		4
#define BOOT_HZ			200000000

static void add_window(struct patch *patch, struct place at, u32 address, u32 size)
{
	const u32 cells[] = { 0, address, 0, size };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		patch_add_cell(patch, at, "reg", cells[i]);
}

static void add_line(struct patch *patch, struct place at, const char *name, struct line line)
{
	patch_add_phandle(patch, at, name, place_of(line.provider));
	patch_add_cell(patch, at, name, line.id);
}

/* What a core and its IOMMU share. */
static void connect(struct patch *patch, struct place at, const struct wiring *wiring, int core)
{
	const u32 interrupt[] = { 0, FIRST_SPI + core, LEVEL_HIGH, 0 };

	for (u32 i = 0; i < wiring->interrupt_cells && i < ARRAY_SIZE(interrupt); i++)
		patch_add_cell(patch, at, "interrupts", interrupt[i]);
	add_line(patch, at, "clocks", wiring->cores[core].aclk);
	add_line(patch, at, "clocks", wiring->cores[core].hclk);
	add_line(patch, at, "power-domains", wiring->cores[core].domain);
	patch_set_string(patch, at, "status", "okay");
}

/* An overlay cannot delete the vendor's nodes, which have two of the usual names. */
static struct place new_node(struct patch *patch, const char *usual, const char *spare, u32 address)
{
	struct place place;
	char name[32];

	snprintf(name, sizeof(name), "%s@%x", usual, address);
	place = place_below(patch, place_of(0), name);
	snprintf(name, sizeof(name), "%s@%x", spare, address);
	return place.node < 0 ? place : place_below(patch, place_of(0), name);
}

static struct place add_iommu(struct patch *patch, const struct wiring *wiring, int core)
{
	const u32 base = CORE_BASE(core);
	const struct place at = new_node(patch, "iommu", "npu-iommu",
					 base + (core ? MMU_BANK : MMU_FIRST_BANK));

	patch_set_strings(patch, at, "compatible", "rockchip,rk3588-iommu\0rockchip,rk3568-iommu");
	if (!core)
		add_window(patch, at, base + MMU_FIRST_BANK, MMU_BANK_SIZE);
	add_window(patch, at, base + MMU_BANK, MMU_BANK_SIZE);
	connect(patch, at, wiring, core);
	patch_set_strings(patch, at, "clock-names", "aclk\0iface");
	patch_add_cell(patch, at, "#iommu-cells", 0);
	return at;
}

static struct place add_core(struct patch *patch, const struct wiring *wiring, int core)
{
	const u32 base = CORE_BASE(core);
	const struct place at = new_node(patch, "npu", "npu-core", base);

	patch_set_string(patch, at, "compatible", CORE_COMPATIBLE);
	add_window(patch, at, base, WINDOW_SIZE);
	add_window(patch, at, base + CNA_WINDOW, WINDOW_SIZE);
	add_window(patch, at, base + CORE_WINDOW, WINDOW_SIZE);
	patch_set_strings(patch, at, "reg-names", "pc\0cna\0core");
	connect(patch, at, wiring, core);
	add_line(patch, at, "clocks", wiring->npu_clock);
	add_line(patch, at, "clocks", wiring->pclk);
	patch_set_strings(patch, at, "clock-names", "aclk\0hclk\0npu\0pclk");
	add_line(patch, at, "assigned-clocks", wiring->npu_clock);
	patch_add_cell(patch, at, "assigned-clock-rates", BOOT_HZ);
	add_line(patch, at, "resets", wiring->cores[core].reset_a);
	add_line(patch, at, "resets", wiring->cores[core].reset_h);
	patch_set_strings(patch, at, "reset-names", "srst_a\0srst_h");
	patch_add_phandle(patch, at, "iommus", add_iommu(patch, wiring, core));
	return at;
}

static bool add_nodes(struct draft *draft)
{
	struct wiring wiring;

	if (!find_wiring(draft, &wiring))
		return false;
	for (int i = 0; i < CORES; i++)
		draft->cores[i] = add_core(&draft->patch, &wiring, i);
	draft->plan->changes |= CHANGES_NODES;
	draft_say(draft->plan->nodes, "adds three cores and their IOMMUs%s",
		  draft->vendor_node >= 0 ? ", in place of the vendor's nodes" : "");
	return true;
}

static void set_enabled(struct draft *draft, int node, bool enabled)
{
	if (node < 0 || tree_is_enabled(draft->tree, node) == enabled)
		return;
	patch_set_string(&draft->patch, place_of(node), "status", enabled ? "okay" : "disabled");
	draft->plan->changes |= CHANGES_NODES;
}

/* Every provider that the binding uses takes one argument. */
static bool lists_lines(const void *tree, int node, const char *list, const char *cells, u32 count)
{
	for (u32 i = 0; i < count; i++)
		if (tree_cell(tree, tree_follow(tree, node, list, 2 * i), cells, 0) != 1)
			return false;
	return tree_cell_count(tree, node, list) == 2 * count;
}

/* The property that is missing or wrong, or NULL. */
static const char *find_flaw(const void *tree, int node, bool is_core)
{
	if (!tree_has(tree, node, "interrupts"))
		return "interrupts";
	if (!lists_lines(tree, node, "clocks", "#clock-cells", is_core ? 4 : 2))
		return "clocks";
	if (!lists_lines(tree, node, "power-domains", "#power-domain-cells", 1))
		return "power-domains";
	if (!is_core)
		return NULL;
	if (!lists_lines(tree, node, "resets", "#reset-cells", 2))
		return "resets";
	return tree_has(tree, tree_follow(tree, node, "iommus", 0), "#iommu-cells") ? NULL :
										      "iommus";
}

static bool enable_node(struct draft *draft, int node, bool is_core)
{
	const char *status = tree_string(draft->tree, node, "status");
	const char *flaw = find_flaw(draft->tree, node, is_core);
	const struct node_path path = tree_path(draft->tree, node);

	if (flaw)
		return draft_refuse(draft, "%s has no usable '%s'", path.text, flaw);
	/* Firmware marks what it finds broken, or keeps for itself. */
	if (!tree_is_enabled(draft->tree, node) && strcmp(status, "disabled") != 0)
		return draft_refuse(draft, "%s has the status '%s'", path.text, status);
	set_enabled(draft, node, true);
	return true;
}

static bool enable_nodes(struct draft *draft)
{
	const void *tree = draft->tree;
	int enabled = 0;

	for (int i = 0; i < CORES; i++) {
		const int core = draft->cores[i].node;

		if (core < 0)
			return draft_refuse(draft, "the tree has other cores, but not core %d", i);
		if (!enable_node(draft, core, true) ||
		    !enable_node(draft, tree_follow(tree, core, "iommus", 0), false))
			return false;
		enabled += tree_is_enabled(tree, core);
	}
	if (enabled && enabled < CORES)
		return draft_refuse(draft, "the tree enables only %d of the %d cores, so %s",
				    enabled, CORES, "the others may be fused off");
	draft_say(draft->plan->nodes, "%s", draft->plan->changes & CHANGES_NODES ?
		  "enables three cores and their IOMMUs" : "three cores are enabled already");
	return true;
}

/* Returns whether the tree has any. */
static bool find_cores(struct draft *draft)
{
	bool found = false;

	for (int i = 0; i < CORES; i++)
		draft->cores[i] = place_of(NO_NODE);
	for_each_node(node, draft->tree) {
		if (fdt_node_check_compatible(draft->tree, node, CORE_COMPATIBLE))
			continue;
		found = true;
		for (int i = 0; i < CORES; i++)
			if (tree_cell(draft->tree, node, "reg", 1) == CORE_BASE(i))
				draft->cores[i] = place_of(node);
	}
	return found;
}

/* Some trees describe the NPU for a driver that is neither mainline's nor the vendor's. */
static int find_foreign_node(const struct draft *draft)
{
	int node;

	fdt_for_each_subnode(node, draft->tree, 0) {
		const u32 address = tree_cell(draft->tree, node, "reg", 1);

		if (address >= CORE_BASE(0) && address < CORE_BASE(CORES) &&
		    !tree_cell(draft->tree, node, "reg", 0))
			return node;
	}
	return NO_NODE;
}

bool provide_nodes(struct draft *draft, enum chip chip)
{
	const void *tree = draft->tree;
	const bool described = find_cores(draft);
	const int foreign = find_foreign_node(draft);

	draft->vendor_node = fdt_node_offset_by_compatible(tree, -1, VENDOR_COMPATIBLE);
	if (!described && draft->vendor_node < 0 && foreign >= 0)
		return draft_refuse(draft, "%s is at the NPU's address, in an unknown form ('%s')",
				    tree_path(tree, foreign).text,
				    tree_string(tree, foreign, "compatible"));
	if (!(described ? enable_nodes(draft) : add_nodes(draft)))
		return false;
	set_enabled(draft, draft->vendor_node, false);
	set_enabled(draft, tree_follow(tree, draft->vendor_node, "iommus", 0), false);

	if (chip == CHIP_RK3582 && draft->plan->changes & CHANGES_NODES)
		return draft_refuse(draft, "an %s may have NPU cores fused off, and %s",
				    chip_name(chip), "the tree does not say which");
	return true;
}
