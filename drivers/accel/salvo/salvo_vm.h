/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_VM_H
#define SALVO_VM_H

#include <drm/drm_mm.h>
#include <linux/mutex.h>
#include <linux/scatterlist.h>
#include <linux/sizes.h>

/* Address zero stays unmapped, so that an unused address register can reach nothing. */
#define SALVO_VM_START	PAGE_SIZE
#define SALVO_VM_SIZE	(SZ_4G - SALVO_VM_START)

struct salvo_device;

/**
 * struct salvo_vm - One client's NPU address space.
 * @sdev: The NPU.
 * @domain: Its page tables.
 * @lock: Guards @mm.
 * @mm: Which addresses are taken.
 * @table_lock: Held to change the page tables, which touches the IOMMU of every attached core. A
 *	reset waits for it, so nothing under it may wait for memory.
 */
struct salvo_vm {
	struct salvo_device *sdev;
	struct iommu_domain *domain;
	struct mutex lock; /* see above */
	struct drm_mm mm;
	struct mutex table_lock; /* see above */
};

int salvo_vm_init(struct salvo_vm *vm, struct salvo_device *sdev);
void salvo_vm_fini(struct salvo_vm *vm);

int salvo_vm_reserve(struct salvo_vm *vm, struct drm_mm_node *node, size_t size);
void salvo_vm_unreserve(struct salvo_vm *vm, struct drm_mm_node *node);
int salvo_vm_map(struct salvo_vm *vm, struct drm_mm_node *node, struct sg_table *sgt, int prot);
void salvo_vm_unmap(struct salvo_vm *vm, struct drm_mm_node *node);

void salvo_vm_freeze(struct salvo_vm *vm);
void salvo_vm_thaw(struct salvo_vm *vm);

#endif
