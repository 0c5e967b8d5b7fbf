// SPDX-License-Identifier: GPL-2.0-only
/* The module and its DRM driver: the table of ioctls, and GET_PARAM. */

#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/rcupdate.h>

#include "salvo_bo.h"
#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_drv.h"
#include "salvo_prime.h"
#include "salvo_program.h"

struct workqueue_struct *salvo_cleanup_wq, *salvo_fence_wq;

static int salvo_ioctl_get_param(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct salvo_device *sdev = to_salvo_device(drm);
	struct drm_salvo_get_param *args = data;
	const u64 values[] = {
		[DRM_SALVO_PARAM_CORE_MASK] = sdev->core_mask,
		[DRM_SALVO_PARAM_HW_VERSION] = sdev->hw_version,
		[DRM_SALVO_PARAM_ADDRESS_SPACE] = SALVO_VM_SIZE,
		[DRM_SALVO_PARAM_FEATURES] = DRM_SALVO_FEATURE_STRANDS |
					     DRM_SALVO_FEATURE_FAILED_TASK,
		[DRM_SALVO_PARAM_CLOCK_HZ] = READ_ONCE(sdev->devfreq.running_hz),
		[DRM_SALVO_PARAM_DISPATCH_MODES] = salvo_dispatch_modes(),
		SALVO_LIMIT_PARAMS
	};

	if (args->pad || args->param >= ARRAY_SIZE(values))
		return -EINVAL;
	args->value = values[array_index_nospec(args->param, ARRAY_SIZE(values))];
	return 0;
}

static const struct drm_ioctl_desc salvo_ioctls[] = {
	DRM_IOCTL_DEF_DRV(SALVO_GET_PARAM, salvo_ioctl_get_param, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_BO_CREATE, salvo_ioctl_bo_create, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_BO_SYNC, salvo_ioctl_bo_sync, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_QUEUE_CREATE, salvo_ioctl_queue_create, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_QUEUE_DESTROY, salvo_ioctl_queue_destroy, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_PROGRAM_CREATE, salvo_ioctl_program_create, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_PROGRAM_DESTROY, salvo_ioctl_program_destroy, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_SUBMIT, salvo_ioctl_submit, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SALVO_WAIT, salvo_ioctl_wait, DRM_RENDER_ALLOW),
};

static const struct file_operations salvo_fops = {
	.owner = THIS_MODULE,
	SALVO_NODE_FOPS,
	.show_fdinfo = salvo_client_show_fdinfo,
};

const struct drm_driver salvo_drm_driver = {
	.driver_features = SALVO_NODE_FEATURE | DRIVER_GEM | DRIVER_SYNCOBJ |
			   DRIVER_SYNCOBJ_TIMELINE,
	.open = salvo_client_open,
	.postclose = salvo_client_close,
	.gem_create_object = salvo_bo_alloc,
	.gem_prime_import = salvo_prime_import,
	.gem_prime_import_sg_table = drm_gem_shmem_prime_import_sg_table,
	.ioctls = salvo_ioctls,
	.num_ioctls = ARRAY_SIZE(salvo_ioctls),
	.fops = &salvo_fops,
	.name = "salvo",
	.desc = "Rockchip RK3588 NPU",
	.major = 1,
	SALVO_DRIVER_DATE
	SALVO_DRIVER_PRIME
};

static int __init salvo_init(void)
{
	int ret = -ENOMEM;

	salvo_cleanup_wq = alloc_workqueue("salvo-cleanup", WQ_UNBOUND, 0);
	if (!salvo_cleanup_wq)
		return ret;
	salvo_fence_wq = alloc_workqueue("salvo-fence",
					 WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!salvo_fence_wq)
		goto err_cleanup;
	ret = salvo_device_register();
	if (ret)
		goto err_fence;
	return 0;

err_fence:
	destroy_workqueue(salvo_fence_wq);
err_cleanup:
	destroy_workqueue(salvo_cleanup_wq);
	return ret;
}
module_init(salvo_init);

static void __exit salvo_exit(void)
{
	salvo_device_unregister();
	destroy_workqueue(salvo_fence_wq);
	destroy_workqueue(salvo_cleanup_wq);
	/* Whoever released the last fence may be preempted in our code, after its module_put(). */
	synchronize_rcu_tasks();
}
module_exit(salvo_exit);

MODULE_DESCRIPTION("Rockchip RK3588 NPU, with validated command chains");
MODULE_LICENSE("GPL");
MODULE_SOFTDEP("pre: governor_simpleondemand" SALVO_LOAD_AFTER);
