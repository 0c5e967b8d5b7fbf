/* SPDX-License-Identifier: MIT */
/* What libFuzzer calls. */
#ifndef SALVO_FUZZ_H
#define SALVO_FUZZ_H

#include "kernel_shim.h"

/* Optional. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#endif
