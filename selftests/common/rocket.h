/* SPDX-License-Identifier: MIT */
/* A client of rocket's uapi, for mainline's driver and for salvo's node alike. */
#ifndef SELFTESTS_ROCKET_H
#define SELFTESTS_ROCKET_H

#include "rocket/abi.h"
#include "uapi.h"

/* What one task reads of each input, and writes. */
#define ADDITION_TASK_BYTES	64
#define ADDITION_TASK_WORDS	128

struct bo {
	u32 handle;
	u32 address;
	size_t size;
	void *data;
};

int try_open_rocket(void);
/* Whether it is salvo that answers, in the kernel or as the fake node. */
bool rocket_is_salvo(int fd);

struct bo bo_create(int fd, u32 size);
void bo_close(int fd, struct bo *bo);
int try_bo_prep(int fd, const struct bo *bo, s64 deadline_ns);
void bo_fini(int fd, const struct bo *bo);
bool bo_is_zero(int fd, const struct bo *bo);

int try_rocket_submit(int fd, const struct rocket_job *jobs, u32 count);

/* Commands being written. rocket restores nothing, so each task sets all that its units have. */
struct commands {
	u64 *words;
	u32 count;
};

/* The sum of fp16 values. The marker sits in a register that no stage uses, as in sum.h. */
void commands_add(struct commands *commands, u32 a, u32 b, u32 out, u32 marker);
/* The largest fp16 value of each channel, over the four pixels of ADDITION_TASK_BYTES. */
void commands_pool(struct commands *commands, u32 in, u32 out);
/* Set every word that writes @reg. Each store is whole, for a reader that races with it. */
void commands_rewrite(u64 *words, u32 count, u32 reg, u32 value);

/*
 * out = a + b, with the commands in a buffer that the job does not list, as Teflon has them. It
 * points into itself, so it must not be copied.
 */
struct addition {
	int fd;
	struct bo a, b, out, commands;
	struct rocket_task *tasks;
	u32 inputs[2];
	struct rocket_job job;
	u32 seed;
};

void addition_init(struct addition *addition, int fd, u32 tasks);
void addition_free(struct addition *addition);
/* Write the commands again, so that they add these instead. */
void addition_write(struct addition *addition, const struct bo *a, const struct bo *b, u32 marker);
void addition_rewrite(struct addition *addition, u32 task, u32 reg, u32 value);
/* New inputs, and a zeroed output. */
void addition_refill(struct addition *addition, u32 seed);
int try_addition_submit(struct addition *addition);
/* Waits. Whether @out holds the inputs, each taken so many times. */
bool addition_gave(struct addition *addition, const struct bo *out, u32 a_times, u32 b_times);
/* Whether one more job, on new inputs, gives their sum. */
bool addition_runs(struct addition *addition);

#endif
