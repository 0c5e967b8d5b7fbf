// SPDX-License-Identifier: GPL-2.0-only
/* Sharing buffers as dma-bufs. DRM's defaults assume memory that needs no cache maintenance. */

#include <drm/drm_device.h>
#include <drm/drm_gem_shmem_helper.h>
#include <drm/drm_prime.h>
#include <linux/dma-mapping.h>
#include <linux/mm.h>

#include "salvo_bo.h"
#include "salvo_compat.h"
#include "salvo_prime.h"

static int salvo_begin_cpu_access(struct dma_buf *dma_buf, enum dma_data_direction direction)
{
	struct drm_gem_object *gem = dma_buf->priv;

	dma_sync_sgtable_for_cpu(gem->dev->dev, to_drm_gem_shmem_obj(gem)->sgt, direction);
	return 0;
}

static int salvo_end_cpu_access(struct dma_buf *dma_buf, enum dma_data_direction direction)
{
	struct drm_gem_object *gem = dma_buf->priv;

	dma_sync_sgtable_for_device(gem->dev->dev, to_drm_gem_shmem_obj(gem)->sgt, direction);
	return 0;
}

/* Importers must not get at the pages behind a dma-buf, so it is mapped as bare frames. */
static int salvo_dma_buf_mmap(struct dma_buf *dma_buf, struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_IO | VM_PFNMAP);
	return drm_gem_dmabuf_mmap(dma_buf, vma);
}

static const struct dma_buf_ops salvo_dma_buf_ops = {
	.attach = drm_gem_map_attach,
	.detach = drm_gem_map_detach,
	.map_dma_buf = drm_gem_map_dma_buf,
	.unmap_dma_buf = drm_gem_unmap_dma_buf,
	.release = drm_gem_dmabuf_release,
	.mmap = salvo_dma_buf_mmap,
	.vmap = drm_gem_dmabuf_vmap,
	.vunmap = drm_gem_dmabuf_vunmap,
	.begin_cpu_access = salvo_begin_cpu_access,
	.end_cpu_access = salvo_end_cpu_access,
};

struct dma_buf *salvo_prime_export(struct drm_gem_object *gem, int flags)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	if (!gem->import_attach && !salvo_bo_has_pages(to_salvo_bo(gem)))
		return ERR_PTR(-ENOENT);

	info.ops = &salvo_dma_buf_ops;
	info.size = gem->size;
	info.flags = flags;
	info.priv = gem;
	info.resv = gem->resv;
	return drm_gem_dmabuf_export(gem->dev, &info);
}

/*
 * Exporters map without cleaning. If the kernel's zeroes were still in the cache, the NPU would
 * read what the pages held before.
 */
static void clean_imported(struct drm_gem_object *gem)
{
	struct scatterlist *sg;
	unsigned int i;

	for_each_sgtable_dma_sg(to_drm_gem_shmem_obj(gem)->sgt, sg, i) {
		if (page_is_ram(PHYS_PFN(sg_dma_address(sg))))
			dma_sync_single_for_device(gem->dev->dev, sg_dma_address(sg),
						   sg_dma_len(sg), DMA_BIDIRECTIONAL);
		cond_resched();
	}
}

struct drm_gem_object *salvo_prime_import(struct drm_device *drm, struct dma_buf *dma_buf)
{
	struct drm_gem_object *gem = dma_buf->priv;

	if (dma_buf->ops == &salvo_dma_buf_ops && gem->dev == drm) {
		drm_gem_object_get(gem);
		return gem;
	}

	gem = drm_gem_prime_import(drm, dma_buf);
	if (!IS_ERR(gem))
		clean_imported(gem);
	return gem;
}
