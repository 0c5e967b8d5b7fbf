// SPDX-License-Identifier: GPL-2.0-only
/* An IOMMU domain per client: the backstop behind the validator. */

#include <linux/sched.h>

#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_hw.h"
#include "salvo_vm.h"

/* An unmapped page after each object turns an overrun into a fault. */
#define GUARD_SIZE PAGE_SIZE
/* Bounds how long a reset waits for the page tables. */
#define MAX_STEP SZ_2M

static int salvo_vm_fault(struct iommu_domain *domain, struct device *iommu, unsigned long iova,
			  int flags, void *token)
{
	struct salvo_device *sdev = token;

	for (unsigned int i = 0; i < sdev->core_count; i++)
		if (sdev->cores[i].hw->iommu_node == iommu->of_node)
			salvo_core_iommu_fault(&sdev->cores[i], iova);
	return 0;
}

int salvo_vm_init(struct salvo_vm *vm, struct salvo_device *sdev)
{
	int idx;

	if (!drm_dev_enter(&sdev->drm, &idx))
		return -ENODEV;
	vm->domain = salvo_iommu_domain_alloc(sdev->cores[0].hw->dev);
	drm_dev_exit(idx);
	if (IS_ERR(vm->domain))
		return PTR_ERR(vm->domain);

	vm->sdev = sdev;
	iommu_set_fault_handler(vm->domain, salvo_vm_fault, sdev);
	mutex_init(&vm->lock);
	mutex_init(&vm->table_lock);
	drm_mm_init(&vm->mm, SALVO_VM_START, SALVO_VM_SIZE);
	return 0;
}

void salvo_vm_fini(struct salvo_vm *vm)
{
	for (unsigned int i = 0; i < vm->sdev->core_count; i++)
		salvo_core_forget_vm(&vm->sdev->cores[i], vm);

	drm_mm_takedown(&vm->mm);
	mutex_destroy(&vm->table_lock);
	mutex_destroy(&vm->lock);
	iommu_domain_free(vm->domain);
}

int salvo_vm_reserve(struct salvo_vm *vm, struct drm_mm_node *node, size_t size)
{
	int ret;

	/* Every size is whole pages, so every hole is aligned. */
	mutex_lock(&vm->lock);
	ret = drm_mm_insert_node(&vm->mm, node, (u64)size + GUARD_SIZE);
	mutex_unlock(&vm->lock);
	return ret;
}

void salvo_vm_unreserve(struct salvo_vm *vm, struct drm_mm_node *node)
{
	mutex_lock(&vm->lock);
	drm_mm_remove_node(node);
	mutex_unlock(&vm->lock);
}

static int map_run(struct salvo_vm *vm, u64 iova, dma_addr_t address, size_t size, int prot,
		   size_t *mapped)
{
	for (size_t done = 0; done < size; done += MAX_STEP) {
		size_t step = min_t(size_t, size - done, MAX_STEP);
		int ret;

		mutex_lock(&vm->table_lock);
		ret = salvo_iommu_map(vm->domain, iova + done, address + done, step, prot);
		mutex_unlock(&vm->table_lock);
		if (ret)
			return ret;
		*mapped += step;
		cond_resched();
	}
	return 0;
}

static void unmap(struct salvo_vm *vm, u64 iova, size_t size)
{
	for (size_t done = 0; done < size; done += MAX_STEP) {
		mutex_lock(&vm->table_lock);
		iommu_unmap(vm->domain, iova + done, min_t(size_t, size - done, MAX_STEP));
		mutex_unlock(&vm->table_lock);
		cond_resched();
	}
}

/* @sgt is mapped for a device with no IOMMU, so its DMA addresses are what the bus carries. */
int salvo_vm_map(struct salvo_vm *vm, struct drm_mm_node *node, struct sg_table *sgt, int prot)
{
	size_t size = node->size - GUARD_SIZE, mapped = 0;
	struct scatterlist *sg;
	unsigned int i;
	int ret = 0;

	for_each_sgtable_dma_sg(sgt, sg, i) {
		size_t length = min_t(size_t, sg_dma_len(sg), size - mapped);

		/* Another driver's buffer might be ragged, and the IOMMU core would log that. */
		if (!PAGE_ALIGNED(sg_dma_address(sg) | length))
			break;
		ret = map_run(vm, node->start + mapped, sg_dma_address(sg), length, prot, &mapped);
		if (ret)
			break;
		if (mapped == size)
			return 0;
	}

	unmap(vm, node->start, mapped);
	return ret ?: -EINVAL;
}

void salvo_vm_unmap(struct salvo_vm *vm, struct drm_mm_node *node)
{
	unmap(vm, node->start, node->size - GUARD_SIZE);
}

/* Keep mapping and unmapping away from the IOMMUs, while one is in reset. @vm may be NULL. */
void salvo_vm_freeze(struct salvo_vm *vm)
{
	if (vm)
		mutex_lock(&vm->table_lock);
}

void salvo_vm_thaw(struct salvo_vm *vm)
{
	if (vm)
		mutex_unlock(&vm->table_lock);
}
