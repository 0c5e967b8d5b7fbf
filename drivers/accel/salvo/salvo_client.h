/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_CLIENT_H
#define SALVO_CLIENT_H

#include <drm/drm_file.h>
#include <linux/kref.h>
#include <linux/xarray.h>

#include "salvo_turns.h"
#include "salvo_vm.h"

/**
 * struct salvo_handles - A client's queues or programs. Each is known by its kref.
 * @objects: Handle to object, holding one reference.
 * @next: Handles count up, so that a stale one does not soon name another object.
 * @alive: How many objects exist, with a handle or without.
 */
struct salvo_handles {
	struct xarray objects;
	u32 next;
	atomic_t alive;
};

/**
 * struct salvo_client - An open file. Its mappings, programs and queues keep it after the close.
 * @ref: The last put sleeps, and may free the DRM device.
 * @sdev: The NPU, with a reference.
 * @id: The DRM client id.
 * @vm: Its address space.
 * @queues: Its queues.
 * @programs: Its programs.
 * @submit_lock: Makes each SUBMIT atomic. It nests outside every other lock.
 * @stamp: Counts jobs and submits, to mark the mappings that each has seen. Under @submit_lock.
 * @share: Its standing with the arbiter.
 * @busy_ns: The time that its jobs have held cores.
 * @rocket: The rest of a file of the node for rocket's programs, or NULL.
 */
struct salvo_client {
	struct kref ref;
	struct salvo_device *sdev;
	u64 id;
	struct salvo_vm vm;
	struct salvo_handles queues;
	struct salvo_handles programs;
	struct mutex submit_lock; /* see above */
	u64 stamp;
	struct salvo_share share;
	atomic64_t busy_ns;
	struct salvo_rocket_file *rocket;
};

static inline struct salvo_client *salvo_client_get(struct salvo_client *client)
{
	kref_get(&client->ref);
	return client;
}

void salvo_client_put(struct salvo_client *client);

int salvo_client_open(struct drm_device *drm, struct drm_file *file);
void salvo_client_close(struct drm_device *drm, struct drm_file *file);
void salvo_client_show_fdinfo(struct seq_file *seq, struct file *filp);

bool salvo_handles_charge(struct salvo_handles *handles, unsigned int limit);
void salvo_handles_uncharge(struct salvo_handles *handles);
int salvo_handles_add(struct salvo_handles *handles, struct kref *object, u32 *handle);
struct kref *salvo_handles_get(struct salvo_handles *handles, u32 handle);

#endif
