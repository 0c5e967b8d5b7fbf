// SPDX-License-Identifier: MIT
#include "trip.h"

/* Where Rockchip's kernel starts to limit the NPU, and mainline the CPUs and the GPU. */
#define TRIP_CELSIUS		85
#define HYSTERESIS_CELSIUS	2
#define POLLING_MS		100
#define NO_LIMIT		U32_MAX

int find_npu_zone(const void *tree)
{
	return fdt_path_offset(tree, "/thermal-zones/npu-thermal");
}

bool zone_has_sensor(const void *tree, int zone)
{
	return tree_is_enabled(tree, zone) &&
	       tree_is_enabled(tree, tree_follow(tree, zone, "thermal-sensors", 0));
}

/* The driver registers its one cooling device with core 0. */
static bool is_cooled(const struct draft *draft)
{
	const u32 core = fdt_get_phandle(draft->tree, draft->cores[0].node);

	for_each_node(map, draft->tree)
		for (u32 i = 0; core && i < tree_cell_count(draft->tree, map, "cooling-device");
		     i += 3)
			if (tree_cell(draft->tree, map, "cooling-device", i) == core)
				return true;
	return false;
}

static void add_trip(struct draft *draft, int zone_node)
{
	struct patch *patch = &draft->patch;
	const struct place zone = place_of(zone_node);
	const struct place trips = place_below(patch, zone, "trips");
	const struct place maps = place_below(patch, zone, "cooling-maps");
	const struct place trip = place_below(patch, trips, "npu-salvo");
	const struct place map = place_below(patch, maps, "map-salvo");

	if (!tree_cell(draft->tree, zone_node, "polling-delay-passive", 0))
		patch_add_cell(patch, zone, "polling-delay-passive", POLLING_MS);
	patch_add_cell(patch, trip, "temperature", TRIP_CELSIUS * 1000);
	patch_add_cell(patch, trip, "hysteresis", HYSTERESIS_CELSIUS * 1000);
	patch_set_string(patch, trip, "type", "passive");
	patch_add_phandle(patch, map, "trip", trip);
	for (int i = 0; i < CORES; i++) {
		patch_add_cell(patch, draft->cores[i], "#cooling-cells", 2);
		patch_add_phandle(patch, map, "cooling-device", draft->cores[i]);
		patch_add_cell(patch, map, "cooling-device", NO_LIMIT);
		patch_add_cell(patch, map, "cooling-device", NO_LIMIT);
	}
	draft->plan->changes |= ADDS_TRIP;
}

void provide_trip(struct draft *draft)
{
	const int zone = find_npu_zone(draft->tree);

	if (is_cooled(draft)) {
		draft_say(draft->plan->trip, "the tree has one already");
	} else if (zone < 0) {
		draft_say(draft->plan->trip, "none: the tree has no thermal zone for the NPU");
	} else {
		add_trip(draft, zone);
		draft_say(draft->plan->trip, "the clock falls above %d C%s", TRIP_CELSIUS,
			  zone_has_sensor(draft->tree, zone) ? "" : ", once the sensor is enabled");
	}
}
