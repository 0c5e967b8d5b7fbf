// SPDX-License-Identifier: MIT
/* The bus, the interrupt lines and the passing of time. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* No unit answers in this part of a core's window. */
#define MISSING_UNIT 2

void log_event(struct npu *npu, const char *format, ...)
{
	va_list args;

	if (!npu->log)
		return;
	fprintf(npu->log, "%" PRIu64 " ", npu->now_ns);
	va_start(args, format);
	vfprintf(npu->log, format, args);
	va_end(args);
	fputc('\n', npu->log);
}

void complain(struct npu *npu, const char *format, ...)
{
	char message[TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_event(npu, "complaint %s", message);
	npu->host.complain(npu->host.opaque, message);
}

void core_stop(struct core *core, bool complaint, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(core->hang_reason, sizeof(core->hang_reason), format, args);
	va_end(args);
	core->state = CORE_HUNG;
	log_event(core->npu, "hang %u %s", core->index, core->hang_reason);
	if (complaint)
		complain(core->npu, "core %u, task %u: %s", core->index, core->pc.done_tasks,
			 core->hang_reason);
}

void core_update_irq(struct core *core)
{
	bool npu_irq = (core->pc.irq_raw & core->pc.irq_mask) || core->pc.spurious_irq;
	struct npu *npu = core->npu;
	bool line = npu_irq;

	npu->counters.irqs += npu_irq && !core->npu_irq;
	core->npu_irq = npu_irq;
	for (unsigned int i = 0; i < MMU_BANKS; i++)
		line |= !!(core->banks[i].raw & core->banks[i].mask);
	if (line == core->line)
		return;
	core->line = line;
	log_event(npu, "irq %u %d", core->index, line);
	npu->host.set_irq(npu->host.opaque, core->index, line);
}

/* Nobody knows what a reset spares, so it spoils the registers and leaks the LUT and CBUF. */
void core_wipe(struct core *core, bool power_lost)
{
	core->state = CORE_IDLE;
	core->pc = (struct pc){ .irq_mask = NPU_IRQ_ALL };
	core->held.size = 0;
	core->lut.access = 0;
	if (core->npu->switches.zero_registers)
		npu_zero_registers(core->npu, core->index);
	else
		units_scramble(core, &core->npu->noise);
	for (unsigned int i = 0; i < UNITS; i++) {
		core->units[i].mode = 0;
		core->units[i].writer = 0;
		core->units[i].executer = 0;
	}
	if (power_lost)
		memories_scramble(core, &core->npu->noise);
	for (unsigned int i = 0; i < MMU_BANKS; i++)
		mmu_reset(&core->banks[i]);
	core_update_irq(core);
}

u32 busy_cores(const struct npu *npu)
{
	u32 mask = 0;

	for (unsigned int i = 0; i < NPU_CORES; i++)
		if (npu->cores[i].state != CORE_IDLE)
			mask |= BIT(i);
	return mask;
}

NPU_EXPORT void npu_destroy(struct npu *npu)
{
	if (!npu)
		return;
	for (unsigned int i = 0; i < NPU_CORES; i++) {
		for (unsigned int bank = 0; bank < MMU_BANKS; bank++)
			free(npu->cores[i].banks[bank].iotlb);
		free(npu->cores[i].held.bytes);
		journal_clear(&npu->cores[i].written);
		journal_clear(&npu->cores[i].pooled);
	}
	if (npu->log)
		fclose(npu->log);
	free(npu);
}

NPU_EXPORT struct npu *npu_create(const struct npu_host *host)
{
	struct npu *npu = calloc(1, sizeof(*npu));

	if (!npu)
		return NULL;
	npu->host = *host;
	npu->loops = best_loops();
	memset(&npu->switches.holds, true, sizeof(npu->switches.holds));
	npu->switches.fault_replay = true;
	npu->switches.fault_irq = true;
	npu->switches.task_ns = NPU_NEVER;
	board_init(&npu->board);
	for (unsigned int i = 0; i < NPU_CORES; i++) {
		struct core *core = &npu->cores[i];

		core->npu = npu;
		core->index = i;
		for (unsigned int bank = MMU_FIRST_BANK(i); bank < MMU_BANKS; bank++) {
			core->banks[bank].iotlb = calloc(IOTLB_LINES, sizeof(struct iotlb_line));
			if (!core->banks[bank].iotlb) {
				npu_destroy(npu);
				return NULL;
			}
		}
		core_wipe(core, true);
	}
	return npu;
}

static struct mmu_bank *bank_at(struct core *core, u32 offset)
{
	for (unsigned int i = MMU_FIRST_BANK(core->index); i < MMU_BANKS; i++)
		if (UNIT_OF(offset) == UNIT_OF(MMU_BANK_OFFSET(i)))
			return &core->banks[i];
	return NULL;
}

/* Count an access to a core's window, and return the core if it answers. */
static struct core *reach_core(struct npu *npu, u64 address, const char *access)
{
	u64 index = (address - NPU_MMIO_BASE) / NPU_CORE_WINDOW;
	u32 offset = address % NPU_CORE_WINDOW;
	const char *obstacle;
	struct core *core;
	bool is_mmu;

	if (index >= NPU_CORES || !IS_ALIGNED(address, 4)) {
		complain(npu, "%s of %#" PRIx64 ", where there is no register", access, address);
		return NULL;
	}
	core = &npu->cores[index];
	is_mmu = bank_at(core, offset);
	npu->counters.mmu += is_mmu;
	npu->counters.mmio += !is_mmu;
	obstacle = board_obstacle(core, !is_mmu);
	if (!obstacle && UNIT_OF(offset) == MISSING_UNIT)
		obstacle = "no unit is there";
	if (obstacle) {
		complain(npu, "core %u: %s of %#06x would lock the SoC: %s", core->index, access,
			 offset, obstacle);
		return NULL;
	}
	return core;
}

static bool is_board(u64 address)
{
	return address - NPU_BOARD_BASE < NPU_CORE_WINDOW;
}

static u32 core_read(struct core *core, u32 offset)
{
	struct mmu_bank *bank = bank_at(core, offset);

	if (bank)
		return mmu_read(core, bank, offset % 0x1000);
	return UNIT_OF(offset) ? unit_read(core, offset) : pc_read(core, offset);
}

NPU_EXPORT uint32_t npu_mmio_read(struct npu *npu, uint64_t address)
{
	struct core *core;
	u32 value;

	if (is_board(address))
		return board_read(npu, address - NPU_BOARD_BASE);
	core = reach_core(npu, address, "read");
	if (!core)
		return 0;
	value = core_read(core, address % NPU_CORE_WINDOW);
	log_event(npu, "read %#" PRIx64 " %#x", address, value);
	core_update_irq(core);
	return value;
}

NPU_EXPORT void npu_mmio_write(struct npu *npu, uint64_t address, uint32_t value)
{
	u32 offset = address % NPU_CORE_WINDOW;
	struct mmu_bank *bank;
	struct core *core;

	if (address != NPU_BOARD_BASE + NPU_BOARD_COMMAND)
		log_event(npu, "write %#" PRIx64 " %#x", address, value);
	if (is_board(address)) {
		board_write(npu, offset, value);
		return;
	}
	core = reach_core(npu, address, "write");
	if (!core)
		return;
	bank = bank_at(core, offset);
	if (bank)
		mmu_write(core, bank, offset % 0x1000, value);
	else if (!UNIT_OF(offset))
		pc_write(core, offset, value);
	else if (core_is_working(core))
		complain(npu, "core %u: write of %#06x during a job", core->index, offset);
	else
		unit_write(core, offset, value);
	core_update_irq(core);
}

static struct core *next_due(struct npu *npu)
{
	struct core *next = NULL;

	for (struct core *core = npu->cores; core < npu->cores + NPU_CORES; core++) {
		if (!core_is_working(core) || mmu_stalled(core))
			continue;
		if (!next || core->due_ns < next->due_ns)
			next = core;
	}
	return next;
}

NPU_EXPORT uint64_t npu_advance(struct npu *npu, uint64_t now_ns)
{
	struct core *core;
	u64 next_ns;

	for (core = npu->cores; core < npu->cores + NPU_CORES; core++)
		if (core->state == CORE_KICKED)
			core->due_ns = now_ns;
	for (core = next_due(npu); core && core->due_ns <= now_ns; core = next_due(npu)) {
		npu->now_ns = max(npu->now_ns, core->due_ns);
		pc_step(core);
		core_update_irq(core);
	}
	npu->now_ns = now_ns;
	next_ns = core ? core->due_ns : NPU_NEVER;
	for (core = npu->cores; core < npu->cores + NPU_CORES; core++)
		next_ns = min(next_ns, mmu_advance(core, now_ns));
	return next_ns;
}

void npu_observe(struct npu *npu, npu_observer *observer, void *opaque)
{
	npu->observer = observer;
	npu->observer_opaque = opaque;
}

void npu_read_ahead(struct npu *npu, const void *next)
{
	npu->read_ahead = next;
}

const struct npu_counters *npu_counters(const struct npu *npu)
{
	return &npu->counters;
}

const char *npu_hang_reason(const struct npu *npu, unsigned int core)
{
	return npu->cores[core].state == CORE_HUNG ? npu->cores[core].hang_reason : NULL;
}

bool npu_is_working(const struct npu *npu, unsigned int core)
{
	return core_is_working(&npu->cores[core]);
}
