// SPDX-License-Identifier: MIT
#include "rocket.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "half.h"
#include "salvo_regs.h"
#include "sum.h"

#define FIRST_RENDER	128
#define MINORS		8

#define ATOM_BYTES	16
#define PIXELS		(ADDITION_TASK_BYTES / ATOM_BYTES)
#define CHANNELS	8
#define PLANE_BYTES	ADDITION_TASK_BYTES
#define TOGGLE \
	(NPU_POINTER_MODE | NPU_POINTER_EXECUTER_TOGGLE | NPU_POINTER_WRITER_TOGGLE)

static int open_if_rocket(const char *path)
{
	char name[sizeof(ROCKET_NAME) + 1] = "";
	struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0 || (!try_ioctl(fd, DRM_IOCTL_VERSION, &version) && !strcmp(name, ROCKET_NAME)))
		return fd;
	close(fd);
	return -1;
}

/* A kernel that has no accel nodes gives a render node. The fake node is in no directory. */
int try_open_rocket(void)
{
	char path[32];
	int fd = -1;

	for (int i = 0; fd < 0 && i < 2 * MINORS; i++) {
		if (i < MINORS)
			snprintf(path, sizeof(path), "/dev/accel/accel%d", i);
		else
			snprintf(path, sizeof(path), "/dev/dri/renderD%d",
				 FIRST_RENDER + i - MINORS);
		fd = open_if_rocket(path);
	}
	return fd < 0 ? -ENOENT : fd;
}

bool rocket_is_salvo(int fd)
{
	char text[128] = "";
	struct drm_version version = { .desc = text, .desc_len = sizeof(text) - 1 };

	must(try_ioctl(fd, DRM_IOCTL_VERSION, &version));
	return strstr(text, "salvo");
}

struct bo bo_create(int fd, u32 size)
{
	struct rocket_create_bo args = { .size = size };
	void *data;

	must(try_ioctl(fd, ROCKET_CREATE_BO, &args));
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, args.mmap_offset);
	must(data == MAP_FAILED ? -1 : 0);
	return (struct bo){ args.handle, args.address, size, data };
}

void bo_close(int fd, struct bo *bo)
{
	struct buffer buffer = { .handle = bo->handle, .size = bo->size, .data = bo->data };

	buffer_close(fd, &buffer);
}

int try_bo_prep(int fd, const struct bo *bo, s64 deadline_ns)
{
	struct rocket_prep_bo args = { .handle = bo->handle, .deadline_ns = deadline_ns };

	return try_ioctl(fd, ROCKET_PREP_BO, &args);
}

void bo_fini(int fd, const struct bo *bo)
{
	must(try_ioctl(fd, ROCKET_FINI_BO, &(struct rocket_fini_bo){ .handle = bo->handle }));
}

bool bo_is_zero(int fd, const struct bo *bo)
{
	const u8 *bytes = bo->data;

	must(try_bo_prep(fd, bo, INT64_MAX));
	return !bytes[0] && !memcmp(bytes, bytes + 1, bo->size - 1);
}

int try_rocket_submit(int fd, const struct rocket_job *jobs, u32 count)
{
	return try_ioctl(fd, ROCKET_SUBMIT,
			 &(struct rocket_submit){ (uintptr_t)jobs, count, sizeof(*jobs), 0 });
}

struct setting {
	u32 reg, value;
};

struct span {
	u32 first, last;
};

static void emit(struct commands *commands, u64 target, u32 reg, u32 value)
{
	commands->words[commands->count++] =
		FIELD_PREP(NPU_WORD_TARGET, target) | FIELD_PREP(NPU_WORD_VALUE, value) | reg;
}

/* Every register of @spans once, with its setting or else zero. Both lists end with zeroes. */
static void emit_task(struct commands *commands, const struct span *spans,
		      const struct setting *settings, u32 enable)
{
	for (; spans->first; spans++) {
		for (u32 reg = spans->first; reg <= spans->last; reg += sizeof(u32)) {
			const struct setting *setting = settings;

			while (setting->reg && setting->reg != reg)
				setting++;
			emit(commands, target_of(reg), reg, setting->value);
		}
	}
	/* The PC fetches pairs of words. */
	commands->words[commands->count] = 0;
	commands->count += commands->count % 2;
	emit(commands, 0, 0, 0);
	emit(commands, NPU_TARGET_PC, PC_REGISTER_AMOUNTS, 0);
	emit(commands, NPU_TARGET_SYNC, 0, 0);
	emit(commands, NPU_TARGET_ENABLE, PC_OPERATION_ENABLE, enable);
}

void commands_add(struct commands *commands, u32 a, u32 b, u32 out, u32 marker)
{
	static const struct span spans[] = {
		{ DPU_S_POINTER, DPU_S_POINTER }, { RDMA_S_POINTER, RDMA_S_POINTER },
		{ 0x400c, 0x4014 }, { 0x4020, 0x4024 }, { 0x4030, 0x4088 }, { 0x4090, 0x40ac },
		{ 0x40c0, 0x40c4 }, { 0x4108, 0x412c }, { 0x500c, 0x5020 }, { 0x5028, 0x502c },
		{ 0x5034, 0x5038 }, { 0x5040, 0x504c }, { 0x5064, 0x506c }, {}
	};
	const struct setting settings[] = {
		{ DPU_S_POINTER, TOGGLE },
		{ RDMA_S_POINTER, TOGGLE },
		{ DPU_FEATURE_MODE_CFG, 0x1e5 },	/* from memory to memory */
		{ DPU_DATA_FORMAT, 0x48000002 },	/* fp16 throughout */
		{ DPU_DST_BASE_ADDR, out },
		{ DPU_DST_SURF_STRIDE, PLANE_BYTES },
		{ DPU_DATA_CUBE_WIDTH, PIXELS - 1 },
		{ DPU_DATA_CUBE_CHANNEL, (CHANNELS - 1) * 0x10001 },
		{ DPU_BS_CFG, 0x53 },			/* bypassed */
		{ DPU_BS_OW_CFG, DPU_BS_OW_CFG_OD_BYPASS },
		{ DPU_WDMA_SIZE_0, CHANNELS - 1 },
		{ DPU_WDMA_SIZE_1, PIXELS - 1 },
		{ DPU_BN_CFG, 0x53 },
		{ DPU_BN_RELUX_CMP_VALUE, marker },
		{ DPU_EW_CFG, 0x108202c0 },		/* add an operand from memory */
		{ DPU_EW_CVT_SCALE_VALUE, 1 },
		{ DPU_OUT_CVT_SCALE, DPU_OUT_CVT_SCALE_FP32TOFP16_EN | 1 },
		{ DPU_SURFACE_ADD, PLANE_BYTES },
		{ RDMA_DATA_CUBE_WIDTH, PIXELS - 1 },
		{ RDMA_DATA_CUBE_CHANNEL, CHANNELS - 1 },
		{ RDMA_SRC_BASE_ADDR, a },
		{ RDMA_ERDMA_CFG, 0x40000008 },		/* a 16-bit operand per element */
		{ RDMA_EW_BASE_ADDR, b },
		{ RDMA_EW_SURF_STRIDE, PLANE_BYTES },
		{ RDMA_FEATURE_MODE_CFG, 0x17849 },	/* read fp16 and widen it */
		{ RDMA_WEIGHT, 0x01010101 },
		{}
	};

	emit_task(commands, spans, settings, NPU_ENABLE_DPU | NPU_ENABLE_RDMA);
}

void commands_pool(struct commands *commands, u32 in, u32 out)
{
	static const struct span spans[] = {
		{ PPU_S_POINTER, PPU_S_POINTER }, { PPU_RDMA_S_POINTER, PPU_RDMA_S_POINTER },
		{ 0x600c, 0x6024 }, { 0x6034, 0x6048 }, { 0x6070, 0x6070 }, { 0x607c, 0x607c },
		{ 0x6084, 0x6084 }, { 0x60dc, 0x60dc }, { 0x700c, 0x7014 }, { 0x701c, 0x701c },
		{ 0x7024, 0x7028 }, { 0x7030, 0x7030 }, {}
	};
	const struct setting settings[] = {
		{ PPU_S_POINTER, TOGGLE },
		{ PPU_RDMA_S_POINTER, TOGGLE },
		{ PPU_DATA_CUBE_IN_WIDTH, 1 },
		{ PPU_DATA_CUBE_IN_HEIGHT, 1 },
		{ PPU_DATA_CUBE_IN_CHANNEL, CHANNELS - 1 },
		{ PPU_DATA_CUBE_OUT_CHANNEL, CHANNELS - 1 },
		{ PPU_OPERATION_MODE_CFG, 0x11 },	/* the maximum, from memory */
		{ PPU_POOLING_KERNEL_CFG, 0x110101 },	/* 2 by 2, and the same strides */
		{ PPU_DST_BASE_ADDR, out },
		{ PPU_DST_SURF_STRIDE, ATOM_BYTES },
		{ PPU_DATA_FORMAT, ATOM_BYTES + NPU_PRECISION_FP16 },
		{ PPU_MISC_CTRL, 3 },
		{ PPU_RDMA_CUBE_IN_WIDTH, 1 },
		{ PPU_RDMA_CUBE_IN_HEIGHT, 1 },
		{ PPU_RDMA_CUBE_IN_CHANNEL, CHANNELS - 1 },
		{ PPU_RDMA_SRC_BASE_ADDR, in },
		{ PPU_RDMA_SRC_LINE_STRIDE, 2 * ATOM_BYTES },
		{ PPU_RDMA_SRC_SURF_STRIDE, PLANE_BYTES },
		{ PPU_RDMA_DATA_FORMAT, NPU_PRECISION_FP16 },
		{}
	};

	emit_task(commands, spans, settings, NPU_ENABLE_PPU | NPU_ENABLE_PPU_RDMA);
}

void commands_rewrite(u64 *words, u32 count, u32 reg, u32 value)
{
	for (u32 i = 0; i < count; i++)
		if (FIELD_GET(NPU_WORD_REG, words[i]) == reg)
			__atomic_store_n(&words[i],
					 (words[i] & ~NPU_WORD_VALUE) |
					 FIELD_PREP(NPU_WORD_VALUE, value), __ATOMIC_RELAXED);
}

void addition_write(struct addition *addition, const struct bo *a, const struct bo *b, u32 marker)
{
	for (u32 task = 0; task < addition->job.task_count; task++) {
		u32 first = task * ADDITION_TASK_WORDS, offset = task * ADDITION_TASK_BYTES;
		struct commands commands = { (u64 *)addition->commands.data + first, 0 };

		commands_add(&commands, a->address + offset, b->address + offset,
			     addition->out.address + offset, marker);
		addition->tasks[task] = (struct rocket_task){
			addition->commands.address + first * sizeof(u64), commands.count
		};
	}
	bo_fini(addition->fd, &addition->commands);
	addition->inputs[0] = a->handle;
	addition->inputs[1] = b->handle;
	/* rocket runs no job that lists a buffer twice. */
	addition->job.in_count = a == b ? 1 : 2;
}

void addition_rewrite(struct addition *addition, u32 task, u32 reg, u32 value)
{
	commands_rewrite((u64 *)addition->commands.data + task * ADDITION_TASK_WORDS,
			 addition->tasks[task].word_count, reg, value);
	bo_fini(addition->fd, &addition->commands);
}

void addition_init(struct addition *addition, int fd, u32 tasks)
{
	*addition = (struct addition){ .fd = fd, .tasks = calloc(tasks, sizeof(*addition->tasks)) };
	must(addition->tasks ? 0 : -ENOMEM);
	addition->commands = bo_create(fd, tasks * ADDITION_TASK_WORDS * sizeof(u64));
	addition->a = bo_create(fd, tasks * ADDITION_TASK_BYTES);
	addition->b = bo_create(fd, tasks * ADDITION_TASK_BYTES);
	addition->out = bo_create(fd, tasks * ADDITION_TASK_BYTES);
	addition->job = (struct rocket_job){
		.tasks = (uintptr_t)addition->tasks,
		.task_count = tasks,
		.task_stride = sizeof(*addition->tasks),
		.in_handles = (uintptr_t)addition->inputs,
		.out_handles = (uintptr_t)&addition->out.handle,
		.out_count = 1,
	};
	addition_write(addition, &addition->a, &addition->b, 0);
	addition_refill(addition, addition->out.handle);
}

void addition_free(struct addition *addition)
{
	bo_close(addition->fd, &addition->a);
	bo_close(addition->fd, &addition->b);
	bo_close(addition->fd, &addition->out);
	bo_close(addition->fd, &addition->commands);
	free(addition->tasks);
}

/* Positive, and small enough for fp16 to hold a sum of hundreds exactly. */
static u32 element(u32 seed, bool of_b, size_t index)
{
	return 1 + (of_b ? (seed + index) % 5 : (seed * 37 + index * 3) % 499);
}

void addition_refill(struct addition *addition, u32 seed)
{
	u16 *a = addition->a.data, *b = addition->b.data;

	addition->seed = seed;
	for (size_t i = 0; i < addition->a.size / sizeof(u16); i++) {
		a[i] = half_from_float(element(seed, false, i));
		b[i] = half_from_float(element(seed, true, i));
	}
	memset(addition->out.data, 0, addition->out.size);
	bo_fini(addition->fd, &addition->a);
	bo_fini(addition->fd, &addition->b);
	bo_fini(addition->fd, &addition->out);
}

int try_addition_submit(struct addition *addition)
{
	return try_rocket_submit(addition->fd, &addition->job, 1);
}

bool addition_gave(struct addition *addition, const struct bo *out, u32 a_times, u32 b_times)
{
	const u16 *halves = out->data;

	if (try_bo_prep(addition->fd, out, now_ns() + 10 * PATIENCE_NS))
		return false;
	for (size_t i = 0; i < out->size / sizeof(u16); i++)
		if (half_to_float(halves[i]) != a_times * element(addition->seed, false, i) +
						b_times * element(addition->seed, true, i))
			return false;
	return true;
}

bool addition_runs(struct addition *addition)
{
	addition_refill(addition, addition->seed + 1);
	return !try_addition_submit(addition) && addition_gave(addition, &addition->out, 1, 1);
}
