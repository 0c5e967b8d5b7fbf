// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record.h"
#include "array.h"
#include "tools/trace/ring.h"

/* How much gathers before the writer is woken. */
#define WAKE_BYTES	(512U << 10)

static struct ring *ring;
static bool in_submit, holds_ring;
/* A record is hashed here, where the program cannot change it meanwhile. */
static DECLARE_ARRAY(u64, scratch);

static struct ring *map_ring(const char *path, size_t *size)
{
	struct stat info;
	void *mapping;
	int fd;

	if (stat(path, &info) || !S_ISREG(info.st_mode) || info.st_size <= (off_t)sizeof(*ring))
		return NULL;
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	*size = info.st_size;
	mapping = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return mapping == MAP_FAILED ? NULL : mapping;
}

bool record_attach(void)
{
	const char *setting = getenv(RING_VARIABLE);
	struct ring *found;
	char *path;
	size_t size;
	u64 token;

	if (!setting)
		return true;
	token = strtoull(setting, &path, 16);
	found = *path == ':' ? map_ring(path + 1, &size) : NULL;
	if (!found)
		return false;
	if (found->token != token || found->header_size != sizeof(*ring) ||
	    strncmp(found->version, SALVO_VERSION, sizeof(found->version)) != 0) {
		munmap(found, size);
		return false;
	}
	ring = found;
	return true;
}

bool recording(void)
{
	return ring && !ring->stopped;
}

bool recording_buffers(void)
{
	return recording() && ring->with_buffers;
}

static void stop(int error)
{
	int running = 0;

	atomic_compare_exchange_strong(&ring->stopped, &running, error);
}

void record_out_of_memory(void)
{
	stop(ENOMEM);
}

u64 record_new_id(void)
{
	return ++ring->last_id;
}

static void lock_ring(void)
{
	int error = pthread_mutex_lock(&ring->producers);

	if (error == EOWNERDEAD) {
		error = pthread_mutex_consistent(&ring->producers);
		if (ring->mid_record)
			stop(EOWNERDEAD);
	}
	holds_ring = !error;
	if (error)
		stop(error);
}

static void unlock_ring(void)
{
	if (holds_ring)
		pthread_mutex_unlock(&ring->producers);
}

static bool wait_for_room(size_t size)
{
	while (recording() && ring->size - (ring->head - ring->tail) < size) {
		int error = pthread_mutex_trylock(&ring->writer);

		if (error != EBUSY) {
			stop(EPIPE);
			if (!error || error == EOWNERDEAD)
				pthread_mutex_unlock(&ring->writer);
			break;
		}
		sem_post(&ring->wake_writer);
		nanosleep(&(struct timespec){ .tv_nsec = 200000 }, NULL);
	}
	return recording();
}

static void put_part(const u8 *data, size_t size)
{
	u64 head = ring->head;
	size_t at = head % ring->size, before_wrap = min_t(size_t, size, ring->size - at);

	memcpy(ring->data + at, data, before_wrap);
	if (before_wrap < size)
		memcpy(ring->data, data + before_wrap, size - before_wrap);
	atomic_store_explicit(&ring->head, head + size, memory_order_release);
	if (head / WAKE_BYTES != (head + size) / WAKE_BYTES)
		sem_post(&ring->wake_writer);
}

/* A record that fits the ring goes in at once, so that a process killed here tears nothing. */
static void put(const u8 *data, size_t size)
{
	while (size) {
		size_t part = min_t(size_t, size, ring->size);

		if (!wait_for_room(part))
			return;
		if (part < size)
			ring->mid_record = true;
		put_part(data, part);
		data += part;
		size -= part;
	}
	ring->mid_record = false;
}

static void *payload_room(void)
{
	return (u8 *)scratch.items + sizeof(struct trace_header);
}

void *record_start(size_t size)
{
	size_t words = DIV_ROUND_UP(sizeof(struct trace_header) + size, sizeof(u64));

	if (size > TRACE_MAX_PAYLOAD || !array_reserve(&scratch, words)) {
		record_out_of_memory();
		return NULL;
	}
	scratch.items[words - 1] = 0;
	return payload_room();
}

void record_finish(enum trace_type type, size_t size)
{
	struct trace_header header = trace_seal(type, payload_room(), ALIGN(size, sizeof(u64)));

	memcpy(scratch.items, &header, sizeof(header));
	if (!in_submit)
		lock_ring();
	put((const u8 *)scratch.items, sizeof(header) + header.size);
	if (!in_submit)
		unlock_ring();
}

void record_write(enum trace_type type, const void *payload, size_t size)
{
	void *room = record_start(size);

	if (!room)
		return;
	memcpy(room, payload, size);
	record_finish(type, size);
}

u64 record_begin_submit(void)
{
	lock_ring();
	in_submit = true;
	return ++ring->submits;
}

void record_end_submit(void)
{
	in_submit = false;
	unlock_ring();
}
