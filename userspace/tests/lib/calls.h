/* SPDX-License-Identifier: MIT */
#ifndef SALVO_TEST_CALLS_H
#define SALVO_TEST_CALLS_H

#include "kernel_shim.h"

/* Of this thread, less what the fake node does inside an ioctl. */
extern _Thread_local u32 ioctls, allocations;

/* So many further programs are refused as too large, which a real one takes minutes to be. */
extern u32 programs_to_refuse;

#endif
