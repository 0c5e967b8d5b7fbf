/* SPDX-License-Identifier: MIT */
/* What the library's tests share. */
#ifndef SALVO_TEST_SUPPORT_H
#define SALVO_TEST_SUPPORT_H

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "half.h"
#include "salvo.h"
#include "tools/common/files.h"
#include "tools/run/reference.h"
#include "tools/run/pass.h"
#include "tools/run/seeded.h"

/* Last, because its fail() macro would garble the tools' function of that name. */
#include <cmocka.h>

/* Opened in linked mode by open_device(), so that no check job runs. */
extern struct salvo_device *device;

int open_device(void **state);
int close_device(void **state);

/* $SALVO_TEST_ROUNDS, for a long search or a sample in the lab, or else @usual. */
u32 test_rounds(u32 usual);

/* Runs the tests whose names match the first argument, or all. */
#define run_on_device(argc, argv, tests) ({					\
	cmocka_set_test_filter((argc) > 1 ? (argv)[1] : "*");		\
	cmocka_run_group_tests(tests, open_device, close_device); })

#define assert_ok(call) do {						\
	if (call)							\
		fail_msg("%s: %s", #call, salvo_last_error());		\
} while (0)

#define assert_made(call) ({ __auto_type made = (call); assert_ok(!made); made; })

/* @failed is true, errno is @code, and the message holds @words. */
#define assert_refused(failed, code, words) check_refusal(failed, code, words, __LINE__)
void check_refusal(bool failed, int code, const char *words, int line);

u32 random_below(u64 *state, u32 limit);
double random_normal(u64 *state);

/* Even in the logarithm. */
double random_scale(u64 *state, double low, double high);

static inline struct salvo_array halves(const void *data)
{
	return (struct salvo_array){ .data = data, .type = SALVO_F16 };
}

static inline struct salvo_array floats(const float *data)
{
	return (struct salvo_array){ .data = data, .type = SALVO_F32 };
}

#define SPREAD (&(struct salvo_chain_options){					\
	.size = sizeof(struct salvo_chain_options), .flags = SALVO_CHAIN_SPREAD })

/* These two need the fake node: a command to its model, and a figure of its "stats". */
void control_model(const char *command);
u64 model_count(const char *name);

#endif
