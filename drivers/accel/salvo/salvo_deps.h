/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_DEPS_H
#define SALVO_DEPS_H

#include <linux/dma-fence.h>
#include <linux/list.h>
#include <linux/rbtree.h>

/**
 * struct salvo_deps - The fences that a job waits for.
 * @pending: Those not yet seen to have signalled.
 * @passed: The others. They are kept, because a last put of another driver's fence may sleep.
 * @timelines: Those that only order, by context. The latest of each stands for the rest.
 * @callback: Is added to the first of @pending.
 * @armed: @callback has been added.
 * @failed: One whose error cancels the job has signalled with an error.
 */
struct salvo_deps {
	struct list_head pending;
	struct list_head passed;
	struct rb_root timelines;
	struct dma_fence_cb callback;
	bool armed;
	bool failed;
};

static inline bool salvo_deps_hold_fences(const struct salvo_deps *deps)
{
	return !list_empty(&deps->pending) || !list_empty(&deps->passed);
}

void salvo_deps_init(struct salvo_deps *deps);
void salvo_deps_fini(struct salvo_deps *deps);
int salvo_deps_add_implicit(struct salvo_deps *deps, struct dma_fence *fence);
int salvo_deps_add_explicit(struct salvo_deps *deps, struct dma_fence *fence);
bool salvo_deps_resolve(struct salvo_deps *deps, dma_fence_func_t wake);

#endif
