/* SPDX-License-Identifier: MIT */
/* The settings around the NPU that decide its speed. Nothing here needs root or the device. */
#ifndef SALVO_TUNING_H
#define SALVO_TUNING_H

#include <stdio.h>

#include "kernel_shim.h"

/*
 * The NPU's range of rates, the DRAM's and the CPUs' clocks, and where the interrupts land. An
 * "improve" line with a command follows each that could be better.
 */
void print_tuning(FILE *out);

/* Zero if the kernel does not say. */
u32 dram_mhz(void);

#endif
