/* SPDX-License-Identifier: MIT */
/* What root can do to the device under its clients: system sleep and unbinding. */
#ifndef SELFTESTS_UPSET_H
#define SELFTESTS_UPSET_H

#include "system.h"

bool can_sleep(void);
/* Takes every device to sleep and back, which needs no source of wake-up. */
int sleep_and_wake(void);

/* The names of the bound cores, which last as long as the process. */
size_t list_cores(const char **names);
void set_bound(const char *core, bool bound);

#define NEED_SYSTEM_SLEEP() NEED(can_sleep(), "root and CONFIG_PM_DEBUG")

#endif
