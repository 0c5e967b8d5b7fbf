// SPDX-License-Identifier: MIT
/* A client reaches only its own buffers, and the NPU runs only what the validator saw. */

#include <pthread.h>
#include <sys/mman.h>

#include "common/fixture.h"

#define LUT_ENTRIES 513

NPU_FIXTURE(isolation, false)

static u64 with_value(u64 word, u32 value)
{
	return (word & ~NPU_WORD_VALUE) | FIELD_PREP(NPU_WORD_VALUE, value);
}

/* The last task's output address. */
static u64 *output_word(struct source *source)
{
	return &source->words[source->word_count - 2];
}

static int refusal_reason(int fd, const struct source *source)
{
	struct drm_salvo_program_create args = source_args(source);

	return try_ioctl(fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args) ? args.refusal.reason : -1;
}

TEST_F(isolation, changing_the_words_afterwards_changes_nothing)
{
	struct source source;

	source_sum(&source, TASKS);
	self->npu.sum.job.program = program_from(self->npu.fd, &source);
	memset(source.words, 0xff, source.word_count * sizeof(*source.words));
	memset(source.relocs, 0xff, source.reloc_count * sizeof(*source.relocs));
	EXPECT_TRUE(sum_runs(&self->npu.sum));
}

static void *flip_the_output(void *source)
{
	volatile u64 *word = output_word(source);
	u64 good = *word, wild = with_value(good, TASKS * SUM_TASK_BYTES);

	for (;;) {
		*word = wild;
		pthread_testcancel();
		*word = good;
		pthread_testcancel();
	}
	return NULL;
}

TEST_F_TIMEOUT(isolation, changing_the_words_meanwhile_is_refused_or_harmless, 120)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_program_create args;
	int accepted = 0, refused = 0;
	struct source source;
	pthread_t flipper;

	source_sum(&source, TASKS);
	args = source_args(&source);
	ASSERT_EQ(0, pthread_create(&flipper, NULL, flip_the_output, &source));
	while (accepted < 30 || refused < 30) {
		if (try_ioctl(sum->fd, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args)) {
			ASSERT_EQ(DRM_SALVO_REASON_EXTENT, args.refusal.reason);
			refused++;
			continue;
		}
		/* With the wild address, the last task's output would be missing. */
		sum->job.program = args.program;
		ASSERT_TRUE(sum_runs(sum));
		must(try_program_destroy(sum->fd, args.program));
		accepted++;
	}
	pthread_cancel(flipper);
}

TEST_F(isolation, handles_mean_nothing_in_another_file)
{
	struct drm_salvo_job job = self->npu.sum.job;
	struct drm_salvo_wait_job waited = { .queue = job.queue, .seqno = 1 };
	struct source source;
	int fd = self->npu.other_fd;

	ASSERT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_EQ(-ENOENT, try_wait(fd, &waited, 0));
	EXPECT_EQ(-ENOENT, try_queue_destroy(fd, job.queue));
	EXPECT_EQ(-ENOENT, try_program_destroy(fd, job.program));

	source_sum(&source, TASKS);
	job.queue = queue_create(fd, 0);
	job.program = program_from(fd, &source);
	EXPECT_EQ(-ENOENT, try_submit(fd, &job, 1));
}

static int try_map_page(int fd, u64 offset)
{
	void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, offset);

	return page == MAP_FAILED ? -errno : 0;
}

TEST_F(isolation, only_a_clients_own_buffers_can_be_mapped)
{
	struct sum *own = &self->npu.sum, other;
	u64 page = getpagesize(), first = UINT64_MAX, last = 0;
	int mapped = 0, forbidden = 0;

	NEED_KERNEL("mmap offsets that files share");
	sum_init(&other, self->npu.other_fd, TASKS, 0);
	ASSERT_TRUE(sum_runs(own) && sum_runs(&other));
	for (int slot = 0; slot < SUM_SLOTS; slot++) {
		ASSERT_EQ(0, try_map_page(own->fd, own->buffers[slot].mmap_offset));
		ASSERT_EQ(-EACCES, try_map_page(own->fd, other.buffers[slot].mmap_offset));
		first = min(first, own->buffers[slot].mmap_offset);
		last = max(last, other.buffers[slot].mmap_offset);
	}

	for (u64 offset = first - 256 * page; offset < last + 256 * page; offset += page) {
		int ret = try_map_page(own->fd, offset);

		mapped += !ret;
		forbidden += ret == -EACCES;
	}
	EXPECT_EQ(SUM_SLOTS, mapped);
	/* The search must have met the kernel's copies of both programs, too. */
	EXPECT_LE(SUM_SLOTS + 2, forbidden);
}

TEST_F(isolation, the_npu_cannot_write_the_kernels_copy)
{
	NEED_MODEL();
	ASSERT_TRUE(sum_runs(&self->npu.sum));
	EXPECT_LT(0, lab_count("command_read"));
	EXPECT_EQ(0, lab_count("command_writable"));
}

TEST_F(isolation, clients_with_the_same_addresses_keep_their_own_data)
{
	struct sum *first = &self->npu.sum, second;

	sum_init(&second, self->npu.other_fd, TASKS, self->npu.first_core);
	for (int round = 0; round < 5; round++) {
		sum_refill(first, round);
		sum_refill(&second, 100 + round);
		sum_submit(first);
		ASSERT_TRUE(sum_completes(first));
		ASSERT_TRUE(sum_is_untouched(&second));
		sum_submit(&second);
		ASSERT_TRUE(sum_completes(&second));
		ASSERT_TRUE(sum_is_right(first));
	}
}

TEST_F(isolation, raw_addresses_and_the_front_end_are_out_of_reach)
{
	struct source source;

	source_sum(&source, 1);
	source.reloc_count--;
	EXPECT_EQ(DRM_SALVO_REASON_NO_RELOC, refusal_reason(self->npu.fd, &source));

	source_sum(&source, 1);
	source.relocs[source.reloc_count - 1].slot = SLOT_A;
	EXPECT_EQ(DRM_SALVO_REASON_ACCESS, refusal_reason(self->npu.fd, &source));

	source_init(&source, 1);
	source_write(&source, PC_TASK_DMA_BASE_ADDR, 0x1000);
	source_begin_sum(&source);
	source_sum_task(&source, 0);
	EXPECT_LT(DRM_SALVO_REASON_NONE, refusal_reason(self->npu.fd, &source));
}

TEST_F(isolation, registers_of_an_earlier_job_are_not_inherited)
{
	struct source source;
	struct sum polluter;

	/* It adds 1.0 in a stage that a plain sum never mentions. Twice fills both groups. */
	source_init(&source, TASKS);
	source_begin_sum(&source);
	source_write(&source, DPU_BS_CFG, 0x20050);
	source_write(&source, DPU_BS_ALU_CFG, 0x3f800000);
	source_sum_task(&source, 0);
	source_sum_task(&source, 1);
	sum_init_from(&polluter, self->npu.other_fd, &source, self->npu.first_core);
	sum_submit(&polluter);
	sum_submit(&self->npu.sum);
	EXPECT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(polluter.fd, &polluter.job));
	EXPECT_FALSE(sum_is_untouched(&polluter));
	EXPECT_TRUE(sum_completes(&self->npu.sum));
}

static void look_up(struct source *source, bool upload)
{
	static const u32 writes[][2] = {
		{ DPU_EW_CFG, 0x302 }, { RDMA_ERDMA_CFG, RDMA_ERDMA_CFG_ERDMA_DISABLE },
		{ DPU_LUT_CFG, 0x68 }, { DPU_LUT_INFO, 0x050500 }, { DPU_LUT_LE_START, -16384 },
		{ DPU_LUT_LO_END, 16384 },
	};

	source_init(source, LUT_ENTRIES);
	source_begin_sum(source);
	for (u32 table = 0; upload && table < 2; table++) {
		source_write(source, DPU_LUT_ACCESS_CFG, DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE |
			     FIELD_PREP(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, table));
		for (u32 entry = 0; entry < LUT_ENTRIES; entry++)
			source_write(source, DPU_LUT_ACCESS_DATA, 1 + entry);
	}
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		source_write(source, writes[i][0], writes[i][1]);
	source_sum_task(source, 0);
}

TEST_F(isolation, the_lut_of_an_earlier_job_cannot_be_read)
{
	struct source source;
	struct sum owner;

	look_up(&source, true);
	sum_init_from(&owner, self->npu.other_fd, &source, 0);
	sum_submit(&owner);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(owner.fd, &owner.job));

	look_up(&source, false);
	EXPECT_EQ(DRM_SALVO_REASON_LUT_EMPTY, refusal_reason(self->npu.fd, &source));
}

/* One row of 32 channels times 16 kernels, in fp16. */
static void multiply(struct source *source, u32 reuse)
{
	static const u32 writes[][2] = {
		{ CNA_CONV_CON1, 0x120 }, { CNA_CONV_CON2, 0x20 }, { CNA_CONV_CON3, 9 },
		{ CNA_DATA_SIZE0, 0x10001 }, { CNA_DATA_SIZE1, 0x1f0020 }, { CNA_DATA_SIZE2, 1 },
		{ CNA_DATA_SIZE3, 1 }, { CNA_WEIGHT_SIZE0, 1024 }, { CNA_WEIGHT_SIZE1, 64 },
		{ CNA_WEIGHT_SIZE2, 0x1010010 }, { CNA_CBUF_CON1, 1 }, { CNA_CVT_CON0, 0xb },
		{ CNA_DMA_CON0, 0xf000f }, { CNA_DMA_CON1, 4 }, { CNA_DMA_CON2, 0xffffffd },
		{ CNA_FC_DATA_SIZE0, 0x10001 }, { CNA_FC_DATA_SIZE1, 32 }, { CORE_MISC_CFG, 0x201 },
		{ CORE_DATAOUT_SIZE_1, 15 }, { DPU_FEATURE_MODE_CFG, 0x1e4 },
		{ DPU_DATA_FORMAT, 0x48000002 }, { DPU_DATA_CUBE_CHANNEL, 0xf000f },
		{ DPU_BS_OW_CFG, 0x126 }, { DPU_OUT_CVT_SCALE, 0x10001 }, { DPU_SURFACE_ADD, 32 },
	};

	source_init(source, 16);
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		source_write(source, writes[i][0], writes[i][1]);
	source_write(source, CNA_CBUF_CON0, 0xb1 | reuse);
	source_address(source, CNA_FEATURE_DATA_ADDR, SLOT_A, 0);
	source_address(source, CNA_DCOMP_ADDR0, SLOT_B, 0);
	source_address(source, DPU_DST_BASE_ADDR, SLOT_OUT, 0);
	source_end_task(source);
}

TEST_F(isolation, the_cbuf_of_an_earlier_job_cannot_be_read)
{
	struct source source;
	struct sum owner;

	multiply(&source, 0);
	sum_init_from(&owner, self->npu.other_fd, &source, 0);
	sum_submit(&owner);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(owner.fd, &owner.job));

	multiply(&source, CNA_CBUF_CON0_WEIGHT_REUSE);
	EXPECT_EQ(DRM_SALVO_REASON_REUSE, refusal_reason(self->npu.fd, &source));
	multiply(&source, CNA_CBUF_CON0_DATA_REUSE);
	EXPECT_EQ(DRM_SALVO_REASON_REUSE, refusal_reason(self->npu.fd, &source));
}

TEST_HARNESS_MAIN
