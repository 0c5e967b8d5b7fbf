// SPDX-License-Identifier: MIT
/* The low level: two tasks written register by register, joined by the wait word into one job. */
#include <err.h>
#include <salvo.h>
#include <stdio.h>
#include <string.h>

/* Three vectors of 8 halves, each in a cache line of its own. */
enum { X = 0, DOUBLED = SALVO_ALIGN, PRODUCT = 2 * SALVO_ALIGN, BYTES = 3 * SALVO_ALIGN };

/* Values of the DPU's EW_CFG. */
#define ADD		0x108202c0
#define MULTIPLY	0x108003c4

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

static struct salvo_commands *write_commands(void)
{
	struct salvo_commands *list = salvo_commands_create();
	uint32_t slot;

	check(!list);
	slot = salvo_commands_slot(list, BYTES, SALVO_READ | SALVO_WRITE);

	/* doubled = x + x. The driver supplies every register that is left out. */
	salvo_commands_write(list, SALVO_BLOCK_DPU, 0x400c, 0x1e5);	  /* memory to memory */
	salvo_commands_write(list, SALVO_BLOCK_DPU, 0x4010, 0x48000002);  /* fp16 throughout */
	salvo_commands_write(list, SALVO_BLOCK_DPU, 0x403c, 0x70007);	  /* 8 channels */
	salvo_commands_write(list, SALVO_BLOCK_DPU, 0x4070, ADD);
	salvo_commands_write(list, SALVO_BLOCK_DPU, 0x4084, 0x10001);	  /* round to fp16 */
	salvo_commands_address(list, SALVO_BLOCK_DPU, 0x4020, slot, DOUBLED);
	salvo_commands_write(list, SALVO_BLOCK_DPU_RDMA, 0x5014, 7);	       /* 8 channels */
	salvo_commands_write(list, SALVO_BLOCK_DPU_RDMA, 0x5034, 0x40000008);  /* read an operand */
	salvo_commands_write(list, SALVO_BLOCK_DPU_RDMA, 0x5044, 0x17849);     /* read fp16 */
	salvo_commands_address(list, SALVO_BLOCK_DPU_RDMA, 0x5018, slot, X);
	salvo_commands_address(list, SALVO_BLOCK_DPU_RDMA, 0x5038, slot, X);
	salvo_commands_wait(list);

	/* product = doubled * x. The other registers keep their values. */
	salvo_commands_write(list, SALVO_BLOCK_DPU, 0x4070, MULTIPLY);
	salvo_commands_address(list, SALVO_BLOCK_DPU, 0x4020, slot, PRODUCT);
	salvo_commands_address(list, SALVO_BLOCK_DPU_RDMA, 0x5018, slot, DOUBLED);
	salvo_commands_wait(list);
	return list;
}

int main(void)
{
	/* 1, 2 and 3 in fp16. */
	const uint16_t x[8] = { 0x3c00, 0x4000, 0x4200 };
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_commands *list = write_commands();
	struct salvo_program *program;
	struct salvo_buffer *buffer;
	struct salvo_queue *queue;
	struct salvo_job *job;
	uint16_t product[8];

	check(!device);
	program = salvo_program_create(device, list);
	check(!program);
	buffer = salvo_buffer_create(device, BYTES);
	check(!buffer);
	queue = salvo_queue_create(device, 0, SALVO_PRIORITY_NORMAL);
	check(!queue);
	job = salvo_job_create(queue, program);
	check(!job);
	check(salvo_job_bind(job, 0, buffer, 0, 0));
	check(salvo_job_clean(job, buffer, X, sizeof(x)));
	check(salvo_job_invalidate(job, buffer, PRODUCT, sizeof(product)));

	memcpy((char *)salvo_buffer_data(buffer) + X, x, sizeof(x));
	check(salvo_jobs_submit(&job, 1, NULL));
	check(salvo_jobs_wait(&job, 1, SALVO_FOREVER));
	memcpy(product, (char *)salvo_buffer_data(buffer) + PRODUCT, sizeof(product));
	printf("%u tasks: %#x %#x %#x\n", salvo_program_get_info(program)->tasks, product[0],
	       product[1], product[2]);

	salvo_job_destroy(job);
	salvo_queue_destroy(queue);
	salvo_buffer_destroy(buffer);
	salvo_program_destroy(program);
	salvo_commands_destroy(list);
	salvo_device_close(device);
	return 0;
}
