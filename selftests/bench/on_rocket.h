/* SPDX-License-Identifier: MIT */
#ifndef BENCH_ON_ROCKET_H
#define BENCH_ON_ROCKET_H

#include <stdbool.h>

/* While set, this process's salvo ioctls are carried out by mainline's rocket driver. */
extern bool on_rocket;
/* How many ioctls have reached the kernel. */
extern long system_calls;

#endif
