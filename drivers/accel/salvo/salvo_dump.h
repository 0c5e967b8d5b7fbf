/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SALVO_DUMP_H
#define SALVO_DUMP_H

#include <drm/salvo_accel.h>
#include <linux/workqueue.h>

#define SALVO_DUMP_REGS 12

struct salvo_copy;
struct salvo_core;
struct salvo_kick;
struct salvo_program;

/**
 * struct salvo_dump - A failed job, noted before the reset and reported after its fence.
 * @work: Writes the dump, which allocates and so cannot be done by the watchdog.
 * @program: The program, with a reference; NULL while there is nothing to write.
 * @copy: The copy of it that ran.
 * @kick: The kick that was in flight.
 * @verdict: What went wrong.
 * @fault_address: Where the IOMMU faulted.
 * @regs: The front end's registers.
 */
struct salvo_dump {
	struct work_struct work;
	struct salvo_program *program;
	const struct salvo_copy *copy;
	const struct salvo_kick *kick;
	enum drm_salvo_verdict verdict;
	u32 fault_address;
	u32 regs[SALVO_DUMP_REGS];
};

void salvo_dump_init(struct salvo_dump *dump);
bool salvo_dump_capture(struct salvo_core *core);
void salvo_dump_publish(struct salvo_core *core);

#endif
