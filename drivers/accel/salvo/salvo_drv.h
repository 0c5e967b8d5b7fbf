/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_DRV_H
#define SALVO_DRV_H

#include <drm/drm_drv.h>
#include <drm/drm_ioctl.h>

extern const struct drm_driver salvo_drm_driver;

/* For work that no fence may depend on: it allocates, takes reservations or frees the device. */
extern struct workqueue_struct *salvo_cleanup_wq;
/* For work on which fences do depend: the arbiter's, the cores' setup and their watchdogs. */
extern struct workqueue_struct *salvo_fence_wq;

drm_ioctl_t salvo_ioctl_bo_create;
drm_ioctl_t salvo_ioctl_bo_sync;
drm_ioctl_t salvo_ioctl_queue_create;
drm_ioctl_t salvo_ioctl_queue_destroy;
drm_ioctl_t salvo_ioctl_program_create;
drm_ioctl_t salvo_ioctl_program_destroy;
drm_ioctl_t salvo_ioctl_submit;
drm_ioctl_t salvo_ioctl_wait;

#endif
