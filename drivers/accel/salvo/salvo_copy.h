/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_COPY_H
#define SALVO_COPY_H

#include <linux/mutex.h>

struct salvo_client;
struct salvo_image;
struct salvo_mapping;

/**
 * struct salvo_copy - The words that the NPU fetches. All cores of one job share one copy.
 * @image: What it is a copy of.
 * @memory: Holds it.
 * @words: The kernel's write-combined view.
 * @address: Where the NPU sees it.
 * @bind_lock: Makes the cores of a job take turns in salvo_copy_bind().
 * @addresses: The job that took it last, known by its array of addresses, until that job ends.
 *	This and the next two are under &salvo_arbiter.lock.
 * @taken: That job holds cores.
 * @ready: It is patched for that job.
 * @bound: The address that each slot is patched for, or zero.
 */
struct salvo_copy {
	const struct salvo_image *image;
	struct salvo_mapping *memory;
	u64 *words;
	u32 address;
	struct mutex bind_lock; /* see above */
	const u32 *addresses;
	bool taken;
	bool ready;
	u32 bound[];
};

struct salvo_copy *salvo_copy_create(struct salvo_client *client, const struct salvo_image *image,
				     const struct salvo_copy *original);
void salvo_copy_destroy(struct salvo_copy *copy);

u32 salvo_copy_cost(const struct salvo_copy *copy, const u32 *addresses);
void salvo_copy_take(struct salvo_copy *copy, const u32 *addresses, u32 cost);
void salvo_copy_bind(struct salvo_copy *copy);

static inline void salvo_copy_return(struct salvo_copy *copy)
{
	copy->taken = false;
}

#endif
