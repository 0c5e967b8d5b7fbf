// SPDX-License-Identifier: MIT
/* salvo's own driver. A program is recorded once, as its client wrote it, and jobs refer to it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <drm/salvo_accel.h>

#include "capture.h"

static bool read_element(const struct drm_salvo_array *array, u32 index, void *element, size_t size)
{
	return index < array->count && array->stride >= size &&
	       copy_checked(element, array->ptr + (u64)index * array->stride, size);
}

/* For an array that the kernel has accepted. Returns the end of the packed copy. */
static u8 *pack_array(u8 *to, const struct drm_salvo_array *array, size_t size)
{
	for (u64 i = 0; i < array->count; i++)
		to = mempcpy(to, user_pointer(array->ptr + i * array->stride), size);
	return to;
}

static void salvo_sync(const struct object *object, const struct trace_binding *range, bool for_cpu)
{
	struct drm_salvo_bo_sync sync = {
		.range = {
			.handle = object->handle,
			.offset = range->offset,
			.size = ALIGN((u64)range->size, DRM_SALVO_ALIGN),
		},
		.op = for_cpu ? DRM_SALVO_CACHE_INVALIDATE : DRM_SALVO_CACHE_CLEAN,
	};

	own_ioctl(object->node->fd, DRM_IOCTL_SALVO_BO_SYNC, &sync);
}

static void add_buffer(struct node *node, const struct drm_salvo_bo_create *create)
{
	struct object *object = object_add(node, OBJECT_BUFFER, create->handle);

	if (!object)
		return;
	object->buffer.size = ALIGN(create->size, TRACE_PAGE_SIZE);
	object->buffer.mmap_offset = create->mmap_offset;
}

static void add_queue(struct node *node, const struct drm_salvo_queue_create *create)
{
	struct object *object = object_add(node, OBJECT_QUEUE, create->queue);

	if (object)
		object->queue = (struct trace_job){
			.core_mask = create->core_mask,
			.flags = create->flags & DRM_SALVO_QUEUE_BORROW ? TRACE_JOB_BORROWS : 0,
		};
}

static void add_program(struct node *node, const struct drm_salvo_program_create *create)
{
	size_t size = sizeof(struct trace_program) + create->word_count * sizeof(u64) +
		      create->relocs.count * sizeof(struct drm_salvo_reloc) +
		      create->slots.count * sizeof(struct drm_salvo_slot);
	struct object *object = object_add(node, OBJECT_PROGRAM, create->program);
	struct trace_program *record = object ? malloc(size) : NULL;
	u8 *next;

	if (!record) {
		object_remove(object);
		record_out_of_memory();
		return;
	}
	*record = (struct trace_program){
		.word_count = create->word_count,
		.reloc_count = create->relocs.count,
		.slot_count = create->slots.count,
		.dispatch = create->dispatch_used,
	};
	next = mempcpy(record + 1, user_pointer(create->words), create->word_count * sizeof(u64));
	next = pack_array(next, &create->relocs, sizeof(struct drm_salvo_reloc));
	pack_array(next, &create->slots, sizeof(struct drm_salvo_slot));
	object->program = (struct program){ record, size, create->timeout_ns };
}

static void bind_job(const struct node *node, const struct drm_salvo_job *job)
{
	const struct object *object = object_find(node, OBJECT_PROGRAM, job->program);
	const struct program *program = object ? &object->program : NULL;
	const struct drm_salvo_slot *slots;

	if (!program)
		return;
	/* The slots end the record. */
	slots = (const void *)((const u8 *)program->record + program->record_size);
	slots -= program->record->slot_count;
	for (u32 i = 0; i < program->record->slot_count; i++) {
		struct drm_salvo_binding binding = { 0 };

		read_element(&job->bindings, i, &binding, sizeof(binding));
		submit_bind(object_find(node, OBJECT_BUFFER, binding.handle), binding.offset,
			    slots[i].size, slots[i].access);
	}
}

/* Its bindings start at @first. Returns where those of the next job start. */
static size_t record_job(const struct node *node, const struct drm_salvo_job *job, size_t first)
{
	const struct object *queue = object_find(node, OBJECT_QUEUE, job->queue);
	struct object *object = object_find(node, OBJECT_PROGRAM, job->program);
	u32 core_mask = queue ? queue->queue.core_mask : 0;
	struct trace_program *record;

	if (!object) {
		submit_job(0, core_mask, TRACE_JOB_UNREAD);
		return first;
	}
	record = object->program.record;
	if (!object->id) {
		object->id = record_new_id();
		record->id = object->id;
		record_write(TRACE_PROGRAM, record, object->program.record_size);
	}
	submit_job(object->id, core_mask, queue ? queue->queue.flags : 0);
	submit_record_bindings(first, record->slot_count);
	return first + record->slot_count;
}

/* Returns 0 once the job is done, or else an errno. */
static int wait_for_job(const struct node *node, const struct drm_salvo_job *job)
{
	const struct object *object = object_find(node, OBJECT_PROGRAM, job->program);
	struct drm_salvo_wait_job entry = { .queue = job->queue, .seqno = job->seqno };
	struct drm_salvo_wait wait = {
		.jobs = { .ptr = (uintptr_t)&entry, .count = 1, .stride = sizeof(entry) },
		.deadline_ns = wait_deadline(object ? object->program.timeout_ns : 0),
	};

	return own_ioctl(node->fd, DRM_IOCTL_SALVO_WAIT, &wait) ? 0 : errno;
}

/* A failed submit queues nothing and is not recorded: a client may retry it many times. */
static void submit(struct call *call)
{
	struct drm_salvo_submit argument;
	struct drm_salvo_job job;
	size_t binding = 0;
	bool has_inputs;
	int error = 0;
	u64 number;

	if (!copy_checked(&argument, (uintptr_t)call->argument, sizeof(argument)))
		return;
	submit_reset();
	for (u32 i = 0; read_element(&argument.jobs, i, &job, sizeof(job)); i++)
		bind_job(call->node, &job);
	has_inputs = submit_record_inputs();
	if (!call_through(call))
		return;

	number = submit_begin(call, (struct trace_submit){ 0 }, &argument, sizeof(argument));
	for (u32 i = 0; read_element(&argument.jobs, i, &job, sizeof(job)); i++)
		binding = record_job(call->node, &job, binding);
	submit_end(has_inputs);
	if (!recording_buffers())
		return;

	for (u32 i = 0; read_element(&argument.jobs, i, &job, sizeof(job)); i++)
		error = wait_for_job(call->node, &job) ?: error;
	submit_result(number, error, error != ETIME);
}

/* Structures may grow, so a request is known by its number and a size that is large enough. */
static bool is_request(u32 request, u32 known)
{
	return _IOC_TYPE(request) == _IOC_TYPE(known) && _IOC_NR(request) == _IOC_NR(known) &&
	       _IOC_DIR(request) == _IOC_DIR(known) && _IOC_SIZE(request) >= _IOC_SIZE(known);
}

static void salvo_handle(struct call *call)
{
	const struct drm_salvo_program_destroy *destroy = call->argument;

	if (is_request(call->request, DRM_IOCTL_SALVO_SUBMIT))
		submit(call);
	else if (!call_through(call))
		return;
	else if (is_request(call->request, DRM_IOCTL_SALVO_BO_CREATE))
		add_buffer(call->node, call->argument);
	else if (is_request(call->request, DRM_IOCTL_SALVO_QUEUE_CREATE))
		add_queue(call->node, call->argument);
	else if (is_request(call->request, DRM_IOCTL_SALVO_PROGRAM_CREATE))
		add_program(call->node, call->argument);
	else
		object_remove(object_find(call->node, OBJECT_PROGRAM, destroy->program));
}

static bool salvo_wants(u32 request)
{
	return is_request(request, DRM_IOCTL_SALVO_SUBMIT) ||
	       is_request(request, DRM_IOCTL_SALVO_BO_CREATE) ||
	       is_request(request, DRM_IOCTL_SALVO_QUEUE_CREATE) ||
	       is_request(request, DRM_IOCTL_SALVO_PROGRAM_CREATE) ||
	       is_request(request, DRM_IOCTL_SALVO_PROGRAM_DESTROY);
}

const struct driver salvo_driver = {
	.id = TRACE_DRIVER_SALVO,
	.name = "salvo",
	.wants = salvo_wants,
	.handle = salvo_handle,
	.map = map_at_offset,
	.sync = salvo_sync,
};
