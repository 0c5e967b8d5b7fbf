// SPDX-License-Identifier: MIT
#include <string.h>

#include "chip.h"
#include "draft.h"
#include "nodes.h"
#include "rail.h"
#include "rates.h"
#include "tools/common/alloc.h"

/* On core 0 of a tree that one of our overlays has changed. */
#define MARK "salvo,overlay"

static bool decide(struct draft *draft, const void *tree, struct overlay_plan *plan,
		   struct chip_evidence evidence)
{
	enum chip chip;

	*plan = (struct overlay_plan){ 0 };
	*draft = (struct draft){ .tree = tree, .plan = plan };
	patch_init(&draft->patch, tree);
	if (!identify_chip(draft, evidence, &chip) || !provide_nodes(draft, chip) ||
	    !hold_rails(draft))
		return false;
	provide_rates(draft, chip);
	return true;
}

/* libfdt spoils the overlay that it applies, and the base too if it fails. */
static int apply_to_copy(struct overlay_plan *plan, const void *tree)
{
	const int size = (int)fdt_totalsize(plan->overlay);
	const int room = (int)fdt_totalsize(tree) + 2 * size;
	void *overlay = memcpy(xcalloc(1, size), plan->overlay, size);
	int error;

	plan->result = xcalloc(1, room);
	error = fdt_open_into(tree, plan->result, room) ?:
		fdt_overlay_apply(plan->result, overlay) ?: fdt_pack(plan->result) ?:
		fdt_check_full(plan->result, room);
	free(overlay);
	return error;
}

/* The result has to pass the checks that any tree gets, and to need nothing more. */
static bool check_result(struct draft *draft, struct chip_evidence evidence)
{
	struct overlay_plan again;
	struct draft second;
	bool sound = decide(&second, draft->plan->result, &again, evidence);

	patch_fini(&second.patch);
	if (sound && !again.changes)
		return true;
	return draft_refuse(draft, "on a copy of the tree, the overlay did not work: %s",
			    sound ? "the result needs more changes" : again.refusal);
}

static bool finish(struct draft *draft, struct chip_evidence evidence)
{
	struct overlay_plan *plan = draft->plan;
	struct patch *patch = &draft->patch;
	int error;

	/* The new one would take the old one's place, and lack all that the old one did. */
	if (plan->changes && tree_has(draft->tree, draft->cores[0].node, MARK))
		return draft_refuse(draft, "this tree already has an overlay from salvo; %s",
				    "undo that and reboot, or name the kernel's tree with --dtb");
	if (plan->changes)
		patch_set_string(patch, draft->cores[0], MARK, SALVO_VERSION);

	error = patch->error ?: fdt_pack(patch->overlay);
	if (error)
		return draft_refuse(draft, "the tree is damaged (%s)", fdt_strerror(error));
	plan->overlay = patch->overlay;
	patch->overlay = NULL;

	error = apply_to_copy(plan, draft->tree);
	if (error)
		return draft_refuse(draft, "on a copy of the tree, the overlay did not apply (%s)",
				    fdt_strerror(error));
	return check_result(draft, evidence);
}

bool overlay_plan_make(struct overlay_plan *plan, const void *tree, struct chip_evidence evidence)
{
	struct draft draft;
	bool made = decide(&draft, tree, plan, evidence) && finish(&draft, evidence);

	patch_fini(&draft.patch);
	return made;
}

void overlay_plan_free(struct overlay_plan *plan)
{
	free(plan->overlay);
	free(plan->result);
}
