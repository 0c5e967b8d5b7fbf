/* SPDX-License-Identifier: MIT */
/* A powered model with zeroed registers, four buffers and a chain under construction. */
#ifndef TESTS_MODEL_RIG_H
#define TESTS_MODEL_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "half.h"
#include "model/machine.h"
#include "model/npu_board.h"
#include "tasks.h"

#define BUFFER_SIZE	(1 << 20)
#define COMMANDS	0x10000000U
/* Buffers. A and B are read-only for the NPU. */
#define A		0x20000000U
#define B		0x30000000U
#define C		0x40000000U
#define D		0x50000000U

/* A register in the IOMMU bank that every core has. */
#define MMU(reg)	(MMU_BANK_OFFSET(1) + (reg))

#define rig_test(name)	cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

union buffer {
	u16 f16[BUFFER_SIZE / 2];
	s8 i8[BUFFER_SIZE];
	s32 i32[BUFFER_SIZE / 4];
	float f32[BUFFER_SIZE / 4];
};

extern struct rig {
	struct machine *machine;
	struct machine_space *space;
	struct npu *npu;
	struct words words;
	struct machine_kick kick;
	/* Where the open task starts, and where the link to it lies. */
	u32 task_start, link;
	union buffer a, b, c, d;
} rig;

int rig_set_up(void **state);
/* Fails if there is a complaint that the test has not taken. */
int rig_tear_down(void **state);

/* Close the open task, and link it to the one before. */
void end_task(u32 engines);
/* Start another chain. */
void new_chain(void);
/* A chain of @count tasks, of which task N sets C's atom N to A + B. */
void chain_adds(u32 count);
enum machine_outcome run_on(unsigned int core);
void fill_fp16(union buffer *buffer, size_t count, float value);

/* The reply to a command that must succeed. */
const char *control(const char *command);
u64 stat_of(const char *key);
void set_board(u32 offset, u32 value);
u32 read_reg(unsigned int core, u32 offset);
void write_reg(unsigned int core, u32 offset, u32 value);

void assert_contains(const char *text, const char *part);
#define assert_complaint(part)	assert_contains(machine_take_complaint(rig.machine), part)
#define assert_no_complaint()	assert_string_equal(machine_take_complaint(rig.machine) ?: "", "")
#define assert_hung(core, part)	assert_contains(npu_hang_reason(rig.npu, core), part)
#define assert_done(core)	assert_int_equal(run_on(core), MACHINE_DONE)
#define assert_fp16(got, want)	assert_int_equal(got, half_from_float(want))

#endif
