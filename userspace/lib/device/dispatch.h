/* SPDX-License-Identifier: MIT */
#ifndef SALVO_LIB_DISPATCH_H
#define SALVO_LIB_DISPATCH_H

#include <stdbool.h>

#include "salvo.h"

/* Whether the module allows linked dispatch: 1, 0, or -1 on error. */
int dispatch_may_link(struct salvo_device *device);

/* Whether the caller has named a mode. */
bool device_names_dispatch(struct salvo_device *device);

/* As salvo_device_get_dispatch(), with dispatch_lock held. */
int dispatch_choose(struct salvo_device *device, enum salvo_dispatch *dispatch,
		    const char **reason);

#endif
