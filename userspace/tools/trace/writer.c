// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tools/common/alloc.h"
#include "writer.h"

#define RING_BYTES	(4U << 20)
#define RING_MIN_BYTES	512U
/* How far the file may lag behind the program. */
#define POLL_NS		50000000L

static int write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const u8 *)data + done, size - done);

		if (written < 0 && errno != EINTR)
			return errno;
		done += max_t(ssize_t, written, 0);
	}
	return 0;
}

static void init_shared_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

/* "ulimit -f" limits shared memory as it does a file. */
static size_t ring_bytes(void)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_FSIZE, &limit);
	return max_t(u64, min_t(u64, limit.rlim_cur, RING_BYTES), RING_MIN_BYTES);
}

static int create_ring(struct writer *writer, bool with_buffers)
{
	size_t bytes = ring_bytes();
	struct timespec now;
	struct ring *ring;

	writer->ring_fd = memfd_create("salvo-trace", MFD_CLOEXEC);
	if (writer->ring_fd < 0 || ftruncate(writer->ring_fd, bytes))
		return fail("cannot create shared memory: %s", strerror(errno));
	ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, writer->ring_fd,
		    0);
	if (ring == MAP_FAILED)
		return fail("cannot map shared memory: %s", strerror(errno));

	clock_gettime(CLOCK_REALTIME, &now);
	ring->token = (u64)now.tv_sec << 32 | now.tv_nsec;
	snprintf(ring->version, sizeof(ring->version), "%s", SALVO_VERSION);
	ring->header_size = sizeof(*ring);
	ring->size = bytes - sizeof(*ring);
	ring->with_buffers = with_buffers;
	init_shared_mutex(&ring->writer);
	init_shared_mutex(&ring->producers);
	sem_init(&ring->wake_writer, true, 0);
	pthread_mutex_lock(&ring->writer);
	writer->ring = ring;
	writer->size = ring->size;
	return STATUS_OK;
}

static void stop(struct writer *writer, const char *cause)
{
	fail("%s: %s; the trace stops here, and the program goes on", writer->path, cause);
	writer->ring->stopped = EIO;
	writer->failed = true;
}

static void append(struct writer *writer, const void *data, size_t size)
{
	int error = writer->failed ? 0 : write_all(writer->file, data, size);

	if (error)
		stop(writer, strerror(error));
}

int writer_open(struct writer *writer, const char *path, bool with_buffers)
{
	struct trace_file_header header = { .version = TRACE_VERSION };

	*writer = (struct writer){ .path = path };
	if (create_ring(writer, with_buffers))
		return STATUS_FAILED;
	writer->file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (writer->file < 0)
		return fail("%s: %s", path, strerror(errno));
	memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
	append(writer, &header, sizeof(header));
	return STATUS_OK;
}

char *writer_address(const struct writer *writer)
{
	return xasprintf("%" PRIx64 ":/proc/%d/fd/%d", writer->ring->token, getpid(),
			 writer->ring_fd);
}

static void drain(struct writer *writer)
{
	struct ring *ring = writer->ring;
	/* Read first: whatever came before a stop is then below the head. */
	int stopped = ring->stopped;
	u64 head = ring->head;

	if (!writer->failed && head - writer->tail > writer->size)
		stop(writer, "the program overwrote the tracer's memory");
	while (!writer->failed && writer->tail != head) {
		size_t at = writer->tail % writer->size;
		size_t part = min_t(u64, head - writer->tail, writer->size - at);

		append(writer, ring->data + at, part);
		writer->tail += part;
		ring->tail = writer->tail;
	}
	if (stopped && !writer->failed)
		stop(writer, stopped == EOWNERDEAD ? "a process died in the middle of a record" :
						     strerror(stopped));
}

void writer_poll(struct writer *writer)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_nsec += POLL_NS;
	deadline.tv_sec += deadline.tv_nsec / 1000000000L;
	deadline.tv_nsec %= 1000000000L;
	sem_clockwait(&writer->ring->wake_writer, CLOCK_MONOTONIC, &deadline);
	drain(writer);
}

void writer_close(struct writer *writer, const struct trace_end *end)
{
	drain(writer);
	writer->ring->stopped = EPIPE;
	if (end && !writer->ring->mid_record) {
		struct trace_header header = trace_seal(TRACE_END, end, sizeof(*end));

		append(writer, &header, sizeof(header));
		append(writer, end, sizeof(*end));
	}
	if (close(writer->file) && !writer->failed)
		stop(writer, strerror(errno));
}
