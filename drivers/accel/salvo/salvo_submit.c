// SPDX-License-Identifier: GPL-2.0-only
/**
 * DOC: Submitting
 *
 * SUBMIT prepares every job, locks every buffer once, and gathers every dependency. Any of that
 * can fail, and leaves no trace. Then it commits the jobs, which cannot fail.
 */

#include <drm/drm_syncobj.h>
#include <linux/dma-fence-chain.h>
#include <linux/dma-resv.h>
#include <linux/slab.h>

#include "salvo_array.h"
#include "salvo_bo.h"
#include "salvo_cache.h"
#include "salvo_client.h"
#include "salvo_drv.h"
#include "salvo_job.h"
#include "salvo_program.h"
#include "salvo_queue.h"
#include "salvo_submit.h"
#include "salvo_trace.h"

struct out_sync {
	struct drm_syncobj *syncobj;
	struct dma_fence_chain *chain;
	u64 point;
};

/* A job until it is committed. */
struct draft {
	struct salvo_job *job;
	u64 seqno;
	struct out_sync *outs;
	u32 out_count;
};

struct submit {
	struct drm_file *file;
	struct salvo_client *client;
	struct ww_acquire_ctx ticket;
	struct drm_gem_object **buffers;
	u32 buffer_count;
	u32 draft_count;
	struct draft drafts[];
};

/* Takes over the reference to @mapping. */
static struct salvo_use *add_use(struct salvo_job *job, struct salvo_mapping *mapping, u64 stamp)
{
	if (mapping->job_stamp == stamp) {
		salvo_mapping_put(mapping);
	} else {
		mapping->job_stamp = stamp;
		mapping->job_use = job->use_count++;
		job->uses[mapping->job_use].mapping = mapping;
	}
	return &job->uses[mapping->job_use];
}

/* The program was bounded by its slots' sizes, so this is all that is left to check. */
static int bind_slot(struct submit *submit, struct salvo_job *job, u32 index,
		     const struct drm_salvo_binding *binding)
{
	const struct salvo_image_slot *slot = &job->program->image.slots[index];
	struct salvo_mapping *mapping;
	struct salvo_use *use;
	size_t size;

	if ((binding->flags & ~DRM_SALVO_BINDING_NO_IMPLICIT_WAIT) ||
	    !IS_ALIGNED(binding->offset, DRM_SALVO_ALIGN))
		return -EINVAL;

	mapping = salvo_mapping_lookup(submit->file, binding->handle);
	if (!mapping)
		return -ENOENT;
	use = add_use(job, mapping, submit->client->stamp);

	size = salvo_bo_gem(mapping->bo)->size;
	if (binding->offset > size || slot->size > size - binding->offset)
		return -ERANGE;

	job->addresses[index] = mapping->node.start + binding->offset;
	use->writes |= !!(slot->access & DRM_SALVO_ACCESS_WRITE);
	use->waits |= !(binding->flags & DRM_SALVO_BINDING_NO_IMPLICIT_WAIT);
	return 0;
}

static int bind_slots(struct submit *submit, struct salvo_job *job,
		      const struct drm_salvo_array *bindings)
{
	struct drm_salvo_binding binding;
	int ret;

	ret = salvo_array_check(bindings, sizeof(binding), SALVO_MAX_SLOTS);
	if (ret)
		return ret;
	if (bindings->count != job->program->image.slot_count)
		return -EINVAL;

	submit->client->stamp++;
	for (u32 i = 0; !ret && i < bindings->count; i++)
		ret = salvo_array_read(bindings, i, &binding, sizeof(binding)) ?:
		      bind_slot(submit, job, i, &binding);
	return ret;
}

static int read_sync(const struct drm_salvo_array *syncs, u32 index, struct drm_salvo_sync *sync)
{
	return salvo_array_read(syncs, index, sync, sizeof(*sync)) ?: sync->flags ? -EINVAL : 0;
}

static int add_in_syncs(struct submit *submit, struct salvo_job *job,
			const struct drm_salvo_array *syncs)
{
	struct drm_salvo_sync sync;
	struct dma_fence *fence;
	int ret;

	ret = salvo_array_check(syncs, sizeof(sync), SALVO_MAX_SYNCS);
	for (u32 i = 0; !ret && i < syncs->count; i++) {
		ret = read_sync(syncs, i, &sync) ?:
		      drm_syncobj_find_fence(submit->file, sync.handle, sync.point, 0, &fence);
		if (ret)
			break;
		ret = salvo_deps_add_explicit(&job->deps, fence);
		dma_fence_put(fence);
	}
	return ret;
}

static int add_out_syncs(struct submit *submit, struct draft *draft,
			 const struct drm_salvo_array *syncs)
{
	struct drm_salvo_sync sync;
	int ret;

	ret = salvo_array_check(syncs, sizeof(sync), SALVO_MAX_SYNCS);
	if (ret || !syncs->count)
		return ret;

	draft->outs = kcalloc(syncs->count, sizeof(*draft->outs), GFP_KERNEL_ACCOUNT);
	if (!draft->outs)
		return -ENOMEM;

	for (u32 i = 0; i < syncs->count; i++) {
		struct out_sync *out = &draft->outs[i];

		ret = read_sync(syncs, i, &sync);
		if (ret)
			return ret;
		out->syncobj = drm_syncobj_find(submit->file, sync.handle);
		if (!out->syncobj)
			return -ENOENT;
		draft->out_count++;

		out->point = sync.point;
		/* dma_fence_chain_alloc() would not charge the client. */
		out->chain = sync.point ? kmalloc(sizeof(*out->chain), GFP_KERNEL_ACCOUNT) : NULL;
		if (sync.point && !out->chain)
			return -ENOMEM;
	}
	return 0;
}

static u64 next_seqno(const struct submit *submit, const struct salvo_queue *queue)
{
	for (u32 i = submit->draft_count; i--;)
		if (submit->drafts[i].job->queue == queue)
			return submit->drafts[i].seqno + 1;
	return queue->submitted + 1;
}

/* Returns the job of a new draft, or an error. */
static struct salvo_job *add_draft(struct submit *submit, struct salvo_queue *queue,
				   struct salvo_program *program, u32 max_uses)
{
	u64 seqno = next_seqno(submit, queue);
	struct salvo_job *job;

	if (!salvo_queue_has_room(queue, seqno))
		return ERR_PTR(-EAGAIN);
	job = salvo_job_create(queue, program, max_uses);
	if (IS_ERR(job))
		return job;
	submit->drafts[submit->draft_count++] = (struct draft){ .job = job, .seqno = seqno };
	return job;
}

static struct salvo_job *add_draft_by_handles(struct submit *submit,
					      const struct drm_salvo_job *args)
{
	struct salvo_program *program = salvo_program_lookup(submit->client, args->program);
	struct salvo_queue *queue = salvo_queue_lookup(submit->client, args->queue);
	struct salvo_job *job = ERR_PTR(-ENOENT);

	if (program && queue)
		job = add_draft(submit, queue, program, program->image.slot_count);
	if (program)
		salvo_program_put(program);
	if (queue)
		salvo_queue_put(queue);
	return job;
}

static int prepare_job(struct submit *submit, const struct drm_salvo_array *jobs)
{
	struct drm_salvo_job __user *user = salvo_array_at(jobs, submit->draft_count);
	struct draft *draft = &submit->drafts[submit->draft_count];
	struct drm_salvo_job args;
	struct salvo_job *job;
	int ret;

	ret = salvo_array_read(jobs, submit->draft_count, &args, sizeof(args));
	if (ret)
		return ret;
	if (args.flags || args.pad)
		return -EINVAL;

	job = add_draft_by_handles(submit, &args);
	if (IS_ERR(job))
		return PTR_ERR(job);

	/* The number goes out now, because nothing may fail once a job is queued. */
	return bind_slots(submit, job, &args.bindings) ?:
	       add_in_syncs(submit, job, &args.in_syncs) ?:
	       add_out_syncs(submit, draft, &args.out_syncs) ?:
	       salvo_cache_sync_array(submit->file, &args.cleans, DRM_SALVO_CACHE_CLEAN) ?:
	       put_user(draft->seqno, &user->seqno);
}

/* List each buffer once, and count the fences that it will get. */
static int list_buffers(struct submit *submit)
{
	u64 stamp = ++submit->client->stamp;
	u32 most = 0;

	for (u32 i = 0; i < submit->draft_count; i++)
		most += submit->drafts[i].job->use_count;
	submit->buffers = kvmalloc_array(most, sizeof(*submit->buffers), GFP_KERNEL_ACCOUNT);
	if (!submit->buffers)
		return -ENOMEM;

	for (u32 i = 0; i < submit->draft_count; i++) {
		struct salvo_job *job = submit->drafts[i].job;

		for (struct salvo_use *use = job->uses; use < job->uses + job->use_count; use++) {
			struct salvo_mapping *mapping = use->mapping;

			if (mapping->submit_stamp != stamp) {
				mapping->submit_stamp = stamp;
				mapping->submit_fences = 0;
				submit->buffers[submit->buffer_count++] = salvo_bo_gem(mapping->bo);
			}
			mapping->submit_fences++;
		}
	}
	return 0;
}

static struct dma_resv *resv_of(const struct salvo_use *use)
{
	return salvo_bo_gem(use->mapping->bo)->resv;
}

static int add_implicit_fences(struct salvo_job *job, const struct salvo_use *use)
{
	/* Even a job that skips implicit waits has to wait while the kernel moves the memory. */
	enum dma_resv_usage usage = use->waits ? dma_resv_usage_rw(use->writes) :
						 DMA_RESV_USAGE_KERNEL;
	struct dma_resv_iter cursor;
	struct dma_fence *fence;
	int ret;

	dma_resv_for_each_fence(&cursor, resv_of(use), usage, fence) {
		/* The usual case, a queue's own last job, needs no dependency. */
		if (fence->context == job->queue->fence_context)
			continue;
		ret = salvo_deps_add_implicit(&job->deps, fence);
		if (ret)
			return ret;
	}
	return dma_resv_reserve_fences(resv_of(use), use->mapping->submit_fences);
}

static int gather_dependencies(struct submit *submit)
{
	int ret = 0;

	for (u32 i = 0; i < submit->draft_count; i++) {
		struct salvo_job *job = submit->drafts[i].job;

		for (u32 use = 0; !ret && use < job->use_count; use++)
			ret = add_implicit_fences(job, &job->uses[use]);
	}
	return ret;
}

static void publish_fence(struct draft *draft)
{
	struct salvo_job *job = draft->job;
	struct dma_fence *fence = &job->fence->base;

	salvo_fence_init(job->fence, job->queue->fence_context, draft->seqno);
	trace_salvo_submit(fence, job->queue->client->id, job->program->image.task_count);

	for (struct salvo_use *use = job->uses; use < job->uses + job->use_count; use++)
		dma_resv_add_fence(resv_of(use), fence,
				   use->writes ? DMA_RESV_USAGE_WRITE : DMA_RESV_USAGE_READ);

	for (struct out_sync *out = draft->outs; out < draft->outs + draft->out_count; out++) {
		if (out->point)
			drm_syncobj_add_point(out->syncobj, out->chain, fence, out->point);
		else
			drm_syncobj_replace_fence(out->syncobj, fence);
		out->chain = NULL;
	}
}

/*
 * The point of no return. The buffers are unlocked before any job can run, because one that has
 * run no longer keeps them.
 */
static void commit(struct submit *submit)
{
	struct draft *end = submit->drafts + submit->draft_count;
	struct salvo_device *sdev = submit->client->sdev;

	for (struct draft *draft = submit->drafts; draft < end; draft++)
		publish_fence(draft);
	drm_gem_unlock_reservations(submit->buffers, submit->buffer_count, &submit->ticket);

	/* In one go, so that a failure ahead of them cancels all of a queue's new jobs or none. */
	spin_lock_irq(&sdev->arbiter.lock);
	for (struct draft *draft = submit->drafts; draft < end; draft++) {
		salvo_arbiter_push(draft->job);
		draft->job = NULL;
	}
	salvo_arbiter_run(sdev);
	spin_unlock_irq(&sdev->arbiter.lock);
}

static int queue_drafts(struct submit *submit)
{
	int ret;

	lockdep_assert_held(&submit->client->submit_lock);

	ret = list_buffers(submit) ?:
	      drm_gem_lock_reservations(submit->buffers, submit->buffer_count, &submit->ticket);
	if (ret)
		return ret;

	ret = gather_dependencies(submit);
	if (ret)
		drm_gem_unlock_reservations(submit->buffers, submit->buffer_count, &submit->ticket);
	else
		commit(submit);
	return ret;
}

static void free_draft(struct draft *draft)
{
	for (u32 i = 0; i < draft->out_count; i++) {
		dma_fence_chain_free(draft->outs[i].chain);
		drm_syncobj_put(draft->outs[i].syncobj);
	}
	kfree(draft->outs);
	if (draft->job)
		salvo_job_discard(draft->job);
}

/* Returns with the client's submit lock held. */
static struct submit *begin_submit(struct salvo_client *client, u32 job_count)
{
	struct submit *submit = kzalloc(struct_size(submit, drafts, job_count), GFP_KERNEL_ACCOUNT);
	int ret;

	if (!submit)
		return ERR_PTR(-ENOMEM);
	submit->client = client;

	ret = mutex_lock_interruptible(&client->submit_lock);
	if (ret) {
		kfree(submit);
		return ERR_PTR(ret);
	}
	return submit;
}

static void end_submit(struct submit *submit)
{
	mutex_unlock(&submit->client->submit_lock);
	for (u32 i = 0; i < submit->draft_count; i++)
		free_draft(&submit->drafts[i]);
	kvfree(submit->buffers);
	kfree(submit);
}

int salvo_ioctl_submit(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_salvo_submit *args = data;
	struct submit *submit;
	int ret;

	if (args->flags || args->pad || !args->jobs.count)
		return -EINVAL;
	ret = salvo_array_check(&args->jobs, sizeof(struct drm_salvo_job), SALVO_MAX_JOBS);
	if (ret)
		return ret;

	submit = begin_submit(file->driver_priv, args->jobs.count);
	if (IS_ERR(submit))
		return PTR_ERR(submit);
	submit->file = file;

	while (!ret && submit->draft_count < args->jobs.count)
		ret = prepare_job(submit, &args->jobs);
	if (!ret)
		ret = queue_drafts(submit);
	end_submit(submit);
	return ret;
}

static int try_submit_job(struct salvo_queue *queue, struct salvo_program *program,
			  const u32 *addresses, const struct salvo_use *uses, u32 use_count)
{
	struct submit *submit = begin_submit(queue->client, 1);
	struct salvo_job *job;
	int ret;

	if (IS_ERR(submit))
		return PTR_ERR(submit);

	job = add_draft(submit, queue, program, use_count);
	ret = PTR_ERR_OR_ZERO(job);
	if (!ret) {
		memcpy(job->addresses, addresses, program->image.slot_count * sizeof(*addresses));
		for (; job->use_count < use_count; job->use_count++) {
			job->uses[job->use_count] = uses[job->use_count];
			kref_get(&uses[job->use_count].mapping->ref);
		}
		ret = queue_drafts(submit);
	}
	end_submit(submit);
	return ret;
}

/**
 * salvo_submit_job() - Queue one job that is described in kernel memory.
 * @queue: Its queue. While that is full, this waits, interruptibly.
 * @program: Its program, of the same client.
 * @addresses: Each slot's address. The caller has checked that the slot lies within one of @uses.
 * @uses: Its buffers, each once. They get its fence, whether or not a slot lies in them.
 * @use_count: Length of @uses.
 *
 * The job takes its own references.
 *
 * Return: 0 or a negative errno.
 */
int salvo_submit_job(struct salvo_queue *queue, struct salvo_program *program,
		     const u32 *addresses, const struct salvo_use *uses, u32 use_count)
{
	int ret;

	while ((ret = try_submit_job(queue, program, addresses, uses, use_count)) == -EAGAIN) {
		ret = salvo_queue_await_room(queue);
		if (ret)
			break;
	}
	return ret;
}
