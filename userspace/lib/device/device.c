// SPDX-License-Identifier: MIT
/* Finding and opening the node. Nothing here needs sysfs or procfs. */
#include "device.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <xf86drm.h>

#define DRIVER_NAME	"salvo"
#define ADVICE		"'salvo doctor' says why, and 'salvo-sim COMMAND' uses a model of the NPU"

_Static_assert((int)SALVO_PARAM_VERDICT_HISTORY == DRM_SALVO_PARAM_VERDICT_HISTORY,
	       "parameters are passed on by number");

int repeat_ioctl(int fd, unsigned long request, void *arg)
{
	int result;

	do
		result = ioctl(fd, request, arg);
	while (result && errno == EINTR);
	return result;
}

int device_ioctl(const struct salvo_device *device, unsigned long request, void *arg)
{
	return repeat_ioctl(device->fd, request, arg);
}

void device_free_ioctl(const struct salvo_device *device, unsigned long request, void *arg)
{
	int saved = errno;

	device_ioctl(device, request, arg);
	errno = saved;
}

static int ask_limits(struct salvo_device *device)
{
	struct device_limits *limits = &device->limits;

	return salvo_device_query(device, SALVO_PARAM_FEATURES, &device->features) ?:
	       salvo_device_query(device, SALVO_PARAM_ADDRESS_SPACE, &limits->address_space) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_WORDS, &limits->words) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_TASKS, &limits->tasks) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_SLOTS, &limits->slots) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_TIMEOUT_NS, &limits->timeout_ns) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_QUEUES, &limits->queues) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_JOBS, &limits->jobs) ?:
	       salvo_device_query(device, SALVO_PARAM_MAX_RANGES, &limits->ranges);
}

static int describe(struct salvo_device *device, const char *path)
{
	struct salvo_device_info *info = &device->info;
	drmVersionPtr version = drmGetVersion(device->fd);
	char numbers[40];
	u64 core_mask;

	if (!version)
		return fail(ENODEV, "%s is not a DRM device", path);
	if (!version->name || strcmp(version->name, DRIVER_NAME) != 0) {
		error_set(ENODEV, "%s belongs to the driver %s, not to " DRIVER_NAME, path,
			  version->name ?: "with no name");
		drmFreeVersion(version);
		return -1;
	}
	snprintf(numbers, sizeof(numbers), "%d.%d.%d", version->version_major,
		 version->version_minor, version->version_patchlevel);
	info->path = strdup(path);
	info->description = strdup(version->desc ?: "");
	info->driver_version = strdup(numbers);
	drmFreeVersion(version);
	if (!info->path || !info->description || !info->driver_version)
		return fail_no_memory();

	if (salvo_device_query(device, SALVO_PARAM_CORE_MASK, &core_mask))
		return -1;
	info->core_mask = core_mask & GENMASK(SALVO_MAX_CORES - 1, 0);
	info->core_count = __builtin_popcount(info->core_mask);
	return ask_limits(device);
}

/* In a program that was started with a standard stream closed, the node must not become it. */
static int open_above_stderr(const char *path)
{
	int low[STDERR_FILENO + 1], count = 0, fd, code;

	while ((fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY)) >= 0 && fd <= STDERR_FILENO &&
	       count <= STDERR_FILENO)
		low[count++] = fd;
	code = errno;
	while (count)
		close(low[--count]);
	errno = code;
	return fd;
}

static struct salvo_device *open_node(const char *path)
{
	struct salvo_device *device = zalloc(sizeof(*device));

	if (!device)
		return NULL;
	device->refs = 1;
	pthread_mutex_init(&device->dispatch_lock, NULL);
	pthread_mutex_init(&device->queue_lock, NULL);
	pthread_mutex_init(&device->sharing_lock, NULL);
	device->fd = open_above_stderr(path);
	if (device->fd < 0)
		error_set(errno, "cannot open %s: %m", path);
	if (device->fd < 0 || describe(device, path)) {
		salvo_device_close(device);
		return NULL;
	}
	return device;
}

/* A node that cannot be opened may be ours, so the first such failure is kept. */
struct search {
	struct salvo_device *found;
	int code;
	char text[ERROR_SIZE];
};

static void search_directory(struct search *search, const char *directory, const char *prefix)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, NULL, versionsort);

	if (count < 0)
		return;
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		if (!search->found && !strncmp(entries[i]->d_name, prefix, strlen(prefix))) {
			snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
			search->found = open_node(path);
			if (!search->found && errno != ENODEV && errno != ENXIO && !search->code) {
				search->code = errno;
				snprintf(search->text, ERROR_SIZE, "%s", salvo_last_error());
			}
		}
		free(entries[i]);
	}
	free(entries);
}

struct salvo_device *salvo_device_open(const char *path)
{
	struct search search = {};

	if (path)
		return open_node(path);
	path = secure_getenv("SALVO_DEVICE");
	if (path && *path)
		return open_node(path) ?: fail_null(errno, "SALVO_DEVICE: %s", salvo_last_error());

	search_directory(&search, "/dev/accel", "accel");
	search_directory(&search, "/dev/dri", "renderD");
	if (search.found)
		return search.found;
	if (search.code)
		return fail_null(search.code, "found no salvo device, and %s; " ADVICE,
				 search.text);
	return fail_null(ENODEV, "found no salvo device in /dev/accel or /dev/dri; " ADVICE);
}

void salvo_device_close(struct salvo_device *device)
{
	int saved = errno;

	if (!release(device))
		return;
	if (device->fd >= 0)
		close(device->fd);
	pthread_mutex_destroy(&device->dispatch_lock);
	pthread_mutex_destroy(&device->queue_lock);
	pthread_mutex_destroy(&device->sharing_lock);
	free((void *)device->info.path);
	free((void *)device->info.description);
	free((void *)device->info.driver_version);
	free(device);
	errno = saved;
}

const struct salvo_device_info *salvo_device_get_info(const struct salvo_device *device)
{
	return missing(device) ? NULL : &device->info;
}

int salvo_device_query(struct salvo_device *device, enum salvo_param param, uint64_t *value)
{
	struct drm_salvo_get_param args = { .param = param };

	if (missing(device))
		return -1;
	if (device_ioctl(device, DRM_IOCTL_SALVO_GET_PARAM, &args))
		return fail(errno, "cannot read parameter %u: %m", param);
	*value = args.value;
	/* The driver numbers its modes from linked. */
	if (param == SALVO_PARAM_DISPATCH_MODES)
		*value <<= SALVO_DISPATCH_LINKED;
	return 0;
}
