/* SPDX-License-Identifier: MIT */
/* What every test starts with: an open NPU, a job that is ready to submit, and a closed gate. */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include <fcntl.h>

#include "kselftest_harness.h"

/* The harness has its own. */
#undef ARRAY_SIZE
#undef __printf

#include "salvo_regs.h"
#include "sum.h"
#include "system.h"

#define TASKS	4
/* Long enough for a job that was wrongly let through to run. */
#define SETTLE_NS (100 * MS)

struct npu {
	int fd;
	/* Another client. */
	int other_fd;
	u32 cores;
	u32 first_core;
	struct sum sum;
	bool has_gate;
	struct gate gate;
};

static inline void npu_setup(struct npu *npu)
{
	npu->fd = must(try_open_npu());
	npu->other_fd = must(try_open_npu());
	npu->cores = get_param(npu->fd, DRM_SALVO_PARAM_CORE_MASK);
	npu->first_core = npu->cores & -npu->cores;
	npu->has_gate = gate_close(&npu->gate);
	sum_init(&npu->sum, npu->fd, TASKS, npu->first_core);
	if (model_present())
		lab_reset();
}

static inline void npu_teardown(void)
{
	if (model_present())
		lab_reset();
}

/* Each test is a process of its own, whose exit closes what it opened. */
#define NPU_FIXTURE(name, privileged)		\
	FIXTURE(name) { struct npu npu; };	\
	FIXTURE_SETUP(name)			\
	{					\
		npu_setup(&self->npu);		\
		if (!(privileged))		\
			drop_privileges();	\
	}					\
	FIXTURE_TEARDOWN(name) { npu_teardown(); }

#define NEED(condition, what) do {			\
	if (!(condition))				\
		SKIP(return, "needs " what);		\
} while (0)

#define NEED_GATE(npu)	NEED((npu)->has_gate, "sw_sync or vgem")
#define NEED_MODEL()	NEED(model_present(), "the model")
#define NEED_LAB()	NEED(lab_present(), "the lab")
#define NEED_ROOT()	NEED(!geteuid() && !node_is_fake(), "root and the driver")
/* For what the fake node leaves out. */
#define NEED_KERNEL(what) NEED(!node_is_fake(), "the kernel, for " what)

/* Hold the next job of @sum back until the gate opens. */
static inline void behind_gate(struct npu *npu, struct sum *sum)
{
	sum_after(sum, syncobj_from_sync_file(sum->fd, npu->gate.sync_file), 0);
}

/* With a job that waits at the gate. */
static inline void keep_the_power(struct npu *npu, struct sum *gated)
{
	sum_init(gated, npu->fd, TASKS, 0);
	behind_gate(npu, gated);
	sum_submit(gated);
}

/* A program whose tasks end in a DMA error, from @task on. It needs the model. */
static inline u32 failing_program(int fd, u32 task)
{
	struct source source;

	lab("inject=dma-error,marker=1");
	source_marked_sum(&source, TASKS, task, 1);
	return program_from(fd, &source);
}

static inline bool stays_pending(struct sum *sum)
{
	return verdict_within(sum->fd, &sum->job, SETTLE_NS) == DRM_SALVO_VERDICT_PENDING;
}

#endif
