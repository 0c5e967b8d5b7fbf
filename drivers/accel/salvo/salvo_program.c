// SPDX-License-Identifier: GPL-2.0-only
/* PROGRAM_CREATE: copy the client's words, validate the copy, and lay it out for the NPU. */

#include <drm/drm_print.h>
#include <linux/capability.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "salvo_array.h"
#include "salvo_client.h"
#include "salvo_drv.h"
#include "salvo_program.h"

static const char *const dispatch_names[] = {
	[DRM_SALVO_DISPATCH_LINKED] = "linked",
	[DRM_SALVO_DISPATCH_STEPPED] = "stepped",
};

static int dispatch_param = DRM_SALVO_DISPATCH_LINKED;

static int dispatch_param_set(const char *value, const struct kernel_param *param)
{
	int mode = sysfs_match_string(dispatch_names, value);

	if (mode < 0)
		return mode;
	WRITE_ONCE(dispatch_param, mode);
	return 0;
}

static int dispatch_param_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", dispatch_names[READ_ONCE(dispatch_param)]);
}

static const struct kernel_param_ops dispatch_param_ops = {
	.set = dispatch_param_set,
	.get = dispatch_param_get,
};
module_param_cb(dispatch, &dispatch_param_ops, NULL, 0644);
MODULE_PARM_DESC(dispatch, "linked (default), or stepped to give every new program a kick per task");

static bool unsafe_inline;
module_param_unsafe(unsafe_inline, bool, 0644);
MODULE_PARM_DESC(unsafe_inline, "Let CAP_SYS_RAWIO try inline dispatch, which may hang the NPU");

/* Returns the mode that a caller who asks for @wanted gets, or an error. */
static int choose_dispatch(u32 wanted)
{
	switch (wanted) {
	case DRM_SALVO_DISPATCH_LINKED:
		return READ_ONCE(dispatch_param);
	case DRM_SALVO_DISPATCH_STEPPED:
		return wanted;
	case DRM_SALVO_DISPATCH_INLINE:
		if (!READ_ONCE(unsafe_inline))
			return -EOPNOTSUPP;
		/* Not audited, because GET_PARAM only asks. */
		return ns_capable_noaudit(&init_user_ns, CAP_SYS_RAWIO) ? wanted : -EPERM;
	default:
		return -EINVAL;
	}
}

u32 salvo_dispatch_modes(void)
{
	u32 modes = 0;

	for (int mode = 0; mode <= DRM_SALVO_DISPATCH_INLINE; mode++)
		if (choose_dispatch(mode) == mode)
			modes |= BIT(mode);
	return modes;
}

static int add_copy(struct salvo_program *program)
{
	struct salvo_arbiter *arbiter = &program->client->sdev->arbiter;
	struct salvo_copy *copy;

	copy = salvo_copy_create(program->client, &program->image, program->copies[0]);
	if (IS_ERR(copy))
		return PTR_ERR(copy);

	spin_lock_irq(&arbiter->lock);
	program->copies[program->copy_count++] = copy;
	spin_unlock_irq(&arbiter->lock);
	return 0;
}

/*
 * Jobs of one queue never overlap, so most programs stay at one copy. Another is made when a job
 * for a different queue could overlap with as many jobs as there are copies.
 */
int salvo_program_add_job(struct salvo_program *program, u64 timeline)
{
	int ret = 0;

	lockdep_assert_held(&program->client->submit_lock);

	if (timeline != program->last_timeline &&
	    atomic_read(&program->jobs) >= program->copy_count &&
	    program->copy_count < program->client->sdev->core_count)
		ret = add_copy(program);
	/* In a full address space, the jobs take turns with the copies that there are. */
	if (ret && ret != -ENOSPC)
		return ret;

	program->last_timeline = timeline;
	atomic_inc(&program->jobs);
	return 0;
}

void salvo_program_remove_job(struct salvo_program *program)
{
	atomic_dec(&program->jobs);
}

bool salvo_program_has_free_copy(const struct salvo_program *program)
{
	for (unsigned int i = 0; i < program->copy_count; i++)
		if (!program->copies[i]->taken)
			return true;
	return false;
}

/* Takes the free copy that needs the least patching. There must be one. */
struct salvo_copy *salvo_program_take_copy(struct salvo_program *program, const u32 *addresses)
{
	struct salvo_copy *best = NULL;
	u32 least = U32_MAX;

	for (unsigned int i = 0; least && i < program->copy_count; i++) {
		struct salvo_copy *copy = program->copies[i];
		u32 cost = copy->taken ? U32_MAX : salvo_copy_cost(copy, addresses);

		if (cost < least) {
			least = cost;
			best = copy;
		}
	}
	salvo_copy_take(best, addresses, least);
	return best;
}

/* The job with these addresses has ended, and a later one may get its memory. */
void salvo_program_forget_addresses(struct salvo_program *program, const u32 *addresses)
{
	for (unsigned int i = 0; i < program->copy_count; i++)
		if (program->copies[i]->addresses == addresses)
			program->copies[i]->addresses = NULL;
}

static void salvo_program_release(struct kref *ref)
{
	struct salvo_program *program = container_of(ref, struct salvo_program, ref);

	while (program->copy_count)
		salvo_copy_destroy(program->copies[--program->copy_count]);
	salvo_image_free(&program->image);
	salvo_handles_uncharge(&program->client->programs);
	salvo_client_put(program->client);
	kfree(program);
}

void salvo_program_put(struct salvo_program *program)
{
	kref_put(&program->ref, salvo_program_release);
}

/* Returns a reference, or NULL. */
struct salvo_program *salvo_program_lookup(struct salvo_client *client, u32 handle)
{
	struct kref *ref = salvo_handles_get(&client->programs, handle);

	return ref ? container_of(ref, struct salvo_program, ref) : NULL;
}

static struct salvo_program *salvo_program_alloc(struct salvo_client *client)
{
	struct salvo_program *program = kzalloc(sizeof(*program), GFP_KERNEL_ACCOUNT);

	if (!program)
		return ERR_PTR(-ENOMEM);
	if (!salvo_handles_charge(&client->programs, SALVO_MAX_PROGRAMS)) {
		kfree(program);
		return ERR_PTR(-ENOSPC);
	}
	kref_init(&program->ref);
	program->client = salvo_client_get(client);
	return program;
}

/* A program with no handle, from a @source in kernel memory. Its dispatch is only a wish. */
struct salvo_program *salvo_program_create(struct salvo_client *client,
					   const struct salvo_source *source,
					   struct drm_salvo_refusal *refusal)
{
	int dispatch = choose_dispatch(source->dispatch), ret;
	struct salvo_source granted = *source;
	struct salvo_program *program;

	if (dispatch < 0)
		return ERR_PTR(dispatch);
	program = salvo_program_alloc(client);
	if (IS_ERR(program))
		return program;

	program->dispatch = dispatch;
	granted.dispatch = dispatch;
	ret = salvo_image_build(&program->image, &granted, refusal) ?: add_copy(program);
	if (ret) {
		drm_dbg(&client->sdev->drm, "program refused: %d, reason %u at word %u\n", ret,
			refusal->reason, refusal->word);
		salvo_program_put(program);
		return ERR_PTR(ret);
	}

	salvo_image_drop_words(&program->image);
	program->timeout_jiffies = nsecs_to_jiffies(program->image.timeout_ns) + 1;
	return program;
}

/* Each array is read from the client once. Everything after this sees only the copies. */
static struct salvo_program *create_from_user(struct salvo_client *client,
					      struct drm_salvo_program_create *args)
{
	const struct drm_salvo_array words = { args->words, args->word_count, sizeof(u64) };
	struct salvo_source source = {
		.word_count = args->word_count,
		.reloc_count = args->relocs.count,
		.slot_count = args->slots.count,
		.dispatch = args->dispatch,
	};
	struct salvo_program *program;
	int ret;

	ret = salvo_source_check_counts(&source, &args->refusal);
	if (ret)
		return ERR_PTR(ret);

	source.slots = salvo_array_copy(&args->slots, sizeof(*source.slots));
	if (IS_ERR(source.slots))
		return ERR_CAST(source.slots);

	source.relocs = salvo_array_copy(&args->relocs, sizeof(*source.relocs));
	if (IS_ERR(source.relocs)) {
		program = ERR_CAST(source.relocs);
		goto out_slots;
	}

	source.words = salvo_array_copy(&words, sizeof(*source.words));
	if (IS_ERR(source.words)) {
		program = ERR_CAST(source.words);
		goto out_relocs;
	}

	program = salvo_program_create(client, &source, &args->refusal);

	kvfree(source.words);
out_relocs:
	kvfree(source.relocs);
out_slots:
	kvfree(source.slots);
	return program;
}

int salvo_ioctl_program_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_program_create *args = data;
	struct salvo_client *client = file->driver_priv;
	struct salvo_program *program;
	int ret;

	memset(&args->refusal, 0, sizeof(args->refusal));
	if (args->flags || args->pad)
		return -EINVAL;
	ret = choose_dispatch(args->dispatch);
	if (ret < 0)
		return ret;

	program = create_from_user(client, args);
	if (IS_ERR(program))
		return PTR_ERR(program);

	args->dispatch_used = program->dispatch;
	args->task_count = program->image.task_count;
	args->kick_count = program->image.kick_count;
	args->timeout_ns = program->image.timeout_ns;
	ret = salvo_handles_add(&client->programs, &program->ref, &args->program);
	if (ret)
		salvo_program_put(program);
	return ret;
}

int salvo_program_destroy(struct salvo_client *client, u32 handle)
{
	struct kref *ref = xa_erase(&client->programs.objects, handle);

	if (!ref)
		return -ENOENT;
	kref_put(ref, salvo_program_release);
	return 0;
}

int salvo_ioctl_program_destroy(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_program_destroy *args = data;

	return args->pad ? -EINVAL : salvo_program_destroy(file->driver_priv, args->program);
}
