/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_SUBMIT_H
#define SALVO_SUBMIT_H

#include <linux/types.h>

struct salvo_program;
struct salvo_queue;
struct salvo_use;

int salvo_submit_job(struct salvo_queue *queue, struct salvo_program *program,
		     const u32 *addresses, const struct salvo_use *uses, u32 use_count);

#endif
