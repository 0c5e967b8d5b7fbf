// SPDX-License-Identifier: MIT
/* The PC: fetches a task's words, starts its engines, follows its link and interrupts. */
#include <inttypes.h>

#include "model.h"

/* Healthy cores show these in the raw status. */
#define IRQ_ALWAYS_SET		GENMASK(31, 30)
#define TASK_STATUS_FINISHED	0xf000
#define TASK_STATUS_RUNNING	0x5000
/* An enable word with this mask asks to wait for the engines that have been configured. */
#define WAIT_MASK		0xf

u32 pc_read(struct core *core, u32 offset)
{
	struct pc *pc = &core->pc;

	switch (offset) {
	case PC_VERSION:
		return NPU_VERSION;
	case PC_BASE_ADDRESS:
		return pc->base;
	case PC_REGISTER_AMOUNTS:
		return pc->amount;
	case PC_INTERRUPT_MASK:
		return pc->irq_mask;
	case PC_INTERRUPT_STATUS:
		pc->spurious_irq = false;
		return pc->irq_raw & pc->irq_mask;
	case PC_INTERRUPT_RAW_STATUS:
		pc->spurious_irq = false;
		return pc->irq_raw | pc->passing_irqs | IRQ_ALWAYS_SET;
	case PC_TASK_CON:
		return pc->task_con;
	case PC_TASK_DMA_BASE_ADDR:
		return pc->dma_base;
	case PC_TASK_STATUS:
		return pc->task_status | pc->done_tasks;
	default:
		return 0;
	}
}

static void kick(struct core *core)
{
	struct npu *npu = core->npu;
	struct pc *pc = &core->pc;

	npu->counters.kicks++;
	if (core->state == CORE_HUNG)
		return;
	if (core_is_working(core)) {
		core_stop(core, true, "kicked during a job");
	} else if (!(npu->board.clocked & BIT(NPU_BOARD_NPU_CLK))) {
		core_stop(core, true, "kicked with the compute clock gated");
	} else if (pc->base & PC_BASE_ADDRESS_PC_SEL) {
		core_stop(core, true, "kicked with the PC's fetch deselected");
	} else if (!FIELD_GET(PC_TASK_CON_TASK_NUMBER, pc->task_con)) {
		core_stop(core, true, "kicked with TASK_NUMBER 0");
	} else {
		inject_note_kick(core);
		core->state = CORE_KICKED;
		pc->task_status = TASK_STATUS_RUNNING;
		pc->lose_irq = false;
		pc->previous.chained = false;
		journal_clear(&core->written);
		journal_clear(&core->pooled);
		npu->counters.max_busy = max_t(u64, npu->counters.max_busy,
					       __builtin_popcount(busy_cores(npu)));
	}
}

static void write_setup(struct core *core, u32 offset, u32 value)
{
	struct pc *pc = &core->pc;

	if (core_is_working(core))
		complain(core->npu, "core %u: write of %#06x during a job", core->index, offset);
	else if (offset == PC_BASE_ADDRESS)
		pc->base = value;
	else if (offset == PC_REGISTER_AMOUNTS)
		pc->amount = value;
	else if (offset == PC_TASK_CON)
		pc->task_con = value & (PC_TASK_CON_TASK_PP_EN | PC_TASK_CON_TASK_NUMBER);
	else if (offset == PC_TASK_DMA_BASE_ADDR)
		pc->dma_base = value & PC_TASK_DMA_BASE_ADDR_DMA_BASE_ADDR;
	else
		complain(core->npu, "core %u: write of %#06x, which is no known setting",
			 core->index, offset);
}

void pc_write(struct core *core, u32 offset, u32 value)
{
	switch (offset) {
	case PC_OPERATION_ENABLE:
		if (value & 1)
			kick(core);
		break;
	case PC_INTERRUPT_MASK:
		core->pc.irq_mask = value & NPU_IRQ_ALL;
		break;
	case PC_INTERRUPT_CLEAR:
		core->pc.irq_raw &= ~value;
		break;
	default:
		write_setup(core, offset, value);
	}
}

static bool fetch_task(struct core *core)
{
	struct pc *pc = &core->pc;

	if (pc->amount & ~PC_REGISTER_AMOUNTS_PC_DATA_AMOUNT)
		return undefined(core, "REGISTER_AMOUNTS %#x has reserved bits set", pc->amount);
	pc->word_count = 2 * (pc->amount + 1);
	pc->next_word = 0;
	pc->linked = false;
	core->npu->counters.tasks++;
	if (!dma_fetch(core, pc->base, core->words, pc->word_count * sizeof(u64)))
		return false;
	/* A word with no target but its valid bit is padding too. */
	while (pc->word_count && FIELD_GET(NPU_WORD_TARGET, core->words[pc->word_count - 1]) <= 1)
		pc->word_count--;
	pc->amount = 0;
	return true;
}

static bool apply_word(struct core *core, u64 word)
{
	u32 target = FIELD_GET(NPU_WORD_TARGET, word), offset = FIELD_GET(NPU_WORD_REG, word);
	u32 value = FIELD_GET(NPU_WORD_VALUE, word), unit = UNIT_OF(offset);
	struct pc *pc = &core->pc;

	/* What the sync word does is unknown, and a known program goes without it. */
	if ((target <= 1 || target == NPU_TARGET_SYNC) && !value && !offset)
		return true;
	if (target == NPU_TARGET_PC && offset == PC_BASE_ADDRESS) {
		pc->base = value;
		pc->linked = true;
	} else if (target == NPU_TARGET_PC && offset == PC_REGISTER_AMOUNTS) {
		pc->amount = value;
	} else if (unit && target == (BIT(8 + unit) | 1)) {
		pc->units_written |= UNIT_BIT(unit);
		return unit_write(core, offset, value);
	} else {
		return undefined(core, "word %u, %016" PRIx64 ", has no known meaning",
				 pc->next_word - 1, word);
	}
	return true;
}

static bool is_enable(u64 word)
{
	return FIELD_GET(NPU_WORD_TARGET, word) == NPU_TARGET_ENABLE &&
	       FIELD_GET(NPU_WORD_REG, word) == PC_OPERATION_ENABLE;
}

/* Whether the kick is the experiment that wait-chain answers: whole tasks, fetched as one. */
static bool is_concatenation(const struct core *core)
{
	return FIELD_GET(PC_TASK_CON_TASK_NUMBER, core->pc.task_con) == 1 &&
	       is_enable(core->words[core->pc.word_count - 1]);
}

/* Apply words up to the next enable, and say which @engines it starts. */
static bool configure(struct core *core, u32 *engines)
{
	struct pc *pc = &core->pc;
	u64 word;

	pc->units_written = 0;
	pc->pointers_written = 0;
	pc->table_words = 0;
	do {
		if (pc->next_word == pc->word_count)
			return hang(core, "the task has no enable word");
		word = core->words[pc->next_word++];
		if (!is_enable(word) && !apply_word(core, word))
			return false;
	} while (!is_enable(word));

	*engines = FIELD_GET(NPU_WORD_VALUE, word);
	if (*engines == WAIT_MASK)
		*engines = pc->units_written;
	if (pc->next_word < pc->word_count && !is_concatenation(core))
		return undefined(core, "words follow the enable word");
	if (!core->npu->switches.wait_chain)
		pc->next_word = pc->word_count;
	return true;
}

static void start_engines(struct core *core)
{
	struct pc *pc = &core->pc;
	u32 engines;

	if (!configure(core, &engines) || !task_decode(core, engines))
		return;
	core->state = CORE_RUNNING;
	core->due_ns += task_duration_ns(core);
	pc->fault = inject_take(core);
	pc->lose_irq |= pc->fault == FAULT_LOST_IRQ;
	pc->spurious_irq |= pc->fault == FAULT_SPURIOUS_IRQ;
	if (pc->fault == FAULT_HANG)
		core_stop(core, false, "injected hang");
}

static void finish_kick(struct core *core)
{
	struct pc *pc = &core->pc;

	if (!dma_release(core, core->held.size))
		return;
	pc->passing_irqs = 0;
	if (pc->lose_irq) {
		core_stop(core, false, "injected loss of the interrupt");
		return;
	}
	core->state = CORE_IDLE;
	pc->done_tasks = 0;
	pc->task_status = TASK_STATUS_FINISHED;
	pc->irq_raw |= task_irqs(core);
}

/* Returns whether there are engines to start next. */
static bool finish_engines(struct core *core)
{
	size_t held_before = core->held.size;
	struct pc *pc = &core->pc;

	if (!task_run(core) || !dma_release(core, held_before))
		return false;
	if (pc->next_word < pc->word_count)
		return dma_release(core, core->held.size);
	if (++pc->done_tasks == FIELD_GET(PC_TASK_CON_TASK_NUMBER, pc->task_con)) {
		finish_kick(core);
		return false;
	}
	pc->passing_irqs = task_irqs(core);
	if (!pc->linked || !pc->amount)
		return hang(core, "the chain has no link to task %u", pc->done_tasks);
	return fetch_task(core);
}

void pc_step(struct core *core)
{
	if (core->state == CORE_KICKED ? fetch_task(core) : finish_engines(core))
		start_engines(core);
}
