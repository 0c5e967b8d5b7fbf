/* SPDX-License-Identifier: MIT */
/* The fake node as the module's node for rocket's programs. */
#ifndef SIM_ROCKET_H
#define SIM_ROCKET_H

#include "sim.h"

/* Where Teflon looks first, and the only place where other clients do. */
#define ROCKET_NODE_PATH "/dev/accel/accel0"

/* Make a new @client one of that node. */
int rocket_open(struct client *client);
/* Accepts a client of either node. */
void rocket_close(struct client *client);

int rocket_create_bo(struct client *client, void *argument);
int rocket_submit(struct client *client, void *argument);
int rocket_prep_bo(struct client *client, void *argument);
int rocket_fini_bo(struct client *client, void *argument);

#endif
