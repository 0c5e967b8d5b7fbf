// SPDX-License-Identifier: MIT
/* submit-loop WORDS SUBMITS TASKS: send the one task in the file WORDS to a fake vendor node. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "fake_nodes.h"
#include "tools/trace/vendor_abi.h"

#define COMMANDS	0xf0000000U
#define DESCRIPTORS	0xe0000000U
/* As many as a language model keeps, and the data addresses point into them. */
#define DATA_BUFFERS	1200
#define DATA_SIZE	0x10000
#define MAX_WORDS	2048

#define REQUEST(fd, number, argument) \
	ioctl(fd, VENDOR_DRM_REQUEST(number, sizeof(*(argument))), argument)

static void *create(int fd, u32 address, u64 size, u64 *object)
{
	struct vendor_mem_create buffer = { .size = size };
	struct vendor_mem_map map = { 0 };

	fake_place_next(address);
	if (REQUEST(fd, VENDOR_MEM_CREATE, &buffer))
		abort();
	map.handle = buffer.handle;
	if (REQUEST(fd, VENDOR_MEM_MAP, &map))
		abort();
	*object = buffer.object;
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, map.offset);
}

static u64 pc_write(u32 reg, u32 value)
{
	return FIELD_PREP(NPU_WORD_TARGET, NPU_TARGET_PC) | FIELD_PREP(NPU_WORD_VALUE, value) | reg;
}

/* Give each task other weights, as each layer of a model has. */
static void move_weights(u64 *words, size_t stride, u32 tasks)
{
	static size_t index;
	static u32 buffer;

	while (word_reg(words[index]) != CNA_DCOMP_ADDR0)
		index++;
	for (u32 i = 0; i < tasks; i++, words += stride) {
		buffer = (buffer + 7) % DATA_BUFFERS;
		words[index] &= ~NPU_WORD_VALUE;
		words[index] |= FIELD_PREP(NPU_WORD_VALUE, buffer * DATA_SIZE);
	}
}

/* Returns the kernel object of the descriptors. */
static u64 build_chain(int fd, const u64 *task, size_t count, u32 tasks, u64 **commands)
{
	size_t stride = ALIGN(count, 8);
	struct vendor_task *descriptors;
	u64 object, *words;

	for (u32 i = 0; i < DATA_BUFFERS; i++)
		create(fd, i * DATA_SIZE, DATA_SIZE, &object);
	words = create(fd, COMMANDS, tasks * stride * sizeof(u64), &object);
	*commands = words;
	descriptors = create(fd, DESCRIPTORS, tasks * sizeof(*descriptors), &object);

	for (u32 i = 0; i < tasks; i++, words += stride) {
		u32 address = COMMANDS + i * stride * sizeof(u64);

		memcpy(words, task, count * sizeof(u64));
		words[count - 4] = pc_write(PC_BASE_ADDRESS, address + stride * sizeof(u64));
		words[count - 3] = pc_write(PC_REGISTER_AMOUNTS, (count + 1) / 2 - 1);
		descriptors[i] = (struct vendor_task){ .amount = count - 4, .address = address };
	}
	return object;
}

/* Prints the CPU time of the loop alone, in nanoseconds. */
int main(int argc, char **argv)
{
	FILE *file = argc == 4 ? fopen(argv[1], "rb") : NULL;
	struct vendor_submit submit = { .flags = VENDOR_SUBMIT_PC, .core_mask = 1 };
	int fd = fake_open("rknpu");
	struct timespec start, end;
	static u64 task[MAX_WORDS];
	u64 *commands;
	size_t count;

	count = file ? fread(task, sizeof(u64), MAX_WORDS, file) : 0;
	if (count <= TRAILER_WORDS)
		return 2;
	submit.task_number = strtoul(argv[3], NULL, 10);
	submit.ranges[0].count = submit.task_number;
	submit.task_object = build_chain(fd, task, count, submit.task_number, &commands);

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
	for (u64 left = strtoull(argv[2], NULL, 10); left; left--) {
		move_weights(commands, ALIGN(count, 8), submit.task_number);
		if (REQUEST(fd, VENDOR_SUBMIT, &submit))
			return 1;
	}
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
	printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
