// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "half.h"
#include "salvo_regs.h"
#include "sum.h"

#define SETUP_WORDS	64
#define WORDS_PER_TASK	4
#define ATOM_BYTES	16
#define ATOM_CHANNELS	8

void source_init(struct source *source, u32 tasks)
{
	size_t room = SETUP_WORDS + tasks * WORDS_PER_TASK;
	u64 size = tasks * SUM_TASK_BYTES;

	*source = (struct source){
		.words = calloc(room, sizeof(*source->words)),
		.relocs = calloc(room, sizeof(*source->relocs)),
		.slots[SLOT_A] = { .size = size, .access = DRM_SALVO_ACCESS_READ },
		.slots[SLOT_B] = { .size = size, .access = DRM_SALVO_ACCESS_READ },
		.slots[SLOT_OUT] = { .size = size, .access = DRM_SALVO_ACCESS_WRITE },
	};
	must(source->words && source->relocs ? 0 : -ENOMEM);
}

void source_free(struct source *source)
{
	free(source->words);
	free(source->relocs);
}

/* The target has one bit for each 4 KiB of register offsets. */
u64 target_of(u32 reg)
{
	return (NPU_TARGET_PC - 1) << (reg >> 12) | 1;
}

void source_write(struct source *source, u32 reg, u32 value)
{
	source->words[source->word_count++] =
		FIELD_PREP(NPU_WORD_TARGET, target_of(reg)) |
		FIELD_PREP(NPU_WORD_VALUE, value) | reg;
}

void source_address(struct source *source, u32 reg, enum sum_slot slot, u32 offset)
{
	source->relocs[source->reloc_count++] =
		(struct drm_salvo_reloc){ source->word_count, slot };
	source_write(source, reg, offset);
}

void source_end_task(struct source *source)
{
	source->words[source->word_count++] = DRM_SALVO_WAIT_WORD;
}

void source_begin_sum(struct source *source)
{
	static const u32 writes[][2] = {
		{ DPU_FEATURE_MODE_CFG, 0x1e5 },	/* from memory to memory */
		{ DPU_DATA_FORMAT, 0x48000002 },	/* fp16 throughout */
		{ DPU_DATA_CUBE_WIDTH, SUM_TASK_BYTES / ATOM_BYTES - 1 },
		{ DPU_DATA_CUBE_CHANNEL, (ATOM_CHANNELS - 1) * 0x10001 },
		{ DPU_EW_CFG, 0x108202c0 },		/* add an operand from memory */
		{ DPU_OUT_CVT_SCALE, DPU_OUT_CVT_SCALE_FP32TOFP16_EN | 1 },
		{ RDMA_DATA_CUBE_WIDTH, SUM_TASK_BYTES / ATOM_BYTES - 1 },
		{ RDMA_DATA_CUBE_CHANNEL, ATOM_CHANNELS - 1 },
		{ RDMA_ERDMA_CFG, 0x40000008 },		/* a 16-bit operand per element */
		{ RDMA_FEATURE_MODE_CFG, 0x17849 },	/* read fp16 and widen it */
	};

	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		source_write(source, writes[i][0], writes[i][1]);
}

void source_sum_task(struct source *source, u32 task)
{
	source_address(source, RDMA_SRC_BASE_ADDR, SLOT_A, task * SUM_TASK_BYTES);
	source_address(source, RDMA_EW_BASE_ADDR, SLOT_B, task * SUM_TASK_BYTES);
	source_address(source, DPU_DST_BASE_ADDR, SLOT_OUT, task * SUM_TASK_BYTES);
	source_end_task(source);
}

void source_marked_sum(struct source *source, u32 tasks, u32 first_marked, u32 marker)
{
	source_init(source, tasks);
	source_begin_sum(source);
	for (u32 task = 0; task < tasks; task++) {
		if (marker && task == first_marked)
			source_write(source, DPU_BN_RELUX_CMP_VALUE, marker);
		source_sum_task(source, task);
	}
}

void source_sum(struct source *source, u32 tasks)
{
	source_marked_sum(source, tasks, 0, 0);
}

struct drm_salvo_program_create source_args(const struct source *source)
{
	return (struct drm_salvo_program_create){
		.words = (uintptr_t)source->words,
		.word_count = source->word_count,
		.dispatch = source->dispatch,
		.relocs = ARRAY_OF(source->relocs, source->reloc_count),
		.slots = ARRAY_OF(source->slots, SUM_SLOTS),
	};
}

u32 program_from(int fd, const struct source *source)
{
	struct drm_salvo_program_create args = source_args(source);

	must(try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args));
	return args.program;
}

void sum_init_from(struct sum *sum, int fd, const struct source *source, u32 core_mask)
{
	*sum = (struct sum){
		.fd = fd,
		.job.queue = queue_create(fd, core_mask),
		.job.program = program_from(fd, source),
		.job.bindings = ARRAY_OF(sum->bindings, SUM_SLOTS),
	};
	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		sum->buffers[slot] = buffer_create(fd, source->slots[slot].size);
		sum->bindings[slot].handle = sum->buffers[slot].handle;
	}
	sum_refill(sum, sum->job.queue);
}

void sum_init(struct sum *sum, int fd, u32 tasks, u32 core_mask)
{
	struct source source;

	source_sum(&source, tasks);
	sum_init_from(sum, fd, &source, core_mask);
	source_free(&source);
}

/* Small positive integers, whose sums are exact in fp16 and never zero. */
static float element(u32 seed, enum sum_slot slot, size_t index)
{
	return 1 + (seed * 37 + slot * 101 + index * (3 + slot)) % 499;
}

void sum_refill(struct sum *sum, u32 seed)
{
	sum->seed = seed;
	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		struct buffer *buffer = &sum->buffers[slot];
		u16 *halves = buffer->data;

		for (size_t i = 0; i < buffer->size / sizeof(u16); i++)
			halves[i] = slot == SLOT_OUT ? 0 : half_from_float(element(seed, slot, i));
		must(try_buffer_sync(sum->fd, buffer->handle, 0, buffer->size,
				     DRM_SALVO_CACHE_CLEAN));
	}
}

void sum_after(struct sum *sum, u32 syncobj, u64 point)
{
	sum->in = (struct drm_salvo_sync){ .handle = syncobj, .point = point };
	sum->job.in_syncs = ARRAY_OF(&sum->in, syncobj != 0);
}

void sum_signal(struct sum *sum, u32 syncobj, u64 point)
{
	sum->out = (struct drm_salvo_sync){ .handle = syncobj, .point = point };
	sum->job.out_syncs = ARRAY_OF(&sum->out, syncobj != 0);
}

void sum_submit(struct sum *sum)
{
	must(try_submit(sum->fd, &sum->job, 1));
}

int sum_submit_fenced(struct sum *sum)
{
	sum_signal(sum, syncobj_create(sum->fd), 0);
	sum_submit(sum);
	return syncobj_to_sync_file(sum->fd, sum->out.handle);
}

bool sum_matches(const struct sum *sum, const void *out)
{
	const u16 *halves = out;

	for (size_t i = 0; i < sum->buffers[SLOT_OUT].size / sizeof(u16); i++)
		if (half_to_float(halves[i]) !=
		    element(sum->seed, SLOT_A, i) + element(sum->seed, SLOT_B, i))
			return false;
	return true;
}

static const u8 *fresh_output(struct sum *sum)
{
	struct buffer *out = &sum->buffers[SLOT_OUT];

	must(try_buffer_sync(sum->fd, out->handle, 0, out->size, DRM_SALVO_CACHE_INVALIDATE));
	return out->data;
}

bool sum_is_right(struct sum *sum)
{
	return sum_matches(sum, fresh_output(sum));
}

bool sum_is_untouched(struct sum *sum)
{
	const u8 *bytes = fresh_output(sum);

	return !bytes[0] && !memcmp(bytes, bytes + 1, sum->buffers[SLOT_OUT].size - 1);
}

bool sum_completes(struct sum *sum)
{
	return verdict_of(sum->fd, &sum->job) == DRM_SALVO_VERDICT_DONE && sum_is_right(sum);
}

bool sum_runs(struct sum *sum)
{
	sum_refill(sum, sum->seed + 1);
	sum_submit(sum);
	return sum_completes(sum);
}
