// SPDX-License-Identifier: MIT
/*
 * Enough of salvo's uapi on top of rocket to run the same calls, tasks and buffers on both.
 *
 * Rocket gets its best use. Commands are written once. It can sync only whole buffers, so a job
 * lists and syncs just two stand-ins, the size of the ranges that salvo is asked to sync. The
 * results are still right, but only because the lab has no caches.
 */

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../common/uapi.h"
#include "on_rocket.h"
#include "rocket/abi.h"
#include "salvo_image.h"

#define MAX_HANDLES	256
#define MAX_TASKS	16384
#define POINTER(address) ((void *)(uintptr_t)(address))

bool on_rocket;
long system_calls;

static struct rocket_create_bo buffers[MAX_HANDLES];

/* One program at a time. */
static struct {
	struct salvo_image image;
	struct rocket_task tasks[MAX_TASKS];
	bool written;
	struct rocket_create_bo input, output;
} program;

static int kernel_ioctl(int fd, unsigned long request, void *argument)
{
	system_calls++;
	return syscall(SYS_ioctl, fd, request, argument);
}

static struct rocket_create_bo create_buffer(int fd, u32 size)
{
	struct rocket_create_bo buffer = { .size = size };

	must(kernel_ioctl(fd, ROCKET_CREATE_BO, &buffer));
	must(buffer.handle < MAX_HANDLES ? 0 : -E2BIG);
	buffers[buffer.handle] = buffer;
	return buffer;
}

static int create_program(struct drm_salvo_program_create *args)
{
	struct salvo_source source = {
		.words = POINTER(args->words),
		.relocs = POINTER(args->relocs.ptr),
		.slots = POINTER(args->slots.ptr),
		.word_count = args->word_count,
		.reloc_count = args->relocs.count,
		.slot_count = args->slots.count,
		.dispatch = DRM_SALVO_DISPATCH_STEPPED,
	};

	salvo_image_free(&program.image);
	memset(&program, 0, sizeof(program));
	must(salvo_image_build(&program.image, &source, &args->refusal));
	must(program.image.kick_count <= MAX_TASKS ? 0 : -E2BIG);
	args->program = 1;
	args->task_count = program.image.task_count;
	args->kick_count = program.image.kick_count;
	return 0;
}

static void write_commands(int fd, const struct drm_salvo_binding *bindings)
{
	const struct salvo_image *image = &program.image;
	struct rocket_create_bo commands = create_buffer(fd, image->word_count * sizeof(u64));
	u64 *words = mmap(NULL, commands.size, PROT_WRITE, MAP_SHARED, fd, commands.mmap_offset);

	salvo_image_place(image, words, commands.address);
	for (u32 slot = 0; slot < image->slot_count; slot++)
		salvo_image_bind(image, words, slot,
				 buffers[bindings[slot].handle].address + bindings[slot].offset);
	for (u32 i = 0; i < image->kick_count; i++)
		program.tasks[i] = (struct rocket_task){
			.address = commands.address + image->kicks[i].offset,
			.word_count = 2 * (image->kicks[i].amount + 1),
		};
	must(munmap(words, commands.size));
	program.output = create_buffer(fd, 1);
	program.written = true;
}

static u32 range_size(const struct drm_salvo_array *ranges)
{
	return ranges->count ? ((struct drm_salvo_range *)POINTER(ranges->ptr))->size : 0;
}

static int submit(int fd, struct drm_salvo_job *asked)
{
	u32 dirty = range_size(&asked->cleans);
	struct rocket_job job = {
		.tasks = (uintptr_t)program.tasks,
		.task_count = program.image.kick_count,
		.task_stride = sizeof(*program.tasks),
		.in_handles = (uintptr_t)&program.input.handle,
		.in_count = !!dirty,
		.out_handles = (uintptr_t)&program.output.handle,
		.out_count = 1,
	};

	if (!program.written)
		write_commands(fd, POINTER(asked->bindings.ptr));
	if (dirty && dirty != program.input.size)
		program.input = create_buffer(fd, dirty);
	if (dirty)
		must(kernel_ioctl(fd, ROCKET_FINI_BO,
				  &(struct rocket_fini_bo){ .handle = program.input.handle }));

	asked->seqno = 1;
	return kernel_ioctl(fd, ROCKET_SUBMIT,
			    &(struct rocket_submit){ (uintptr_t)&job, 1, sizeof(job), 0 });
}

static int wait_for_output(int fd, const struct drm_salvo_wait *args)
{
	struct rocket_prep_bo prep = { .handle = program.output.handle, .deadline_ns = INT64_MAX };
	u32 size = range_size(&args->invalidates);
	int ret = kernel_ioctl(fd, ROCKET_PREP_BO, &prep);

	if (size != program.output.size)
		program.output = create_buffer(fd, size);
	return min(ret, 0);
}

static int translate(int fd, unsigned long request, void *argument)
{
	struct drm_salvo_get_param *param = argument;
	struct drm_salvo_bo_create *create = argument;
	struct drm_version *version = argument;
	int ret;

	switch (request) {
	case DRM_IOCTL_SALVO_SUBMIT:
		return submit(fd, POINTER(((struct drm_salvo_submit *)argument)->jobs.ptr));
	case DRM_IOCTL_SALVO_WAIT:
		return wait_for_output(fd, argument);
	case DRM_IOCTL_SALVO_PROGRAM_CREATE:
		return create_program(argument);
	case DRM_IOCTL_SALVO_BO_CREATE:
		create->handle = create_buffer(fd, create->size).handle;
		create->mmap_offset = buffers[create->handle].mmap_offset;
		return 0;
	case DRM_IOCTL_SALVO_GET_PARAM:
		param->value = param->param == DRM_SALVO_PARAM_CORE_MASK ? 1 : UINT32_MAX;
		return 0;
	case DRM_IOCTL_SALVO_QUEUE_CREATE:
		((struct drm_salvo_queue_create *)argument)->queue = 1;
		return 0;
	case DRM_IOCTL_SALVO_BO_SYNC:
	case DRM_IOCTL_SALVO_QUEUE_DESTROY:
	case DRM_IOCTL_SALVO_PROGRAM_DESTROY:
		return 0;
	case DRM_IOCTL_VERSION:
		ret = kernel_ioctl(fd, request, argument);
		/* The caller left room for "rocket". */
		if (version->name)
			strcpy(version->name, "salvo");
		return ret;
	default:
		return kernel_ioctl(fd, request, argument);
	}
}

/* Visible, so that libdrm's calls come here too. */
__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list args;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	return on_rocket ? translate(fd, request, argument) : kernel_ioctl(fd, request, argument);
}
