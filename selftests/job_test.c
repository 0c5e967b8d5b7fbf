// SPDX-License-Identifier: MIT
/* Jobs compute the right thing, on every core and in both dispatch modes. */

#include <sched.h>

#include "common/fixture.h"

#define DISPATCH_PARAMETER	"/sys/module/salvo/parameters/dispatch"
#define CHAIN_LIMIT		4095

NPU_FIXTURE(job, false)
NPU_FIXTURE(job_as_root, true)

FIXTURE(chain) { struct npu npu; };
FIXTURE_SETUP(chain) { npu_setup(&self->npu); drop_privileges(); }
FIXTURE_TEARDOWN(chain) { npu_teardown(); }

FIXTURE_VARIANT(chain) {
	u32 dispatch;
	u32 tasks;
	u32 kicks;
};

FIXTURE_VARIANT_ADD(chain, one_task) { DRM_SALVO_DISPATCH_LINKED, 1, 1 };
FIXTURE_VARIANT_ADD(chain, longest) { DRM_SALVO_DISPATCH_LINKED, CHAIN_LIMIT, 1 };
FIXTURE_VARIANT_ADD(chain, cut) { DRM_SALVO_DISPATCH_LINKED, CHAIN_LIMIT + 1, 2 };
FIXTURE_VARIANT_ADD(chain, stepped) { DRM_SALVO_DISPATCH_STEPPED, 54, 54 };

static void init_chain(struct sum *sum, const struct npu *npu, u32 tasks, u32 dispatch)
{
	struct source source;

	source_sum(&source, tasks);
	source.dispatch = dispatch;
	sum_init_from(sum, npu->fd, &source, npu->first_core);
}

TEST_F(chain, computes_every_task)
{
	struct sum sum;

	init_chain(&sum, &self->npu, variant->tasks, variant->dispatch);
	EXPECT_TRUE(sum_runs(&sum));
}

TEST_F(chain, takes_one_interrupt_per_kick)
{
	struct sum sum, gated;

	NEED_MODEL();
	NEED_GATE(&self->npu);
	/* With the power kept on, the second run finds its address space attached. */
	keep_the_power(&self->npu, &gated);
	init_chain(&sum, &self->npu, variant->tasks, variant->dispatch);
	ASSERT_TRUE(sum_runs(&sum));

	lab("clear");
	ASSERT_TRUE(sum_runs(&sum));
	EXPECT_GE(2 * variant->kicks, lab_count("mmu"));
	EXPECT_GE(14 * variant->kicks, lab_count("mmio"));
	EXPECT_EQ(variant->kicks, lab_count("kicks"));
	EXPECT_EQ(variant->kicks, lab_count("irqs"));
	EXPECT_EQ(variant->tasks, lab_count("tasks"));
}

TEST_F(job, every_core_runs_its_queue)
{
	for (int core = 0; core < 3; core++) {
		char counter[16];
		struct sum sum;
		u32 queue;

		if (!(self->npu.cores & BIT(core))) {
			EXPECT_EQ(-EINVAL, try_queue_create(self->npu.fd, BIT(core), 0, &queue));
			continue;
		}
		sum_init(&sum, self->npu.fd, TASKS, BIT(core));
		EXPECT_TRUE(sum_runs(&sum));
		snprintf(counter, sizeof(counter), "core%d_bytes", core);
		if (model_present())
			EXPECT_EQ(SUM_SLOTS * TASKS * SUM_TASK_BYTES, lab_count(counter));
	}
}

static bool follows_its_bindings(const struct npu *npu, u32 tasks)
{
	struct sum first, second;
	bool right = true;

	sum_init(&first, npu->fd, tasks, npu->first_core);
	sum_init(&second, npu->fd, tasks, npu->first_core);
	second.job.program = first.job.program;
	for (int round = 0; round < 2; round++)
		right &= sum_runs(&first) && sum_runs(&second) && sum_is_right(&first);
	return right;
}

TEST_F(job, a_program_follows_its_bindings)
{
	EXPECT_TRUE(follows_its_bindings(&self->npu, TASKS));
}

/* It has too many addresses to patch with interrupts off. */
TEST_F(job, a_long_program_follows_its_bindings)
{
	struct sum gated;

	NEED_GATE(&self->npu);
	/* With the power kept on, only the patching stands between a job and its kick. */
	keep_the_power(&self->npu, &gated);
	EXPECT_TRUE(follows_its_bindings(&self->npu, 400));
}

TEST_F(job, jobs_of_one_program_overlap_with_their_own_buffers)
{
	int cores = __builtin_popcount(self->npu.cores);
	struct drm_salvo_job jobs[3];
	struct sum sums[3];

	/* Each task's words are fetched only when the one before it has ended. */
	if (model_present())
		lab_task_ns(50 * MS);
	for (int i = 0; i < cores; i++) {
		sum_init(&sums[i], self->npu.fd, TASKS, 0);
		jobs[i] = sums[i].job;
		jobs[i].program = self->npu.sum.job.program;
	}
	ASSERT_EQ(0, try_submit(self->npu.fd, jobs, cores));
	for (int i = 0; i < cores; i++) {
		sums[i].job.seqno = jobs[i].seqno;
		EXPECT_TRUE(sum_completes(&sums[i]));
	}
}

TEST_F(job, each_slot_can_be_rebound_alone)
{
	struct sum *sum = &self->npu.sum;
	size_t size = sum->buffers[SLOT_OUT].size;

	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		ASSERT_TRUE(sum_runs(sum));
		/* The old buffer stays, with the old contents. */
		sum->buffers[slot] = buffer_create(sum->fd, size);
		sum->bindings[slot].handle = sum->buffers[slot].handle;
		EXPECT_TRUE(sum_runs(sum));
	}
}

/* A job that follows another on the interrupt's CPU is likely to get that one's kernel memory. */
TEST_F(job, jobs_in_quick_succession_follow_their_bindings)
{
	struct sum *first = &self->npu.sum, second, gated;
	cpu_set_t first_cpu = {};

	NEED_GATE(&self->npu);
	keep_the_power(&self->npu, &gated);
	sum_init(&second, first->fd, TASKS, self->npu.first_core);
	second.job.program = first->job.program;
	CPU_SET(0, &first_cpu);
	sched_setaffinity(0, sizeof(first_cpu), &first_cpu);
	for (int round = 0; round < 50; round++)
		ASSERT_TRUE(sum_runs(first) && sum_runs(&second));
}

TEST_F(job, one_buffer_can_be_input_and_output)
{
	struct sum *sum = &self->npu.sum;
	struct buffer *a = &sum->buffers[SLOT_A];

	sum->bindings[SLOT_OUT] = (struct drm_salvo_binding){ a->handle, .offset = a->size };
	sum_submit(sum);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &sum->job));
	must(try_buffer_sync(sum->fd, a->handle, a->size, a->size, DRM_SALVO_CACHE_INVALIDATE));
	EXPECT_TRUE(sum_matches(sum, a->data + a->size));
}

TEST_F(job, a_chain_can_end_in_pooling)
{
	static const u32 largest_of_2x2[][2] = {
		{ PPU_DATA_CUBE_IN_WIDTH, 1 }, { PPU_DATA_CUBE_IN_HEIGHT, 1 },
		{ PPU_DATA_CUBE_IN_CHANNEL, 7 }, { PPU_DATA_CUBE_OUT_CHANNEL, 7 },
		{ PPU_OPERATION_MODE_CFG, 0x11 }, { PPU_POOLING_KERNEL_CFG, 0x110101 },
		{ PPU_DST_SURF_STRIDE, 16 }, { PPU_DATA_FORMAT, 16 + NPU_PRECISION_FP16 },
		{ PPU_MISC_CTRL, 3 }, { PPU_RDMA_CUBE_IN_WIDTH, 1 }, { PPU_RDMA_CUBE_IN_HEIGHT, 1 },
		{ PPU_RDMA_CUBE_IN_CHANNEL, 7 }, { PPU_RDMA_SRC_LINE_STRIDE, 32 },
		{ PPU_RDMA_SRC_SURF_STRIDE, 64 }, { PPU_RDMA_DATA_FORMAT, NPU_PRECISION_FP16 },
	};
	struct source source;
	const u16 *in, *out;
	struct sum sum;

	source_init(&source, 1);
	for (size_t i = 0; i < ARRAY_SIZE(largest_of_2x2); i++)
		source_write(&source, largest_of_2x2[i][0], largest_of_2x2[i][1]);
	source_address(&source, PPU_RDMA_SRC_BASE_ADDR, SLOT_A, 0);
	source_address(&source, PPU_DST_BASE_ADDR, SLOT_OUT, 0);
	source_end_task(&source);
	sum_init_from(&sum, self->npu.fd, &source, 0);

	sum_submit(&sum);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum.fd, &sum.job));
	ASSERT_FALSE(sum_is_untouched(&sum));
	in = sum.buffers[SLOT_A].data;
	out = sum.buffers[SLOT_OUT].data;
	/* Positive halves order as integers do. */
	for (int c = 0; c < 8; c++) {
		u16 top = max(in[c], in[8 + c]), bottom = max(in[16 + c], in[24 + c]);

		EXPECT_EQ(max(top, bottom), out[c]);
	}
}

TEST_F(job_as_root, the_module_parameter_forces_stepped)
{
	struct drm_salvo_program_create args;
	struct source source;
	u64 modes;
	int ret;

	NEED_ROOT();
	source_sum(&source, TASKS);
	args = source_args(&source);
	EXPECT_EQ(-EINVAL, try_write_text(DISPATCH_PARAMETER, "inline"));

	must(try_write_text(DISPATCH_PARAMETER, "stepped"));
	modes = get_param(self->npu.fd, DRM_SALVO_PARAM_DISPATCH_MODES);
	ret = try_ioctl(self->npu.fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args);
	must(try_write_text(DISPATCH_PARAMETER, "linked"));

	ASSERT_EQ(0, ret);
	EXPECT_EQ(0, modes & BIT(DRM_SALVO_DISPATCH_LINKED));
	EXPECT_EQ(DRM_SALVO_DISPATCH_STEPPED, args.dispatch_used);
	EXPECT_EQ(TASKS, args.kick_count);
	self->npu.sum.job.program = args.program;
	EXPECT_TRUE(sum_runs(&self->npu.sum));
}

TEST_HARNESS_MAIN
