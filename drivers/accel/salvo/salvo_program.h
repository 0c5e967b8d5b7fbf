/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_PROGRAM_H
#define SALVO_PROGRAM_H

#include <linux/kref.h>

#include "salvo_copy.h"
#include "salvo_device.h"
#include "salvo_image.h"

struct salvo_client;

/**
 * struct salvo_program - A validated program, ready for any core.
 * @ref: One for the handle and one per job. The last put sleeps.
 * @client: The owner, with a reference.
 * @image: What the validator and the linker made of it.
 * @dispatch: The mode that it was linked for.
 * @timeout_jiffies: How long a strand may hold a core.
 * @jobs: How many of its jobs have not ended.
 * @last_timeline: The fence context of its latest job's queue. Under &salvo_client.submit_lock.
 * @copy_count: Length of @copies. It grows under that lock and &salvo_arbiter.lock together.
 * @copies: One for each job that can hold cores at the same time.
 */
struct salvo_program {
	struct kref ref;
	struct salvo_client *client;
	struct salvo_image image;
	enum drm_salvo_dispatch dispatch;
	unsigned long timeout_jiffies;
	atomic_t jobs;
	u64 last_timeline;
	unsigned int copy_count;
	struct salvo_copy *copies[SALVO_MAX_CORES];
};

static inline struct salvo_program *salvo_program_get(struct salvo_program *program)
{
	kref_get(&program->ref);
	return program;
}

struct salvo_program *salvo_program_create(struct salvo_client *client,
					   const struct salvo_source *source,
					   struct drm_salvo_refusal *refusal);
struct salvo_program *salvo_program_lookup(struct salvo_client *client, u32 handle);
void salvo_program_put(struct salvo_program *program);
int salvo_program_destroy(struct salvo_client *client, u32 handle);
u32 salvo_dispatch_modes(void);

int salvo_program_add_job(struct salvo_program *program, u64 timeline);
void salvo_program_remove_job(struct salvo_program *program);

/* These need &salvo_arbiter.lock. */
bool salvo_program_has_free_copy(const struct salvo_program *program);
struct salvo_copy *salvo_program_take_copy(struct salvo_program *program, const u32 *addresses);
void salvo_program_forget_addresses(struct salvo_program *program, const u32 *addresses);

#endif
