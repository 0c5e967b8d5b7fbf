// SPDX-License-Identifier: GPL-2.0-only
/*
 * Teflon maps a buffer anew for each access. Counting its pages in and out of the RSS every time
 * costs as much as the rest of an inference's work in the kernel, and a mapping that is gone at
 * once tells the OOM killer nothing. So only a buffer's first mapping is counted.
 */

#include <linux/mm.h>

#include "buffer.h"
#include "node.h"
#include "salvo_bo.h"
#include "salvo_compat.h"

/* Bounds the time with no chance to schedule. */
#define MAX_RUN_PAGES PTRS_PER_PTE

static unsigned long run_length(struct page **pages, unsigned long limit)
{
	unsigned long first = page_to_pfn(pages[0]), length = 1;

	while (length < limit && page_to_pfn(pages[length]) == first + length)
		length++;
	return length;
}

bool salvo_rocket_remap(struct drm_gem_object *gem, struct vm_area_struct *vma)
{
	pgoff_t first = vma->vm_pgoff - drm_vma_node_start(&gem->vma_node);
	struct salvo_bo *bo = to_salvo_bo(gem);
	unsigned long total = vma_pages(vma), length;

	if (!test_bit(ROCKET_BO_OURS, &bo->rocket_flags) || first + total > PFN_DOWN(gem->size) ||
	    !test_and_set_bit(ROCKET_BO_MAPPED, &bo->rocket_flags))
		return false;

	/* Faults make up for a failure. */
	vm_flags_set(vma, VM_PFNMAP);
	for (unsigned long done = 0; done < total; done += length) {
		struct page **pages = bo->shmem.pages + first + done;

		length = run_length(pages, min_t(unsigned long, total - done, MAX_RUN_PAGES));
		if (remap_pfn_range(vma, vma->vm_start + done * PAGE_SIZE, page_to_pfn(*pages),
				    length * PAGE_SIZE, vma->vm_page_prot))
			break;
		cond_resched();
	}
	return true;
}
