/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Differences between kernels. An out-of-tree build defines a SALVO_OLD_* macro for each older
 * interface that a test compilation finds. With none defined, this is the newest kernel.
 */
#ifndef SALVO_COMPAT_H
#define SALVO_COMPAT_H

#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_prime.h>
#include <drm/drm_print.h>
#include <linux/iommu.h>
#include <linux/mm.h>
#include <linux/platform_device.h>
#include <linux/seq_file.h>

#ifdef SALVO_PROBED
#include "salvo_probes.h"
#endif

#ifdef SALVO_OLD_TIMEOUT_HEADER
#include <drm/drm_utils.h>
#else
#include <drm/drm_timeout.h>
#endif

#if IS_ENABLED(CONFIG_DRM_ACCEL)
#include <drm/drm_accel.h>
#define SALVO_NODE_FEATURE	DRIVER_COMPUTE_ACCEL
#define SALVO_NODE_FOPS		DRM_ACCEL_FOPS
#define SALVO_LOAD_AFTER	""
#else
#define SALVO_NODE_FEATURE	DRIVER_RENDER
#define SALVO_NODE_FOPS						\
	.open = drm_open, .release = drm_release,		\
	.unlocked_ioctl = drm_ioctl, .compat_ioctl = drm_compat_ioctl,	\
	.poll = drm_poll, .read = drm_read, .llseek = noop_llseek,	\
	SALVO_UNSIGNED_OFFSET .mmap = drm_gem_mmap
/* Much software takes card0 for the display and renderD128 for the GPU. */
#define SALVO_LOAD_AFTER	" rockchipdrm panthor"
#endif

#ifdef FOP_UNSIGNED_OFFSET
#define SALVO_UNSIGNED_OFFSET	.fop_flags = FOP_UNSIGNED_OFFSET,
#else
#define SALVO_UNSIGNED_OFFSET
#endif

#ifdef SALVO_OLD_DRIVER_DATE
#define SALVO_DRIVER_DATE	.date = "0",
#else
#define SALVO_DRIVER_DATE
#endif

#ifdef SALVO_OLD_PRIME_HOOKS
#define SALVO_DRIVER_PRIME					\
	.prime_handle_to_fd = drm_gem_prime_handle_to_fd,	\
	.prime_fd_to_handle = drm_gem_prime_fd_to_handle,	\
	.gem_prime_mmap = drm_gem_prime_mmap,
#else
#define SALVO_DRIVER_PRIME
#endif

#ifdef SALVO_OLD_REMOVE_INT
#define SALVO_REMOVE_TYPE	int
#define SALVO_REMOVE_DONE	0
#else
#define SALVO_REMOVE_TYPE	void
#define SALVO_REMOVE_DONE
#endif

#ifdef SALVO_OLD_FENCE_SEQNO
#define SALVO_FENCE_64BIT_SEQNO	.use_64bit_seqno = true,
#define dma_fence_init64	dma_fence_init
#else
#define SALVO_FENCE_64BIT_SEQNO
#endif

static inline struct iommu_domain *salvo_iommu_domain_alloc(struct device *dev)
{
#ifdef SALVO_OLD_DOMAIN_ALLOC
	return iommu_domain_alloc(dev->bus) ?: ERR_PTR(-ENOMEM);
#else
	return iommu_paging_domain_alloc(dev);
#endif
}

/* Never waits for memory. Whatever it is asked, rockchip-iommu allocates its tables atomically. */
static inline int salvo_iommu_map(struct iommu_domain *domain, unsigned long iova,
				  phys_addr_t address, size_t size, int prot)
{
#ifdef SALVO_OLD_IOMMU_MAP
	return iommu_map_atomic(domain, iova, address, size, prot);
#else
	return iommu_map(domain, iova, address, size, prot, GFP_NOWAIT | __GFP_ACCOUNT);
#endif
}

#ifdef SALVO_OLD_VM_FLAGS
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifdef SALVO_OLD_FDINFO
static inline u64 salvo_client_id(struct drm_file *file)
{
	static atomic64_t last_id;

	return atomic64_inc_return(&last_id);
}

static inline void drm_show_memory_stats(struct drm_printer *printer, struct drm_file *file)
{
}

/* The keys that every DRM driver shows. */
static inline void salvo_show_common_fdinfo(struct seq_file *seq, struct file *filp, u64 client_id)
{
	struct drm_file *file = filp->private_data;

	seq_printf(seq, "drm-driver:\t%s\n", file->minor->dev->driver->name);
	seq_printf(seq, "drm-client-id:\t%llu\n", client_id);
}

#define SALVO_GEM_ALWAYS_RESIDENT
#else
static inline enum drm_gem_object_status salvo_gem_resident(struct drm_gem_object *gem)
{
	return DRM_GEM_OBJECT_RESIDENT;
}

#define SALVO_GEM_ALWAYS_RESIDENT	.status = salvo_gem_resident,

static inline void salvo_show_common_fdinfo(struct seq_file *seq, struct file *filp, u64 client_id)
{
	drm_show_fdinfo(seq, filp);
}

static inline u64 salvo_client_id(struct drm_file *file)
{
	return file->client_id;
}
#endif

#endif
