/* SPDX-License-Identifier: MIT */
/* The model's state, and what its parts call in each other. */
#ifndef NPU_MODEL_H
#define NPU_MODEL_H

#include <stdio.h>

#include "iommu_regs.h"
#include "npu_board.h"
#include "npu_probe.h"
#include "salvo_regs.h"
#include "task.h"

#define NPU_EXPORT	__attribute__((__visibility__("default")))
#define TEXT_SIZE	1024
#define MAX_TASK_WORDS	131072
#define MAX_INJECTIONS	256
#define IOTLB_LINE	8U
#define IOTLB_LINES	(MMU_TABLE_ENTRIES * MMU_TABLE_ENTRIES / IOTLB_LINE)

/* A unit is numbered by bits 15:12 of its registers. Unit N has bit N - 1 of an enable word. */
#define UNITS		8
#define UNIT_REGISTERS	128
#define UNIT_OF(reg)	((reg) >> 12)
#define INDEX_OF(reg)	((reg) % 0x1000 / 4)
#define UNIT_BIT(unit)	(BIT(unit) >> 1)

#define ENGINES_CONV	(NPU_ENABLE_CNA | NPU_ENABLE_CORE | NPU_ENABLE_DPU)
#define ENGINES_DPU	(NPU_ENABLE_DPU | NPU_ENABLE_RDMA)
#define ENGINES_POOL	(NPU_ENABLE_PPU | NPU_ENABLE_PPU_RDMA)

struct unit {
	u32 groups[2][UNIT_REGISTERS];
	/* S_POINTER, less the two pointers. */
	u32 mode;
	/* The groups that the next write, the next task and the current task use. */
	u8 writer, executer, active;
};

struct lut {
	/* LE, LO, and a spare for the entry after the last, which has no weight. */
	s16 entries[2 * LUT_ENTRIES + 1];
	u32 access;
};

struct cbuf {
	u8 bytes[CBUF_BANKS * CBUF_BANK_SIZE];
	/* A bank's bytes past this many are noise from @seed, made only if a task reads them. */
	u32 known[CBUF_BANKS];
	u64 seed;
};

struct iotlb_line {
	u32 generation;
	u32 entries[IOTLB_LINE];
};

struct mmu_bank {
	u32 directory, fault_address, raw, mask, gating;
	bool paging, stalled, faulted, fault_is_write;
	bool misses_next_reset;
	/* When a replayed access interrupts again. Zero if npu_advance() has yet to say. */
	u64 replay_ns;
	/* A line is valid if it has the bank's generation. */
	u32 generation;
	struct iotlb_line *iotlb;
};

enum core_state { CORE_IDLE, CORE_KICKED, CORE_RUNNING, CORE_HUNG };

enum fault { FAULT_NONE, FAULT_LOST_IRQ, FAULT_HANG, FAULT_IOMMU, FAULT_DMA, FAULT_SPURIOUS_IRQ };

/* What the hazards between tasks depend on. */
struct history {
	bool chained, conv, integer, lut_upload;
};

struct pc {
	u32 base, amount, irq_mask, irq_raw, task_con, dma_base, task_status;
	/* The bits of a task that ended in mid-chain. */
	u32 passing_irqs;
	u32 done_tasks, word_count, next_word;
	/* What the words of the current task have written. */
	u32 units_written, pointers_written, table_words;
	bool linked;
	struct history previous;
	enum fault fault;
	bool lose_irq, spurious_irq;
};

/* Writes that stale-chain holds back, each a struct held_write and its data. */
struct write_queue {
	u8 *bytes;
	size_t size, capacity;
};

/* What memory held before the writes of this kick, by IOVA. */
struct journal {
	struct old_page **pages, *first;
};

struct core {
	struct npu *npu;
	unsigned int index;
	enum core_state state;
	u64 due_ns;
	char hang_reason[TEXT_SIZE / 4];
	bool npu_irq, line;
	struct pc pc;
	struct unit units[UNITS];
	struct mmu_bank banks[MMU_BANKS];
	struct task task;
	struct write_queue held;
	/* Of all writes, for written-weights=off, and of the PPU's, for pool-in-chain=off. */
	struct journal written, pooled;
	struct lut lut;
	struct cbuf cbuf;
	u64 words[MAX_TASK_WORDS];
};

struct board {
	/* One bit per domain, clock, line and core. */
	u32 powered, clocked, asserted, half_reset;
	u32 rate_hz, microvolts;
	char command[TEXT_SIZE], reply[TEXT_SIZE];
	size_t command_length, reply_position;
	bool succeeded;
};

struct injection {
	enum fault fault;
	u32 cores, tasks_to_go, marker;
	bool has_marker;
	/* The core whose tasks it counts, once that has been kicked. */
	const struct core *counting;
};

/* What libsalvo relies on and no board has shown. All hold until a switch says otherwise. */
struct assumptions {
	bool constant_with_operand, subnormals, pass_pitch, written_weights, tall_pool;
	bool pool_in_chain, digits, int16_table, int8_to_fp16, mixed_precision;
};

struct switches {
	struct assumptions holds;
	bool wait_chain, stale_chain, fault_replay, fault_irq, int8_hang;
	bool zero_registers;
	/* NPU_NEVER selects the estimate. */
	u64 task_ns;
};

/* Only one task computes at a time, so the cores share this. */
struct scratch {
	union features features;
	union packed operand, packed, planes;
	float reals[BLOCK_PIXELS * MAX_LANES];
	s32 indices[BLOCK_PIXELS * MAX_LANES];
	struct pool_rows pool;
	struct block block;
};

struct npu {
	struct npu_host host;
	const struct loops *loops;
	struct board board;
	struct switches switches;
	struct npu_counters counters;
	struct injection injections[MAX_INJECTIONS];
	size_t injection_count;
	npu_observer *observer;
	void *observer_opaque;
	const u8 *read_ahead;
	FILE *log;
	u64 now_ns, noise;
	struct core cores[NPU_CORES];
	struct scratch scratch;
};

static inline bool core_is_working(const struct core *core)
{
	return core->state == CORE_KICKED || core->state == CORE_RUNNING;
}

/* A register of the current task, and one of its fields. */
static inline u32 reg(const struct core *core, u32 offset)
{
	const struct unit *unit = &core->units[UNIT_OF(offset)];

	return unit->groups[unit->active][INDEX_OF(offset)];
}

#define FIELD(core, name, field) FIELD_GET(name##_##field, reg(core, name))

/* Bits that select a mode for which nobody knows the behaviour. */
struct unknown_mode {
	u32 reg, bits;
	const char *name;
};

#define UNKNOWN_FIELD(name, field)	{ name, name##_##field, #name " " #field }
#define UNKNOWN_REGISTER(name)		{ name, ~0U, #name }

/* npu.c */
__printf(2, 3) void complain(struct npu *npu, const char *format, ...);
__printf(2, 3) void log_event(struct npu *npu, const char *format, ...);
__printf(3, 4) void core_stop(struct core *core, bool complaint, const char *format, ...);
void core_update_irq(struct core *core);
void core_wipe(struct core *core, bool power_lost);
u32 busy_cores(const struct npu *npu);

/* Stop the core silently as silicon would, or with a complaint. Both are false, to be returned. */
#define hang(core, ...)		(core_stop(core, false, __VA_ARGS__), false)
#define undefined(core, ...)	(core_stop(core, true, __VA_ARGS__), false)

/* board.c */
void board_init(struct board *board);
u32 board_read(struct npu *npu, u32 offset);
void board_write(struct npu *npu, u32 offset, u32 value);
/* What keeps the core's IOMMU, or with @all the rest of it too, off the bus; or NULL. */
const char *board_obstacle(const struct core *core, bool all);

/* pc.c */
u32 pc_read(struct core *core, u32 offset);
void pc_write(struct core *core, u32 offset, u32 value);
void pc_step(struct core *core);

/* task.c */
bool task_decode(struct core *core, u32 engines);
bool task_run(struct core *core);
u32 task_irqs(const struct core *core);
bool check_modes(struct core *core, const struct unknown_mode *modes, size_t count);

/* duration.c */
u64 task_duration_ns(const struct core *core);

/* units.c */
u32 unit_read(const struct core *core, u32 offset);
bool unit_write(struct core *core, u32 offset, u32 value);
bool units_start(struct core *core, u32 engines);
void units_scramble(struct core *core, u64 *seed);
void memories_scramble(struct core *core, u64 *seed);
/* The @size bytes from the start of @bank, which the caller will fill if @loading. */
u8 *cbuf_claim(struct cbuf *cbuf, u32 bank, u32 size, bool loading);

/* iommu.c */
void mmu_reset(struct mmu_bank *bank);
u32 mmu_read(struct core *core, struct mmu_bank *bank, u32 offset);
void mmu_write(struct core *core, struct mmu_bank *bank, u32 offset, u32 value);
bool mmu_translate(struct core *core, u32 iova, bool write, u64 *address);
/* Of a page that has just been read. */
bool mmu_is_writable(struct core *core, u32 iova);
bool mmu_stalled(const struct core *core);
bool mmu_stray_fault(struct core *core);
u64 mmu_advance(struct core *core, u64 now_ns);

/* dma.c */
bool dma_fetch(struct core *core, u32 iova, void *data, size_t size);
bool dma_read(struct core *core, u64 iova, void *data, size_t size);
bool dma_read_weights(struct core *core, u64 iova, void *data, size_t size);
bool dma_write(struct core *core, u64 iova, const void *data, size_t size);
/* Let the first @size bytes of the held writes reach memory. */
bool dma_release(struct core *core, size_t size);

/* doubts.c. The journal's ranges lie within a page. */
void doubt_task(const struct assumptions *holds, struct task *task);
/* Does nothing unless the task flushes. */
void flush_subnormals(const struct core *core, void *halves, size_t size);
void journal_clear(struct journal *journal);
bool journal_save(struct core *core, struct journal *journal, u32 iova, u64 address, size_t size);
void journal_undo(const struct journal *journal, u32 iova, u8 *data, size_t size);

/* control.c */
/* Read a number up to @limit from @text, which must end at @end. */
bool parse_number(const char *text, const char *end, u64 limit, u64 *number);

/* inject.c */
bool inject_arm(struct npu *npu, const char *text, char *reply, size_t size);
void inject_note_kick(const struct core *core);
enum fault inject_take(struct core *core);

#endif
