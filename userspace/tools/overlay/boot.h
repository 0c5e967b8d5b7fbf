/* SPDX-License-Identifier: MIT */
/* How an overlay gets into the boot, and out of it again. */
#ifndef SALVO_OVERLAY_BOOT_H
#define SALVO_OVERLAY_BOOT_H

#include <stdbool.h>

/* With @this_board, only for the running system and kernel, if it can tell which that is. */
void print_boot_steps(const char *overlay_path, bool this_board);

#endif
