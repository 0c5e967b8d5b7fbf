/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_ROCKET_SUBMIT_H
#define SALVO_ROCKET_SUBMIT_H

#include <drm/drm_ioctl.h>

drm_ioctl_t salvo_rocket_submit;

#endif
