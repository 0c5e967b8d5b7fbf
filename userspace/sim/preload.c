// SPDX-License-Identifier: MIT
/*
 * The C library's functions that the fake node stands in front of.
 *
 * A client must live as long as its open file, through dup() and fork(). So its number is kept as
 * that file's position, and the file locks the byte there: the kernel drops the lock at the last
 * close.
 */

/* With these set, the C library's headers would rename some of the functions. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sync_file.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rocket.h"

#define EXPORTED	__attribute__((__visibility__("default")))
#define NEXT(function)	((__typeof__(function) *)find_next(&next_##function, #function))

struct sim sim;

static void *next_ioctl, *next_mmap, *next_mmap64, *next_close, *next_open, *next_open64;
static pthread_once_t located = PTHREAD_ONCE_INIT;
static char *node_path;
static struct stat64 node;
static bool has_rocket_node;
static DECLARE_ARRAY(struct client *, clients);
static u32 opens;

static void *find_next(void **cache, const char *name)
{
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (!function) {
		function = dlsym(RTLD_NEXT, name);
		__atomic_store_n(cache, function, __ATOMIC_RELAXED);
	}
	return function;
}

void report(const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, "salvo-sim: %s\n", message);
}

void require_memory(bool available)
{
	if (available)
		return;
	report("out of memory");
	abort();
}

/* A child has no copy of the thread that runs jobs, so it starts with a model of its own. */
static void start_afresh(void)
{
	clients.count = 0;
	fences_forget();
	sync_files_forget();
	scheduler_forget();
}

static void locate_node(void)
{
	const char *path = getenv(SIM_NODE_VARIABLE);
	int error = errno;

	if (path && !stat64(path, &node)) {
		node_path = strdup(path);
		has_rocket_node = getenv(SIM_ROCKET_VARIABLE);
		pthread_atfork(sim_lock, sim_unlock, start_afresh);
	}
	errno = error;
}

/* Before the program can change its environment. */
__attribute__((__constructor__)) static void on_load(void)
{
	pthread_once(&located, locate_node);
}

static bool is_node(int fd)
{
	struct stat64 status;
	int error = errno;
	bool same;

	pthread_once(&located, locate_node);
	same = node_path && !fstat64(fd, &status) && status.st_dev == node.st_dev &&
	       status.st_ino == node.st_ino;
	errno = error;
	return same;
}

static int start(void)
{
	void *shared;
	int fd;

	if (sim.shared)
		return scheduler_start();
	fd = node_path ? NEXT(open64)(node_path, O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0)
		return -ENODEV;
	shared = NEXT(mmap)(NULL, sizeof(*sim.shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	NEXT(close)(fd);
	if (shared == MAP_FAILED)
		return -ENOMEM;
	sim.shared = shared;
	return scheduler_start();
}

static int add_client(int fd, struct client **client)
{
	struct flock64 lock = { .l_type = F_RDLCK, .l_len = 1 };
	int error = start();

	if (error)
		return error;
	/* Unique among processes, and below any file system's largest offset. */
	lock.l_start = (s64)getpid() << 20 | (opens++ % BIT(20));
	if (fcntl64(fd, F_OFD_SETLK, &lock) || lseek64(fd, lock.l_start, SEEK_SET) < 0)
		return -EBADF;
	*client = array_reserve(&clients, clients.count + 1) ? client_create(lock.l_start) : NULL;
	if (!*client)
		return -ENOMEM;
	clients.items[clients.count++] = *client;
	return 0;
}

static int find_client(int fd, struct client **client)
{
	u64 id = lseek64(fd, 0, SEEK_CUR);

	if (!id)
		return add_client(fd, client);
	for (size_t i = 0; i < clients.count; i++) {
		*client = clients.items[i];
		if ((*client)->id == id)
			return 0;
	}
	report("a file that another process has used cannot be shared; open the node again");
	return -ENODEV;
}

static void drop_closed_clients(void)
{
	int fd = NEXT(open64)(node_path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	for (size_t i = clients.count; i--;) {
		struct client *client = clients.items[i];
		struct flock64 lock = { .l_type = F_WRLCK, .l_start = (s64)client->id, .l_len = 1 };

		if (fcntl64(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK)
			continue;
		clients.items[i] = clients.items[--clients.count];
		client_close(client);
	}
	NEXT(close)(fd);
}

EXPORTED int close(int fd)
{
	bool ours = is_node(fd);
	int result = NEXT(close)(fd), error = errno;

	if (ours) {
		sim_lock();
		drop_closed_clients();
		sim_unlock();
	}
	errno = error;
	return result;
}

static bool names_rocket_node(const char *path)
{
	pthread_once(&located, locate_node);
	return has_rocket_node && !strcmp(path, ROCKET_NODE_PATH);
}

static int open_rocket_node(int flags)
{
	int fd = NEXT(open64)(node_path, flags & (O_ACCMODE | O_CLOEXEC)), error;
	struct client *client;

	if (fd < 0)
		return fd;
	sim_lock();
	error = add_client(fd, &client) ?: rocket_open(client);
	sim_unlock();
	if (!error)
		return fd;
	close(fd);
	errno = -error;
	return -1;
}

static mode_t mode_of(int flags, va_list args)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;
}

EXPORTED int open(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = mode_of(flags, args);
	va_end(args);
	return names_rocket_node(path) ? open_rocket_node(flags) : NEXT(open)(path, flags, mode);
}

EXPORTED int open64(const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = mode_of(flags, args);
	va_end(args);
	return names_rocket_node(path) ? open_rocket_node(flags) : NEXT(open64)(path, flags, mode);
}

static int on_node(int fd, u32 request, void *argument)
{
	struct client *client;
	int error;

	sim_lock();
	error = find_client(fd, &client);
	if (!error) {
		client->refs++;
		error = node_ioctl(client, request, argument);
		client_put(client);
	}
	sim_unlock();
	return error;
}

/* Returns false if @fd is not one of our sync files. */
static bool on_sync_file(int fd, u32 request, void *argument, int *error)
{
	struct fence *fence;

	sim_lock();
	fence = fence_import(fd);
	if (fence)
		*error = sync_file_ioctl(fence, request, argument);
	fence_put(fence);
	sim_unlock();
	return fence;
}

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	int error, saved = errno;
	void *argument;
	va_list args;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	if (_IOC_TYPE(request) == DRM_IOCTL_BASE && is_node(fd))
		error = on_node(fd, request, argument);
	else if (_IOC_TYPE(request) != SYNC_IOC_MAGIC ||
		 !on_sync_file(fd, request, argument, &error))
		return NEXT(ioctl)(fd, request, argument);
	errno = error ? -error : saved;
	return error ? -1 : 0;
}

static void *map_buffer(void *address, size_t size, int protection, int flags, int fd, u64 offset)
{
	struct client *client;
	int error;

	sim_lock();
	error = find_client(fd, &client);
	if (!error)
		error = buffer_mmap(client, &address, size, protection, flags, offset);
	sim_unlock();
	if (!error)
		return address;
	errno = -error;
	return MAP_FAILED;
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (!(flags & MAP_ANONYMOUS) && is_node(fd))
		return map_buffer(address, size, protection, flags, fd, offset);
	return NEXT(mmap)(address, size, protection, flags, fd, offset);
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (!(flags & MAP_ANONYMOUS) && is_node(fd))
		return map_buffer(address, size, protection, flags, fd, offset);
	return NEXT(mmap64)(address, size, protection, flags, fd, offset);
}

EXPORTED bool salvo_sim_control(const char *command, char *reply, size_t size)
{
	bool done = false;
	int error;

	sim_lock();
	error = start();
	if (error)
		snprintf(reply, size, "no fake node: %s", strerror(-error));
	else if (!strncmp(command, "gate=", strlen("gate=")))
		done = gate_control(command + strlen("gate="), reply, size);
	else
		done = scheduler_control(command, reply, size);
	sim_unlock();
	return done;
}
