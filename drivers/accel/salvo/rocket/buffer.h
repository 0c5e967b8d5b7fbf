/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_ROCKET_BUFFER_H
#define SALVO_ROCKET_BUFFER_H

#include <drm/drm_ioctl.h>

#include "translate.h"

/* Bits of &salvo_bo.rocket_flags. None is ever cleared. */
enum {
	ROCKET_BO_OURS,
	ROCKET_BO_MAPPED,
	/* A job has listed it as an output. */
	ROCKET_BO_OUTPUT,
};

/* For a &struct drm_file. The owner of each buffer is its &struct salvo_mapping. */
extern const struct salvo_rocket_host salvo_rocket_host;

drm_ioctl_t salvo_rocket_create_bo;
drm_ioctl_t salvo_rocket_prep_bo;
drm_ioctl_t salvo_rocket_fini_bo;

#endif
