/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_POWER_H
#define SALVO_POWER_H

#include <linux/pm.h>

struct salvo_device;

extern const struct dev_pm_ops salvo_pm_ops;

int salvo_power_init(struct salvo_device *sdev);
void salvo_power_fini(struct salvo_device *sdev);
int salvo_power_get(struct salvo_device *sdev);
void salvo_power_put(struct salvo_device *sdev);

#endif
