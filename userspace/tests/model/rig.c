// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "rig.h"

struct rig rig;

int rig_set_up(void **state __maybe_unused)
{
	const u32 both = MACHINE_READ | MACHINE_WRITE;

	memset(&rig, 0, sizeof(rig));
	rig.machine = machine_create();
	assert_non_null(rig.machine);
	rig.npu = machine_npu(rig.machine);
	rig.space = machine_space_create(rig.machine);
	assert_true(machine_map(rig.space, COMMANDS, rig.words.items, sizeof(rig.words.items),
				MACHINE_READ));
	assert_true(machine_map(rig.space, A, &rig.a, BUFFER_SIZE, MACHINE_READ));
	assert_true(machine_map(rig.space, B, &rig.b, BUFFER_SIZE, MACHINE_READ));
	assert_true(machine_map(rig.space, C, &rig.c, BUFFER_SIZE, both));
	assert_true(machine_map(rig.space, D, &rig.d, BUFFER_SIZE, both));
	for (unsigned int core = 0; core < NPU_CORES; core++)
		npu_zero_registers(rig.npu, core);
	new_chain();
	return 0;
}

int rig_tear_down(void **state __maybe_unused)
{
	assert_no_complaint();
	machine_space_destroy(rig.space);
	machine_destroy(rig.machine);
	return 0;
}

void new_chain(void)
{
	rig.words.count = 0;
	rig.task_start = 0;
	rig.kick = (struct machine_kick){ .iova = COMMANDS, .irq_mask = NPU_IRQ_DPU | NPU_IRQ_PPU };
}

void end_task(u32 engines)
{
	struct words *words = &rig.words;
	u32 link = words->count, amount;

	put(words, PC_BASE_ADDRESS, 0);
	put(words, PC_REGISTER_AMOUNTS, 0);
	put_enable(words, engines);
	if (words->count % 2)
		words->items[words->count++] = 0;
	amount = (words->count - rig.task_start) / 2 - 1;
	if (rig.kick.tasks++) {
		words->items[rig.link] |= FIELD_PREP(NPU_WORD_VALUE, COMMANDS + 8 * rig.task_start);
		words->items[rig.link + 1] |= FIELD_PREP(NPU_WORD_VALUE, amount);
	} else {
		rig.kick.amount = amount;
	}
	rig.link = link;
	rig.task_start = words->count;
}

void chain_adds(u32 count)
{
	fill_fp16(&rig.a, 8, 1);
	fill_fp16(&rig.b, 8, 2);
	fill_fp16(&rig.c, 8 * count, 0);
	new_chain();
	for (u32 task = 0; task < count; task++)
		end_task(put_add(&rig.words, 1, A, B, C + 16 * task));
}

enum machine_outcome run_on(unsigned int core)
{
	return machine_run(rig.space, core, &rig.kick);
}

void fill_fp16(union buffer *buffer, size_t count, float value)
{
	for (size_t i = 0; i < count; i++)
		buffer->f16[i] = half_from_float(value);
}

const char *control(const char *command)
{
	static char reply[1024];

	if (!npu_control(rig.npu, command, reply, sizeof(reply)))
		fail_msg("%s: %s", command, reply);
	return reply;
}

u64 stat_of(const char *key)
{
	const char *found = strstr(control("stats"), key) ?: strstr(control("counters"), key);

	assert_non_null(found);
	return strtoull(found + strlen(key), NULL, 10);
}

void set_board(u32 offset, u32 value)
{
	npu_mmio_write(rig.npu, NPU_BOARD_BASE + offset, value);
}

u32 read_reg(unsigned int core, u32 offset)
{
	return npu_mmio_read(rig.npu, NPU_CORE_BASE(core) + offset);
}

void write_reg(unsigned int core, u32 offset, u32 value)
{
	npu_mmio_write(rig.npu, NPU_CORE_BASE(core) + offset, value);
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("expected \"%s\" in \"%s\"", part, text ?: "(nothing)");
}
