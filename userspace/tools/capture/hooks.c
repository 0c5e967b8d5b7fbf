// SPDX-License-Identifier: MIT
/* The C library's functions that this library stands in front of. */

/* With these set, the C library's headers would rename some of them. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <drm.h>

#include "capture.h"

#define EXPORTED	__attribute__((__visibility__("default")))

/* Another library's constructor may call us before ours has run. */
#define NEXT(function)	(next.function ?: (find_next(), next.function))

static struct {
	int (*_Atomic ioctl)(int fd, unsigned long request, ...);
	int (*_Atomic close)(int fd);
	int (*_Atomic dup)(int fd);
	int (*_Atomic dup2)(int from, int to);
	int (*_Atomic dup3)(int from, int to, int flags);
	int (*_Atomic fcntl)(int fd, int command, ...);
	int (*_Atomic fcntl64)(int fd, int command, ...);
} next;

static const struct driver *const drivers[] = {
	&vendor_drm_driver, &vendor_misc_driver, &rocket_driver, &salvo_driver, NULL
};

static pthread_mutex_t capture_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static atomic_bool unreachable;
static pid_t pid;
static __thread pid_t tid;
/* Calls that we make ourselves, or that a signal handler makes meanwhile, pass straight on. */
static __thread bool inside;
static __thread bool forked_inside;
static __thread int cancel_state;

static void find_next(void)
{
	int error = errno;

	next.ioctl = dlsym(RTLD_NEXT, "ioctl");
	next.close = dlsym(RTLD_NEXT, "close");
	next.dup = dlsym(RTLD_NEXT, "dup");
	next.dup2 = dlsym(RTLD_NEXT, "dup2");
	next.dup3 = dlsym(RTLD_NEXT, "dup3");
	next.fcntl = dlsym(RTLD_NEXT, "fcntl");
	next.fcntl64 = dlsym(RTLD_NEXT, "fcntl64");
	errno = error;
}

static void enter(void)
{
	inside = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&capture_lock);
}

static void leave(void)
{
	pthread_mutex_unlock(&capture_lock);
	pthread_setcancelstate(cancel_state, NULL);
	inside = false;
}

/* A signal handler may fork while its thread has the lock. */
static void before_fork(void)
{
	forked_inside = inside;
	if (!forked_inside)
		enter();
}

static void after_fork(void)
{
	if (!forked_inside)
		leave();
}

/* A child names its objects anew, since its parent may tell the trace to forget them. */
static void after_fork_in_child(void)
{
	pid = getpid();
	tid = 0;
	if (!forked_inside)
		objects_forget(false);
	after_fork();
}

static void start(void)
{
	int error = errno;

	pid = getpid();
	unreachable = !record_attach();
	if (recording())
		pthread_atfork(before_fork, after_fork, after_fork_in_child);
	errno = error;
}

/* Early, because a service may give up the right to reach the ring before it opens the NPU. */
__attribute__((__constructor__)) static void on_load(void)
{
	find_next();
	pthread_once(&started, start);
}

/* This only saves the reader memory, so it does not wait for a thread that is in a submit. */
__attribute__((__destructor__)) static void on_exit_of_program(void)
{
	if (inside || !recording() || pthread_mutex_trylock(&capture_lock))
		return;
	inside = true;
	objects_forget(true);
	inside = false;
	pthread_mutex_unlock(&capture_lock);
}

pid_t process_id(void)
{
	return pid;
}

pid_t thread_id(void)
{
	tid = tid ?: syscall(SYS_gettid);
	return tid;
}

/*
 * The kernel reads a signal mask before it looks at what to do with it, so an invalid action
 * tests an address for the price of the cheapest system call.
 */
static bool is_readable(u64 address)
{
	return syscall(SYS_rt_sigprocmask, -1, user_pointer(address), NULL, sizeof(u64)) &&
	       errno == EINVAL;
}

bool copy_checked(void *to, u64 from, size_t size)
{
	u64 page = from - from % TRACE_PAGE_SIZE;

	if (from > UINTPTR_MAX - size)
		return false;
	/* A null mask would not be read at all. */
	for (; page < from + size; page += TRACE_PAGE_SIZE)
		if (!page || !is_readable(page))
			return false;
	memcpy(to, user_pointer(from), size);
	return true;
}

bool own_ioctl(int fd, unsigned long request, void *argument)
{
	int result;

	do
		result = NEXT(ioctl)(fd, request, argument);
	while (result < 0 && errno == EINTR);
	return result >= 0;
}

bool call_through(struct call *call)
{
	errno = call->error;
	call->result = NEXT(ioctl)(call->fd, call->request, call->argument);
	call->error = errno;
	call->done = true;
	return call->result >= 0;
}

bool call_through_unlocked(struct call *call)
{
	bool succeeded;

	call->node = NULL;
	leave();
	succeeded = call_through(call);
	enter();
	return succeeded;
}

/* Other DRM drivers use the same request numbers. */
static const struct driver *ask_driver(int fd, u32 *number)
{
	char name[16] = "";
	struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };

	if (!own_ioctl(fd, DRM_IOCTL_VERSION, &version))
		return NULL;
	*number = version.version_major * 10000 + version.version_minor * 100 +
		  version.version_patchlevel;
	for (size_t i = 0; drivers[i]; i++)
		if (drivers[i]->name && !strcmp(name, drivers[i]->name))
			return drivers[i];
	return NULL;
}

/*
 * A descriptor can be closed out of our sight, as by fclose(). Whoever gets its number next asks
 * for the driver's name before anything else, and then so do we.
 */
static struct node *identify(int fd, u32 request)
{
	bool misc = vendor_misc_driver.wants(request);
	struct node *node = node_of(fd);
	const struct driver *driver;
	u32 version = 0;

	if (node && node->driver->wants(request))
		return node;
	/* A misc node has no name to give, but nothing else has its request numbers. */
	driver = node || !misc ? ask_driver(fd, &version) : NULL;
	if (!driver && misc && fcntl(fd, F_GETFD) >= 0)
		driver = &vendor_misc_driver;
	if (node && (driver ? node->driver == driver : node->driver == &vendor_misc_driver))
		return node;
	fd_assign(fd, NULL);
	node = driver ? node_add(fd, driver) : NULL;
	if (node)
		node->driver_version = version;
	return node;
}

/* An imported buffer can be mapped only through its dma-buf, which may soon be closed. */
static void import_buffer(struct node *node, const struct drm_prime_handle *prime)
{
	struct object *object;
	struct stat info;

	if (object_find(node, OBJECT_BUFFER, prime->handle) || fstat(prime->fd, &info))
		return;
	object = object_add(node, OBJECT_BUFFER, prime->handle);
	if (!object)
		return;
	object->buffer.size = ALIGN((u64)info.st_size, TRACE_PAGE_SIZE);
	buffer_map(object, prime->fd, 0, object->buffer.size);
}

static void handle(struct call *call)
{
	const struct drm_gem_close *closed = call->argument;
	u32 request = call->request;

	call->node = request == DRM_IOCTL_GEM_CLOSE ? node_of(call->fd) :
						      identify(call->fd, request);
	if (!call->node)
		return;
	if (call->node->driver->wants(request))
		call->node->driver->handle(call);
	else if (request == DRM_IOCTL_GEM_CLOSE && call_through(call))
		object_remove(object_find(call->node, OBJECT_BUFFER, closed->handle));
	else if (request == DRM_IOCTL_PRIME_FD_TO_HANDLE && call_through(call))
		import_buffer(call->node, call->argument);
}

static bool is_wanted(u32 request)
{
	for (size_t i = 0; drivers[i]; i++)
		if (drivers[i]->wants(request))
			return true;
	return request == DRM_IOCTL_VERSION || request == DRM_IOCTL_GEM_CLOSE ||
	       request == DRM_IOCTL_PRIME_FD_TO_HANDLE;
}

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	struct call call = { .fd = fd, .request = request, .error = errno };
	va_list args;

	va_start(args, request);
	call.argument = va_arg(args, void *);
	va_end(args);

	if (!inside && is_wanted(request)) {
		pthread_once(&started, start);
		if (unreachable && atomic_exchange(&unreachable, false))
			dprintf(STDERR_FILENO,
				"salvo: process %d cannot reach 'salvo trace', and is not traced\n",
				getpid());
		/* After the trace has stopped, our mappings must still go with their buffers. */
		if (recording() || fd_may_be_node(fd)) {
			enter();
			handle(&call);
			leave();
		}
	}
	if (!call.done)
		call_through(&call);
	errno = call.error;
	return call.result;
}

/* Note that @to now names what @from does, or nothing if @from is negative. Returns @to. */
static int note_descriptor(int to, int from)
{
	int error = errno;

	/* The child of vfork() shares our tables but not our descriptors. */
	if (to < 0 || inside || !(fd_may_be_node(to) || fd_may_be_node(from)) || getpid() != pid)
		return to;
	enter();
	fd_assign(to, node_of(from));
	leave();
	errno = error;
	return to;
}

EXPORTED int close(int fd)
{
	return NEXT(close)(note_descriptor(fd, -1));
}

EXPORTED int dup(int fd)
{
	return note_descriptor(NEXT(dup)(fd), fd);
}

EXPORTED int dup2(int from, int to)
{
	return note_descriptor(NEXT(dup2)(from, to), from);
}

EXPORTED int dup3(int from, int to, int flags)
{
	return note_descriptor(NEXT(dup3)(from, to, flags), from);
}

static int control(int (*function)(int fd, int command, ...), int fd, int command, va_list args)
{
	int result = function(fd, command, va_arg(args, void *));

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		note_descriptor(result, fd);
	return result;
}

EXPORTED int fcntl(int fd, int command, ...)
{
	va_list args;
	int result;

	va_start(args, command);
	result = control(NEXT(fcntl), fd, command, args);
	va_end(args);
	return result;
}

EXPORTED int fcntl64(int fd, int command, ...)
{
	va_list args;
	int result;

	va_start(args, command);
	result = control(NEXT(fcntl64), fd, command, args);
	va_end(args);
	return result;
}
