// SPDX-License-Identifier: MIT
/* Programs, through the driver's own validator and linker. */
#include <string.h>

#include "sim.h"

u32 dispatch_modes(void)
{
	return BIT(DRM_SALVO_DISPATCH_STEPPED) |
	       (sim.shared->stepped ? 0 : BIT(DRM_SALVO_DISPATCH_LINKED)) |
	       (sim.shared->unsafe_inline ? BIT(DRM_SALVO_DISPATCH_INLINE) : 0);
}

void program_put(struct program *program)
{
	if (!program || --program->refs)
		return;
	program->client->program_count--;
	client_unmap(program->client, &program->extent);
	salvo_image_free(&program->image);
	free(program->copies);
	free(program);
}

static int pack(const struct drm_salvo_array *array, size_t size, void **packed)
{
	int error = array_check(array, size, UINT32_MAX);

	if (error)
		return error;
	*packed = calloc(array->count + 1, size);
	if (!*packed)
		return -ENOMEM;
	for (u32 i = 0; i < array->count; i++)
		memcpy((u8 *)*packed + i * size, array_at(array, i), size);
	return 0;
}

static int map_copies(struct program *program)
{
	program->extent.size = NPU_CORES * ALIGN(program->image.word_count * sizeof(u64),
						 MMU_PAGE_SIZE);
	program->copies = calloc(1, program->extent.size);
	if (!program->copies)
		return -ENOMEM;
	return client_map(program->client, &program->extent, program->copies, MACHINE_READ);
}

int program_build(struct client *client, const struct salvo_source *source,
		  struct drm_salvo_refusal *refusal, struct program **built)
{
	struct program *program = calloc(1, sizeof(*program));
	int error;

	if (!program)
		return -ENOMEM;
	program->refs = 1;
	program->client = client;
	program->dispatch = source->dispatch;
	client->program_count++;
	error = salvo_image_build(&program->image, source, refusal) ?: map_copies(program);
	if (error)
		program_put(program);
	else
		*built = program;
	return error;
}

static int build_from_client(struct client *client, struct drm_salvo_program_create *args,
			     struct program **program)
{
	const struct drm_salvo_array user_words = { args->words, args->word_count, sizeof(u64) };
	struct salvo_source source = {
		.word_count = args->word_count,
		.reloc_count = args->relocs.count,
		.slot_count = args->slots.count,
		.dispatch = dispatch_modes() & BIT(args->dispatch) ? args->dispatch :
								     DRM_SALVO_DISPATCH_STEPPED,
	};
	void *words = NULL, *relocs = NULL, *slots = NULL;
	int error = salvo_source_check_counts(&source, &args->refusal);

	error = error ?: pack(&user_words, sizeof(*source.words), &words);
	error = error ?: pack(&args->relocs, sizeof(*source.relocs), &relocs);
	error = error ?: pack(&args->slots, sizeof(*source.slots), &slots);
	source.words = words;
	source.relocs = relocs;
	source.slots = slots;
	error = error ?: program_build(client, &source, &args->refusal, program);
	free(words);
	free(relocs);
	free(slots);
	return error;
}

int program_create(struct client *client, void *argument)
{
	struct drm_salvo_program_create *args = argument;
	struct program *program = NULL;
	int error;

	args->refusal = (struct drm_salvo_refusal){};
	if (args->flags || args->pad || args->dispatch > DRM_SALVO_DISPATCH_INLINE)
		return -EINVAL;
	if (args->dispatch == DRM_SALVO_DISPATCH_INLINE && !sim.shared->unsafe_inline)
		return -EOPNOTSUPP;
	if (client->program_count == SALVO_MAX_PROGRAMS)
		return -ENOSPC;
	error = build_from_client(client, args, &program);
	error = error ?: table_add(&client->programs, program, &args->program);
	if (error) {
		program_put(program);
		return error;
	}
	args->dispatch_used = program->dispatch;
	args->task_count = program->image.task_count;
	args->kick_count = program->image.kick_count;
	args->timeout_ns = program->image.timeout_ns;
	return 0;
}

int program_destroy(struct client *client, void *argument)
{
	const struct drm_salvo_program_destroy *args = argument;
	struct program *program;

	if (args->pad)
		return -EINVAL;
	program = table_remove(&client->programs, args->program);
	if (!program)
		return -ENOENT;
	program_put(program);
	return 0;
}

u32 program_iova(const struct program *program, unsigned int core)
{
	return program->extent.iova + program->extent.size / NPU_CORES * core;
}

void program_bind(const struct job *job, unsigned int core)
{
	struct program *program = job->program;
	u32 iova = program_iova(program, core);
	u64 *copy = (u64 *)(program->copies + (iova - program->extent.iova));

	if (program->bound[core] == job)
		return;
	program->bound[core] = job;
	if (!(program->placed & BIT(core)))
		salvo_image_place(&program->image, copy, iova);
	program->placed |= BIT(core);
	for (u32 slot = 0; slot < job->bindings.count; slot++)
		salvo_image_bind(&program->image, copy, slot, job->bindings.items[slot].iova);
}

void program_unbind(const struct job *job)
{
	for (unsigned int core = 0; core < NPU_CORES; core++)
		if (job->program->bound[core] == job)
			job->program->bound[core] = NULL;
}
