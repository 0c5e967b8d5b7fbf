/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_PROGRAM_H
#define SALVO_PROGRAM_H

#include <linux/kref.h>

#include "salvo_device.h"
#include "salvo_image.h"

struct salvo_client;
struct salvo_mapping;

/**
 * struct salvo_copy - The words that one core fetches. Only that core's current job touches it.
 * @words: The kernel's write-combined view.
 * @address: Where the NPU sees it.
 * @bound: The address that each slot is patched for, or zero.
 */
struct salvo_copy {
	u64 *words;
	u32 address;
	u32 *bound;
};

/**
 * struct salvo_program - A validated program, ready on every core.
 * @ref: One for the handle and one per job. The last put sleeps.
 * @client: The owner, with a reference.
 * @image: What the validator and the linker made of it.
 * @dispatch: The mode that it was linked for.
 * @timeout_jiffies: How long a job may hold a core.
 * @memory: Holds the copies.
 * @copies: One per entry of &salvo_device.cores, so that cores need not take turns.
 */
struct salvo_program {
	struct kref ref;
	struct salvo_client *client;
	struct salvo_image image;
	enum drm_salvo_dispatch dispatch;
	unsigned long timeout_jiffies;
	struct salvo_mapping *memory;
	struct salvo_copy copies[SALVO_MAX_CORES];
};

static inline struct salvo_copy *salvo_program_copy(struct salvo_program *program,
						    const struct salvo_core *core)
{
	return &program->copies[core - core->sdev->cores];
}

static inline struct salvo_program *salvo_program_get(struct salvo_program *program)
{
	kref_get(&program->ref);
	return program;
}

struct salvo_program *salvo_program_lookup(struct salvo_client *client, u32 handle);
void salvo_program_put(struct salvo_program *program);
int salvo_program_destroy(struct salvo_client *client, u32 handle);
void salvo_program_bind(struct salvo_program *program, struct salvo_core *core,
			const u32 *addresses);
u32 salvo_dispatch_modes(void);

#endif
