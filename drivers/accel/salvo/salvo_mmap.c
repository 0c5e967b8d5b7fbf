// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CPU's mappings of buffers. The shmem helper's are not used, for two reasons.
 *
 * It maps bare frames, which count in nobody's RSS. A model's weights are most of its process, so
 * the OOM killer would spare the one client that can give memory back, and take its neighbours.
 *
 * It also counts each mapping as a use of the pages, and some of Rockchip's 6.1 kernels do that
 * without the lock. A buffer here keeps its pages until it is freed, so there is nothing to count.
 */

#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "rocket/node.h"
#include "salvo_bo.h"
#include "salvo_compat.h"
#include "salvo_mmap.h"

/* The pages of one page table. */
#define BATCH_PAGES PTRS_PER_PTE

static vm_fault_t salvo_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct drm_gem_object *gem = vma->vm_private_data;
	pgoff_t index = vmf->pgoff - drm_vma_node_start(&gem->vma_node);
	struct page *page;

	if (index >= PFN_DOWN(gem->size))
		return VM_FAULT_SIGBUS;

	page = to_drm_gem_shmem_obj(gem)->pages[index];
	if (vma->vm_flags & VM_PFNMAP)
		return vmf_insert_pfn(vma, vmf->address, page_to_pfn(page));
	return vmf_insert_page(vma, vmf->address, page);
}

const struct vm_operations_struct salvo_mmap_ops = {
	.fault = salvo_fault,
	.open = drm_gem_vm_open,
	.close = drm_gem_vm_close,
};

/* The pages are pinned, touched or not, so they count at once. Faults make up for a failure. */
static void populate(struct drm_gem_object *gem, struct vm_area_struct *vma)
{
	pgoff_t first = vma->vm_pgoff - drm_vma_node_start(&gem->vma_node);
	struct page **pages = to_drm_gem_shmem_obj(gem)->pages;
	unsigned long total = vma_pages(vma);

	if (first + total > PFN_DOWN(gem->size))
		return;

	for (unsigned long done = 0; done < total; done += BATCH_PAGES) {
		unsigned long count = min_t(unsigned long, total - done, BATCH_PAGES);

		if (fatal_signal_pending(current) ||
		    vm_insert_pages(vma, vma->vm_start + done * PAGE_SIZE, &pages[first + done],
				    &count))
			return;
		cond_resched();
	}
}

int salvo_mmap(struct drm_gem_object *gem, struct vm_area_struct *vma)
{
	if (gem->import_attach)
		return drm_gem_shmem_object_mmap(gem, vma);
	/* Copy on write. Its helper has another name in newer kernels. */
	if ((vma->vm_flags & (VM_SHARED | VM_MAYWRITE)) == VM_MAYWRITE)
		return -EINVAL;
	if (!salvo_bo_has_pages(to_salvo_bo(gem)))
		return -ENOENT;

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);

	/* The mapping of a dma-buf asks for bare frames. */
	if (!(vma->vm_flags & VM_PFNMAP) && !salvo_rocket_remap(gem, vma)) {
		vm_flags_set(vma, VM_MIXEDMAP);
		populate(gem, vma);
	}
	return 0;
}
