// SPDX-License-Identifier: GPL-2.0-only OR MIT
/**
 * DOC: Validation
 *
 * A client is hostile, and the NPU checks nothing. An accepted program must touch only the slots
 * that it declared, see nothing that an earlier job left in the core, and avoid every reported way
 * to hang it.
 *
 * No word of the client's reaches the NPU. The first pass replays the program into a shadow of the
 * registers and judges that state at the end of each task. It also sizes the image, so a refused
 * program allocates little. The second pass replays it again and writes the judged state out in
 * full, with the kernel's own trailers.
 */
#include "link.h"

/*
 * At 200 MHz the bus moves 3.2 bytes and the array does 100 fp16 MACs in a nanosecond. These allow
 * 25 and 12 times as long, and ten times the reported cost of a chained task and of a kick.
 */
#define TIMEOUT_FLOOR_NS	500000000
#define NS_PER_BYTE		8
#define MACS_PER_NS		8
#define NS_PER_TASK		50000
#define NS_PER_KICK		500000

/* Too large for the stack. */
struct build {
	const struct salvo_source *source;
	struct salvo_image *image;
	struct salvo_task_plan *plans;
	struct salvo_parser parser;
	struct salvo_linker linker;
	struct salvo_shape shape;
	struct salvo_cbuf cbuf;
	bool after_int8_conv;
	bool after_own_kick;
	u32 chain_tasks;
	u32 kick_count;
	u32 strand_count;
	u32 word_count;
	u32 patch_count;
};

/* Orders that are reported to fail in a chain and to work across kicks. */
static bool fails_in_chain(const struct build *build)
{
	const struct salvo_shape *shape = &build->shape;

	if (build->after_own_kick || salvo_shape_is(shape, IF(OWN_KICK)))
		return true;
	return build->after_int8_conv && salvo_shape_is(shape, IF(INT16) | IF(EW_MEMORY));
}

static bool starts_kick(const struct build *build)
{
	if (build->parser.task.marker || build->source->dispatch == DRM_SALVO_DISPATCH_STEPPED)
		return true;
	if (build->source->dispatch == DRM_SALVO_DISPATCH_INLINE)
		return false;
	return build->chain_tasks == MAX_CHAIN_TASKS || fails_in_chain(build);
}

static void plan_kick(struct build *build, struct salvo_task_plan *plan)
{
	plan->starts_kick = starts_kick(build);
	if (plan->starts_kick) {
		build->kick_count++;
		build->chain_tasks = 0;
	}
	build->strand_count += build->parser.task.marker >= SALVO_MARKER_STRAND;
	build->chain_tasks++;
	build->after_int8_conv = salvo_shape_is(&build->shape, IF(CONV) | UNLESS(FLOAT));
	build->after_own_kick = salvo_shape_is(&build->shape, IF(OWN_KICK));
}

static void plan_patches(struct build *build, struct salvo_task_plan *plan)
{
	u32 i;

	plan->channels = 0;
	for (i = 0; i < SALVO_DMA_COUNT; i++) {
		const struct salvo_dma_channel *channel = &salvo_dma_channels[i];
		struct salvo_image_slot *slot;

		if (!build->shape.reach[i])
			continue;
		slot = &build->image->slots[salvo_task_slot(&build->parser.task, channel->reg)];
		slot->access |= channel->access;
		slot->patch_count++;
		build->patch_count++;
		plan->channels |= BIT(i);
	}
}

static int plan_task(struct build *build)
{
	const struct salvo_task *task = &build->parser.task;
	struct salvo_task_plan *plan = &build->plans[task->index];
	struct salvo_image *image = build->image;

	plan_kick(build, plan);
	plan_patches(build, plan);

	build->word_count += salvo_link_size(&build->linker, task);
	if (build->source->dispatch == DRM_SALVO_DISPATCH_INLINE &&
	    build->word_count > MAX_FETCH_WORDS)
		return salvo_refuse_task(task, DRM_SALVO_REASON_INLINE_TOO_LONG, build->word_count,
					 MAX_FETCH_WORDS);

	/* The widths of the fields keep one task's share below 2^56. */
	image->timeout_ns += build->shape.bytes * NS_PER_BYTE + build->shape.macs / MACS_PER_NS +
			     NS_PER_TASK + (plan->starts_kick ? NS_PER_KICK : 0);
	if (image->timeout_ns > SALVO_MAX_TIMEOUT_NS)
		return salvo_refuse_task(task, DRM_SALVO_REASON_TOO_SLOW, image->timeout_ns,
					 SALVO_MAX_TIMEOUT_NS);
	return 0;
}

static int validate(struct build *build)
{
	const struct salvo_task *task = &build->parser.task;
	int ret;

	build->image->timeout_ns = TIMEOUT_FLOOR_NS;
	salvo_parser_rewind(&build->parser);
	while ((ret = salvo_parser_next(&build->parser)) > 0) {
		if (task->fresh)
			memset(&build->cbuf, 0, sizeof(build->cbuf));
		ret = salvo_task_check(task, build->source->slots, &build->shape) ?:
		      salvo_cbuf_advance(&build->cbuf, task) ?: plan_task(build);
		if (ret)
			break;
	}
	build->image->task_count = build->parser.task_count;
	return ret;
}

static int link_tasks(struct build *build)
{
	const struct salvo_task *task = &build->parser.task;
	struct salvo_image *image = build->image;
	u32 first_patch = 0;
	int ret;
	u32 i;

	image->words = salvo_client_alloc(build->word_count, sizeof(*image->words));
	image->kicks = salvo_client_alloc(build->kick_count, sizeof(*image->kicks));
	image->strands = salvo_client_alloc(build->strand_count, sizeof(*image->strands));
	image->patches = salvo_client_alloc(build->patch_count, sizeof(*image->patches));
	if (!image->words || !image->kicks || !image->strands || !image->patches)
		return -ENOMEM;

	for (i = 0; i < image->slot_count; i++) {
		image->slots[i].first_patch = first_patch;
		first_patch += image->slots[i].patch_count;
		image->slots[i].patch_count = 0;
	}

	salvo_parser_rewind(&build->parser);
	while ((ret = salvo_parser_next(&build->parser)) > 0)
		salvo_link_task(&build->linker, task, &build->plans[task->index]);
	return ret;
}

static int prepare(struct build *build, struct salvo_image *image,
		   const struct salvo_source *source, struct drm_salvo_refusal *refusal)
{
	u32 i;

	memset(build, 0, sizeof(*build));
	build->source = source;
	build->image = image;
	salvo_parser_init(&build->parser, source, refusal);
	salvo_linker_init(&build->linker, image, source);
	build->plans = salvo_client_alloc(min(source->word_count, SALVO_MAX_TASKS),
					  sizeof(*build->plans));
	image->slots = salvo_client_alloc(source->slot_count, sizeof(*image->slots));
	if (!build->plans || !image->slots)
		return -ENOMEM;

	image->slot_count = source->slot_count;
	for (i = 0; i < source->slot_count; i++)
		image->slots[i] = (struct salvo_image_slot){ .size = source->slots[i].size };
	return 0;
}

int salvo_image_build(struct salvo_image *image, const struct salvo_source *source,
		      struct drm_salvo_refusal *refusal)
{
	struct build *build;
	int ret;

	memset(image, 0, sizeof(*image));
	ret = salvo_source_check(source, refusal);
	if (ret)
		return ret;

	build = salvo_client_alloc(1, sizeof(*build));
	if (!build)
		return -ENOMEM;

	ret = prepare(build, image, source, refusal) ?: validate(build) ?: link_tasks(build);
	salvo_client_free(build->plans);
	salvo_client_free(build);
	if (ret)
		salvo_image_free(image);
	return ret;
}

SALVO_EXPORT_FOR_TESTS(salvo_image_build);

void salvo_image_drop_words(struct salvo_image *image)
{
	salvo_client_free(image->words);
	image->words = NULL;
}

SALVO_EXPORT_FOR_TESTS(salvo_image_drop_words);

void salvo_image_free(struct salvo_image *image)
{
	salvo_client_free(image->words);
	salvo_client_free(image->kicks);
	salvo_client_free(image->strands);
	salvo_client_free(image->slots);
	salvo_client_free(image->patches);
	memset(image, 0, sizeof(*image));
}

SALVO_EXPORT_FOR_TESTS(salvo_image_free);
