/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SALVO_NPU_H
#define SALVO_NPU_H

void salvo_npu_add(DeviceState *gic);

#endif
