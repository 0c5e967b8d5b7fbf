// SPDX-License-Identifier: MIT
/* Rockchip's rknpu driver, under RKNN and RKLLM. */
#include <errno.h>
#include <poll.h>

#include "capture.h"
#include "tools/trace/vendor_abi.h"

/* The kernel may let a job run for its timeout several times over before it gives up. */
#define FENCE_TIMEOUT_MS	60000

static bool is_misc(const struct node *node)
{
	return node->driver == &vendor_misc_driver;
}

static u32 request_for(bool misc, u32 number, size_t size)
{
	return misc ? VENDOR_MISC_REQUEST(number, size) : VENDOR_DRM_REQUEST(number, size);
}

static bool vendor_ioctl(const struct node *node, u32 number, void *argument, size_t size)
{
	return own_ioctl(node->fd, request_for(is_misc(node), number, size), argument);
}

static void vendor_map(struct object *object)
{
	struct vendor_mem_map map = { .handle = object->handle };

	if (vendor_ioctl(object->node, VENDOR_MEM_MAP, &map, sizeof(map)))
		buffer_map(object, object->node->fd, map.offset, object->buffer.size);
}

/* The driver refuses this for an uncached buffer, which does not need it. */
static void vendor_sync(const struct object *object, const struct trace_binding *range,
			bool for_cpu)
{
	struct vendor_mem_sync sync = {
		.flags = for_cpu ? VENDOR_SYNC_FROM_DEVICE : VENDOR_SYNC_TO_DEVICE,
		.object = object->buffer.kernel_object,
		.offset = range->offset,
		.size = range->size,
	};

	vendor_ioctl(object->node, VENDOR_MEM_SYNC, &sync, sizeof(sync));
}

/* A misc node's handle is a dma-buf descriptor, which the program may close at any time. */
static u64 handle_of(const struct node *node, u32 handle, u64 kernel_object)
{
	return is_misc(node) ? kernel_object : handle;
}

static void create_buffer(struct call *call)
{
	struct vendor_mem_create create = { 0 };
	struct object *object;
	u64 handle;

	if (!call_through(call))
		return;
	memcpy(&create, call->argument, _IOC_SIZE(call->request));
	handle = handle_of(call->node, create.handle, create.object);

	/* A handle that was passed in names an import, or a buffer that we already know. */
	object = object_find(call->node, OBJECT_BUFFER, handle);
	if (!object || (object->buffer.placed && object->buffer.kernel_object != create.object))
		object = object_add(call->node, OBJECT_BUFFER, handle);
	if (!object)
		return;
	buffer_place(object, create.domain, create.address, create.size, create.object);
	object->buffer.predates_domains = _IOC_SIZE(call->request) < sizeof(create);
	if (is_misc(call->node))
		buffer_map(object, create.handle, 0, object->buffer.size);
}

static void destroy_buffer(struct call *call)
{
	const struct vendor_mem_destroy *destroy = call->argument;

	if (call_through(call))
		object_remove(object_find(call->node, OBJECT_BUFFER,
					  handle_of(call->node, destroy->handle, destroy->object)));
}

static struct link read_link(u32 domain, u32 address, u32 count)
{
	const u64 *words = words_at(domain, address, &count);
	struct link link = { 0 };

	while (count && word_is_null(words[count - 1]))
		count--;
	for (u32 i = count - min(count, TRAILER_WORDS); i < count; i++)
		link_take_word(&link, words[i]);
	return link;
}

/* The kernel starts a chain from a descriptor, and from there the hardware follows the links. */
static struct link record_task(u32 domain, const struct vendor_task *descriptor,
			       const struct link *link)
{
	u32 count = vendor_task_words(descriptor->amount);
	struct trace_task task = {
		.address = descriptor->address,
		.stated_address = descriptor->address,
		.stated_count = count,
		.op_index = descriptor->op_index,
	};
	struct trace_task described = task;

	if (link && (!link->count || !link->address || !buffer_at(domain, link->address))) {
		task.flags = TRACE_TASK_UNLINKED;
	} else if (link && (link->address != task.address || link->count != count)) {
		task.flags = TRACE_TASK_LINK_DIFFERS;
		task.address = link->address;
		count = link->count;
	}
	submit_task(task, domain, count);
	if (task.address != described.address) {
		described.flags = TRACE_TASK_NOT_RUN;
		submit_task(described, domain, described.stated_count);
	}
	return read_link(domain, task.address, count);
}

static void record_job(u32 domain, struct object *array, const struct vendor_job *job)
{
	const struct vendor_task *descriptors = array ? (const void *)buffer_bytes(array) : NULL;
	u64 limit = descriptors ? array->buffer.size / sizeof(*descriptors) : 0;
	u64 first = job->range.first, end = first + job->range.count;
	struct link link = { 0 };

	submit_job(0, job->core_mask, TRACE_JOB_CHAINED | (end > limit ? TRACE_JOB_UNREAD : 0));
	for (u64 i = first; i < min(end, limit) && recording(); i++)
		link = record_task(domain, &descriptors[i],
				   (i - first) % CHAIN_MAX_TASKS ? &link : NULL);
}

static void read_driver_version(struct node *node)
{
	struct vendor_action action = { .action = VENDOR_ACTION_DRIVER_VERSION };

	if (!node->version_read && vendor_ioctl(node, VENDOR_ACTION, &action, sizeof(action)))
		node->driver_version = action.value;
	node->version_read = true;
}

static u64 record_submit(const struct call *call, const struct vendor_submit *submit)
{
	struct object *array = buffer_by_kernel_object(submit->task_object);
	struct trace_submit record = {
		.domain = array && array->buffer.predates_domains ? 0 : submit->domain,
		.flags = (u32)submit->task_base_address ? TRACE_SUBMIT_REBASED : 0,
	};
	struct vendor_job jobs[VENDOR_CORES];
	u32 job_count = vendor_jobs(submit, jobs);
	u64 number;

	read_driver_version(call->node);
	submit_reset();
	number = submit_begin(call, record, submit, sizeof(*submit));
	for (u32 i = 0; i < job_count; i++)
		record_job(record.domain, array, &jobs[i]);
	submit_record_bindings(0, submit_binding_count());
	submit_end(submit_record_inputs());
	return number;
}

static bool has_finished(const struct vendor_submit *submit)
{
	struct pollfd fence = { .fd = submit->fence_fd, .events = POLLIN };
	int ready;

	if (!(submit->flags & VENDOR_SUBMIT_NONBLOCK))
		return true;
	if (!(submit->flags & VENDOR_SUBMIT_FENCE_OUT) || fence.fd < 0)
		return false;
	do
		ready = poll(&fence, 1, FENCE_TIMEOUT_MS);
	while (ready < 0 && errno == EINTR);
	return ready > 0 && fence.revents & POLLIN;
}

/* The record comes first, so that a submit which never returns is in the trace. */
static void submit(struct call *call)
{
	struct vendor_submit argument;
	bool finished = false;
	u64 number;

	if (!copy_checked(&argument, (uintptr_t)call->argument, sizeof(argument)))
		return;
	number = record_submit(call, &argument);
	if (recording_buffers())
		finished = call_through(call) && has_finished(call->argument);
	else
		call_through_unlocked(call);
	submit_result(number, call->result < 0 ? call->error : 0, finished);
}

static void vendor_handle(struct call *call)
{
	u32 number = _IOC_NR(call->request) - _IOC_NR(request_for(is_misc(call->node), 0, 0));

	if (number == VENDOR_SUBMIT)
		submit(call);
	else if (number == VENDOR_MEM_CREATE)
		create_buffer(call);
	else
		destroy_buffer(call);
}

static bool wants(bool misc, u32 request)
{
	return request == request_for(misc, VENDOR_SUBMIT, sizeof(struct vendor_submit)) ||
	       request == request_for(misc, VENDOR_MEM_CREATE, sizeof(struct vendor_mem_create)) ||
	       request == request_for(misc, VENDOR_MEM_CREATE, VENDOR_OLD_MEM_CREATE_SIZE) ||
	       request == request_for(misc, VENDOR_MEM_DESTROY, sizeof(struct vendor_mem_destroy));
}

static bool drm_wants(u32 request)
{
	return wants(false, request);
}

static bool misc_wants(u32 request)
{
	return wants(true, request);
}

const struct driver vendor_drm_driver = {
	.id = TRACE_DRIVER_VENDOR_DRM,
	.name = "rknpu",
	.wants = drm_wants,
	.handle = vendor_handle,
	.map = vendor_map,
	.sync = vendor_sync,
};

const struct driver vendor_misc_driver = {
	.id = TRACE_DRIVER_VENDOR_MISC,
	.wants = misc_wants,
	.handle = vendor_handle,
	.sync = vendor_sync,
};
