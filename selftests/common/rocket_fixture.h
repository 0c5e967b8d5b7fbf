/* SPDX-License-Identifier: MIT */
/* What every test of rocket's uapi starts with: two files, a job that is ready, and a gate. */
#ifndef SELFTESTS_ROCKET_FIXTURE_H
#define SELFTESTS_ROCKET_FIXTURE_H

#include <linux/dma-buf.h>

#include "fixture.h"
#include "rocket.h"

struct node {
	int fd, other_fd;
	struct addition addition;
	bool is_salvo, has_gate;
	struct gate gate;
};

static inline void node_setup(struct node *node)
{
	node->fd = must(try_open_rocket());
	node->other_fd = must(try_open_rocket());
	node->is_salvo = rocket_is_salvo(node->fd);
	node->has_gate = !node_is_fake() && gate_close(&node->gate);
	addition_init(&node->addition, node->fd, TASKS);
	if (lab_present())
		lab_reset();
}

/* Make the gate a writer of @bo, so that a job which uses it waits. */
static inline void hold_back(struct node *node, const struct bo *bo)
{
	struct dma_buf_import_sync_file import = { DMA_BUF_SYNC_WRITE, node->gate.sync_file };
	int dma_buf = buffer_export(node->fd, bo->handle);

	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_IMPORT_SYNC_FILE, &import));
	close(dma_buf);
}

static inline void *open_gate_later(void *gate)
{
	sleep_ns(10 * SETTLE_NS);
	gate_open(gate);
	return NULL;
}

#endif
