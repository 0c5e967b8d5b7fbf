// SPDX-License-Identifier: GPL-2.0-only
/* PROGRAM_CREATE: copy the client's words, validate the copy, and lay it out for each core. */

#include <drm/drm_print.h>
#include <linux/capability.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/vmalloc.h>

#include "salvo_array.h"
#include "salvo_bo.h"
#include "salvo_client.h"
#include "salvo_drv.h"
#include "salvo_program.h"

#define COPY_ALIGN 64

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

/* Each array is read from the client once. Everything after this sees only the copies. */
static int build_image(struct salvo_program *program, struct drm_salvo_program_create *args)
{
	const struct drm_salvo_array words = { args->words, args->word_count, sizeof(u64) };
	struct salvo_source source = {
		.word_count = args->word_count,
		.reloc_count = args->relocs.count,
		.slot_count = args->slots.count,
		.dispatch = program->dispatch,
	};
	int ret;

	ret = salvo_source_check_counts(&source, &args->refusal);
	if (ret)
		return ret;

	source.slots = salvo_array_copy(&args->slots, sizeof(*source.slots));
	if (IS_ERR(source.slots))
		return PTR_ERR(source.slots);

	source.relocs = salvo_array_copy(&args->relocs, sizeof(*source.relocs));
	ret = PTR_ERR_OR_ZERO(source.relocs);
	if (ret)
		goto out_slots;

	source.words = salvo_array_copy(&words, sizeof(*source.words));
	ret = PTR_ERR_OR_ZERO(source.words);
	if (ret)
		goto out_relocs;

	ret = salvo_image_build(&program->image, &source, &args->refusal);

	kvfree(source.words);
out_relocs:
	kvfree(source.relocs);
out_slots:
	kvfree(source.slots);
	return ret;
}

static int place_copies(struct salvo_program *program)
{
	struct salvo_image *image = &program->image;
	unsigned int count = program->client->sdev->core_count;
	size_t stride = ALIGN(image->word_count * sizeof(u64), COPY_ALIGN);
	/* The PC may prefetch past the last task, so a zeroed page follows. */
	size_t size = PAGE_ALIGN(count * stride) + PAGE_SIZE;
	struct salvo_mapping *memory;
	void *view;
	u32 *bound;

	memory = salvo_mapping_create_private(program->client, size);
	if (IS_ERR(memory))
		return PTR_ERR(memory);
	program->memory = memory;

	/* Write-combined, so that patching an address needs no cache maintenance. */
	view = vmap(memory->bo->shmem.pages, size >> PAGE_SHIFT, VM_MAP,
		    pgprot_writecombine(PAGE_KERNEL));
	bound = kcalloc(count * image->slot_count, sizeof(*bound), GFP_KERNEL_ACCOUNT);
	program->copies[0] = (struct salvo_copy){ .words = view, .bound = bound };
	if (!view || !bound)
		return -ENOMEM;

	for (unsigned int i = 0; i < count; i++) {
		struct salvo_copy *copy = &program->copies[i];

		copy->words = view + i * stride;
		copy->address = memory->node.start + i * stride;
		copy->bound = bound + i * image->slot_count;
		salvo_image_place(image, copy->words, copy->address);
		cond_resched();
	}
	salvo_image_drop_words(image);
	return 0;
}

/* Costs only the relocations of the slots that moved since this core last ran the program. */
void salvo_program_bind(struct salvo_program *program, struct salvo_core *core,
			const u32 *addresses)
{
	struct salvo_copy *copy = salvo_program_copy(program, core);

	for (u32 slot = 0; slot < program->image.slot_count; slot++) {
		if (copy->bound[slot] == addresses[slot])
			continue;
		salvo_image_bind(&program->image, copy->words, slot, addresses[slot]);
		copy->bound[slot] = addresses[slot];
	}
}

static void salvo_program_release(struct kref *ref)
{
	struct salvo_program *program = container_of(ref, struct salvo_program, ref);

	kfree(program->copies[0].bound);
	vunmap(program->copies[0].words);
	if (program->memory)
		salvo_mapping_put(program->memory);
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

int salvo_ioctl_program_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_salvo_program_create *args = data;
	struct salvo_client *client = file->driver_priv;
	struct salvo_program *program;
	int dispatch, ret;

	memset(&args->refusal, 0, sizeof(args->refusal));
	if (args->flags || args->pad)
		return -EINVAL;
	dispatch = choose_dispatch(args->dispatch);
	if (dispatch < 0)
		return dispatch;

	program = salvo_program_alloc(client);
	if (IS_ERR(program))
		return PTR_ERR(program);
	program->dispatch = dispatch;

	ret = build_image(program, args) ?: place_copies(program);
	if (ret)
		goto err_put;

	program->timeout_jiffies = nsecs_to_jiffies(program->image.timeout_ns) + 1;
	args->dispatch_used = dispatch;
	args->task_count = program->image.task_count;
	args->kick_count = program->image.kick_count;
	args->timeout_ns = program->image.timeout_ns;
	ret = salvo_handles_add(&client->programs, &program->ref, &args->program);
	if (ret)
		goto err_put;
	return 0;

err_put:
	drm_dbg(drm, "program refused: %d, reason %u at word %u\n", ret, args->refusal.reason,
		args->refusal.word);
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
