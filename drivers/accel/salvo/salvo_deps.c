// SPDX-License-Identifier: GPL-2.0-only
/* The fences that a job waits for, gathered by SUBMIT and awaited one by one. */

#include <linux/dma-fence-chain.h>
#include <linux/slab.h>

#include "salvo_deps.h"

/* Bounds the time for which interrupts are off. */
#define FENCES_PER_CALL	16

struct dependency {
	struct list_head link;
	struct rb_node node;
	struct dma_fence *fence;
	bool error_cancels;
};

void salvo_deps_init(struct salvo_deps *deps)
{
	*deps = (struct salvo_deps){ .timelines = RB_ROOT };
	INIT_LIST_HEAD(&deps->pending);
	INIT_LIST_HEAD(&deps->passed);
}

void salvo_deps_fini(struct salvo_deps *deps)
{
	struct dependency *dep, *next;

	list_splice(&deps->pending, &deps->passed);
	list_for_each_entry_safe(dep, next, &deps->passed, link) {
		dma_fence_put(dep->fence);
		kfree(dep);
	}
}

static struct dependency *append(struct salvo_deps *deps, struct dma_fence *fence)
{
	struct dependency *dep = kzalloc(sizeof(*dep), GFP_KERNEL_ACCOUNT);

	if (dep) {
		dep->fence = dma_fence_get(fence);
		list_add_tail(&dep->link, &deps->pending);
	}
	return dep;
}

static struct dependency *dependency_at(const struct rb_node *node)
{
	return rb_entry(node, struct dependency, node);
}

static int compare_context(const void *fence, const struct rb_node *node)
{
	u64 wanted = ((const struct dma_fence *)fence)->context;
	u64 found = dependency_at(node)->fence->context;

	return (wanted > found) - (wanted < found);
}

static bool has_lower_context(struct rb_node *node, const struct rb_node *other)
{
	return compare_context(dependency_at(node)->fence, other) < 0;
}

/* Wait for @fence, and ignore its error. Takes its own reference. */
int salvo_deps_add_implicit(struct salvo_deps *deps, struct dma_fence *fence)
{
	struct dependency *dep;
	struct rb_node *node;

	if (dma_fence_is_signaled(fence))
		return 0;

	node = rb_find(fence, &deps->timelines, compare_context);
	if (node) {
		dep = dependency_at(node);
		if (dma_fence_is_later(fence, dep->fence)) {
			dma_fence_put(dep->fence);
			dep->fence = dma_fence_get(fence);
		}
		return 0;
	}

	dep = append(deps, fence);
	if (!dep)
		return -ENOMEM;
	rb_add(&dep->node, &deps->timelines, has_lower_context);
	return 0;
}

/* Wait for @fence, and fail if it does. Takes its own reference. */
int salvo_deps_add_explicit(struct salvo_deps *deps, struct dma_fence *fence)
{
	/* A timeline's point does not carry the error of the fence inside it. */
	struct dma_fence *inner = dma_fence_chain_contained(fence);
	struct dependency *dep;

	if (dma_fence_get_status(inner) <= 0) {
		dep = append(deps, inner);
		if (!dep)
			return -ENOMEM;
		dep->error_cancels = true;
	}
	return inner == fence ? 0 : salvo_deps_add_implicit(deps, fence);
}

/**
 * salvo_deps_resolve() - Pass the fences that have signalled.
 * @deps: The dependencies.
 * @wake: Is called under a fence's lock when it is time to try again, and must not do so itself.
 *
 * Return: Whether all have signalled. If so, @wake is neither running nor going to. If not, and
 * &salvo_deps.armed is clear, there were too many for one call, and @wake will not be called.
 */
bool salvo_deps_resolve(struct salvo_deps *deps, dma_fence_func_t wake)
{
	struct dependency *dep, *next;
	int looks = 0;

	list_for_each_entry_safe(dep, next, &deps->pending, link) {
		if (looks++ == FENCES_PER_CALL)
			return false;
		if (deps->armed)
			/* It has been called, so this only waits for it to return. */
			dma_fence_remove_callback(dep->fence, &deps->callback);
		deps->armed = !deps->armed &&
			      !dma_fence_add_callback(dep->fence, &deps->callback, wake);
		if (deps->armed)
			return false;

		deps->failed |= dep->error_cancels && dma_fence_get_status(dep->fence) < 0;
		list_move(&dep->link, &deps->passed);
	}
	return true;
}
