/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel helpers that files shared with the fuzzer, the model and the tools may use. */
#ifndef SALVO_PORTABLE_H
#define SALVO_PORTABLE_H

#ifdef __KERNEL__
#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/overflow.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>

/* A client chooses the size, so it pays for the memory and a failure stays out of the log. */
static inline void *salvo_client_alloc(size_t count, size_t size)
{
	return kvmalloc_array(count, size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
}

static inline void salvo_client_free(void *memory)
{
	kvfree(memory);
}

/* Give way in a long loop. Returns true if the caller is being killed. */
static inline bool salvo_client_killed(void)
{
	cond_resched();
	return fatal_signal_pending(current);
}

#if IS_ENABLED(CONFIG_DRM_ACCEL_SALVO_KUNIT_TEST)
#include <kunit/visibility.h>
#define SALVO_EXPORT_FOR_TESTS(symbol)	EXPORT_SYMBOL_IF_KUNIT(symbol)
#endif

#else
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "kernel_shim.h"

static inline void *salvo_client_alloc(size_t count, size_t size)
{
	/* As in the kernel, an empty array is no failure. */
	return reallocarray(NULL, count ? count : 1, size);
}

static inline void salvo_client_free(void *memory)
{
	free(memory);
}

static inline bool salvo_client_killed(void)
{
	return false;
}
#endif

#ifndef SALVO_EXPORT_FOR_TESTS
#define SALVO_EXPORT_FOR_TESTS(symbol)	static_assert(true, #symbol)
#endif

#endif
