// SPDX-License-Identifier: MIT
#include "chip.h"

/* The A76s of an RK3588 reach 2.2 to 2.4 GHz. Those of the other grades stay below. */
#define FULL_GRADE_CPU_HZ 2200000000U

static bool board_mentions(const void *tree, const char *text)
{
	return tree_mentions(tree, 0, "compatible", text) || tree_mentions(tree, 0, "model", text);
}

static enum chip chip_from_names(const void *tree)
{
	if (board_mentions(tree, "rk3582") || board_mentions(tree, "rk3583"))
		return CHIP_RK3582;
	if (board_mentions(tree, "3588j"))
		return CHIP_RK3588J;
	return board_mentions(tree, "3588m") ? CHIP_RK3588M : CHIP_UNKNOWN;
}

/* Mainline's trees name no grade, but give each its own rates. The vendor's list them all. */
static enum chip chip_from_cpu_rates(const void *tree)
{
	const int cpus = fdt_path_offset(tree, "/cpus");
	u32 top_hz = 0;
	int cpu, point;

	if (cpus < 0)
		return CHIP_UNKNOWN;
	fdt_for_each_subnode(cpu, tree, cpus) {
		const int table = tree_follow(tree, cpu, "operating-points-v2", 0);

		if (table < 0 || fdt_node_check_compatible(tree, cpu, "arm,cortex-a76"))
			continue;
		fdt_for_each_subnode(point, tree, table) {
			if (tree_has(tree, point, "opp-supported-hw"))
				return CHIP_UNKNOWN;
			top_hz = max(top_hz, tree_cell(tree, point, "opp-hz", 1));
		}
	}
	if (!top_hz)
		return CHIP_UNKNOWN;
	return top_hz >= FULL_GRADE_CPU_HZ ? CHIP_RK3588 : CHIP_RK3588J;
}

bool identify_chip(struct draft *draft, struct chip_evidence evidence, enum chip *chip)
{
	const struct {
		enum chip chip;
		const char *source;
	} clues[] = {
		{ evidence.fused, "its fuses" },
		{ chip_from_names(draft->tree), "the board's name" },
		{ evidence.stated, "--chip" },
		{ evidence.fused ? CHIP_UNKNOWN : chip_from_cpu_rates(draft->tree),
		  "the rates that the tree gives its CPUs" },
	};

	if (!tree_mentions(draft->tree, 0, "compatible", "rockchip,rk358"))
		return draft_refuse(draft, "the tree is not an RK3588's: it is for '%s'",
				    tree_string(draft->tree, 0, "compatible"));

	/* A lower grade wins, whoever says so: too low a clock harms nothing. */
	*chip = CHIP_UNKNOWN;
	draft_say(draft->plan->chip,
		  "an RK3588 of unknown grade; if it is no J or M, add --chip rk3588");
	for (size_t i = 0; i < ARRAY_SIZE(clues); i++) {
		if (clues[i].chip > *chip) {
			*chip = clues[i].chip;
			draft_say(draft->plan->chip, "%s, by %s", chip_name(*chip),
				  clues[i].source);
		}
	}
	return true;
}
