// SPDX-License-Identifier: MIT
#include "case_program.h"

#include "tools/common/command.h"
#include "tools/trace/words.h"
#include "image/task.h"

/* The widest gap between two tasks that is kept as padding. */
#define MAX_GAP_WORDS	4096

struct converter {
	struct case_program *program;
	const struct npu_case *memory;
	const char *path;
};

static int out_of_memory(const struct converter *converter)
{
	return fail("%s: out of memory", converter->path);
}

/* Returns the slot of @buffer, made on first use, or -1 without memory. */
static long slot_for(const struct converter *converter, const struct case_buffer *buffer)
{
	struct drm_salvo_slot slot = {
		.size = buffer->size,
		.access = DRM_SALVO_ACCESS_READ | DRM_SALVO_ACCESS_WRITE,
	};
	struct case_program *program = converter->program;
	size_t index = buffer - converter->memory->buffers.items;

	for (size_t i = 0; i < program->buffers.count; i++)
		if (program->buffers.items[i] == index)
			return i;
	if (!array_append(&program->buffers, index) || !array_append(&program->slots, slot))
		return -1;
	return program->slots.count - 1;
}

/* An address outside every buffer stays as it is, and is refused only if a task uses it. */
static int add_word(const struct converter *converter, u64 word)
{
	struct case_program *program = converter->program;
	u32 address = FIELD_GET(NPU_WORD_VALUE, word);
	const struct case_buffer *buffer = NULL;

	if (program->words.count == SALVO_MAX_WORDS)
		return fail("%s: more than %u words", converter->path, SALVO_MAX_WORDS);
	if (salvo_word_kind(word) == SALVO_REG_ADDRESS)
		buffer = case_buffer_at(converter->memory, address, 1);

	if (buffer) {
		long slot = slot_for(converter, buffer);
		struct drm_salvo_reloc reloc = { .word = program->words.count, .slot = slot };

		if (slot < 0 || !array_append(&program->relocs, reloc))
			return out_of_memory(converter);
		word -= FIELD_PREP(NPU_WORD_VALUE, buffer->iova);
	}
	return array_append(&program->words, word) ? STATUS_OK : out_of_memory(converter);
}

static int pad_to(const struct converter *converter, size_t index)
{
	size_t count = converter->program->words.count;
	int status = STATUS_OK;

	for (; !status && count < index && index - count <= MAX_GAP_WORDS; count++)
		status = add_word(converter, 0);
	return status;
}

static u64 word_at(const struct case_buffer *buffer, size_t index)
{
	u64 word = 0;

	if (index < buffer->file.size / sizeof(word))
		memcpy(&word, buffer->file.data + index * sizeof(word), sizeof(word));
	return word;
}

/* Add the task at @fetch, and replace @fetch by what its link says. */
static int add_task(const struct converter *converter, struct link *fetch, unsigned int line)
{
	u64 count = fetch->count;
	const struct case_buffer *buffer =
		case_buffer_at(converter->memory, fetch->address, count * sizeof(u64));
	struct link next = { 0 };
	bool linked = false;
	size_t first;
	int status;

	if (!buffer || !IS_ALIGNED(fetch->address, ATOM_BYTES))
		return fail("%s: line %u: no buffer holds an aligned task of %u words at %#x",
			    converter->path, line, fetch->count, fetch->address);
	first = (fetch->address - buffer->iova) / sizeof(u64);

	/* The PC fetches pairs. A word that only fills up the last pair is not this task's. */
	count = ALIGN(count, 2);
	if (salvo_word_is(word_at(buffer, first + count - 2), NPU_TARGET_ENABLE,
			  PC_OPERATION_ENABLE))
		count--;

	status = pad_to(converter, first);
	for (size_t i = first; !status && i < first + count; i++) {
		u64 word = word_at(buffer, i);

		link_take_word(&next, word);
		linked |= word_writes_pc(word, PC_BASE_ADDRESS);
		status = add_word(converter, word);
	}
	*fetch = linked ? next : (struct link){ 0 };
	return status;
}

static int add_kick(const struct converter *converter, const struct case_kick *kick)
{
	struct link fetch = { kick->regcmd, kick->count };
	int status = STATUS_OK;

	for (u32 task = 0; !status && task < kick->tasks; task++) {
		if (!fetch.count)
			return fail("%s: line %u: the links end after %u of the kick's %u tasks",
				    converter->path, kick->line, task, kick->tasks);
		status = add_task(converter, &fetch, kick->line);
	}
	return status;
}

int case_program_from_case(struct case_program *program, const struct npu_case *loaded,
			   const char *path)
{
	struct converter converter = { program, loaded, path };
	int status = STATUS_OK;

	*program = (struct case_program){ 0 };
	for (size_t i = 0; !status && i < loaded->kicks.count; i++)
		status = add_kick(&converter, &loaded->kicks.items[i]);
	return status;
}

static int add_range(const struct converter *converter, const struct hexdump *dump, size_t first,
		     size_t count)
{
	int status = pad_to(converter, first);

	for (size_t i = first; !status && i < first + count; i++)
		status = add_word(converter, dump->words.items[i]);
	return status;
}

int case_program_from_hexdump(struct case_program *program, const struct hexdump *dump,
			      const char *path)
{
	/* One slot cannot span all 4 GiB. */
	struct case_buffer halves[] = {
		{ .iova = 0, .size = BIT(31) },
		{ .iova = BIT(31), .size = BIT(31) },
	};
	struct npu_case memory = { .buffers = { .items = halves, .count = ARRAY_SIZE(halves) } };
	struct converter converter = { program, &memory, path };
	int status = STATUS_OK;

	*program = (struct case_program){ 0 };
	if (!dump->tasks.count)
		return add_range(&converter, dump, 0, dump->words.count);
	for (size_t i = 0; !status && i < dump->tasks.count; i++)
		status = add_range(&converter, dump, dump->tasks.items[i].first,
				   dump->tasks.items[i].count);
	return status;
}

void case_program_free(struct case_program *program)
{
	free(program->words.items);
	free(program->relocs.items);
	free(program->slots.items);
	free(program->buffers.items);
}
