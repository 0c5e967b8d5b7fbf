// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiled once per section. Each SALVO_OLD_* section compiles only on a kernel with that older
 * interface. Version numbers would not do: vendor and stable kernels backport freely.
 */
#include <linux/version.h>

#if LINUX_VERSION_MAJOR * 1000 + LINUX_VERSION_PATCHLEVEL < 6001
#error "salvo needs Linux 6.1 or later"
#elif !defined(CONFIG_64BIT)
#error "salvo needs a 64-bit kernel"
#elif !IS_ENABLED(CONFIG_DRM)
#error "salvo needs CONFIG_DRM"
#elif !IS_ENABLED(CONFIG_DRM_GEM_SHMEM_HELPER)
#error "salvo needs CONFIG_DRM_GEM_SHMEM_HELPER, which Debian, Armbian and Radxa kernels have"
#elif !IS_ENABLED(CONFIG_ROCKCHIP_IOMMU)
#error "salvo needs CONFIG_ROCKCHIP_IOMMU"
#elif !defined(CONFIG_PM)
#error "salvo needs CONFIG_PM"
#endif

#include <drm/drm_drv.h>
#include <linux/dma-fence.h>
#include <linux/iommu.h>
#include <linux/platform_device.h>

#define HAS_MEMBER(type, member) static_assert(sizeof_field(type, member) > 0)
#define CAN_CALL(call) static_assert(sizeof(call))
/* Only a name that the kernel does not declare can be given a meaning here. */
#define LACKS(name) static const char name[1] __maybe_unused

#ifdef SALVO_OLD_DRIVER_DATE
HAS_MEMBER(struct drm_driver, date);
#endif

#ifdef SALVO_OLD_PRIME_HOOKS
HAS_MEMBER(struct drm_driver, gem_prime_mmap);
#endif

#ifdef SALVO_OLD_REMOVE_INT
static_assert(__same_type(((struct platform_driver *)NULL)->remove(NULL), int));
#endif

#ifdef SALVO_OLD_FENCE_SEQNO
HAS_MEMBER(struct dma_fence_ops, use_64bit_seqno);
#endif

#ifdef SALVO_OLD_DOMAIN_ALLOC
LACKS(iommu_paging_domain_alloc);
#endif

#ifdef SALVO_OLD_IOMMU_MAP
CAN_CALL(iommu_map(NULL, 0, 0, 0, 0));
#endif

#ifdef SALVO_OLD_VM_FLAGS
#include <linux/mm.h>
LACKS(vm_flags_set);
#endif

#ifdef SALVO_OLD_TIMEOUT_HEADER
#include <drm/drm_utils.h>
CAN_CALL(drm_timeout_abs_to_jiffies(0));
#endif

#ifdef SALVO_OLD_FDINFO
#include <drm/drm_file.h>
LACKS(drm_show_memory_stats);
#endif
