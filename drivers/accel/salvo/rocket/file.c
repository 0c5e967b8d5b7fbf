// SPDX-License-Identifier: GPL-2.0-only
/* An open file of the node, and the record of its refusals. */

#include <linux/slab.h>

#include "abi.h"
#include "file.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_program.h"
#include "salvo_queue.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static void release_program(void *program)
{
	salvo_program_put(program);
}

int salvo_rocket_file_open(struct salvo_device *sdev, struct drm_file *file)
{
	struct salvo_rocket_file *rocket;
	struct salvo_client *client;
	int ret;

	rocket = kzalloc(sizeof(*rocket), GFP_KERNEL_ACCOUNT);
	if (!rocket)
		return -ENOMEM;
	ret = salvo_client_open(&sdev->drm, file);
	if (ret)
		goto err_free;
	client = file->driver_priv;

	/* These clients never learn of a failure, so they could not repeat what it cancels. */
	rocket->queue = salvo_queue_create(client, 0, DRM_SALVO_PRIORITY_NORMAL,
					   SALVO_QUEUE_KEEP_GOING);
	ret = PTR_ERR_OR_ZERO(rocket->queue);
	if (ret)
		goto err_close;

	xa_init_flags(&rocket->places, XA_FLAGS_ACCOUNT);
	mutex_init(&rocket->cache_lock);
	rocket->cache.release = release_program;
	spin_lock_init(&rocket->stats_lock);
	client->rocket = rocket;
	return 0;

err_close:
	salvo_client_close(&sdev->drm, file);
err_free:
	kfree(rocket);
	return ret;
}

void salvo_rocket_file_close(struct drm_device *drm, struct drm_file *file)
{
	struct salvo_rocket_file *rocket = to_rocket_file(file);
	struct salvo_client *client = file->driver_priv;

	salvo_queue_close(rocket->queue);
	salvo_rocket_cache_clear(&rocket->cache);
	xa_destroy(&rocket->places);
	mutex_destroy(&rocket->cache_lock);
	kfree(rocket);
	client->rocket = NULL;
	salvo_client_close(&client->sdev->drm, file);
}

void salvo_rocket_file_count_lookup(struct drm_file *file, bool hit)
{
	struct salvo_rocket_file *rocket = to_rocket_file(file);

	spin_lock(&rocket->stats_lock);
	rocket->hits += hit;
	rocket->misses += !hit;
	spin_unlock(&rocket->stats_lock);
}

/* The clients ignore errors, and any user could fill the log with them. */
void salvo_rocket_file_note_refusal(struct drm_file *file, int error,
				    const struct drm_salvo_refusal *refusal)
{
	struct salvo_rocket_file *rocket = to_rocket_file(file);
	struct salvo_client *client = file->driver_priv;

	spin_lock(&rocket->stats_lock);
	rocket->refusals++;
	rocket->last_error = -error;
	rocket->last_refusal = *refusal;
	spin_unlock(&rocket->stats_lock);

	trace_salvo_rocket_refusal(client->id, -error, refusal);
	drm_dbg(file->minor->dev, "submit refused: %d, reason %u at word %d of task %d\n", error,
		refusal->reason, refusal->word, refusal->task);
}

void salvo_rocket_file_show_fdinfo(struct seq_file *seq, struct file *filp)
{
	struct salvo_rocket_file *rocket = to_rocket_file(filp->private_data);
	const struct drm_salvo_refusal *last = &rocket->last_refusal;

	salvo_client_show_fdinfo(seq, filp);

	spin_lock(&rocket->stats_lock);
	seq_printf(seq, "salvo-cache-hits:\t%llu\n", rocket->hits);
	seq_printf(seq, "salvo-cache-misses:\t%llu\n", rocket->misses);
	seq_printf(seq, ROCKET_FDINFO_REFUSALS "%llu\n", rocket->refusals);
	if (rocket->refusals)
		seq_printf(seq, ROCKET_FDINFO_LAST_REFUSAL ROCKET_REFUSAL_FORMAT "\n",
			   rocket->last_error, last->reason, last->word, last->task, last->reg,
			   last->slot, last->access, last->value, last->size, last->limit);
	spin_unlock(&rocket->stats_lock);
}
