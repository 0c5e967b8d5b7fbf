/* SPDX-License-Identifier: MIT */
#ifndef SALVO_TEST_CALLS_H
#define SALVO_TEST_CALLS_H

#include "kernel_shim.h"

/* Of this thread, less what the fake node does inside an ioctl. */
extern _Thread_local u32 ioctls, allocations;

#endif
