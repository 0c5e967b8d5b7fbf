// SPDX-License-Identifier: MIT
/* Large buffers, the address space, and the cache maintenance that the kernel does. */

#include <linux/dma-buf.h>

#include "common/fixture.h"

#define GIB		BIT_ULL(30)
#define DMA_EVENTS	"dma:dma_sync_single_for_cpu dma:dma_sync_single_for_device " \
			"dma:dma_map_sg dma:dma_sync_sg_for_cpu dma:dma_sync_sg_for_device"
#define PAGES		8

NPU_FIXTURE(memory, true)

TEST_F_TIMEOUT(memory, a_buffer_past_2_gib_works_and_fills_the_address_space, 600)
{
	struct sum *sum = &self->npu.sum;
	size_t used = sum->buffers[SLOT_OUT].size;
	u64 size = 2 * GIB + getpagesize(), end = size - used;
	struct buffer large, another;

	NEED(number_after(read_text("/proc/meminfo"), "MemAvailable:") * 1024 > size + GIB / 4,
	     "2.25 GiB of free memory");
	large = buffer_create(sum->fd, size);
	sum->bindings[SLOT_OUT] = (struct drm_salvo_binding){ large.handle, .offset = end };
	sum_submit(sum);
	ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &sum->job));
	must(try_buffer_sync(sum->fd, large.handle, end, used, DRM_SALVO_CACHE_INVALIDATE));
	EXPECT_TRUE(sum_matches(sum, large.data + end));

	EXPECT_EQ(-ENOSPC, try_buffer_create(sum->fd, size, &another));
	EXPECT_EQ(0, try_buffer_create(sum->fd, 1, &another));
	EXPECT_EQ(large.handle + 1, another.handle);
}

TEST_F(memory, a_buffer_that_cannot_fit_is_refused_at_once)
{
	u64 everything = get_param(self->npu.fd, DRM_SALVO_PARAM_ADDRESS_SPACE);
	struct buffer buffer;

	EXPECT_EQ(-ENOSPC, try_buffer_create(self->npu.fd, everything - getpagesize(), &buffer));
	/* Not even in an empty file, because of the guard page. */
	EXPECT_EQ(-ENOSPC, try_buffer_create(self->npu.other_fd, everything, &buffer));
	EXPECT_TRUE(sum_runs(&self->npu.sum));
}

/* The physical address of each page of the buffer that was mapped last. */
static u64 pages[PAGES];

/* Fills "pages" from a trace's dma_map_sg event, and returns that event. */
static const char *note_mapping(const char *trace)
{
	const char *event = strstr(trace, "dma_map_sg: salvo-npu dir=BIDIRECTIONAL");
	char *addresses, *sizes;

	must(event ? 0 : -ENOENT);
	addresses = strstr(event, "phys_addrs={") + strlen("phys_addrs=");
	sizes = strstr(event, "sizes={") + strlen("sizes=");
	for (int page = 0; *sizes != '}';) {
		u64 address = strtoull(addresses + 1, &addresses, 16);
		u64 end = address + strtoull(sizes + 1, &sizes, 16);

		for (; address < end && page < PAGES; address += getpagesize())
			pages[page++] = address;
	}
	return event;
}

/* Whether the trace's calls of @function cover just these parts of that buffer, in order. */
static bool synced_exactly(const char *trace, const char *function,
			   const struct drm_salvo_range *range, u32 count)
{
	const struct drm_salvo_range *end = range + count;
	u64 done = 0, page = getpagesize();
	char event[64];

	snprintf(event, sizeof(event), "%s: salvo-npu ", function);
	for (const char *at = strstr(trace, event); at; at = strstr(at + 1, event)) {
		u64 address = strtoull(strstr(at, "dma_addr=") + strlen("dma_addr="), NULL, 16);
		u64 stop = address + number_after(at, "size=");

		for (; address < stop; address += DRM_SALVO_ALIGN) {
			u64 offset = range == end ? 0 : range->offset + done;

			if (range == end || address != pages[offset / page] + offset % page)
				return false;
			done = (done + DRM_SALVO_ALIGN) % range->size;
			range += !done;
		}
	}
	return range == end;
}

#define CLEANED(...)		synced_exactly(trace, "dma_sync_single_for_device", __VA_ARGS__)
#define INVALIDATED(...)	synced_exactly(trace, "dma_sync_single_for_cpu", __VA_ARGS__)
#define NEED_DMA_EVENTS()	NEED(trace_start(DMA_EVENTS), "root and the dma trace events")

/* Its pages are unlikely to be adjacent. The trace starts anew, so that it has only this buffer. */
static struct buffer scattered_buffer(int fd)
{
	struct buffer singles[8 * PAGES];

	for (size_t i = 0; i < ARRAY_SIZE(singles); i++)
		singles[i] = buffer_create(fd, 1);
	for (size_t i = 0; i < ARRAY_SIZE(singles); i += 2)
		buffer_close(fd, &singles[i]);
	must(trace_start(DMA_EVENTS) ? 0 : -ENOENT);
	return buffer_create(fd, PAGES * getpagesize());
}

TEST_F(memory, the_kernel_syncs_exactly_the_ranges_asked_for)
{
	struct sum *sum = &self->npu.sum;
	u64 page = getpagesize();
	struct drm_salvo_range ranges[] = {
		{ .offset = 192, .size = 4 * page }, { .offset = 6 * page - 64, .size = 128 },
		{ .offset = 0, .size = 64 }, { .offset = page, .size = (PAGES - 1) * page },
	};
	struct drm_salvo_job jobs[2] = { sum->job, sum->job };
	struct drm_salvo_wait_job last = { .queue = sum->job.queue, .seqno = 2 };
	struct drm_salvo_wait wait = {
		ARRAY_OF(&last, 1), ARRAY_OF(&ranges[1], 3), .deadline_ns = INT64_MAX,
	};
	const char *trace;
	u32 handle;

	NEED_DMA_EVENTS();
	handle = scattered_buffer(sum->fd).handle;
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		ranges[i].handle = handle;
	must(try_buffer_sync(sum->fd, handle, ranges[0].offset, ranges[0].size,
			     DRM_SALVO_CACHE_INVALIDATE));
	must(try_buffer_sync(sum->fd, handle, ranges[1].offset, ranges[1].size,
			     DRM_SALVO_CACHE_CLEAN));
	trace = note_mapping(trace_stop());
	EXPECT_TRUE(INVALIDATED(&ranges[0], 1));
	EXPECT_TRUE(CLEANED(&ranges[1], 1));

	ASSERT_TRUE(trace_start(DMA_EVENTS));
	jobs[0].cleans = ARRAY_OF(&ranges[0], 2);
	jobs[1].cleans = ARRAY_OF(&ranges[2], 2);
	must(try_submit(sum->fd, jobs, 2));
	must(try_ioctl(sum->fd, DRM_IOCTL_SALVO_WAIT, &wait));
	trace = trace_stop();
	EXPECT_TRUE(CLEANED(ranges, 4));
	EXPECT_TRUE(INVALIDATED(&ranges[1], 3));
}

TEST_F(memory, an_unsuccessful_wait_invalidates_nothing)
{
	struct sum *sum = &self->npu.sum;
	struct drm_salvo_range out = { .handle = sum->buffers[SLOT_OUT].handle, .size = 64 };
	const char *trace;

	NEED_LAB();
	NEED_GATE(&self->npu);
	NEED_DMA_EVENTS();
	lab("inject=dma-error");
	behind_gate(&self->npu, sum);
	sum_submit(sum);
	EXPECT_EQ(-ETIME, try_wait_for_output(sum->fd, &sum->job, out, 0));
	gate_open(&self->npu.gate);
	EXPECT_EQ(-EIO, try_wait_for_output(sum->fd, &sum->job, out, INT64_MAX));
	trace = trace_stop();
	EXPECT_TRUE(INVALIDATED(&out, 0));
}

TEST_F(memory, a_new_buffer_is_zeroed_and_cleaned)
{
	struct buffer buffer;
	const char *map;

	NEED_DMA_EVENTS();
	buffer = buffer_create(self->npu.fd, getpagesize());
	/* Mapping for a device cleans, unless it is told to skip that. */
	map = note_mapping(trace_stop());
	EXPECT_EQ(NULL, strstr(map, "SKIP_CPU_SYNC"));
	EXPECT_EQ(pages[0], number_after(map, "dma_addrs={"));
	EXPECT_EQ(buffer.size, number_after(map, "sizes={"));
	for (size_t i = 0; i < buffer.size; i++)
		ASSERT_EQ(0, ((u8 *)buffer.data)[i]);
}

TEST_F(memory, an_imported_buffer_is_cleaned)
{
	struct buffer buffer = { .size = PAGES * getpagesize() };
	int dma_buf = try_udmabuf_create(buffer.size, &buffer.data);
	const char *trace;

	NEED(dma_buf >= 0, "udmabuf");
	NEED_DMA_EVENTS();
	must(try_buffer_import(self->npu.fd, dma_buf, &buffer.handle));
	trace = note_mapping(trace_stop());
	EXPECT_TRUE(CLEANED(&(struct drm_salvo_range){ .size = buffer.size }, 1));
}

TEST_F(memory, an_exported_buffer_obeys_the_dma_buf_sync_ioctl)
{
	const char *trace, *invalidate, *clean;
	int dma_buf;

	NEED_DMA_EVENTS();
	dma_buf = buffer_export(self->npu.fd, buffer_create(self->npu.fd, 1).handle);
	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &(u64){ DMA_BUF_SYNC_RW }));
	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &(u64){ DMA_BUF_SYNC_RW | DMA_BUF_SYNC_END }));
	trace = note_mapping(trace_stop());
	invalidate = strstr(trace, "dma_sync_sg_for_cpu: salvo-npu");
	clean = strstr(trace, "dma_sync_sg_for_device: salvo-npu");
	ASSERT_TRUE(invalidate && invalidate < clean);
	EXPECT_EQ(pages[0], number_after(invalidate, "dma_addrs={"));
	EXPECT_EQ(pages[0], number_after(clean, "dma_addrs={"));
}

TEST_F(memory, buffers_above_4_gib_do_not_bounce)
{
	struct sum *sum = &self->npu.sum;

	NEED_LAB();
	/* The page allocator hands out low pages too, until those run short. */
	for (int tries = 0; !tries || (tries < 100 && lab_count("low_bytes")); tries++) {
		buffer_create(sum->fd, tries ? 8 << 20 : 1);
		for (int slot = 0; slot < SUM_SLOTS; slot++) {
			sum->buffers[slot] = buffer_create(sum->fd, sum->buffers[slot].size);
			sum->bindings[slot].handle = sum->buffers[slot].handle;
		}
		sum_refill(sum, tries);
		lab("clear");
		sum_submit(sum);
		ASSERT_EQ(DRM_SALVO_VERDICT_DONE, verdict_of(sum->fd, &sum->job));
	}
	EXPECT_EQ(SUM_SLOTS * TASKS * SUM_TASK_BYTES, lab_count("high_bytes"));
	/* With no sync after it, a bounced output would stay invisible; the lab has no caches. */
	EXPECT_TRUE(sum_matches(sum, sum->buffers[SLOT_OUT].data));
}

TEST_HARNESS_MAIN
