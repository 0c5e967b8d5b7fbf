// SPDX-License-Identifier: MIT
/* What the hardware does in place of an assumption that a switch has made false. */
#include <stdlib.h>
#include <string.h>

#include "half.h"
#include "model.h"

#define PAGES		(BIT_ULL(32) / MMU_PAGE_SIZE)
#define PAGE_ATOMS	(MMU_PAGE_SIZE / ATOM)

/* The atoms of a page that a kick has overwritten, as they were before. */
struct old_page {
	struct old_page *next;
	bool saved[PAGE_ATOMS];
	u8 bytes[MMU_PAGE_SIZE];
};

void journal_clear(struct journal *journal)
{
	while (journal->first) {
		struct old_page *page = journal->first;

		journal->first = page->next;
		free(page);
	}
	free(journal->pages);
	journal->pages = NULL;
}

static struct old_page *find_page(struct journal *journal, u32 number)
{
	journal->pages = journal->pages ?: calloc(PAGES, sizeof(struct old_page *));
	if (!journal->pages)
		return NULL;
	if (!journal->pages[number]) {
		struct old_page *page = calloc(1, sizeof(*page));

		if (!page)
			return NULL;
		page->next = journal->first;
		journal->first = page;
		journal->pages[number] = page;
	}
	return journal->pages[number];
}

bool journal_save(struct core *core, struct journal *journal, u32 iova, u64 address, size_t size)
{
	struct old_page *page = find_page(journal, iova / MMU_PAGE_SIZE);
	const struct npu_host *host = &core->npu->host;

	if (!page)
		return undefined(core, "the model is out of memory");
	for (size_t at = 0; at < size; at += ATOM) {
		size_t offset = iova % MMU_PAGE_SIZE + at;

		/* If this is a bus error, so is the write that follows. */
		if (!page->saved[offset / ATOM])
			page->saved[offset / ATOM] = host->read(host->opaque, address + at,
								page->bytes + offset, ATOM);
	}
	return true;
}

void journal_undo(const struct journal *journal, u32 iova, u8 *data, size_t size)
{
	const struct old_page *page = journal->pages ? journal->pages[iova / MMU_PAGE_SIZE] : NULL;

	for (size_t at = 0; page && at < size; at += ATOM) {
		size_t offset = iova % MMU_PAGE_SIZE + at;

		if (page->saved[offset / ATOM])
			memcpy(data + at, page->bytes + offset, ATOM);
	}
}

VECTORISED void flush_subnormals(const struct core *core, void *halves, size_t size)
{
	u16 *values = halves;

	for (size_t i = 0; core->task.flushes && i < size / sizeof(*values); i++)
		values[i] &= values[i] & HALF_INFINITY ? UINT16_MAX : HALF_SIGN;
}

static void doubt_dpu(const struct assumptions *holds, struct task *task)
{
	struct dpu *dpu = &task->dpu;
	bool is_fp16 = dpu->fused ? task->conv.format->precision == NPU_PRECISION_FP16 :
				    dpu->is_float;

	task->flushes = !holds->subnormals && is_fp16 && dpu->ew.op != EW_DIVIDE;
	if (!holds->constant_with_operand && is_fp16 && dpu->ew.in_memory) {
		dpu->bs = (struct stage){};
		dpu->bn = (struct stage){};
	}
	if (!holds->pass_pitch && !dpu->fused && dpu->pixel_pitch == ATOM)
		dpu->group_pitch = min(dpu->group_pitch, dpu->pixels * ATOM);
	if (!holds->int8_to_fp16 && !dpu->is_float && dpu->out_precision == NPU_PRECISION_FP16)
		dpu->converter = (struct converter){};
	dpu->ew.coarse = !holds->int16_table && dpu->out_precision == NPU_PRECISION_INT16;
	dpu->drops_low_byte = !holds->digits && dpu->bn.add;
}

void doubt_task(const struct assumptions *holds, struct task *task)
{
	if (task->engines != ENGINES_POOL)
		doubt_dpu(holds, task);
	else if (!holds->tall_pool && task->pool.x.kernel == 1)
		task->pool.y.kernel = 1;
}
