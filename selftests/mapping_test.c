// SPDX-License-Identifier: MIT
/* Buffers as the CPU and the NPU map them. */

#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "common/fixture.h"

#define MIB	(1 << 20)
#define PAGES	8
#define RACERS	4

NPU_FIXTURE(mapping, false)
NPU_FIXTURE(mapping_as_root, true)

/* Each page starts with its number, from 1. */
static struct buffer numbered_buffer(int fd)
{
	struct buffer buffer = buffer_create(fd, (size_t)PAGES * getpagesize());

	for (int page = 0; page < PAGES; page++)
		*(int *)(buffer.data + (size_t)page * getpagesize()) = page + 1;
	return buffer;
}

static int number_on(const void *data, int page)
{
	return *(const int *)(data + (size_t)page * getpagesize());
}

static void *map(int fd, size_t size, int flags, u64 offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);
}

TEST_F(mapping, a_mapping_is_shared_and_no_larger_than_its_buffer)
{
	struct buffer buffer = numbered_buffer(self->npu.fd);
	int fd = self->npu.fd;

	EXPECT_EQ(MAP_FAILED, map(fd, buffer.size, MAP_PRIVATE, buffer.mmap_offset));
	EXPECT_EQ(MAP_FAILED, map(fd, buffer.size + 1, MAP_SHARED, buffer.mmap_offset));
	buffer.data = map(fd, buffer.size, MAP_SHARED, buffer.mmap_offset);
	EXPECT_EQ(PAGES, number_on(buffer.data, PAGES - 1));
}

TEST_F(mapping, what_is_left_of_a_mapping_outlives_the_handle)
{
	struct buffer buffer = numbered_buffer(self->npu.fd);
	size_t cut = 3UL * getpagesize();

	must(try_ioctl(self->npu.fd, DRM_IOCTL_GEM_CLOSE,
		       &(struct drm_gem_close){ .handle = buffer.handle }));
	must(munmap(buffer.data, cut));
	/* The pages must be found again. */
	must(madvise(buffer.data + cut, buffer.size - cut, MADV_DONTNEED));
	for (int page = 3; page < PAGES; page++)
		EXPECT_EQ(page + 1, number_on(buffer.data, page));
}

TEST_F(mapping, a_dma_buf_can_be_mapped_from_an_offset)
{
	struct buffer buffer = numbered_buffer(self->npu.fd);
	size_t page = getpagesize();
	void *view;

	NEED_KERNEL("PRIME");
	view = map(buffer_export(self->npu.fd, buffer.handle), 2 * page, MAP_SHARED, 5 * page);
	ASSERT_NE(MAP_FAILED, view);
	EXPECT_EQ(6, number_on(view, 0));
	EXPECT_EQ(7, number_on(view, 1));
}

static long long shared_rss(void)
{
	publish_rss();
	return 1024 * number_after(read_text("/proc/self/status"), "RssShmem:");
}

/* The kernel's count may lag, so this allows half. */
TEST_F(mapping, a_buffer_counts_in_rss_untouched_and_its_dma_buf_does_not)
{
	long long before = shared_rss();
	struct buffer buffer;

	NEED_KERNEL("RSS");
	buffer = buffer_create(self->npu.fd, 16 * MIB);
	EXPECT_LT(before + 12 * MIB, shared_rss());
	memset(map(buffer_export(self->npu.fd, buffer.handle), buffer.size, MAP_SHARED, 0), 1,
	       buffer.size);
	EXPECT_GT(before + 20 * MIB, shared_rss());
}

TEST_F(mapping, the_pages_cannot_be_pinned_through_a_dma_buf)
{
	struct buffer buffer = numbered_buffer(self->npu.fd);
	struct iovec first_page = { .iov_len = getpagesize() };
	int ends[2];

	NEED_KERNEL("PRIME");
	first_page.iov_base = map(buffer_export(self->npu.fd, buffer.handle), buffer.size,
				  MAP_SHARED, 0);
	ASSERT_EQ(1, number_on(first_page.iov_base, 0));
	must(pipe(ends));
	EXPECT_EQ(-1, vmsplice(ends[1], &first_page, 1, 0));
	EXPECT_EQ(EFAULT, errno);
}

static void map_over_and_over(int fd, const struct buffer *buffer, s64 until_ns)
{
	for (int round = 0; round < 200 || now_ns() < until_ns; round++) {
		void *view = map(fd, buffer->size, MAP_SHARED, buffer->mmap_offset);

		if (view == MAP_FAILED || number_on(view, round % PAGES) != round % PAGES + 1)
			_exit(1);
		munmap(view, buffer->size);
	}
	_exit(0);
}

/* On some vendor kernels the shmem helper loses count here, and frees pages that are in use. */
TEST_F_TIMEOUT(mapping, processes_can_race_to_map_one_buffer, 300)
{
	s64 seconds = atoi(getenv("SALVO_RACE_SECONDS") ?: "1");
	struct buffer buffer = numbered_buffer(self->npu.fd);
	s64 until_ns = now_ns() + seconds * 1000 * MS;
	struct sum *sum = &self->npu.sum;
	size_t size = sum->buffers[SLOT_OUT].size;
	int status;

	NEED_KERNEL("a file that processes share");
	must(munmap(buffer.data, buffer.size));
	for (int i = 0; i < RACERS; i++)
		if (!must(fork()))
			map_over_and_over(sum->fd, &buffer, until_ns);
	for (int i = 0; i < RACERS; i++) {
		must(wait(&status));
		EXPECT_EQ(0, status);
	}

	/* The NPU and the CPU must still mean the same pages. */
	sum->bindings[SLOT_OUT].handle = buffer.handle;
	must(try_buffer_sync(sum->fd, buffer.handle, 0, size, DRM_SALVO_CACHE_CLEAN));
	sum_submit(sum);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &sum->job));
	must(try_buffer_sync(sum->fd, buffer.handle, 0, size, DRM_SALVO_CACHE_INVALIDATE));
	EXPECT_TRUE(sum_matches(sum, map(sum->fd, size, MAP_SHARED, buffer.mmap_offset)));
}

static bool writes_at(struct sum *sum, const struct buffer *buffer, u64 offset)
{
	size_t size = sum->buffers[SLOT_OUT].size;

	sum->bindings[SLOT_OUT] = (struct drm_salvo_binding){ buffer->handle, .offset = offset };
	sum_submit(sum);
	if (verdict_of(sum->fd, &sum->job) != DRM_SALVO_VERDICT_DONE)
		return false;
	must(try_buffer_sync(sum->fd, buffer->handle, offset, size, DRM_SALVO_CACHE_INVALIDATE));
	return sum_matches(sum, buffer->data + offset);
}

/* The second round takes the first one's addresses, so all of those must have been unmapped. */
TEST_F_TIMEOUT(mapping, the_npu_reaches_all_of_a_large_buffer_and_of_its_successor, 300)
{
	struct sum *sum = &self->npu.sum;

	for (int round = 0; round < 2; round++) {
		struct buffer buffer = buffer_create(sum->fd, 24 * MIB + getpagesize());

		sum_refill(sum, round);
		for (u64 boundary = MIB; boundary < buffer.size; boundary += MIB)
			ASSERT_TRUE(writes_at(sum, &buffer, boundary - SUM_TASK_BYTES));
		buffer_close(sum->fd, &buffer);
		sleep_ns(SETTLE_NS);
	}
}

TEST_F_TIMEOUT(mapping, a_closed_buffer_gives_its_addresses_back, 300)
{
	int fd = self->npu.fd, importer = self->npu.other_fd;
	u64 size = 32 * MIB, space = get_param(fd, DRM_SALVO_PARAM_ADDRESS_SPACE);
	struct drm_gem_close imported = {};
	int dma_buf;

	NEED_KERNEL("PRIME");
	dma_buf = buffer_export(fd, buffer_create(fd, size).handle);
	for (u64 total = 0; total <= space; total += size) {
		ASSERT_EQ(0, try_buffer_import(importer, dma_buf, &imported.handle));
		must(try_ioctl(importer, DRM_IOCTL_GEM_CLOSE, &imported));
	}
}

TEST_F(mapping, each_client_has_its_own_address_for_a_shared_buffer)
{
	struct sum *owner = &self->npu.sum, importer;
	struct buffer shared = owner->buffers[SLOT_OUT];
	int dma_buf;

	NEED_KERNEL("PRIME");
	buffer_create(self->npu.other_fd, MIB);
	sum_init(&importer, self->npu.other_fd, TASKS, 0);
	dma_buf = buffer_export(owner->fd, shared.handle);
	must(try_buffer_import(importer.fd, dma_buf, &shared.handle));
	EXPECT_TRUE(sum_runs(owner));
	sum_refill(&importer, 99);
	EXPECT_TRUE(writes_at(&importer, &shared, 0));

	must(try_ioctl(importer.fd, DRM_IOCTL_GEM_CLOSE,
		       &(struct drm_gem_close){ .handle = shared.handle }));
	EXPECT_TRUE(sum_runs(owner));
}

struct churn {
	int fd;
	int dma_buf;
};

static void *import_and_close(void *data)
{
	const struct churn *churn = data;
	struct drm_gem_close imported = {};

	for (;;) {
		must(try_buffer_import(churn->fd, churn->dma_buf, &imported.handle));
		must(try_ioctl(churn->fd, DRM_IOCTL_GEM_CLOSE, &imported));
		pthread_testcancel();
	}
	return NULL;
}

/* The model fails the run if an IOMMU is touched while its core is held in reset. */
TEST_F(mapping_as_root, buffers_can_come_and_go_during_resets)
{
	struct sum *sum = &self->npu.sum;
	int other = self->npu.other_fd;
	struct churn churn = { .fd = sum->fd };
	const int resets = 10;
	pthread_t thread;

	NEED_LAB();
	NEED_ROOT();
	churn.dma_buf = buffer_export(other, buffer_create(other, MIB).handle);
	sum->job.program = failing_program(sum->fd, 0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, import_and_close, &churn));
	must(try_write_text(BOARD_SWITCH "slow_reset", "1"));
	for (int i = 0; i < resets; i++) {
		sum_submit(sum);
		EXPECT_EQ(DRM_SALVO_VERDICT_DEVICE_ERROR, verdict_of(sum->fd, &sum->job));
	}
	must(try_write_text(BOARD_SWITCH "slow_reset", "0"));
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	EXPECT_EQ(resets, lab_count("resets"));
}

TEST_HARNESS_MAIN
