// SPDX-License-Identifier: MIT
#include "draft.h"

/* Tasks start on 64 bytes, as the vendor's do. */
#define TASK_ALIGN_WORDS	8U
#define FIRST_IOVA		0x10000U
/* An unmapped page around each buffer that we place, so that an overrun faults. */
#define GUARD_BYTES		TRACE_PAGE_SIZE
#define MAX_COMMAND_WORDS	(32U << 20)

static bool refuse(struct draft *draft, const char *problem)
{
	draft->problem = draft->problem ?: problem;
	return false;
}

static bool or_refuse(struct draft *draft, bool has_memory)
{
	return has_memory || refuse(draft, "out of memory");
}

/* Append @count zero words and their padding. Returns false with a problem. */
static bool add_room(struct draft *draft, size_t count)
{
	size_t padded = ALIGN(count, TASK_ALIGN_WORDS);

	if (draft->words.count + padded > MAX_COMMAND_WORDS)
		return refuse(draft, "its commands take more than 256 MiB");
	if (!or_refuse(draft, array_reserve(&draft->words, draft->words.count + padded)))
		return false;
	for (size_t i = 0; i < padded; i++)
		draft->words.items[draft->words.count++] = 0;
	return true;
}

static void add_kick(struct draft *draft, size_t first, u32 count, u32 tasks)
{
	struct draft_kick kick = { first, count, tasks };

	or_refuse(draft, array_append(&draft->kicks, kick));
}

static void add_program(struct draft *draft, const struct program *program)
{
	struct draft_job job = {
		.first_word = draft->words.count,
		.first_binding = draft->bindings.count,
	};
	struct salvo_source source = {
		.words = program->words,
		.relocs = program->relocs,
		.slots = program->slots,
		.word_count = program->head->word_count,
		.reloc_count = program->head->reloc_count,
		.slot_count = program->head->slot_count,
		/* A case has no way to say "inline". */
		.dispatch = program->head->dispatch == DRM_SALVO_DISPATCH_STEPPED ?
			    DRM_SALVO_DISPATCH_STEPPED : DRM_SALVO_DISPATCH_LINKED,
	};
	struct drm_salvo_refusal refusal;

	if (salvo_source_check_counts(&source, &refusal) ||
	    salvo_image_build(&job.image, &source, &refusal))
		refuse(draft, "this salvo cannot link its program");
	if (draft->problem || !add_room(draft, job.image.word_count) ||
	    !or_refuse(draft, array_append(&draft->jobs, job))) {
		salvo_image_free(&job.image);
		return;
	}
	for (u32 i = 0; i < job.image.kick_count; i++) {
		const struct salvo_kick *kick = &job.image.kicks[i];

		add_kick(draft, job.first_word + kick->offset / sizeof(u64), 2 * (kick->amount + 1),
			 kick->task_count);
	}
}

void draft_add_job(struct draft *draft, const struct trace_job *job, const struct program *program)
{
	draft->chained = job->flags & TRACE_JOB_CHAINED;
	draft->chain_open = false;
	if (job->flags & TRACE_JOB_UNREAD)
		refuse(draft, "a list of its tasks could not be read");
	if (program && !draft->problem)
		add_program(draft, program);
}

/* Point the latest task's link at the word @next. Returns false if it has none. */
static bool relink(struct draft *draft, size_t next)
{
	for (size_t i = next; i-- > draft->last_task;) {
		if (!word_writes_pc(draft->words.items[i], PC_BASE_ADDRESS))
			continue;
		draft->words.items[i] &= ~NPU_WORD_VALUE;
		draft->words.items[i] |= FIELD_PREP(NPU_WORD_VALUE, next * sizeof(u64));
		return or_refuse(draft, array_append(&draft->links, i));
	}
	return false;
}

void draft_add_task(struct draft *draft, const struct task *task)
{
	size_t first = draft->words.count;

	if (task->program || task->head.flags & TRACE_TASK_NOT_RUN)
		return;
	if (!task->count || task->count > TASK_MAX_WORDS ||
	    task->head.flags & (TRACE_TASK_UNREAD | TRACE_TASK_CLIPPED))
		refuse(draft, "the words of a task could not be read");
	if (draft->problem || !add_room(draft, task->count))
		return;
	memcpy(draft->words.items + first, task->words, task->count * sizeof(u64));

	if (draft->chain_open && !(task->head.flags & TRACE_TASK_UNLINKED) &&
	    draft->kicks.items[draft->kicks.count - 1].tasks < CHAIN_MAX_TASKS &&
	    relink(draft, first))
		draft->kicks.items[draft->kicks.count - 1].tasks++;
	else
		add_kick(draft, first, task->count, 1);
	draft->last_task = first;
	draft->chain_open = draft->chained;
}

void draft_add_bindings(struct draft *draft, const struct trace_binding *bindings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!bindings[i].buffer || !bindings[i].size)
			refuse(draft, "it uses a buffer that the tracer never saw");
		or_refuse(draft, array_append(&draft->bindings, bindings[i]));
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return compare_ids(&a->buffer, &b->buffer) ?: compare_ids(&a->offset, &b->offset);
}

static int compare_iovas(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return compare_ids(&a->iova, &b->iova);
}

/* Bindings that share a page share a region, so that they alias in the case as they did. */
static bool find_regions(struct draft *draft)
{
	struct region *regions;
	size_t count = 0;

	if (!or_refuse(draft, array_reserve(&draft->regions, draft->bindings.count + 1)))
		return false;
	regions = draft->regions.items;
	for (size_t i = 0; i < draft->bindings.count; i++) {
		const struct trace_binding *binding = &draft->bindings.items[i];
		u64 start = binding->offset - binding->offset % TRACE_PAGE_SIZE;
		u64 end = ALIGN((u64)binding->offset + binding->size, TRACE_PAGE_SIZE);

		regions[i] = (struct region){
			.buffer = binding->buffer,
			.offset = start,
			.size = end - start,
			.iova = binding->address + start,
			.written = binding->access & TRACE_ACCESS_WRITE,
		};
	}
	qsort(regions, draft->bindings.count, sizeof(*regions), compare_places);

	for (size_t i = 0; i < draft->bindings.count; i++) {
		struct region *last = count ? &regions[count - 1] : NULL;

		if (!last || last->buffer != regions[i].buffer ||
		    last->offset + last->size <= regions[i].offset) {
			regions[count++] = regions[i];
			continue;
		}
		last->size = max(last->size, regions[i].offset + regions[i].size - last->offset);
		last->written |= regions[i].written;
	}
	draft->regions.count = count;
	return true;
}

/* salvo shows no addresses, so we choose them. Under other drivers the words fix them. */
static bool place_regions(struct draft *draft)
{
	u64 size = ALIGN(draft->words.count * sizeof(u64), TRACE_PAGE_SIZE) + GUARD_BYTES;
	u64 next = FIRST_IOVA, commands = FIRST_IOVA;

	for (size_t i = 0; draft->jobs.count && i < draft->regions.count; i++) {
		draft->regions.items[i].iova = next;
		next += draft->regions.items[i].size + GUARD_BYTES;
	}
	qsort(draft->regions.items, draft->regions.count, sizeof(struct region), compare_iovas);

	next = 0;
	for (size_t i = 0; i < draft->regions.count; i++) {
		const struct region *region = &draft->regions.items[i];

		if (region->iova < next || !IS_ALIGNED(region->iova, TRACE_PAGE_SIZE))
			return refuse(draft, "its buffers are not separate runs of pages");
		next = region->iova + region->size;
		if (region->iova < commands + size)
			commands = max(commands, next + GUARD_BYTES);
	}
	draft->commands_iova = commands;
	return max(next, commands + size) <= BIT_ULL(32) ||
	       refuse(draft, "its buffers and commands do not fit 4 GiB");
}

static u32 address_of_binding(const struct draft *draft, size_t index)
{
	const struct trace_binding *binding = &draft->bindings.items[index];
	const struct region *region = draft->regions.items;

	while (region->buffer != binding->buffer ||
	       binding->offset - region->offset >= region->size)
		region++;
	return region->iova + binding->offset - region->offset;
}

static bool place_commands(struct draft *draft)
{
	for (size_t i = 0; i < draft->links.count; i++)
		draft->words.items[draft->links.items[i]] +=
			FIELD_PREP(NPU_WORD_VALUE, draft->commands_iova);

	for (size_t i = 0; i < draft->jobs.count; i++) {
		const struct draft_job *job = &draft->jobs.items[i];
		u64 *copy = draft->words.items + job->first_word;

		if (job->first_binding + job->image.slot_count > draft->bindings.count)
			return refuse(draft, "a job lacks its bindings");
		salvo_image_place(&job->image, copy,
				  draft->commands_iova + job->first_word * sizeof(u64));
		for (u32 slot = 0; slot < job->image.slot_count; slot++)
			salvo_image_bind(&job->image, copy, slot,
					 address_of_binding(draft, job->first_binding + slot));
	}
	return true;
}

static void note_output(struct draft *draft, u32 address, u32 precision)
{
	for (size_t i = 0; i < draft->regions.count; i++)
		if (address - draft->regions.items[i].iova < draft->regions.items[i].size)
			draft->regions.items[i].precisions |= BIT(precision);
}

/* Read the commands as a case runs them: on a core that has run nothing before. */
static void survey_tasks(struct draft *draft)
{
	struct core_state core = { 0 };
	size_t count;

	for (size_t first = 0; first < draft->words.count; first += count) {
		const u64 *words = draft->words.items + first;
		struct operation operation;
		struct timing_load load;

		count = word_is_null(*words) ? 1 : task_length(words, draft->words.count - first);
		if (word_is_null(*words))
			continue;
		operation_decode(&operation, &load, &core, INHERIT_ALTERNATE, words, count);
		if (!draft->task_count++)
			draft->first_operation = operation;
		draft->relies_on_earlier_submits |= operation.kind == OPERATION_UNKNOWN;
		for (size_t i = 0; i < count; i++)
			if (word_access(words[i]) == TRACE_ACCESS_WRITE)
				note_output(draft, word_value(words[i]), operation.out_precision);
	}
}

bool draft_finish(struct draft *draft)
{
	if (!draft->kicks.count)
		refuse(draft, "it has no tasks");
	if (draft->problem || !find_regions(draft) || !place_regions(draft) ||
	    !place_commands(draft))
		return false;
	survey_tasks(draft);
	return true;
}

void draft_free(struct draft *draft)
{
	for (size_t i = 0; i < draft->jobs.count; i++)
		salvo_image_free(&draft->jobs.items[i].image);
	free(draft->words.items);
	free(draft->kicks.items);
	free(draft->bindings.items);
	free(draft->jobs.items);
	free(draft->links.items);
	free(draft->regions.items);
	*draft = (struct draft){ 0 };
}
