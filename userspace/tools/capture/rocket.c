// SPDX-License-Identifier: MIT
/* Mainline's rocket driver, and salvo's node for its programs. */
#include "capture.h"
#include "tools/common/rocket_fdinfo.h"

static bool wait_and_invalidate(const struct node *node, u32 handle)
{
	struct rocket_prep_bo prep = { .handle = handle, .deadline_ns = wait_deadline(0) };

	return own_ioctl(node->fd, ROCKET_PREP_BO, &prep);
}

/* rocket maintains only whole buffers. */
static void rocket_sync(const struct object *object,
			__maybe_unused const struct trace_binding *range, bool for_cpu)
{
	struct rocket_fini_bo fini = { .handle = object->handle };

	if (for_cpu)
		wait_and_invalidate(object->node, object->handle);
	else
		own_ioctl(object->node->fd, ROCKET_FINI_BO, &fini);
}

static void create_buffer(struct call *call)
{
	const struct rocket_create_bo *create = call->argument;
	struct object *object;

	object = call_through(call) ? object_add(call->node, OBJECT_BUFFER, create->handle) : NULL;
	if (!object)
		return;
	buffer_place(object, call->node->space, create->address, create->size, 0);
	object->buffer.mmap_offset = create->mmap_offset;
}

static bool read_job(const struct rocket_submit *submit, u32 index, struct rocket_job *job)
{
	return index < submit->job_count && submit->job_stride >= sizeof(*job) &&
	       copy_checked(job, submit->jobs + (u64)index * submit->job_stride, sizeof(*job));
}

static struct object *output_of(const struct node *node, const struct rocket_job *job, u32 index)
{
	u32 handle;

	if (index >= job->out_count ||
	    !copy_checked(&handle, job->out_handles + index * sizeof(handle), sizeof(handle)))
		return NULL;
	return object_find(node, OBJECT_BUFFER, handle);
}

static bool record_task(const struct node *node, const struct rocket_job *job, u32 index)
{
	struct trace_task record = { 0 };
	struct rocket_task task;

	if (job->task_stride < sizeof(task) ||
	    !copy_checked(&task, job->tasks + (u64)index * job->task_stride, sizeof(task)) ||
	    !task.word_count)
		return false;
	record.address = task.address;
	record.stated_address = task.address;
	record.stated_count = task.word_count;
	submit_task(record, node->space, task.word_count);
	return true;
}

static bool record_job(const struct node *node, const struct rocket_submit *submit, u32 index)
{
	struct object *output;
	struct rocket_job job;

	if (!read_job(submit, index, &job) || !job.task_count)
		return false;
	submit_job(0, 0, 0);
	for (u32 i = 0; i < job.task_count; i++)
		if (!record_task(node, &job, i))
			return false;
	/* Waiting on these will invalidate them, whether or not a task writes them. */
	for (u32 i = 0; (output = output_of(node, &job, i)); i++)
		submit_reach(output, 0, TRACE_ACCESS_WRITE);
	return true;
}

/* A job can be waited for only through a buffer that it lists as an output. */
static bool wait_for_jobs(const struct node *node, const struct rocket_submit *submit)
{
	struct rocket_job job;

	for (u32 i = 0; read_job(submit, i, &job); i++) {
		const struct object *output = output_of(node, &job, 0);

		if (!output || !wait_and_invalidate(node, output->handle))
			return false;
	}
	return true;
}

/* Returns false if the driver does not say why, as mainline's does not. */
static bool record_refusal(const struct call *call, u64 number)
{
	struct rocket_refusals found;
	struct {
		struct trace_result head;
		struct drm_salvo_refusal refusal;
	} result = { .head = { number, call->error, TRACE_RESULT_REFUSAL } };
	char path[64];

	snprintf(path, sizeof(path), "/proc/thread-self/fdinfo/%d", call->fd);
	if (!rocket_fdinfo_read(path, &found) || found.error != call->error)
		return false;
	result.refusal = found.refusal;
	record_write(TRACE_RESULT, &result, sizeof(result));
	return true;
}

/* A failed submit may have queued its earlier jobs, so it is recorded like any other. */
static void submit(struct call *call)
{
	struct rocket_submit argument;
	bool readable = true, finished;
	u64 number;

	if (!copy_checked(&argument, (uintptr_t)call->argument, sizeof(argument)))
		return;
	submit_reset();
	number = submit_begin(call, (struct trace_submit){ 0 }, &argument, sizeof(argument));
	for (u32 i = 0; readable && i < argument.job_count; i++)
		readable = record_job(call->node, &argument, i);
	if (!readable)
		submit_job(0, 0, TRACE_JOB_UNREAD);
	submit_record_bindings(0, submit_binding_count());
	submit_end(submit_record_inputs());

	finished = call_through(call) && recording_buffers() &&
		   wait_for_jobs(call->node, &argument);
	if (call->result < 0 && record_refusal(call, number))
		return;
	submit_result(number, call->result < 0 ? call->error : 0, finished);
}

static void rocket_handle(struct call *call)
{
	if ((u32)call->request == ROCKET_SUBMIT)
		submit(call);
	else
		create_buffer(call);
}

static bool rocket_wants(u32 request)
{
	return request == ROCKET_SUBMIT || request == ROCKET_CREATE_BO;
}

const struct driver rocket_driver = {
	.id = TRACE_DRIVER_ROCKET,
	.name = "rocket",
	.wants = rocket_wants,
	.handle = rocket_handle,
	.map = map_at_offset,
	.sync = rocket_sync,
};
