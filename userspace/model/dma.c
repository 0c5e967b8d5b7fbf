// SPDX-License-Identifier: MIT
/* A core's accesses to memory, a page at a time. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

enum access { FETCH, READ, READ_WEIGHTS, WRITE };

static const char *const access_names[] = { "fetch", "dma-read", "dma-read", "dma-write" };

struct held_write {
	u64 address;
	size_t size;
};

static bool bus_error(struct core *core, bool write, u64 address)
{
	core->pc.irq_raw |= write ? NPU_IRQ_DMA_WRITE_ERROR : NPU_IRQ_DMA_READ_ERROR;
	return hang(core, "bus error at physical address %#" PRIx64, address);
}

static bool load(struct core *core, u64 address, void *data, size_t size)
{
	const struct npu_host *host = &core->npu->host;

	return host->read(host->opaque, address, data, size) || bus_error(core, false, address);
}

static bool store(struct core *core, u64 address, const void *data, size_t size)
{
	const struct npu_host *host = &core->npu->host;

	if (core->pc.fault == FAULT_DMA || !host->write(host->opaque, address, data, size))
		return bus_error(core, true, address);
	return true;
}

static bool hold(struct core *core, u64 address, const void *data, size_t size)
{
	struct held_write header = { address, size };
	struct write_queue *queue = &core->held;
	size_t end = queue->size + sizeof(header) + size;

	if (end > queue->capacity) {
		u8 *bytes = realloc(queue->bytes, 2 * end);

		if (!bytes)
			return undefined(core, "the model is out of memory");
		queue->bytes = bytes;
		queue->capacity = 2 * end;
	}
	memcpy(queue->bytes + queue->size, &header, sizeof(header));
	memcpy(queue->bytes + end - size, data, size);
	queue->size = end;
	return true;
}

bool dma_release(struct core *core, size_t size)
{
	struct write_queue *queue = &core->held;
	struct held_write header;

	if (!size)
		return true;
	for (size_t at = 0; at < size; at += sizeof(header) + header.size) {
		memcpy(&header, queue->bytes + at, sizeof(header));
		if (!store(core, header.address, queue->bytes + at + sizeof(header), header.size))
			return false;
	}
	queue->size -= size;
	memmove(queue->bytes, queue->bytes + size, queue->size);
	return true;
}

static void count(struct core *core, enum access access, u32 iova, u64 address, size_t size)
{
	struct npu_counters *counters = &core->npu->counters;

	if (access == FETCH) {
		counters->command_read += size;
		counters->command_writable += mmu_is_writable(core, iova) ? size : 0;
		return;
	}
	*(access == WRITE ? &counters->dram_write : &counters->dram_read) += size;
	*(address >> 32 ? &counters->high_bytes : &counters->low_bytes) += size;
	counters->weight_read += access == READ_WEIGHTS ? size : 0;
	counters->core_bytes[core->index] += size;
}

static bool read_part(struct core *core, enum access access, u32 iova, u64 address, u8 *data,
		      size_t size)
{
	if (!load(core, address, data, size))
		return false;
	if (core->pooled.first && access != FETCH && core->task.engines != ENGINES_POOL)
		journal_undo(&core->pooled, iova, data, size);
	if (core->written.first && access == READ_WEIGHTS)
		journal_undo(&core->written, iova, data, size);
	return true;
}

static bool write_part(struct core *core, u32 iova, u64 address, const u8 *data, size_t size)
{
	const struct switches *switches = &core->npu->switches;

	if (!switches->holds.written_weights &&
	    !journal_save(core, &core->written, iova, address, size))
		return false;
	if (!switches->holds.pool_in_chain && core->task.engines == ENGINES_POOL &&
	    !journal_save(core, &core->pooled, iova, address, size))
		return false;
	if (switches->stale_chain)
		return hold(core, address, data, size);
	return store(core, address, data, size);
}

static bool transfer(struct core *core, enum access access, u64 iova, u8 *data, size_t size)
{
	struct npu *npu = core->npu;

	if (iova + size > BIT_ULL(32))
		return undefined(core, "DMA at %#" PRIx64 " passes 4 GiB", iova);
	if (!IS_ALIGNED(iova, ATOM))
		return undefined(core, "DMA at %#" PRIx64 ", which is not a multiple of 16", iova);
	if (npu->log)
		log_event(npu, "%s %u %#" PRIx64 " %zu", access_names[access], core->index, iova,
			  size);
	if (npu->observer && access != FETCH)
		npu->observer(npu->observer_opaque, iova, size, access == WRITE);
	while (size) {
		size_t part = min_t(size_t, size, MMU_PAGE_SIZE - iova % MMU_PAGE_SIZE);
		u64 address;

		if (!mmu_translate(core, iova, access == WRITE, &address) ||
		    !(access == WRITE ? write_part(core, iova, address, data, part) :
					read_part(core, access, iova, address, data, part)))
			return false;
		count(core, access, iova, address, part);
		iova += part;
		data += part;
		size -= part;
	}
	return true;
}

bool dma_fetch(struct core *core, u32 iova, void *data, size_t size)
{
	return transfer(core, FETCH, iova, data, size);
}

bool dma_read(struct core *core, u64 iova, void *data, size_t size)
{
	return transfer(core, READ, iova + core->pc.dma_base, data, size);
}

bool dma_read_weights(struct core *core, u64 iova, void *data, size_t size)
{
	return transfer(core, READ_WEIGHTS, iova + core->pc.dma_base, data, size);
}

bool dma_write(struct core *core, u64 iova, const void *data, size_t size)
{
	return transfer(core, WRITE, iova + core->pc.dma_base, (void *)data, size);
}
