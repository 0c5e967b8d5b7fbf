/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel helpers that files shared with the fuzzer, the model and the tools may use. */
#ifndef SALVO_PORTABLE_H
#define SALVO_PORTABLE_H

#ifdef __KERNEL__
#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/overflow.h>
#include <linux/types.h>
#else
#include "kernel_shim.h"
#endif

#endif
