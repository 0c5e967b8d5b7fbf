// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <drm.h>

#include "fake_nodes.h"
#include "model/machine.h"
#include "rocket/abi.h"
#include "tools/trace/vendor_abi.h"

#define KERNEL_OBJECTS	0xffffff8000000000ULL
#define DRIVER_VERSION	908

/* A node is a sparse file, so mmap() needs no faking. */
static struct node {
	ino_t inode;
	char driver[16];
} nodes[16];

static struct buffer {
	u8 *cpu, *device;
	u64 size, offset;
	u32 address;
} buffers[4096];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t node_count;
static u64 next_offset = BIT_ULL(32);
static struct machine_space *space;
static __thread u32 next_address;
static __thread int next_error;

int fake_open(const char *driver)
{
	int fd = memfd_create("fake-node", 0);
	struct rlimit limit, raised;
	struct stat info;

	/* One test lowers this limit, to stand for a full disk. */
	getrlimit(RLIMIT_FSIZE, &limit);
	raised = (struct rlimit){ limit.rlim_max, limit.rlim_max };
	if (setrlimit(RLIMIT_FSIZE, &raised) || ftruncate(fd, BIT_ULL(40)) ||
	    setrlimit(RLIMIT_FSIZE, &limit) || fstat(fd, &info))
		abort();
	nodes[node_count].inode = info.st_ino;
	strncpy(nodes[node_count++].driver, driver, sizeof(nodes->driver) - 1);
	return fd;
}

void fake_place_next(u32 address)
{
	next_address = address;
}

void fake_fail_next(int error)
{
	next_error = error;
}

void fake_use_model(void)
{
	struct machine *machine = machine_create();

	npu_zero_registers(machine_npu(machine), 0);
	space = machine_space_create(machine);
}

/* Handles are reused at once, as the kernel's are. */
static u32 add_buffer(int fd, u64 offset, u64 size)
{
	u32 handle = 1;

	while (buffers[handle].cpu)
		handle++;
	buffers[handle] = (struct buffer){
		.cpu = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset),
		.size = size,
		.offset = offset,
	};
	return handle;
}

static u32 allocate(int node_fd, u64 size)
{
	next_offset += size;
	return add_buffer(node_fd, next_offset - size, size);
}

static void place(struct buffer *buffer)
{
	buffer->address = next_address;
	if (!space)
		return;
	buffer->device = calloc(1, buffer->size);
	machine_map(space, buffer->address, buffer->device, buffer->size,
		    MACHINE_READ | MACHINE_WRITE);
}

static int destroy(struct buffer *buffer)
{
	if (!buffer->cpu)
		return -EINVAL;
	if (buffer->device)
		machine_unmap(space, buffer->address, buffer->size);
	munmap(buffer->cpu, buffer->size);
	free(buffer->device);
	*buffer = (struct buffer){ 0 };
	return 0;
}

static int synchronise(const struct buffer *buffer, u64 offset, u64 size, bool to_device)
{
	if (!buffer->device || offset + size > buffer->size)
		return -EINVAL;
	memcpy((to_device ? buffer->device : buffer->cpu) + offset,
	       (to_device ? buffer->cpu : buffer->device) + offset, size);
	return 0;
}

static int kick(u32 address, u32 words, u32 tasks)
{
	struct machine_kick start = { address, (words + 1) / 2 - 1, tasks,
				      NPU_IRQ_DPU | NPU_IRQ_PPU, true };

	return machine_run(space, 0, &start) == MACHINE_DONE ? 0 : -ETIMEDOUT;
}

static int vendor_create(int fd, bool misc, struct vendor_mem_create *create)
{
	u32 handle = create->handle;

	create->size = ALIGN(create->size, 4096);
	if (misc) {
		create->handle = memfd_create("fake-dma-buf", 0);
		if (ftruncate(create->handle, create->size))
			return -errno;
		handle = add_buffer(create->handle, 0, create->size);
	} else if (!handle) {
		handle = allocate(fd, create->size);
		create->handle = handle;
	}
	place(&buffers[handle]);
	create->object = KERNEL_OBJECTS + handle;
	create->address = (s32)next_address;
	return 0;
}

static int vendor_submit(struct vendor_submit *submit)
{
	const struct vendor_task *first;

	submit->task_counter = submit->task_number;
	if (submit->flags & VENDOR_SUBMIT_FENCE_OUT)
		submit->fence_fd = eventfd(1, 0);
	if (!space)
		return 0;
	first = (const void *)buffers[submit->task_object - KERNEL_OBJECTS].cpu;
	first += submit->ranges[0].first;
	return kick(first->address, first->amount + TRAILER_WORDS, submit->ranges[0].count);
}

static int vendor_ioctl(int fd, bool misc, u32 number, void *argument)
{
	const struct vendor_mem_destroy *destroyed = argument;
	const struct vendor_mem_sync *sync = argument;
	struct vendor_action *action = argument;
	struct vendor_mem_map *map = argument;

	switch (number) {
	case VENDOR_ACTION:
		action->value = DRIVER_VERSION;
		return 0;
	case VENDOR_SUBMIT:
		return vendor_submit(argument);
	case VENDOR_MEM_CREATE:
		return vendor_create(fd, misc, argument);
	case VENDOR_MEM_MAP:
		/* An import has no offset. */
		map->offset = misc ? 0 : buffers[map->handle].offset;
		return map->offset ? 0 : -EINVAL;
	case VENDOR_MEM_DESTROY:
		return destroy(&buffers[destroyed->object - KERNEL_OBJECTS]);
	case VENDOR_MEM_SYNC:
		return synchronise(&buffers[sync->object - KERNEL_OBJECTS], sync->offset,
				   sync->size, sync->flags & VENDOR_SYNC_TO_DEVICE);
	default:
		return -EINVAL;
	}
}

static int rocket_submit(const struct rocket_submit *submit)
{
	int error = 0;

	for (u32 i = 0; space && i < submit->job_count; i++) {
		const struct rocket_job *job = (void *)(submit->jobs + i * submit->job_stride);
		const struct rocket_task *tasks = (const void *)job->tasks;

		for (u32 task = 0; task < job->task_count; task++)
			error = error ?: kick(tasks[task].address, tasks[task].word_count, 1);
	}
	return error;
}

static int rocket_ioctl(int fd, u32 request, void *argument)
{
	struct rocket_create_bo *create = argument;
	const u32 *handle = argument;

	if (request == ROCKET_SUBMIT)
		return rocket_submit(argument);
	if (request != ROCKET_CREATE_BO)
		return synchronise(&buffers[*handle], 0, buffers[*handle].size,
				   request == ROCKET_FINI_BO);
	create->handle = allocate(fd, ALIGN(create->size, 4096));
	place(&buffers[create->handle]);
	create->address = next_address;
	create->mmap_offset = buffers[create->handle].offset;
	return 0;
}

static int answer(const char *driver, int fd, u32 request, void *argument)
{
	struct drm_prime_handle *prime = argument;
	struct drm_version *version = argument;
	struct stat info;

	if (!strcmp(driver, "misc"))
		return _IOC_TYPE(request) == 'r' ?
		       vendor_ioctl(fd, true, _IOC_NR(request), argument) : -EINVAL;
	if (request == DRM_IOCTL_VERSION) {
		memcpy(version->name, driver, min(strlen(driver), version->name_len));
		version->name_len = strlen(driver);
		return 0;
	}
	if (request == DRM_IOCTL_GEM_CLOSE)
		return destroy(&buffers[*(u32 *)argument]);
	if (request == DRM_IOCTL_PRIME_FD_TO_HANDLE && !fstat(prime->fd, &info)) {
		prime->handle = add_buffer(prime->fd, 0, info.st_size);
		return 0;
	}
	if (!strcmp(driver, "rknpu"))
		return vendor_ioctl(fd, false, _IOC_NR(request) - DRM_COMMAND_BASE, argument);
	return strcmp(driver, "rocket") ? 0 : rocket_ioctl(fd, request, argument);
}

static const char *driver_of(int fd)
{
	struct stat info;

	for (size_t i = 0; i < node_count && !fstat(fd, &info); i++)
		if (nodes[i].inode == info.st_ino && !info.st_nlink)
			return nodes[i].driver;
	return NULL;
}

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

__attribute__((__constructor__)) static void on_load(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

__attribute__((__visibility__("default"))) int ioctl(int fd, unsigned long request, ...)
{
	int saved = errno, error = 0;
	const char *driver = driver_of(fd);
	void *argument;
	va_list args;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	if (!driver)
		return syscall(SYS_ioctl, fd, request, argument);

	if (_IOC_NR(request) % DRM_COMMAND_BASE == VENDOR_SUBMIT) {
		error = next_error;
		next_error = 0;
	}
	if (error < 0)
		raise(-error);
	take_lock();
	error = error ?: -answer(driver, fd, request, argument);
	drop_lock();
	errno = error ?: saved;
	return error ? -1 : 0;
}
