// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <string.h>

#include "overlays/rk3588-npu-ids.h"
#include "rail.h"
#include "wiring.h"

/* The parent of all the NPU's domains. From Linux 6.15 it may switch the rail itself. */
static int npu_domain(const void *tree)
{
	return find_power_domain(tree, RK3588_PD_NPUTOP - 1);
}

/* As a word: "vdd_npu_s0" has "npu", and "vcc_input" has not. */
static bool has_word(const char *name, const char *word)
{
	for (const char *at = name; (at = strcasestr(at, word)); at++)
		if (at == name || !isalpha((unsigned char)at[-1]))
			return true;
	return false;
}

/* Most boards refer to the rail nowhere, so that only its name shows what it feeds. */
static bool find_by_name(struct draft *draft, bool for_sram, int *rail)
{
	for_each_node(node, draft->tree) {
		const char *name = tree_string(draft->tree, node, "regulator-name");

		if (!has_word(name, "npu") ||
		    (has_word(name, "mem") || has_word(name, "sram")) != for_sram)
			continue;
		if (tree_is_enabled(draft->tree, *rail) && tree_is_enabled(draft->tree, node))
			return draft_refuse(draft, "either of %s and %s could be the NPU's rail",
					    tree_path(draft->tree, *rail).text,
					    tree_path(draft->tree, node).text);
		if (!tree_is_enabled(draft->tree, *rail))
			*rail = node;
	}
	return true;
}

static bool find_by_reference(struct draft *draft, int consumer, const char *supply, int *rail)
{
	const int node = tree_follow(draft->tree, consumer, supply, 0);

	if (!tree_has(draft->tree, consumer, supply))
		return true;
	if (node < 0)
		return draft_refuse(draft, "the %s of %s refers to no node", supply,
				    tree_path(draft->tree, consumer).text);
	if (*rail >= 0 && *rail != node)
		return draft_refuse(draft, "the tree gives the NPU two rails, %s and %s",
				    tree_path(draft->tree, *rail).text,
				    tree_path(draft->tree, node).text);
	*rail = node;
	return true;
}

static bool find_rails(struct draft *draft)
{
	int *rail = &draft->rail, *sram = &draft->sram_rail;

	*rail = NO_NODE;
	*sram = NO_NODE;
	for (int i = 0; i < CORES; i++)
		if (!find_by_reference(draft, draft->cores[i].node, "npu-supply", rail) ||
		    !find_by_reference(draft, draft->cores[i].node, "sram-supply", sram))
			return false;
	if (!find_by_reference(draft, draft->vendor_node, "rknpu-supply", rail) ||
	    !find_by_reference(draft, draft->vendor_node, "mem-supply", sram) ||
	    !find_by_reference(draft, npu_domain(draft->tree), "domain-supply", rail))
		return false;
	if ((*rail < 0 && !find_by_name(draft, false, rail)) ||
	    (*sram < 0 && !find_by_name(draft, true, sram)))
		return false;
	if (*sram < 0)
		*sram = *rail;
	return true;
}

/* A supply of the cores is not enough: their IOMMUs power the domain before any driver loads. */
static bool hold(struct draft *draft, int rail)
{
	const void *tree = draft->tree;

	if (rail < 0)
		return true;
	if (!tree_is_enabled(tree, rail))
		return draft_refuse(draft, "the NPU's rail %s, or its bus, is disabled, so %s",
				    tree_path(tree, rail).text, "nothing shows that it is on");
	if (tree_has(tree, rail, "regulator-always-on") ||
	    rail == tree_follow(tree, npu_domain(tree), "domain-supply", 0))
		return true;
	patch_set(&draft->patch, place_of(rail), "regulator-always-on", "", 0);
	draft->plan->changes |= HOLDS_RAIL;
	return true;
}

static void name_supply(struct draft *draft, struct place core, const char *supply, int rail)
{
	if (rail < 0 || tree_has(draft->tree, core.node, supply))
		return;
	patch_add_phandle(&draft->patch, core, supply, place_of(rail));
	draft->plan->changes |= NAMES_RAIL;
}

bool hold_rails(struct draft *draft)
{
	if (!find_rails(draft) || !hold(draft, draft->rail) || !hold(draft, draft->sram_rail))
		return false;
	for (int i = 0; i < CORES; i++) {
		name_supply(draft, draft->cores[i], "npu-supply", draft->rail);
		name_supply(draft, draft->cores[i], "sram-supply", draft->sram_rail);
	}

	if (draft->rail < 0)
		draft_say(draft->plan->rail,
			  "not in the tree, so the kernel leaves it as at power-on");
	else
		draft_say(draft->plan->rail, "%s %s", tree_path(draft->tree, draft->rail).text,
			  draft->plan->changes & HOLDS_RAIL ?
			  "would be switched off, and is now held on" : "is held on already");
	return true;
}

static bool is_supplied_by(const void *tree, int node, u32 phandle)
{
	const char *name;
	int property;

	fdt_for_each_property_offset(property, tree, node) {
		const char *suffix = fdt_getprop_by_offset(tree, property, &name, NULL) ?
				     strrchr(name, '-') : NULL;

		if (suffix && !strcmp(suffix, "-supply") &&
		    tree_cell(tree, node, name, 0) == phandle)
			return true;
	}
	return false;
}

int find_other_consumer(const struct draft *draft, int rail)
{
	const u32 phandle = fdt_get_phandle(draft->tree, rail);
	const int domain = npu_domain(draft->tree);

	if (!phandle)
		return NO_NODE;
	for_each_node(node, draft->tree) {
		bool ours = node == domain || node == draft->vendor_node;

		for (int i = 0; i < CORES; i++)
			ours |= node == draft->cores[i].node;
		if (!ours && is_supplied_by(draft->tree, node, phandle) &&
		    tree_is_enabled(draft->tree, node))
			return node;
	}
	return NO_NODE;
}
