// SPDX-License-Identifier: MIT
/* What needs a real kernel: dma-bufs, and the limit of a cgroup. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rig.h"

#define MIB	(1 << 20)

static int open_files(void)
{
	struct dirent **entries;
	int count = scandir("/proc/self/fd", &entries, NULL, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return count;
}

/* Takes over @buffer. @data is another view of the same memory. */
static void check_no_copy(struct salvo_buffer *buffer, void *data)
{
	struct salvo_job *job = make_sum(salvo_queue_create(device, 0, 0), 0, assert_made(buffer));

	assert_int_equal(salvo_buffer_size(buffer), SUM_BYTES);
	for (int value = 1; value <= 2; value++) {
		fill_blocks(data, value);
		assert_ok(salvo_buffer_clean(buffer, 0, SUM_BYTES));
		run_job(job);
		assert_ok(salvo_buffer_invalidate(buffer, 0, SUM_BYTES));
		assert_int_equal(read_block(data, 2), 32 * value);
		assert_int_equal(read_block(salvo_buffer_data(buffer), 2), 32 * value);
	}
	salvo_buffer_destroy(buffer);
	salvo_job_destroy(job);
}

static void another_handle_shares_a_buffer(void **state __maybe_unused)
{
	struct salvo_device *other = salvo_device_open(NULL);
	struct salvo_buffer *theirs = assert_made(salvo_buffer_create(other, SUM_BYTES));
	int fd = salvo_buffer_export(theirs);

	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	check_no_copy(salvo_buffer_import(device, fd), salvo_buffer_data(theirs));
	close(fd);
	salvo_buffer_destroy(theirs);
	salvo_device_close(other);
}

static void a_second_import_does_not_close_the_first(void **state __maybe_unused)
{
	struct salvo_buffer *buffers[2];
	int fds[2];

	for (int i = 0; i < 2; i++) {
		buffers[i] = assert_made(salvo_buffer_create(device, SUM_BYTES));
		fds[i] = salvo_buffer_export(buffers[i]);
	}
	for (int i = 0; i < 2; i++) {
		assert_ptr_equal(salvo_buffer_import(device, fds[i]), buffers[i]);
		salvo_buffer_destroy(buffers[i]);
		check_no_copy(buffers[i], salvo_buffer_data(buffers[i]));
		/* Only the dma-buf holds the memory now. */
		buffers[i] = assert_made(salvo_buffer_import(device, fds[i]));
		assert_int_equal(read_block(salvo_buffer_data(buffers[i]), 2), 64);
		salvo_buffer_destroy(buffers[i]);
		close(fds[i]);
	}
}

static void another_drivers_frame_needs_no_copy(void **state __maybe_unused)
{
	int before = open_files(), exporter = open("/dev/udmabuf", O_RDWR), fd;
	struct udmabuf_create args = {
		.memfd = memfd_create("frame", MFD_ALLOW_SEALING),
		.size = SUM_BYTES,
	};
	struct salvo_buffer *buffer;
	void *frame;

	assert_int_equal(ftruncate(args.memfd, SUM_BYTES), 0);
	assert_int_equal(fcntl(args.memfd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	frame = mmap(NULL, SUM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, args.memfd, 0);
	fd = ioctl(exporter, UDMABUF_CREATE, &args);
	assert_true(fd >= 0);
	assert_refused(!salvo_buffer_import(device, args.memfd), EINVAL, "as a dma-buf");
	assert_refused(!salvo_buffer_import(device, -1), EBADF, "descriptor -1");

	buffer = salvo_buffer_import(device, fd);
	close(fd);
	check_no_copy(buffer, frame);
	close(exporter);
	close(args.memfd);
	assert_int_equal(open_files(), before);
}

/* Run this in a cgroup of 128 MiB. */
static void memory_is_refused_before_anything_is_killed(void **state __maybe_unused)
{
	static const size_t sizes[] = { 4 * MIB, MIB / 8 };
	static struct salvo_buffer *buffers[1024];

	assert_refused(!salvo_buffer_create(device, 200 * MIB), ENOMEM, "cgroup has");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t count = 0;

		while (count < ARRAY_SIZE(buffers) &&
		       (buffers[count] = salvo_buffer_create(device, sizes[i])))
			count++;
		assert_refused(true, ENOMEM, "cgroup has");
		assert_in_range(count * sizes[i] / MIB, 88, 113);
		while (count)
			salvo_buffer_destroy(buffers[--count]);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(another_handle_shares_a_buffer),
		cmocka_unit_test(a_second_import_does_not_close_the_first),
		cmocka_unit_test(another_drivers_frame_needs_no_copy),
		cmocka_unit_test(memory_is_refused_before_anything_is_killed),
	};

	return run_on_device(argc, argv, tests);
}
