// SPDX-License-Identifier: GPL-2.0-only
/* Buffers, and their mappings into clients' address spaces. */

#include <linux/iommu.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>
#include <linux/slab.h>

#include "salvo_bo.h"
#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_mmap.h"
#include "salvo_prime.h"

/* The helper takes seconds over a large buffer and cannot be killed, so let it find the pages. */
static int allocate_pages(struct drm_gem_object *gem)
{
	struct address_space *file = gem->filp->f_mapping;

	/* Or a buffer that does not fit would push its own first pages out to swap. */
	mapping_set_unevictable(file);
	for (pgoff_t index = 0; index < PFN_DOWN(gem->size); index++) {
		struct page *page;

		if (fatal_signal_pending(current))
			return -EINTR;
		page = shmem_read_mapping_page(file, index);
		if (IS_ERR(page))
			return PTR_ERR(page);
		put_page(page);
		cond_resched();
	}
	return 0;
}

/* Mapping our own pages for DMA cleans them, so nothing can uncover their older contents. */
static struct sg_table *pin(struct salvo_bo *bo)
{
	struct drm_gem_object *gem = salvo_bo_gem(bo);
	struct sg_dma_page_iter page;
	struct sg_table *sgt;
	dma_addr_t *addresses;
	size_t count = 0;
	int ret;

	if (gem->import_attach || bo->page_addresses)
		return bo->shmem.sgt;

	ret = allocate_pages(gem);
	if (ret)
		return ERR_PTR(ret);
	sgt = drm_gem_shmem_get_pages_sgt(&bo->shmem);
	if (IS_ERR(sgt))
		return sgt;

	addresses = kvmalloc_array(gem->size >> PAGE_SHIFT, sizeof(*addresses),
				   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!addresses)
		return ERR_PTR(-ENOMEM);

	for_each_sgtable_dma_page(sgt, &page, 0)
		addresses[count++] = sg_page_iter_dma_address(&page);
	/* Pairs with salvo_bo_has_pages(). */
	smp_store_release(&bo->page_addresses, addresses);
	return sgt;
}

static struct salvo_mapping *map(struct salvo_bo *bo, struct salvo_client *client, int prot)
{
	struct salvo_mapping *mapping;
	struct sg_table *sgt;
	int ret;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return ERR_PTR(-ENOMEM);

	/* Addresses first: a full address space is refused before any page is allocated. */
	ret = salvo_vm_reserve(&client->vm, &mapping->node, salvo_bo_gem(bo)->size);
	if (ret)
		goto err_free;
	sgt = pin(bo);
	ret = PTR_ERR_OR_ZERO(sgt) ?: salvo_vm_map(&client->vm, &mapping->node, sgt, prot);
	if (ret)
		goto err_unreserve;

	kref_init(&mapping->ref);
	drm_gem_object_get(salvo_bo_gem(bo));
	mapping->bo = bo;
	mapping->client = salvo_client_get(client);
	return mapping;

err_unreserve:
	salvo_vm_unreserve(&client->vm, &mapping->node);
err_free:
	kfree(mapping);
	return ERR_PTR(ret);
}

static void salvo_mapping_release(struct kref *ref)
{
	struct salvo_mapping *mapping = container_of(ref, struct salvo_mapping, ref);

	salvo_vm_unmap(&mapping->client->vm, &mapping->node);
	salvo_vm_unreserve(&mapping->client->vm, &mapping->node);
	/* In this order, because it is the client that keeps the buffer's DRM device. */
	drm_gem_object_put(salvo_bo_gem(mapping->bo));
	salvo_client_put(mapping->client);
	kfree(mapping);
}

void salvo_mapping_put(struct salvo_mapping *mapping)
{
	kref_put(&mapping->ref, salvo_mapping_release);
}

static struct salvo_mapping *find_mapping(struct salvo_bo *bo, struct salvo_client *client)
{
	struct salvo_mapping *mapping;

	lockdep_assert_held(&bo->lock);

	list_for_each_entry(mapping, &bo->mappings, link)
		if (mapping->client == client)
			return mapping;
	return NULL;
}

/* Returns a reference, or NULL. */
struct salvo_mapping *salvo_mapping_lookup(struct drm_file *file, u32 handle)
{
	struct drm_gem_object *gem = drm_gem_object_lookup(file, handle);
	struct salvo_mapping *mapping;
	struct salvo_bo *bo;

	if (!gem)
		return NULL;

	bo = to_salvo_bo(gem);
	mutex_lock(&bo->lock);
	mapping = find_mapping(bo, file->driver_priv);
	if (mapping)
		kref_get(&mapping->ref);
	mutex_unlock(&bo->lock);
	drm_gem_object_put(gem);
	return mapping;
}

static int salvo_bo_open(struct drm_gem_object *gem, struct drm_file *file)
{
	struct salvo_bo *bo = to_salvo_bo(gem);
	struct salvo_mapping *mapping;

	mutex_lock(&bo->lock);
	mapping = find_mapping(bo, file->driver_priv) ?:
		  map(bo, file->driver_priv, IOMMU_READ | IOMMU_WRITE);
	if (!IS_ERR(mapping) && !mapping->handles++)
		list_add(&mapping->link, &bo->mappings);
	mutex_unlock(&bo->lock);
	return PTR_ERR_OR_ZERO(mapping);
}

static void salvo_bo_close(struct drm_gem_object *gem, struct drm_file *file)
{
	struct salvo_bo *bo = to_salvo_bo(gem);
	struct salvo_mapping *mapping;
	bool last;

	mutex_lock(&bo->lock);
	mapping = find_mapping(bo, file->driver_priv);
	last = mapping && !--mapping->handles;
	if (last)
		list_del(&mapping->link);
	mutex_unlock(&bo->lock);

	if (last)
		salvo_mapping_put(mapping);
}

static void salvo_bo_free(struct drm_gem_object *gem)
{
	struct salvo_bo *bo = to_salvo_bo(gem);

	kvfree(bo->page_addresses);
	mutex_destroy(&bo->lock);
	drm_gem_shmem_free(&bo->shmem);
}

static const struct drm_gem_object_funcs salvo_bo_funcs = {
	.free = salvo_bo_free,
	.open = salvo_bo_open,
	.close = salvo_bo_close,
	.export = salvo_prime_export,
	.print_info = drm_gem_shmem_object_print_info,
	.pin = drm_gem_shmem_object_pin,
	.unpin = drm_gem_shmem_object_unpin,
	.get_sg_table = drm_gem_shmem_object_get_sg_table,
	.vmap = drm_gem_shmem_object_vmap,
	.vunmap = drm_gem_shmem_object_vunmap,
	.mmap = salvo_mmap,
	.vm_ops = &salvo_mmap_ops,
	SALVO_GEM_ALWAYS_RESIDENT
};

struct drm_gem_object *salvo_bo_alloc(struct drm_device *drm, size_t size)
{
	struct salvo_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);

	mutex_init(&bo->lock);
	INIT_LIST_HEAD(&bo->mappings);
	salvo_bo_gem(bo)->funcs = &salvo_bo_funcs;
	return salvo_bo_gem(bo);
}

static struct drm_gem_shmem_object *create(struct drm_device *drm, size_t size)
{
	struct drm_gem_shmem_object *shmem = drm_gem_shmem_create(drm, size);

	/* That is shmem's word for a failed inode allocation, and ours for a full address space. */
	return shmem == ERR_PTR(-ENOSPC) ? ERR_PTR(-ENOMEM) : shmem;
}

/* A new buffer that the NPU can only read. It gets no handle, so no client can map or bind it. */
struct salvo_mapping *salvo_mapping_create_private(struct salvo_client *client, size_t size)
{
	struct drm_gem_shmem_object *shmem = create(&client->sdev->drm, size);
	struct salvo_mapping *mapping;

	if (IS_ERR(shmem))
		return ERR_CAST(shmem);

	mapping = map(to_salvo_bo(&shmem->base), client, IOMMU_READ);
	drm_gem_object_put(&shmem->base);
	return mapping;
}

int salvo_ioctl_bo_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_bo_create *args = data;
	struct drm_gem_shmem_object *shmem;
	int ret;

	if (args->flags || !args->size)
		return -EINVAL;
	if (args->size > SALVO_VM_SIZE)
		return -ENOSPC;

	shmem = create(drm, args->size);
	if (IS_ERR(shmem))
		return PTR_ERR(shmem);

	/* salvo_bo_open() allocates and maps the pages. */
	ret = drm_gem_handle_create(file, &shmem->base, &args->handle);
	if (!ret)
		args->mmap_offset = drm_vma_node_offset_addr(&shmem->base.vma_node);
	drm_gem_object_put(&shmem->base);
	return ret;
}
