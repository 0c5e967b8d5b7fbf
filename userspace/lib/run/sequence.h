/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_SEQUENCE_H
#define SALVO_LIB_SEQUENCE_H

#include "runner.h"

/* A feed, from the call that starts it until its last piece has been waited for. */
struct flight {
	/* Not NULL while a piece runs. */
	struct token_program *program;
	struct piece piece;
	float *logits;
	/* Where the feed began. */
	u32 first;
	/* Set until salvo_sequence_wait() has reported the end, and how it ended. */
	bool pending;
	int error;
	char error_text[ERROR_SIZE];
};

struct salvo_sequence {
	struct runner *runner;
	struct cache_shape shape;
	struct salvo_buffer *cache;
	struct salvo_rope *rope;
	u32 capacity;
	u32 position;
	struct flight flight;
};

/* @capacity is from 1 to MAX_CAPACITY. */
struct salvo_sequence *sequence_create(struct runner *runner, u32 capacity);

/* Fails unless the sequence exists and has no feed in flight. */
int sequence_check_idle(const struct salvo_sequence *sequence);

#endif
