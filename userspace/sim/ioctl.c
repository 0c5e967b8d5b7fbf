// SPDX-License-Identifier: MIT
/* The way into the ioctls: their table, their arguments, and those that only answer a question. */
#include <string.h>

#include "rocket.h"
#include "rocket/abi.h"

#define MAX_STRIDE 4096

int grown_array_check(const struct drm_salvo_array *array, size_t first_size, size_t size,
		      u32 limit)
{
	if (!array->count)
		return 0;
	if (array->count > limit || array->stride > MAX_STRIDE)
		return -E2BIG;
	if (array->stride < first_size)
		return -EINVAL;
	if (!array->ptr)
		return -EFAULT;
	for (u32 i = 0; array->stride > size && i < array->count; i++)
		for (size_t byte = size; byte < array->stride; byte++)
			if (((const u8 *)array_at(array, i))[byte])
				return -E2BIG;
	return 0;
}

int array_check(const struct drm_salvo_array *array, size_t size, u32 limit)
{
	return grown_array_check(array, size, size, limit);
}

static void copy_string(char *to, __kernel_size_t *length, const char *from)
{
	for (size_t i = 0; to && i < *length && from[i]; i++)
		to[i] = from[i];
	*length = strlen(from);
}

static int get_version(struct client *client, void *argument)
{
	struct drm_version *version = argument;

	version->version_major = client->rocket ? 0 : 1;
	version->version_minor = 0;
	version->version_patchlevel = 0;
	copy_string(version->name, &version->name_len, client->rocket ? ROCKET_NAME : "salvo");
	copy_string(version->date, &version->date_len, "0");
	copy_string(version->desc, &version->desc_len,
		    "RK3588 NPU (the model behind salvo-sim's fake node, not a board)");
	return 0;
}

static int get_cap(struct client *client, void *argument)
{
	struct drm_get_cap *cap = argument;

	cap->value = cap->capability == DRM_CAP_TIMESTAMP_MONOTONIC ||
		     (cap->capability != DRM_CAP_PRIME && !client->rocket);
	switch (cap->capability) {
	case DRM_CAP_TIMESTAMP_MONOTONIC:
	case DRM_CAP_PRIME:
	case DRM_CAP_SYNCOBJ:
	case DRM_CAP_SYNCOBJ_TIMELINE:
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static int get_param(struct client *client __maybe_unused, void *argument)
{
	const u64 values[] = {
		[DRM_SALVO_PARAM_CORE_MASK] = ALL_CORES,
		[DRM_SALVO_PARAM_HW_VERSION] = NPU_VERSION,
		[DRM_SALVO_PARAM_ADDRESS_SPACE] = ADDRESS_SPACE,
		[DRM_SALVO_PARAM_FEATURES] = DRM_SALVO_FEATURE_STRANDS |
					     DRM_SALVO_FEATURE_FAILED_TASK,
		[DRM_SALVO_PARAM_CLOCK_HZ] = NPU_BOOT_RATE_HZ,
		[DRM_SALVO_PARAM_DISPATCH_MODES] = dispatch_modes(),
		SALVO_LIMIT_PARAMS
	};
	struct drm_salvo_get_param *args = argument;

	if (args->pad || args->param >= ARRAY_SIZE(values))
		return -EINVAL;
	args->value = values[args->param];
	return 0;
}

static const struct handler {
	u32 request;
	int (*run)(struct client *client, void *argument);
} handlers[] = {
	{ DRM_IOCTL_SALVO_SUBMIT, job_submit },
	{ DRM_IOCTL_SALVO_WAIT, queue_wait },
	{ DRM_IOCTL_SALVO_GET_PARAM, get_param },
	{ DRM_IOCTL_SALVO_BO_CREATE, buffer_create },
	{ DRM_IOCTL_SALVO_BO_SYNC, buffer_sync },
	{ DRM_IOCTL_SALVO_QUEUE_CREATE, queue_create },
	{ DRM_IOCTL_SALVO_QUEUE_DESTROY, queue_destroy },
	{ DRM_IOCTL_SALVO_PROGRAM_CREATE, program_create },
	{ DRM_IOCTL_SALVO_PROGRAM_DESTROY, program_destroy },
	{ DRM_IOCTL_VERSION, get_version },
	{ DRM_IOCTL_GET_CAP, get_cap },
	{ DRM_IOCTL_GEM_CLOSE, buffer_close },
	{ DRM_IOCTL_SYNCOBJ_CREATE, syncobj_create },
	{ DRM_IOCTL_SYNCOBJ_DESTROY, syncobj_destroy },
	{ DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, syncobj_export },
	{ DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, syncobj_import },
	{ DRM_IOCTL_SYNCOBJ_WAIT, syncobj_wait },
	{ DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, syncobj_timeline_wait },
	{ DRM_IOCTL_SYNCOBJ_RESET, syncobj_reset },
	{ DRM_IOCTL_SYNCOBJ_SIGNAL, syncobj_signal },
	{ DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL, syncobj_timeline_signal },
	{ DRM_IOCTL_SYNCOBJ_QUERY, syncobj_query },
	{ DRM_IOCTL_SYNCOBJ_TRANSFER, syncobj_transfer },
};

static const struct handler rocket_handlers[] = {
	{ ROCKET_CREATE_BO, rocket_create_bo },
	{ ROCKET_SUBMIT, rocket_submit },
	{ ROCKET_PREP_BO, rocket_prep_bo },
	{ ROCKET_FINI_BO, rocket_fini_bo },
	{ DRM_IOCTL_VERSION, get_version },
	{ DRM_IOCTL_GET_CAP, get_cap },
	{ DRM_IOCTL_GEM_CLOSE, buffer_close },
};

/* As in DRM, the caller's structure may be shorter or longer than ours. */
static int call(const struct handler *handler, struct client *client, u32 request, void *argument)
{
	u64 copy[32] = {};
	size_t size = min_t(size_t, _IOC_SIZE(request), _IOC_SIZE(handler->request));
	int error;

	if (!argument)
		return -EFAULT;
	if (request & handler->request & IOC_IN)
		memcpy(copy, argument, size);
	error = handler->run(client, copy);
	if (request & handler->request & IOC_OUT)
		memcpy(argument, copy, size);
	return error;
}

int node_ioctl(struct client *client, u32 request, void *argument)
{
	size_t count = client->rocket ? ARRAY_SIZE(rocket_handlers) : ARRAY_SIZE(handlers);
	const struct handler *table = client->rocket ? rocket_handlers : handlers;

	for (size_t i = 0; i < count; i++)
		if (_IOC_NR(request) == _IOC_NR(table[i].request))
			return call(&table[i], client, request, argument);
	report("the fake node does not handle ioctl %#x (DRM number %#x)", request,
	       _IOC_NR(request));
	return -EINVAL;
}
