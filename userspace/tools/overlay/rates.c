// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "rail.h"
#include "rates.h"
#include "trip.h"

#define HZ_PER_MHZ	1000000
#define BASE_MHZ	200
#define STEP_MHZ	100
#define TOP_MHZ		1000
/* What Rockchip's kernel allows every grade, at any temperature, and the voltage for it. */
#define SAFE_MHZ	800
#define SAFE_UV		750000U
#define CEILING_UV	850000U

struct range {
	u32 min_uv, max_uv;
};

struct limit {
	u32 mhz;
	const char *reason;
};

static bool is_lower_grade(enum chip chip)
{
	return chip == CHIP_RK3588J || chip == CHIP_RK3588M;
}

/* What Rockchip's kernel gives its worst chips of that grade. */
static u32 needed_uv(enum chip chip, u32 mhz)
{
	if (mhz >= SAFE_MHZ)
		return SAFE_UV + (mhz - SAFE_MHZ) / STEP_MHZ * 50000;
	return chip == CHIP_RK3588 ? 700000 : SAFE_UV;
}

static struct range range_of(const void *tree, int rail)
{
	return (struct range){
		tree_cell(tree, rail, "regulator-min-microvolt", 0),
		min(tree_cell(tree, rail, "regulator-max-microvolt", 0), CEILING_UV),
	};
}

static bool can_reach(struct range range, u32 microvolts)
{
	return range.min_uv && max(range.min_uv, microvolts) <= range.max_uv;
}

static void lower(struct limit *limit, bool condition, u32 mhz, const char *reason)
{
	if (condition && mhz < limit->mhz)
		*limit = (struct limit){ mhz, reason };
}

static struct limit find_limit(const struct draft *draft, enum chip chip)
{
	const void *tree = draft->tree;
	const struct range range = range_of(tree, draft->rail);
	const bool two_rails = draft->sram_rail != draft->rail;
	const int zone = find_npu_zone(tree);
	struct limit limit = { TOP_MHZ, NULL };

	if (draft->rail < 0)
		return (struct limit){ BASE_MHZ, "the tree does not describe the NPU's rail" };
	if (find_other_consumer(draft, draft->rail) >= 0 ||
	    tree_has(tree, draft->rail, "regulator-coupled-with"))
		return (struct limit){ BASE_MHZ, "the NPU's rail also serves something else" };
	lower(&limit, zone < 0, BASE_MHZ, "the tree has no thermal zone for the NPU");
	lower(&limit, two_rails && !can_reach(range_of(tree, draft->sram_rail), SAFE_UV), BASE_MHZ,
	      "the rail of the NPU's SRAM cannot be set to 750 mV");
	for (u32 mhz = TOP_MHZ; mhz > BASE_MHZ; mhz -= STEP_MHZ)
		lower(&limit, !can_reach(range, needed_uv(chip, mhz)), mhz - STEP_MHZ,
		      "the rail's limits allow no more");
	lower(&limit, is_lower_grade(chip), SAFE_MHZ, "this grade of chip allows no more");
	lower(&limit, chip != CHIP_RK3588, SAFE_MHZ, "the chip's grade is not known");
	lower(&limit, two_rails, SAFE_MHZ, "the SRAM has its own rail, which stays at 750 mV");
	lower(&limit, !zone_has_sensor(tree, zone), SAFE_MHZ, "the temperature sensor is disabled");
	return limit;
}

static void add_table(struct draft *draft, enum chip chip, u32 top_mhz)
{
	struct patch *patch = &draft->patch;
	const struct place table = place_below(patch, place_of(0), "opp-table-salvo");
	const struct range range = range_of(draft->tree, draft->rail);
	char name[32];

	patch_set_string(patch, table, "compatible", "operating-points-v2");
	patch_set(patch, table, "opp-shared", "", 0);
	for (u32 mhz = BASE_MHZ; mhz <= top_mhz; mhz += STEP_MHZ) {
		const u32 microvolts = max(needed_uv(chip, mhz), range.min_uv);
		struct place point;

		snprintf(name, sizeof(name), "opp-%u", mhz * HZ_PER_MHZ);
		point = place_below(patch, table, name);
		patch_add_cell(patch, point, "opp-hz", 0);
		patch_add_cell(patch, point, "opp-hz", mhz * HZ_PER_MHZ);
		patch_add_cell(patch, point, "opp-microvolt", microvolts);
		patch_add_cell(patch, point, "opp-microvolt", microvolts);
		patch_add_cell(patch, point, "opp-microvolt", range.max_uv);
	}
	for (int i = 0; i < CORES; i++)
		patch_add_phandle(patch, draft->cores[i], "operating-points-v2", table);

	/* The driver scales one rail. The SRAM's must not be below it. */
	if (draft->sram_rail != draft->rail &&
	    range_of(draft->tree, draft->sram_rail).min_uv < SAFE_UV)
		patch_add_cell(patch, place_of(draft->sram_rail), "regulator-min-microvolt",
			       SAFE_UV);
	draft->plan->changes |= ADDS_RATES;
}

/* A table that the board or an earlier overlay brought stays, but for what the chip cannot do. */
static void trim_table(struct draft *draft, enum chip chip, int table)
{
	u32 top_mhz = 0;
	int point;

	fdt_for_each_subnode(point, draft->tree, table) {
		const u32 mhz = tree_cell(draft->tree, point, "opp-hz", 1) / HZ_PER_MHZ;

		if (!tree_is_enabled(draft->tree, point))
			continue;
		if (is_lower_grade(chip) && mhz > SAFE_MHZ) {
			patch_set_string(&draft->patch, place_of(point), "status", "disabled");
			draft->plan->changes |= REMOVES_RATES;
		} else {
			top_mhz = max(top_mhz, mhz);
		}
	}
	draft_say(draft->plan->rates, "the tree's own, up to %u MHz%s", top_mhz,
		  draft->plan->changes & REMOVES_RATES ? ", less those above this grade's" : "");
}

void provide_rates(struct draft *draft, enum chip chip)
{
	const int table = tree_follow(draft->tree, draft->cores[0].node, "operating-points-v2", 0);
	const struct limit limit = find_limit(draft, chip);

	if (table < 0 && limit.mhz == BASE_MHZ) {
		draft_say(draft->plan->rates, "only %u MHz: %s", BASE_MHZ, limit.reason);
		return;
	}
	if (table >= 0) {
		trim_table(draft, chip, table);
	} else {
		add_table(draft, chip, limit.mhz);
		draft_say(draft->plan->rates, "%u to %u MHz%s%s", BASE_MHZ, limit.mhz,
			  limit.reason ? ": " : "", limit.reason ?: "");
	}
	provide_trip(draft);
}
