/* SPDX-License-Identifier: MIT */
/* The machine and its software, for a report. */
#ifndef SALVO_SYSTEM_H
#define SALVO_SYSTEM_H

#include <stdio.h>

/* Versions, board, chip and RAM. It names no host, user or serial number, and needs no device. */
void print_system(FILE *out);

#endif
