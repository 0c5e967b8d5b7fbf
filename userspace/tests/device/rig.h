/* SPDX-License-Identifier: MIT */
/* Jobs for the tests of the library's lowest layer, on the fake node or in the lab. */
#ifndef SALVO_TEST_DEVICE_RIG_H
#define SALVO_TEST_DEVICE_RIG_H

#include "tests/lib/support.h"

/* A task sums each row of 32 values. Its slot holds one block of ones and then its operands. */
#define BLOCK_BYTES	2048
#define SUM_BYTES	(8 * BLOCK_BYTES)
/* The model fails a task with this mark, once told to. */
#define BAD_MARK	7

/* A command to the model, wherever it runs. */
void tell_model(const char *command);

/* Block @to becomes 32 times block @from. */
void add_sum(struct salvo_commands *commands, u32 from, u32 to, u32 mark);
struct salvo_commands *start_commands(void);

/* Takes over @queue and @commands. With no @buffer, the job gets one of its own. */
struct salvo_job *make_job(struct salvo_queue *queue, struct salvo_commands *commands,
			   struct salvo_buffer *buffer);
/* One sum, from block 1 to block 2. */
struct salvo_job *make_sum(struct salvo_queue *queue, u32 mark, struct salvo_buffer *buffer);

/* The ones, and @value in block 1. */
void fill_blocks(void *data, float value);
float read_block(const void *data, u32 block);
void run_job(struct salvo_job *job);

#endif
