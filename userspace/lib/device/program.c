// SPDX-License-Identifier: MIT
/* Command lists, and the programs that the driver makes of them. */
#include <stdio.h>
#include <stdlib.h>

#include "device.h"
#include "refusal.h"
#include "salvo_regs.h"

_Static_assert(SALVO_READ == DRM_SALVO_ACCESS_READ && SALVO_WRITE == DRM_SALVO_ACCESS_WRITE,
	       "access bits are passed on as they are");

/* A list has no device to ask. This only stops one that runs far past any driver's limit. */
#define LIST_MAX_WORDS	(1U << 25)

struct salvo_commands {
	DECLARE_ARRAY(u64, words);
	DECLARE_ARRAY(struct drm_salvo_reloc, relocs);
	DECLARE_ARRAY(struct drm_salvo_slot, slots);
	/* The errno of the first append that failed. */
	int error;
};

struct salvo_commands *salvo_commands_create(void)
{
	return zalloc(sizeof(struct salvo_commands));
}

void salvo_commands_destroy(struct salvo_commands *commands)
{
	if (!commands)
		return;
	free(commands->words.items);
	free(commands->relocs.items);
	free(commands->slots.items);
	free(commands);
}

uint32_t salvo_commands_slot(struct salvo_commands *commands, uint64_t size, uint32_t access)
{
	struct drm_salvo_slot slot = { .size = size, .access = access };
	u32 index = commands ? commands->slots.count : 0;

	if (commands && !commands->error && !array_append(&commands->slots, slot))
		commands->error = ENOMEM;
	return index;
}

void salvo_commands_word(struct salvo_commands *commands, uint64_t word)
{
	if (!commands)
		return;
	if (commands->words.count == LIST_MAX_WORDS)
		commands->error = E2BIG;
	if (!commands->error && !array_append(&commands->words, word))
		commands->error = ENOMEM;
}

void salvo_commands_write(struct salvo_commands *commands, enum salvo_block block, uint16_t reg,
			  uint32_t value)
{
	salvo_commands_word(commands, FIELD_PREP(NPU_WORD_TARGET, block) |
			    FIELD_PREP(NPU_WORD_VALUE, value) | FIELD_PREP(NPU_WORD_REG, reg));
}

void salvo_commands_address(struct salvo_commands *commands, enum salvo_block block, uint16_t reg,
			    uint32_t slot, uint32_t offset)
{
	struct drm_salvo_reloc reloc = { .slot = slot };

	if (!commands)
		return;
	reloc.word = commands->words.count;
	if (!commands->error && !array_append(&commands->relocs, reloc))
		commands->error = ENOMEM;
	salvo_commands_write(commands, block, reg, offset);
}

void salvo_commands_wait(struct salvo_commands *commands)
{
	salvo_commands_word(commands, DRM_SALVO_WAIT_WORD);
}

void salvo_commands_strand(struct salvo_commands *commands)
{
	salvo_commands_word(commands, DRM_SALVO_STRAND_WORD);
}

void salvo_commands_barrier(struct salvo_commands *commands)
{
	salvo_commands_word(commands, DRM_SALVO_BARRIER_WORD);
}

void salvo_commands_cut(struct salvo_commands *commands)
{
	salvo_commands_word(commands, DRM_SALVO_CUT_WORD);
}

/*
 * For a driver that knows no markers. Strands may always run in written order, and stepping ends
 * the kick wherever a cut would. Padding takes each marker's place, so words keep their indices.
 */
static u64 *without_markers(const struct salvo_commands *commands, enum salvo_dispatch *dispatch)
{
	u64 *words = zalloc(commands->words.count * sizeof(*words));

	for (size_t i = 0; words && i < commands->words.count; i++) {
		u64 word = commands->words.items[i];

		if (word == DRM_SALVO_CUT_WORD)
			*dispatch = SALVO_DISPATCH_STEPPED;
		else if (word != DRM_SALVO_STRAND_WORD && word != DRM_SALVO_BARRIER_WORD)
			words[i] = word;
	}
	return words;
}

static void explain_failure(const struct drm_salvo_program_create *args)
{
	bool is_inline = args->dispatch == DRM_SALVO_DISPATCH_INLINE;
	char text[ERROR_SIZE];
	int code = errno;

	if (args->refusal.reason) {
		salvo_refusal_format(&args->refusal, text, sizeof(text));
		error_set(code, "%s", text);
	} else if (is_inline && code == EOPNOTSUPP) {
		error_set(code, "inline dispatch needs the module parameter unsafe_inline");
	} else if (is_inline && code == EPERM) {
		error_set(code, "inline dispatch needs CAP_SYS_RAWIO");
	} else if (code == ENOSPC) {
		error_set(code, "this handle has no room for another program");
	} else {
		error_set_errno("cannot create a program");
	}
}

static struct salvo_program *create_from(struct salvo_device *device,
					 const struct salvo_commands *commands, const u64 *words,
					 enum salvo_dispatch dispatch)
{
	struct drm_salvo_program_create args = {
		.words = (uintptr_t)words,
		.word_count = commands->words.count,
		.dispatch = dispatch - SALVO_DISPATCH_LINKED,
		.relocs = DRM_ARRAY(commands->relocs.items, commands->relocs.count),
		.slots = DRM_ARRAY(commands->slots.items, commands->slots.count),
	};
	struct salvo_program *program;

	program = zalloc(sizeof(*program));
	if (!program)
		return NULL;
	if (device_ioctl(device, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args)) {
		explain_failure(&args);
		free(program);
		return NULL;
	}
	program->refs = 1;
	program->device = hold(device);
	program->handle = args.program;
	program->info = (struct salvo_program_info){
		.dispatch = args.dispatch_used + SALVO_DISPATCH_LINKED,
		.tasks = args.task_count,
		.kicks = args.kick_count,
		.slots = commands->slots.count,
		.timeout_ns = args.timeout_ns,
	};
	return program;
}

struct salvo_program *program_create(struct salvo_device *device,
				     const struct salvo_commands *commands,
				     enum salvo_dispatch dispatch)
{
	struct salvo_program *program;
	u64 *words;

	if (commands->error == E2BIG)
		return fail_null(E2BIG, "the program has more than %llu words",
				 (unsigned long long)device->limits.words);
	if (commands->error)
		return fail_null(commands->error, "out of memory");
	if (device->features & DRM_SALVO_FEATURE_STRANDS)
		return create_from(device, commands, commands->words.items, dispatch);
	words = without_markers(commands, &dispatch);
	program = words ? create_from(device, commands, words, dispatch) : NULL;
	free(words);
	return program;
}

struct salvo_program *salvo_program_create(struct salvo_device *device,
					   const struct salvo_commands *commands)
{
	enum salvo_dispatch dispatch;

	if (missing(device) || missing(commands) ||
	    salvo_device_get_dispatch(device, &dispatch, NULL))
		return NULL;
	return program_create(device, commands, dispatch);
}

void salvo_program_destroy(struct salvo_program *program)
{
	if (!release(program))
		return;
	device_free_ioctl(program->device, DRM_IOCTL_SALVO_PROGRAM_DESTROY,
			  &(struct drm_salvo_program_destroy){ .program = program->handle });
	salvo_device_close(program->device);
	free(program);
}

const struct salvo_program_info *salvo_program_get_info(const struct salvo_program *program)
{
	return missing(program) ? NULL : &program->info;
}
