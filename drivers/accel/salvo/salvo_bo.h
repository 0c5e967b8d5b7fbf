/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_BO_H
#define SALVO_BO_H

#include <drm/drm_gem_shmem_helper.h>
#include <drm/drm_mm.h>
#include <drm/salvo_accel.h>

struct salvo_client;

/**
 * struct salvo_bo - A buffer. Several clients may share it, each through its own mapping.
 * @shmem: The GEM object.
 * @lock: Guards @mappings and the setting of @page_addresses. Nests outside the reservation lock.
 * @mappings: One for each client that has a handle.
 * @page_addresses: Each page's DMA address, so that cache maintenance costs only its range. NULL
 *	if another driver owns the pages.
 * @rocket_flags: Kept by the node for rocket's programs.
 */
struct salvo_bo {
	struct drm_gem_shmem_object shmem;
	struct mutex lock; /* see above */
	struct list_head mappings;
	dma_addr_t *page_addresses;
	unsigned long rocket_flags;
};

/**
 * struct salvo_mapping - A buffer in one client's address space.
 * @ref: One for the client's handles and one per job. The last put sleeps.
 * @bo: The buffer, with a reference.
 * @client: The client, with a reference.
 * @node: Its addresses.
 * @link: In &salvo_bo.mappings.
 * @handles: How many handles the client has for @bo.
 * @job_stamp: The last job that bound it. Like the rest, under &salvo_client.submit_lock.
 * @job_use: Its index among that job's uses.
 * @submit_stamp: The last SUBMIT that bound it.
 * @submit_fences: How many fences that SUBMIT adds to it.
 */
struct salvo_mapping {
	struct kref ref;
	struct salvo_bo *bo;
	struct salvo_client *client;
	struct drm_mm_node node;
	struct list_head link;
	unsigned int handles;
	u64 job_stamp;
	u32 job_use;
	u64 submit_stamp;
	u32 submit_fences;
};

static inline struct drm_gem_object *salvo_bo_gem(struct salvo_bo *bo)
{
	return &bo->shmem.base;
}

static inline struct salvo_bo *to_salvo_bo(struct drm_gem_object *gem)
{
	return container_of(gem, struct salvo_bo, shmem.base);
}

/* A client can guess a new buffer's handle or offset, and use it before the pages exist. */
static inline bool salvo_bo_has_pages(struct salvo_bo *bo)
{
	/* Pairs with the release in pin(). */
	return smp_load_acquire(&bo->page_addresses);
}

struct drm_gem_object *salvo_bo_alloc(struct drm_device *drm, size_t size);

struct salvo_mapping *salvo_mapping_create_private(struct salvo_client *client, size_t size);
struct salvo_mapping *salvo_mapping_lookup(struct drm_file *file, u32 handle);
void salvo_mapping_put(struct salvo_mapping *mapping);

#endif
