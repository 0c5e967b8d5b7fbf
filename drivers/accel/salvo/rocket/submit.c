// SPDX-License-Identifier: GPL-2.0-only
/* rocket's SUBMIT: translate it, find or validate its program, and queue that as one job. */

#include <linux/moduleparam.h>

#include "buffer.h"
#include "file.h"
#include "salvo_bo.h"
#include "salvo_job.h"
#include "salvo_program.h"
#include "salvo_submit.h"
#include "submit.h"

/* libsalvo tries a chain before it trusts one. These clients do not, so the owner has to. */
static bool rocket_linked;
module_param(rocket_linked, bool, 0644);
MODULE_PARM_DESC(rocket_linked, "Chain the tasks of rocket's programs, unless dispatch=stepped");

static enum drm_salvo_dispatch choose_dispatch(void)
{
	if (READ_ONCE(rocket_linked) && salvo_dispatch_modes() & BIT(DRM_SALVO_DISPATCH_LINKED))
		return DRM_SALVO_DISPATCH_LINKED;
	return DRM_SALVO_DISPATCH_STEPPED;
}

/* With one queue it never gets a second copy. The kernel also keeps the words to make that from. */
static size_t bytes_of(const struct salvo_program *program)
{
	return 2 * sizeof(u64) * program->image.word_count;
}

/* Returns a reference. */
static struct salvo_program *find_program(struct drm_file *file, const struct salvo_source *source,
					  struct drm_salvo_refusal *refusal)
{
	struct salvo_rocket_file *rocket = to_rocket_file(file);
	struct salvo_program *program;

	if (mutex_lock_interruptible(&rocket->cache_lock))
		return ERR_PTR(-ERESTARTSYS);

	program = salvo_rocket_cache_find(&rocket->cache, source);
	salvo_rocket_file_count_lookup(file, program);
	if (program) {
		salvo_program_get(program);
	} else {
		program = salvo_program_create(file->driver_priv, source, refusal);
		if (!IS_ERR(program))
			salvo_rocket_cache_add(&rocket->cache, source, salvo_program_get(program),
					       bytes_of(program));
	}
	mutex_unlock(&rocket->cache_lock);
	return program;
}

/* An output gets a write fence even if no task writes it: that is how a client waits for a job. */
static int queue_job(struct drm_file *file, const struct salvo_translation *translation,
		     struct salvo_program *program)
{
	struct salvo_use *uses = salvo_client_alloc(translation->uses.count, sizeof(*uses));
	u32 count = 0;
	int ret;

	if (!uses)
		return -ENOMEM;
	for (u32 i = 0; i < translation->uses.count; i++) {
		const struct salvo_rocket_use *use = &translation->uses.items[i];
		struct salvo_mapping *mapping = use->buffer.owner;
		bool writes = use->output_of != DRM_SALVO_NONE;

		if (writes)
			set_bit(ROCKET_BO_OUTPUT, &mapping->bo->rocket_flags);
		if (use->fenced)
			uses[count++] = (struct salvo_use){
				.mapping = mapping, .writes = writes, .waits = true
			};
	}

	ret = salvo_submit_job(to_rocket_file(file)->queue, program, translation->addresses.items,
			       uses, count);
	salvo_client_free(uses);
	return ret;
}

static int run(struct drm_file *file, struct salvo_translation *translation,
	       struct drm_salvo_refusal *refusal)
{
	struct salvo_program *program;
	int ret;

	translation->source.dispatch = choose_dispatch();
	program = find_program(file, &translation->source, refusal);
	if (IS_ERR(program))
		return salvo_rocket_restate(translation, PTR_ERR(program), refusal);

	ret = queue_job(file, translation, program);
	salvo_program_put(program);
	return ret;
}

int salvo_rocket_submit(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct rocket_submit *args = data;
	struct salvo_translation translation;
	struct drm_salvo_refusal refusal;
	int ret;

	if (!args->job_count)
		return 0;

	ret = salvo_rocket_translate(&translation, &salvo_rocket_host, file, args, &refusal) ?:
	      run(file, &translation, &refusal);
	salvo_translation_free(&translation);

	/* Nothing is queued yet. A restart spares a client that does not retry after a signal. */
	if (ret == -EINTR || ret == -ERESTARTSYS)
		return -ERESTARTNOINTR;
	if (ret)
		salvo_rocket_file_note_refusal(file, ret, &refusal);
	return ret;
}
