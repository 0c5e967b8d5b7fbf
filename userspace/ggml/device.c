// SPDX-License-Identifier: MIT
/* The entry point, and the one device that ggml sees. */
#include <stdio.h>

#include "buffer.h"
#include "handle.h"
#include "lock.h"
#include "memory.h"
#include "settings.h"
#include "stream.h"
#include "version.h"

static struct ggml_backend_reg registration;
static char description[128];
static bool present;

static const char *device_name(ggml_backend_dev_t device)
{
	return "SALVO0";
}

static const char *device_description(ggml_backend_dev_t device)
{
	return description;
}

static void device_memory(ggml_backend_dev_t device, size_t *available, size_t *total)
{
	backend_lock();
	*available = buffers_room();
	backend_unlock();
	*total = memory_total();
}

/* Only a GPU is given whole layers and their cache, and is kept beside a Mali. */
static enum ggml_backend_dev_type device_type(ggml_backend_dev_t device)
{
	return GGML_BACKEND_DEVICE_TYPE_GPU;
}

static void device_props(ggml_backend_dev_t device, struct ggml_backend_dev_props *props)
{
	*props = (struct ggml_backend_dev_props){
		.name = device_name(device),
		.description = description,
		.type = device_type(device),
#ifdef HAVE_MMAP_SUPPORT
		.caps.mmap_support = true,
#endif
	};
	device_memory(device, &props->memory_free, &props->memory_total);
}

static ggml_backend_t device_init(ggml_backend_dev_t device, const char *parameters)
{
	return stream_create(device);
}

static ggml_backend_buffer_type_t device_buffer_type(ggml_backend_dev_t device)
{
	return &buffer_type;
}

/* Taking what the CPU takes keeps a graph in one piece. */
static bool supports_op(ggml_backend_dev_t device, const struct ggml_tensor *node)
{
	ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);

	return cpu && ggml_backend_dev_supports_op(cpu, node);
}

static bool supports_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type)
{
	return type == &buffer_type;
}

static struct ggml_backend_device npu = {
	.iface = {
		.get_name = device_name,
		.get_description = device_description,
		.get_memory = device_memory,
		.get_type = device_type,
		.get_props = device_props,
		.init_backend = device_init,
		.get_buffer_type = device_buffer_type,
		.supports_op = supports_op,
		.supports_buft = supports_buffer_type,
	},
	.reg = &registration,
};

static const char *registration_name(ggml_backend_reg_t reg)
{
	return "SALVO";
}

static size_t device_count(ggml_backend_reg_t reg)
{
	return present;
}

static ggml_backend_dev_t get_device(ggml_backend_reg_t reg, size_t index)
{
	return &npu;
}

static void *get_function(ggml_backend_reg_t reg, const char *name)
{
	if (!strcmp(name, "ggml_backend_set_n_threads"))
		return stream_set_threads;
	if (!strcmp(name, "ggml_backend_set_abort_callback"))
		return stream_set_abort_callback;
	return NULL;
}

static struct ggml_backend_reg registration = {
	.api_version = GGML_BACKEND_API_VERSION,
	.iface = {
		.get_name = registration_name,
		.get_device_count = device_count,
		.get_device = get_device,
		.get_proc_address = get_function,
	},
};

static void find_device(void)
{
	const struct handle *handle = settings_read() ? NULL : handle_first();
	const struct salvo_device_info *info;

	if (!handle) {
		say("offering no device, so nothing will run on the NPU");
		return;
	}
	info = salvo_device_get_info(handle->device);
	snprintf(description, sizeof(description), "%s, %s", info->description, info->path);
	buffer_type.device = &npu;
	present = true;
}

#pragma GCC visibility push(default)
ggml_backend_reg_t ggml_backend_init(void);
#pragma GCC visibility pop

ggml_backend_reg_t ggml_backend_init(void)
{
	static bool searched;

	if (version_check())
		return NULL;
	backend_lock();
	if (!searched)
		find_device();
	searched = true;
	backend_unlock();
	return &registration;
}
