// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <unistd.h>

#include "rig.h"
#include "salvo_regs.h"
#include "tools/selftest/raw_matmul.h"

#define WIDTH	32

void tell_model(const char *command)
{
	int lab = open("/dev/salvo-lab", O_RDWR | O_CLOEXEC);

	if (lab < 0) {
		control_model(command);
		return;
	}
	assert_true(dprintf(lab, "%s\n", command) > 0);
	close(lab);
}

struct salvo_commands *start_commands(void)
{
	struct salvo_commands *commands = salvo_commands_create();

	salvo_commands_slot(commands, SUM_BYTES, SALVO_READ | SALVO_WRITE);
	return commands;
}

void add_sum(struct salvo_commands *commands, u32 from, u32 to, u32 mark)
{
	raw_matmul_write(commands, &(struct raw_matmul){
		WIDTH, WIDTH, { 0, from * BLOCK_BYTES }, { 0, 0 }, { 0, to * BLOCK_BYTES } });
	salvo_commands_write(commands, SALVO_BLOCK_DPU, DPU_BN_RELUX_CMP_VALUE, mark);
	salvo_commands_wait(commands);
}

struct salvo_job *make_job(struct salvo_queue *queue, struct salvo_commands *commands,
			   struct salvo_buffer *buffer)
{
	struct salvo_buffer *own = buffer ? NULL : salvo_buffer_create(device, SUM_BYTES);
	struct salvo_program *program = salvo_program_create(device, commands);
	struct salvo_job *job = salvo_job_create(queue, program);

	buffer = buffer ?: own;
	assert_ok(salvo_job_bind(job, 0, buffer, 0, 0));
	assert_ok(salvo_job_clean(job, buffer, 0, SUM_BYTES));
	assert_ok(salvo_job_invalidate(job, buffer, 0, SUM_BYTES));
	salvo_buffer_destroy(own);
	salvo_program_destroy(program);
	salvo_commands_destroy(commands);
	salvo_queue_destroy(queue);
	return job;
}

struct salvo_job *make_sum(struct salvo_queue *queue, u32 mark, struct salvo_buffer *buffer)
{
	struct salvo_commands *commands = start_commands();

	add_sum(commands, 1, 2, mark);
	return make_job(queue, commands, buffer);
}

void fill_blocks(void *data, float value)
{
	u16 *values = data;

	memset(data, 0, SUM_BYTES);
	for (size_t i = 0; i < BLOCK_BYTES / sizeof(u16); i++) {
		values[i] = half_from_float(1);
		values[i + BLOCK_BYTES / sizeof(u16)] = half_from_float(value);
	}
}

float read_block(const void *data, u32 block)
{
	return half_to_float(((const u16 *)data)[block * BLOCK_BYTES / sizeof(u16)]);
}

void run_job(struct salvo_job *job)
{
	assert_ok(salvo_jobs_submit(&job, 1, NULL));
	assert_ok(salvo_jobs_wait(&job, 1, SALVO_FOREVER));
}
