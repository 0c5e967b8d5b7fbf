// SPDX-License-Identifier: MIT
/* The freedom that the uapi leaves: which strand of a phase runs when, and on which core. */
#include "sim.h"

static struct sim_order order;
static unsigned int first_core;

static u32 random_below(u32 limit)
{
	return rand_r(&order.seed) % limit;
}

void order_set(const struct sim_order *wanted)
{
	order = *wanted;
	first_core = order.kind == SIM_ORDER_WRITTEN ? 0 : NPU_CORES - 1;
}

/* Strands start from the end of the list. */
void order_start_phase(struct job *job)
{
	const struct salvo_image *image = &job->program->image;
	u32 first = job->next_phase, count;

	do
		job->next_phase++;
	while (job->next_phase < image->strand_count &&
	       !image->strands[job->next_phase].starts_phase);
	count = job->next_phase - first;

	require_memory(array_reserve(&job->strands, count));
	job->strands.count = count;
	for (u32 i = 0; i < count; i++) {
		u32 place = order.kind == SIM_ORDER_SHUFFLE ? random_below(i + 1) : i;

		if (place != i)
			job->strands.items[i] = job->strands.items[place];
		job->strands.items[place] = order.kind == SIM_ORDER_REVERSE ? first + i :
									      first + count - 1 - i;
	}

	if (!job->queue->borrows || order.kind == SIM_ORDER_REVERSE)
		job->width = 1;
	else if (order.kind == SIM_ORDER_SHUFFLE)
		job->width = 1 + random_below(NPU_CORES);
	else
		job->width = NPU_CORES;
}

unsigned int order_first_core(void)
{
	return first_core;
}

void order_note_start(unsigned int core)
{
	if (order.kind == SIM_ORDER_REVERSE)
		first_core = (core + 1) % NPU_CORES;
	else if (order.kind == SIM_ORDER_SHUFFLE)
		first_core = random_below(NPU_CORES);
}
