/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_LAB_BOARD_H
#define SALVO_LAB_BOARD_H

#include <linux/io.h>

#include "npu_board.h"

extern void __iomem *board;

int control_register(void);

#endif
