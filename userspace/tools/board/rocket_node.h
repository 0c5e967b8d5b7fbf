/* SPDX-License-Identifier: MIT */
#ifndef SALVO_ROCKET_NODE_REPORT_H
#define SALVO_ROCKET_NODE_REPORT_H

/* Whether rocket's programs can run on the loaded driver, and what it has refused them. */
void print_rocket_node(void);

#endif
