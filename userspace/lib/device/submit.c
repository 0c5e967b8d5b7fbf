// SPDX-License-Identifier: MIT
/* Submitting jobs and waiting for them: one system call each, and no allocation. */
#include <stdio.h>
#include <time.h>

#include "fence.h"

#define NSEC_PER_SEC	1000000000LL

static int check_jobs(struct salvo_job *const *jobs, u32 count)
{
	u32 most = CALL_MAX_JOBS;

	if (count && count <= most) {
		if (missing(jobs) || missing(jobs[0]))
			return -1;
		most = min_t(u64, most, jobs[0]->queue->device->limits.jobs);
	}
	if (!count || count > most)
		return fail(count ? E2BIG : EINVAL, "a call takes 1 to %u jobs, not %u", most,
			    count);
	for (u32 i = 1; i < count; i++) {
		if (missing(jobs[i]))
			return -1;
		if (jobs[i]->queue->device != jobs[0]->queue->device)
			return fail(EINVAL, "jobs 0 and %u are on different handles", i);
	}
	return 0;
}

static int maintain_foreign(const struct job_ranges *ranges, enum drm_salvo_cache_op op)
{
	for (size_t i = 0; i < ranges->foreign.count; i++)
		if (buffer_maintain_foreign(ranges->foreign.items[i], op))
			return -1;
	return 0;
}

static int explain_submit(struct salvo_job *const *jobs, u32 count)
{
	if (errno == EAGAIN)
		return fail(EAGAIN, "the queue is full; wait for an earlier job");
	if (errno == ERANGE)
		return fail(ERANGE, "a slot passes the end of the buffer that is bound to it");
	for (u32 i = 0; i < count; i++)
		for (u32 slot = 0; slot < jobs[i]->program->info.slots; slot++)
			if (!jobs[i]->bound[slot])
				return fail(EINVAL, "slot %u of job %u is not bound", slot, i);
	return fail_errno("cannot submit");
}

static int export_fence(struct salvo_job *const *jobs, u32 count, int *fence)
{
	int fd = fence_of_jobs(jobs, count), code = errno;

	if (fd >= 0) {
		*fence = fd;
		return 0;
	}
	/* A failed submit must leave nothing running. */
	salvo_jobs_wait(jobs, count, SALVO_FOREVER);
	errno = code;
	return fail_errno("cannot make a sync_file");
}

int salvo_jobs_submit(struct salvo_job *const *jobs, uint32_t count, int *fence)
{
	struct drm_salvo_job entries[CALL_MAX_JOBS];
	struct drm_salvo_submit args = { .jobs = DRM_ARRAY(entries, count) };

	if (check_jobs(jobs, count))
		return -1;
	for (u32 i = 0; i < count; i++) {
		struct salvo_job *job = jobs[i];

		if ((fence && job_prepare_sync(job, &job->out_sync)) ||
		    maintain_foreign(&job->cleans, DRM_SALVO_CACHE_CLEAN))
			return -1;
		entries[i] = (struct drm_salvo_job){
			.queue = job->queue->handle,
			.program = job->program->handle,
			.bindings = DRM_ARRAY(job->bindings, job->program->info.slots),
			.cleans = DRM_ARRAY(job->cleans.list.items, job->cleans.list.count),
			.in_syncs = DRM_ARRAY(&job->in_sync, job->has_in_fence),
			.out_syncs = DRM_ARRAY(&job->out_sync, !!fence),
		};
	}
	if (device_ioctl(jobs[0]->queue->device, DRM_IOCTL_SALVO_SUBMIT, &args))
		return explain_submit(jobs, count);
	for (u32 i = 0; i < count; i++) {
		jobs[i]->seqno = entries[i].seqno;
		jobs[i]->has_in_fence = false;
	}
	return fence ? export_fence(jobs, count, fence) : 0;
}

static s64 deadline_after(s64 timeout_ns)
{
	struct timespec now;
	s64 deadline;

	if (timeout_ns <= 0)
		return timeout_ns ? INT64_MAX : 0;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (check_add_overflow(now.tv_sec * NSEC_PER_SEC + now.tv_nsec, timeout_ns, &deadline))
		return INT64_MAX;
	return deadline;
}

static int explain_verdict(const struct salvo_device *device,
			   const struct drm_salvo_wait_job *entry)
{
	char place[48] = "";

	if (device->features & DRM_SALVO_FEATURE_FAILED_TASK &&
	    entry->failed_task != DRM_SALVO_NONE)
		snprintf(place, sizeof(place), " (task %u, on core %u)", entry->failed_task,
			 entry->failed_core);
	switch (entry->verdict) {
	case DRM_SALVO_VERDICT_TIMED_OUT:
		return fail(ETIMEDOUT, "the job timed out, and its core was reset%s", place);
	case DRM_SALVO_VERDICT_FAULTED:
		if (entry->fault_slot == DRM_SALVO_NONE)
			return fail(EFAULT, "the job faulted outside its slots%s", place);
		return fail(EFAULT, "the job faulted at offset %llu of slot %u%s",
			    (unsigned long long)entry->fault_offset, entry->fault_slot, place);
	case DRM_SALVO_VERDICT_CANCELLED:
		return fail(ECANCELED, "the job was cancelled, because one before it failed");
	case DRM_SALVO_VERDICT_UNPLUGGED:
		return fail(ENODEV, "the device was removed");
	default:
		return fail(EIO, "the job ended in a device error%s", place);
	}
}

static int explain_wait(const struct salvo_device *device, const struct drm_salvo_wait_job *entries,
			u32 count)
{
	const struct drm_salvo_wait_job *culprit = NULL;

	if (errno == ETIME)
		return fail(ETIME, "the job has not ended yet");
	if (errno == ESTALE)
		return fail(ESTALE, "the job's queue no longer remembers how it ended");
	if (errno != EIO)
		return fail_errno("cannot wait for the job");
	/* A cancellation is only the echo of another failure. */
	for (u32 i = 0; i < count; i++)
		if (entries[i].verdict != DRM_SALVO_VERDICT_DONE &&
		    (!culprit || culprit->verdict == DRM_SALVO_VERDICT_CANCELLED))
			culprit = &entries[i];
	return explain_verdict(device, culprit ?: entries);
}

int salvo_jobs_wait(struct salvo_job *const *jobs, uint32_t count, int64_t timeout_ns)
{
	struct drm_salvo_wait_job entries[CALL_MAX_JOBS];
	struct drm_salvo_range ranges[CALL_MAX_RANGES];
	struct drm_salvo_wait args = {
		.jobs = DRM_ARRAY(entries, count),
		.invalidates = DRM_ARRAY(ranges, 0),
		.deadline_ns = deadline_after(timeout_ns),
	};

	if (check_jobs(jobs, count))
		return -1;
	for (u32 i = 0; i < count; i++) {
		const struct salvo_job *job = jobs[i];
		u32 most = device_max_ranges(job->queue->device);

		if (!job->seqno)
			return fail(EINVAL, "job %u has not been submitted", i);
		if (job->invalidates.list.count > most - args.invalidates.count)
			return fail(E2BIG, "a wait takes at most %u ranges", most);
		for (u32 j = 0; j < job->invalidates.list.count; j++)
			ranges[args.invalidates.count++] = job->invalidates.list.items[j];
		entries[i] = job_wait_entry(job);
	}
	if (device_ioctl(jobs[0]->queue->device, DRM_IOCTL_SALVO_WAIT, &args))
		return explain_wait(jobs[0]->queue->device, entries, count);
	for (u32 i = 0; i < count; i++)
		if (maintain_foreign(&jobs[i]->invalidates, DRM_SALVO_CACHE_INVALIDATE))
			return -1;
	return 0;
}
