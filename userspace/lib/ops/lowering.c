// SPDX-License-Identifier: MIT
#include "lowering.h"

bool lowering_fits(struct lowering *lowering, u64 bytes)
{
	if (bytes > UINT32_MAX)
		lowering_fail(lowering, ENOSPC, "its memory does not fit a handle's address space");
	return !lowering->failed;
}

void lowering_start_strand(struct lowering *lowering, u32 strand, enum marker marker)
{
	lowering->strand = strand;
	lowering->marker = lowering->tasks.count ? max(lowering->marker, marker) : MARKER_NONE;
	lowering->tables = (struct loaded_tables){};
}

void emit_task(struct lowering *lowering, struct task task)
{
	size_t count = lowering->tasks.count;

	if (count == lowering->limits->tasks)
		lowering_fail(lowering, E2BIG, "the job needs over %zu tasks; use fewer rows",
			      count);
	if (lowering->failed)
		return;
	task.stage = lowering->stage;
	task.marker = lowering->marker;
	lowering->marker = MARKER_NONE;
	task_follow(&task, count && !task.marker ? &lowering->tasks.items[count - 1] : NULL,
		    &lowering->tables);
	if (!array_append(&lowering->tasks, task))
		lowering_fail(lowering, ENOMEM, "out of memory");
}

struct address lowering_bind(struct lowering *lowering, struct binding binding)
{
	u32 index;

	for (index = 0; index < lowering->bindings.count; index++) {
		const struct binding *known = &lowering->bindings.items[index];

		if (known->is_cache == binding.is_cache && known->buffer == binding.buffer &&
		    known->view == binding.view)
			return (struct address){ REGION_BOUND + index, 0 };
	}
	/* The program's own memory takes a slot. */
	if (index == lowering->limits->slots - 1)
		lowering_fail(lowering, E2BIG, "a chain takes at most %u weights and fronts",
			      index);
	if (!lowering->failed && !array_append(&lowering->bindings, binding))
		lowering_fail(lowering, ENOMEM, "out of memory");
	return (struct address){ REGION_BOUND + index, 0 };
}

void lowering_free(struct lowering *lowering)
{
	for (size_t i = 0; i < lowering->blocks.count; i++)
		free(lowering->blocks.items[i].data);
	for (size_t i = 0; i < ARRAY_SIZE(lowering->pools); i++)
		free(lowering->pools[i].blocks.items);
	free(lowering->tasks.items);
	free(lowering->bindings.items);
	free(lowering->blocks.items);
	free(lowering->recipes.items);
	*lowering = (struct lowering){};
}
