// SPDX-License-Identifier: GPL-2.0-only
/* What belongs to one open file. */

#include <linux/slab.h>

#include "salvo_client.h"
#include "salvo_compat.h"
#include "salvo_device.h"
#include "salvo_program.h"
#include "salvo_queue.h"

/* Count one more object, unless @limit are alive. */
bool salvo_handles_charge(struct salvo_handles *handles, unsigned int limit)
{
	return atomic_add_unless(&handles->alive, 1, limit);
}

void salvo_handles_uncharge(struct salvo_handles *handles)
{
	atomic_dec(&handles->alive);
}

/* On success the handle owns the caller's reference, and another thread may drop it at once. */
int salvo_handles_add(struct salvo_handles *handles, struct kref *object, u32 *handle)
{
	int ret = xa_alloc_cyclic(&handles->objects, handle, object, XA_LIMIT(1, INT_MAX),
				  &handles->next, GFP_KERNEL_ACCOUNT);

	return min(ret, 0);
}

struct kref *salvo_handles_get(struct salvo_handles *handles, u32 handle)
{
	struct kref *object;

	xa_lock(&handles->objects);
	object = xa_load(&handles->objects, handle);
	if (object)
		kref_get(object);
	xa_unlock(&handles->objects);
	return object;
}

int salvo_client_open(struct drm_device *drm, struct drm_file *file)
{
	struct salvo_client *client;
	int ret;

	client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	if (!client)
		return -ENOMEM;

	client->sdev = to_salvo_device(drm);
	ret = salvo_vm_init(&client->vm, client->sdev);
	if (ret) {
		kfree(client);
		return ret;
	}

	kref_init(&client->ref);
	client->id = salvo_client_id(file);
	xa_init_flags(&client->queues.objects, XA_FLAGS_ALLOC1);
	xa_init_flags(&client->programs.objects, XA_FLAGS_ALLOC1);
	mutex_init(&client->submit_lock);
	salvo_share_init(&client->share);
	drm_dev_get(drm);
	file->driver_priv = client;
	return 0;
}

static void salvo_client_release(struct kref *ref)
{
	struct salvo_client *client = container_of(ref, struct salvo_client, ref);

	salvo_vm_fini(&client->vm);
	mutex_destroy(&client->submit_lock);
	drm_dev_put(&client->sdev->drm);
	kfree(client);
}

void salvo_client_put(struct salvo_client *client)
{
	kref_put(&client->ref, salvo_client_release);
}

/* Never waits: jobs hold what they need, and those that have not started cancel themselves. */
void salvo_client_close(struct drm_device *drm, struct drm_file *file)
{
	struct salvo_client *client = file->driver_priv;
	unsigned long handle;
	struct kref *object;

	xa_for_each(&client->queues.objects, handle, object)
		salvo_queue_destroy(client, handle);
	xa_for_each(&client->programs.objects, handle, object)
		salvo_program_destroy(client, handle);

	xa_destroy(&client->queues.objects);
	xa_destroy(&client->programs.objects);
	salvo_client_put(client);
}

void salvo_client_show_fdinfo(struct seq_file *seq, struct file *filp)
{
	struct drm_printer printer = drm_seq_file_printer(seq);
	struct drm_file *file = filp->private_data;
	struct salvo_client *client = file->driver_priv;
	struct salvo_device *sdev = client->sdev;

	salvo_show_common_fdinfo(seq, filp, client->id);
	drm_printf(&printer, "drm-engine-npu:\t%lld ns\n", atomic64_read(&client->busy_ns));
	drm_printf(&printer, "drm-engine-capacity-npu:\t%u\n", sdev->core_count);
	drm_printf(&printer, "drm-curfreq-npu:\t%lu Hz\n", READ_ONCE(sdev->devfreq.running_hz));
	drm_show_memory_stats(&printer, file);
}
