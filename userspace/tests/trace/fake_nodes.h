/* SPDX-License-Identifier: MIT */
/* A library that answers ioctl() as the vendor's driver or rocket would, behind the tracer. */
#ifndef SALVO_FAKE_NODES_H
#define SALVO_FAKE_NODES_H

#include "kernel_shim.h"

#pragma GCC visibility push(default)

/* @driver is a DRM driver's name, or "misc". Unknown drivers accept every request. */
int fake_open(const char *driver);
/* The IOVA of this thread's next buffer. */
void fake_place_next(u32 address);
/* Fail this thread's next submit unread, or raise the signal -@error inside it. */
void fake_fail_next(int error);
/* From now on submits run on the model, which sees the CPU's memory only through syncs. */
void fake_use_model(void);

#pragma GCC visibility pop

#endif
