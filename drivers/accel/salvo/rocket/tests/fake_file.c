// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fake_file.h"

#include "../../salvo_regs.h"

static int read_memory(void *file __maybe_unused, void *to, u64 from, size_t size)
{
	if (from < FAKE_FIRST_POINTER)
		return -EFAULT;
	memcpy(to, (const void *)(uintptr_t)from, size);
	return 0;
}

static bool find_handle(void *opaque, u32 handle, struct salvo_rocket_buffer *found)
{
	struct fake_file *file = opaque;
	struct fake_buffer *buffer;

	if (!handle || handle > file->buffer_count)
		return false;
	buffer = &file->buffers[handle - 1];
	buffer->references++;
	*found = (struct salvo_rocket_buffer){ buffer, handle, buffer->address, buffer->size };
	return true;
}

static bool find_address(void *opaque, u32 address, struct salvo_rocket_buffer *found)
{
	struct fake_file *file = opaque;

	for (u32 i = 0; i < file->buffer_count; i++)
		if (address - file->buffers[i].address < file->buffers[i].size)
			return find_handle(file, i + 1, found);
	return false;
}

static void copy_bytes(void *owner, u32 offset, void *to, size_t size)
{
	const struct fake_buffer *buffer = owner;

	if (buffer->data)
		memcpy(to, (const u8 *)buffer->data + offset, size);
	else
		memset(to, 0, size);
}

static void release(void *owner)
{
	((struct fake_buffer *)owner)->references--;
}

const struct salvo_rocket_host fake_host = {
	.read = read_memory,
	.find_handle = find_handle,
	.find_address = find_address,
	.copy = copy_bytes,
	.release = release,
};

void fake_place(const struct salvo_source *source, const u32 *addresses, u64 *words)
{
	memcpy(words, source->words, source->word_count * sizeof(*words));
	for (u32 i = 0; i < source->reloc_count; i++) {
		const struct drm_salvo_reloc *reloc = &source->relocs[i];
		u32 value;

		if (reloc->word >= source->word_count || reloc->slot >= source->slot_count)
			continue;
		value = FIELD_GET(NPU_WORD_VALUE, words[reloc->word]) + addresses[reloc->slot];
		words[reloc->word] &= ~NPU_WORD_VALUE;
		words[reloc->word] |= FIELD_PREP(NPU_WORD_VALUE, (u64)value);
	}
}

bool fake_file_is_idle(const struct fake_file *file)
{
	for (u32 i = 0; i < file->buffer_count; i++)
		if (file->buffers[i].references)
			return false;
	return true;
}
