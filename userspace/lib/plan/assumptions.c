// SPDX-License-Identifier: MIT
#include "assumptions.h"

static int refuse(struct salvo_device *device, enum salvo_assumption assumption)
{
	const char *reason;

	if (salvo_device_explain(device, assumption, &reason) < 0)
		return -1;
	return fail(EOPNOTSUPP, "this rests on the assumption \"%s\", which is false here: %s",
		    salvo_assumption_name(assumption), reason);
}

/* Clears the bits of those that hold. They are numbered so that the safest is probed first. */
static int find_false(struct salvo_device *device, u32 *mask)
{
	for (u32 left = *mask; left; left &= left - 1) {
		int holds = salvo_device_check(device, __ffs(left));

		if (holds < 0)
			return -1;
		if (holds)
			*mask &= ~BIT(__ffs(left));
	}
	return 0;
}

/* A strand starts a kick, but not on a driver that has no strands. */
static u32 chain_assumptions(const struct task *tasks, size_t i, const struct salvo_device *device)
{
	if (!i || (tasks[i].marker && device->features & DRM_SALVO_FEATURE_STRANDS))
		return 0;
	return task_chain_assumptions(&tasks[i], &tasks[i - 1]);
}

int check_assumptions(struct plan *plan, struct salvo_device *device)
{
	struct task *tasks = plan->lowering.tasks.items;
	u32 own = 0, chained = 0;

	for (size_t i = 0; i < plan->lowering.tasks.count; i++) {
		own |= task_assumptions(&tasks[i]);
		chained |= chain_assumptions(tasks, i, device);
	}
	if (find_false(device, &own))
		return -1;
	if (own)
		return refuse(device, __ffs(own));
	if (find_false(device, &chained))
		return -1;
	for (size_t i = 0; chained && i < plan->lowering.tasks.count; i++)
		if (chain_assumptions(tasks, i, device) & chained)
			tasks[i].marker = MARKER_CUT;
	return 0;
}

int choose_route(struct salvo_device *device, enum route *route)
{
	int holds = salvo_device_check(device, SALVO_ASSUME_INT8_TO_FP16);

	*route = holds ? ROUTE_DIRECT : ROUTE_TABLE;
	if (!holds)
		holds = salvo_device_check(device, SALVO_ASSUME_INT16_TABLE);
	if (!holds)
		return refuse(device, SALVO_ASSUME_INT16_TABLE);
	return holds < 0 ? -1 : 0;
}
