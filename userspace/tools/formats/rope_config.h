/* SPDX-License-Identifier: MIT */
/* A model's rotary position embedding, as its settings describe it. */
#ifndef SALVO_ROPE_CONFIG_H
#define SALVO_ROPE_CONFIG_H

#include "family.h"

#define MAX_HEAD_SIZE 1024

enum rope_type {
	ROPE_DEFAULT,
	ROPE_LINEAR,
	ROPE_LLAMA3,
	ROPE_YARN,
	ROPE_DYNAMIC,
	ROPE_LONGROPE,
};

/* All zero but for @theta, it is the plain kind. */
struct rope_config {
	double theta;
	double factor;
	/* llama3 and yarn slow the pairs that turn this often, or less, in the original context. */
	double low_freq_factor;
	double high_freq_factor;
	u32 original_positions;
	enum rope_type type;
	/* yarn: whether the first and the last pair that it blends are whole numbers. */
	bool truncate;
	/* The factor on what is turned; zero for none. */
	double magnitude;
	/* How many dimensions at the end of a head are left as they are. */
	u32 unturned;
	/* longrope: each pair's divisor, within the original context and past it. */
	float divisors[2][MAX_HEAD_SIZE / 2];
	/* No setting: the sequence's length, on which dynamic and longrope depend. */
	u32 length;
};

/* Returns STATUS_OK, or fails with the name of a setting that is damaged or not supported. */
int rope_config_read(const struct settings *model, const struct family *family, u32 head_dim,
		     struct rope_config *config);

const char *rope_type_name(enum rope_type type);

#endif
