// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The words that the NPU fetches. On the silicon an unwritten register keeps its value from two
 * tasks back, even another client's, so every task sets every register of every unit it enables.
 */
#include "link.h"

#define TASK_ALIGN_WORDS	(DRM_SALVO_ALIGN / sizeof(u64))
#define TRAILER_WORDS		4
#define UPLOAD_WORDS		(1 + LUT_ENTRIES)

void salvo_linker_init(struct salvo_linker *linker, struct salvo_image *image,
		       const struct salvo_source *source)
{
	u32 unit, i;

	*linker = (struct salvo_linker){ .image = image, .source = source };
	for (unit = 0; unit < UNIT_COUNT; unit++) {
		u32 last = REG_INDEX(salvo_units[unit].last), words = 0;

		for (i = unit * UNIT_REGS; i <= last; i++)
			words += salvo_registers[i].kind != SALVO_REG_FORBIDDEN;
		linker->unit_words[unit] = words;
	}
}

u32 salvo_link_size(const struct salvo_linker *linker, const struct salvo_task *task)
{
	u32 words = TRAILER_WORDS;
	u32 i;

	for (i = 0; i < UNIT_COUNT; i++)
		if (task->enable & salvo_units[i].enable)
			words += linker->unit_words[i];
	for (i = 0; i < LUT_TABLES; i++)
		if (task->lut_uploads & BIT(i))
			words += UPLOAD_WORDS;
	return ALIGN(words, TASK_ALIGN_WORDS);
}

/* Without this a unit repeats its previous task. The driver does the CNA and CORE by MMIO. */
static u64 *emit_pointers(u64 *out, const struct salvo_task *task)
{
	static const u16 pointers[] = {
		DPU_S_POINTER, RDMA_S_POINTER, PPU_S_POINTER, PPU_RDMA_S_POINTER
	};
	u32 i;

	for (i = 0; i < ARRAY_SIZE(pointers); i++) {
		const struct salvo_unit *unit = &salvo_units[UNIT_OF(pointers[i])];

		if (task->enable & unit->enable)
			*out++ = salvo_word(unit->target, pointers[i], POINTER_TOGGLE);
	}
	return out;
}

static u64 *emit_upload(u64 *out, const struct salvo_task *task, u32 table)
{
	u32 i;

	*out++ = salvo_word(NPU_TARGET_DPU, DPU_LUT_ACCESS_CFG,
			    DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE |
			    FIELD_PREP(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, table));
	for (i = 0; i < LUT_ENTRIES; i++)
		*out++ = salvo_word(NPU_TARGET_DPU, DPU_LUT_ACCESS_DATA, task->lut[table][i]);
	return out;
}

static bool uses_address(const struct salvo_task_plan *plan, u32 reg)
{
	u32 i;

	for (i = 0; i < SALVO_DMA_COUNT; i++)
		if (salvo_dma_channels[i].reg == reg)
			return plan->channels & BIT(i);
	return false;
}

static void add_patch(struct salvo_image *image, u32 slot_index, u64 word, const u64 *place)
{
	struct salvo_image_slot *slot = &image->slots[slot_index];
	struct salvo_patch *patch = &image->patches[slot->first_patch + slot->patch_count++];

	patch->word = word;
	patch->index = place - image->words;
}

/* An address is zero, which is never mapped, until it is bound. An unused one stays so. */
static u64 *emit_unit(u64 *out, struct salvo_image *image, const struct salvo_task *task,
		      const struct salvo_task_plan *plan, const struct salvo_unit *unit)
{
	u64 blank = salvo_word(unit->target, unit->first, 0);
	u32 i, last = REG_INDEX(unit->last);

	for (i = REG_INDEX(unit->first); i <= last; i++, blank += sizeof(u32)) {
		enum salvo_register_kind kind = salvo_registers[i].kind;
		u64 word = blank | FIELD_PREP(NPU_WORD_VALUE, (u64)task->values[i]);

		if (kind == SALVO_REG_FORBIDDEN)
			continue;
		if (kind == SALVO_REG_ADDRESS) {
			if (uses_address(plan, FIELD_GET(NPU_WORD_REG, word)))
				add_patch(image, task->slots[i], word, out);
			word = blank;
		}
		*out++ = word;
	}
	return out;
}

static u64 *emit_body(u64 *out, struct salvo_image *image, const struct salvo_task *task,
		      const struct salvo_task_plan *plan)
{
	u32 i;

	out = emit_pointers(out, task);
	for (i = 0; i < LUT_TABLES; i++)
		if (task->lut_uploads & BIT(i))
			out = emit_upload(out, task, i);
	for (i = 0; i < UNIT_COUNT; i++)
		if (task->enable & salvo_units[i].enable)
			out = emit_unit(out, image, task, plan, &salvo_units[i]);
	return out;
}

/* Ends a chain, until the next task fills in the first two words. */
static u64 *emit_trailer(u64 *out, u64 closing_word)
{
	*out++ = 0;
	*out++ = salvo_word(NPU_TARGET_PC, PC_REGISTER_AMOUNTS, 0);
	*out++ = salvo_word(NPU_TARGET_SYNC, 0, 0);
	*out++ = closing_word;
	return out;
}

/* The PC fetches pairs of words, so an odd task is followed by a null. */
static void pad(struct salvo_image *image)
{
	while (!IS_ALIGNED(image->word_count, TASK_ALIGN_WORDS))
		image->words[image->word_count++] = 0;
}

static u32 amount_for(u32 word_count)
{
	return DIV_ROUND_UP(word_count, 2) - 1;
}

/* The last task of a kick decides which engine interrupts. */
static u16 irq_mask_for(const struct salvo_task *task)
{
	return task->enable & NPU_ENABLE_PPU ? NPU_IRQ_PPU : NPU_IRQ_DPU;
}

static void add_kick(struct salvo_image *image, const struct salvo_kick *kick)
{
	image->kicks[image->kick_count++] = *kick;
	image->strands[image->strand_count - 1].kick_count++;
}

static void link_chained(struct salvo_linker *linker, const struct salvo_task *task,
			 const struct salvo_task_plan *plan)
{
	struct salvo_image *image = linker->image;
	u32 offset = image->word_count * sizeof(u64);
	u64 *start = &image->words[image->word_count];
	u64 *trailer = emit_body(start, image, task, plan);
	u64 *end = emit_trailer(trailer,
				salvo_word(NPU_TARGET_ENABLE, PC_OPERATION_ENABLE, task->enable));
	u32 amount = amount_for(end - start);
	struct salvo_kick *kick;

	if (plan->starts_kick) {
		add_kick(image, &(struct salvo_kick){
			.offset = offset, .amount = amount, .first_task = task->index,
		});
	} else {
		linker->link[0] = salvo_word(NPU_TARGET_PC, PC_BASE_ADDRESS, offset);
		linker->link[1] = salvo_word(NPU_TARGET_PC, PC_REGISTER_AMOUNTS, amount);
	}
	linker->link = trailer;

	kick = &image->kicks[image->kick_count - 1];
	kick->task_count++;
	kick->irq_mask = irq_mask_for(task);

	image->word_count = end - image->words;
	pad(image);
}

/* Between tasks stand the client's own sync and closing word: they are the experiment. */
static void link_inline(struct salvo_linker *linker, const struct salvo_task *task,
			const struct salvo_task_plan *plan)
{
	u64 closing_word = linker->source->words[task->closing_word];
	struct salvo_image *image = linker->image;
	u64 *out = emit_body(&image->words[image->word_count], image, task, plan);

	if (task->index + 1 < image->task_count) {
		if (task->synced)
			*out++ = salvo_word(NPU_TARGET_SYNC, 0, 0);
		*out++ = closing_word;
		image->word_count = out - image->words;
		return;
	}

	image->word_count = emit_trailer(out, closing_word) - image->words;
	add_kick(image, &(struct salvo_kick) {
		.amount = amount_for(image->word_count),
		.task_count = 1,
		.irq_mask = irq_mask_for(task),
	});
	pad(image);
}

void salvo_link_task(struct salvo_linker *linker, const struct salvo_task *task,
		     const struct salvo_task_plan *plan)
{
	struct salvo_image *image = linker->image;

	if (task->marker >= SALVO_MARKER_STRAND)
		image->strands[image->strand_count++] = (struct salvo_strand) {
			.first_kick = image->kick_count,
			.starts_phase = task->marker == SALVO_MARKER_BARRIER,
		};

	if (linker->source->dispatch == DRM_SALVO_DISPATCH_INLINE)
		link_inline(linker, task, plan);
	else
		link_chained(linker, task, plan);
}

static u64 add_address(u64 word, u32 address)
{
	u32 value = FIELD_GET(NPU_WORD_VALUE, word) + address;

	return (word & ~NPU_WORD_VALUE) | FIELD_PREP(NPU_WORD_VALUE, (u64)value);
}

void salvo_image_move(const struct salvo_image *image, u64 *copy, const u64 *from, u32 distance)
{
	u32 i;

	for (i = 0; i < image->word_count; i++) {
		u64 word = from[i];

		if (salvo_word_is(word, NPU_TARGET_PC, PC_BASE_ADDRESS))
			word = add_address(word, distance);
		copy[i] = word;
	}
}

SALVO_EXPORT_FOR_TESTS(salvo_image_move);

void salvo_image_place(const struct salvo_image *image, u64 *copy, u32 address)
{
	salvo_image_move(image, copy, image->words, address);
}

SALVO_EXPORT_FOR_TESTS(salvo_image_place);

void salvo_image_bind(const struct salvo_image *image, u64 *copy, u32 slot, u32 address)
{
	const struct salvo_patch *patches = &image->patches[image->slots[slot].first_patch];
	u32 i;

	for (i = 0; i < image->slots[slot].patch_count; i++)
		copy[patches[i].index] = add_address(patches[i].word, address);
}

SALVO_EXPORT_FOR_TESTS(salvo_image_bind);
