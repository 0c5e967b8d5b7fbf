// SPDX-License-Identifier: MIT
/*
 * Every slot has a window of the address space, all of it mapped for reading and writing, so the
 * IOMMU stops nothing and the observer alone judges each access. A window repeats one small piece
 * of memory, which lets a task with huge strides run cheaply.
 */
#include "oracle.h"

#include <stdarg.h>
#include <stdio.h>

#include "array.h"
#include "model/machine.h"
#include "recipe.h"

#define COPY_ADDRESS	0x10000
#define COPY_WORDS	8192
/* Holds a slot with room on both sides. */
#define WINDOW_SIZE	(ORACLE_SLOT_SIZE + 2 * MEMORY_SIZE)
#define MEMORY_SIZE	(1U << 20)

_Static_assert(RECIPE_WORDS + RECIPE_TASKS * 128 < COPY_WORDS, "every image fits");

struct write {
	u32 slot, offset, size;
};

static struct {
	struct machine *machine;
	struct machine_space *space;
	u64 copy[COPY_WORDS];
	u8 memory[SAMPLE_SLOTS][MEMORY_SIZE];
	u8 pristine[SAMPLE_SLOTS][MEMORY_SIZE];
	const struct salvo_image *image;
	const struct salvo_source *source;
	DECLARE_ARRAY(struct write, writes);
} rig;

static __attribute__((__noreturn__)) __printf(1, 2) void broken(const char *format, ...)
{
	va_list args;

	fputs("PROMISE BROKEN: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputs("\nThe accepted words, less those that write zero:\n", stderr);
	for (u32 i = 0; i < rig.source->word_count; i++)
		if (rig.source->words[i] & NPU_WORD_VALUE &&
		    FIELD_GET(NPU_WORD_REG, rig.source->words[i]) != DPU_LUT_ACCESS_DATA)
			fprintf(stderr, "%016llx\n", (unsigned long long)rig.source->words[i]);
	abort();
}

static u32 window_of(u32 slot)
{
	return MEMORY_SIZE + slot * WINDOW_SIZE;
}

static u32 address_of(u32 slot)
{
	return window_of(slot) + MEMORY_SIZE;
}

static void note_write(u32 slot, u32 offset, u32 size)
{
	while (size) {
		struct write write = { slot, offset % MEMORY_SIZE, 0 };

		write.size = min(size, MEMORY_SIZE - write.offset);
		if (!array_append(&rig.writes, write))
			abort();
		offset += write.size;
		size -= write.size;
	}
}

static void observe(void *opaque __maybe_unused, u32 address, u32 size, bool write)
{
	u32 access = write ? DRM_SALVO_ACCESS_WRITE : DRM_SALVO_ACCESS_READ;
	const char *verb = write ? "writes" : "reads";
	u32 slot = (address - window_of(0)) / WINDOW_SIZE;
	s64 offset = (s64)address - address_of(slot);

	if (slot >= SAMPLE_SLOTS)
		broken("it %s %u bytes at %#x, outside every slot", verb, size, address);
	if (offset < 0 || (u64)offset + size > rig.source->slots[slot].size)
		broken("it %s %u bytes at offset %lld, outside the %llu bytes of slot %u", verb,
		       size, (long long)offset, rig.source->slots[slot].size, slot);
	/* The job's fences follow the image's access, so that must be true as well. */
	if (!(access & rig.source->slots[slot].access & rig.image->slots[slot].access))
		broken("it %s slot %u against its declared access", verb, slot);
	if (write)
		note_write(slot, offset, size);
}

/* As fp16, every value is finite and near 1: a NaN would hide what else went into a result. */
static void fill_pristine(void)
{
	u8 *bytes = &rig.pristine[0][0];

	for (size_t i = 0; i < sizeof(rig.pristine); i++)
		bytes[i] = i % 2 ? (random() & 0x8f) | 0x30 : random();
	memcpy(rig.memory, rig.pristine, sizeof(rig.memory));
}

static void set_up(void)
{
	bool mapped;

	fill_pristine();
	rig.machine = machine_create();
	rig.space = rig.machine ? machine_space_create(rig.machine) : NULL;
	mapped = rig.space &&
		 machine_map(rig.space, COPY_ADDRESS, rig.copy, sizeof(rig.copy), MACHINE_READ);
	for (u32 slot = 0; slot < SAMPLE_SLOTS; slot++)
		for (u32 at = 0; mapped && at < WINDOW_SIZE; at += MEMORY_SIZE)
			mapped = machine_map(rig.space, window_of(slot) + at, rig.memory[slot],
					     MEMORY_SIZE, MACHINE_READ | MACHINE_WRITE);
	if (!mapped)
		abort();
	npu_observe(machine_npu(rig.machine), observe, NULL);
}

static void run_kick(const struct salvo_kick *kick, unsigned int core)
{
	struct machine_kick start = {
		.iova = COPY_ADDRESS + kick->offset,
		.amount = kick->amount,
		.tasks = kick->task_count,
		.irq_mask = kick->irq_mask,
	};
	enum machine_outcome outcome = machine_run(rig.space, core, &start);
	const char *complaint = machine_take_complaint(rig.machine);

	if (complaint)
		broken("the model complains: %s", complaint);
	if (outcome != MACHINE_DONE)
		broken("the core does not finish: %s",
		       npu_hang_reason(machine_npu(rig.machine), core) ?: "no interrupt");
}

/* Returns a hash of all that the job wrote, and takes it back. */
static u64 undo_writes(void)
{
	const struct write *end = rig.writes.items + rig.writes.count;
	u64 hash = 0;

	for (const struct write *write = rig.writes.items; write < end; write++) {
		for (u32 at = 0; at < write->size; at += sizeof(u64)) {
			u64 bytes = 0;

			memcpy(&bytes, &rig.memory[write->slot][write->offset + at],
			       min_t(size_t, sizeof(bytes), write->size - at));
			hash = (hash ^ hash >> 29 ^ bytes) * 0x9e3779b97f4a7c15 + write->offset;
		}
	}
	for (const struct write *write = rig.writes.items; write < end; write++)
		memcpy(&rig.memory[write->slot][write->offset],
		       &rig.pristine[write->slot][write->offset], write->size);
	rig.writes.count = 0;
	return hash;
}

static u64 now_ns(void)
{
	return machine_step(rig.machine, 0);
}

/* The driver may give each strand another core, which another client has just used. */
static void run_strand(u32 index, u64 earlier_job)
{
	const struct salvo_strand *strand = &rig.image->strands[index];
	unsigned int core = (1 + index) % NPU_CORES;

	npu_scramble(machine_npu(rig.machine), core, earlier_job + 2 * index);
	for (u32 i = 0; i < strand->kick_count; i++)
		run_kick(&rig.image->kicks[strand->first_kick + i], core);
}

static u64 run_job(u64 earlier_job)
{
	const struct npu_counters *counters = npu_counters(machine_npu(rig.machine));
	u64 start_ns = now_ns(), start_tasks = counters->tasks;

	for (u32 i = 0; i < rig.image->strand_count; i++)
		run_strand(i, earlier_job);
	if (counters->tasks - start_tasks != rig.image->task_count)
		broken("its strands do not run each task once");
	if (now_ns() - start_ns > rig.image->timeout_ns)
		broken("it outlasts its timeout");
	return undo_writes();
}

void oracle_check(const struct salvo_image *image, const struct salvo_source *source)
{
	if (!rig.machine)
		set_up();
	rig.image = image;
	rig.source = source;

	salvo_image_place(image, rig.copy, COPY_ADDRESS);
	/* The model complains of this word, should the PC fetch past the image. */
	rig.copy[image->word_count] = U64_MAX;
	for (u32 slot = 0; slot < image->slot_count; slot++)
		salvo_image_bind(image, rig.copy, slot, address_of(slot));

	if (run_job(1) != run_job(2))
		broken("its output depends on what an earlier job left in the core");
}
