// SPDX-License-Identifier: GPL-2.0-only OR MIT
/**
 * DOC: Translating
 *
 * rocket runs a file's jobs in order, so the jobs of one SUBMIT can be one program. Each task's
 * words are copied once, out of the buffer that holds them. An address that falls in one of the
 * file's buffers becomes an offset with a relocation, and that buffer a slot. Any other address
 * stays as it is, and the validator refuses it if the task uses it.
 *
 * The translator answers for which buffers a job may write. All else is the validator's.
 */
#include "translate.h"

#include "../image/rules.h"

#define FIRST_ROOM_BYTES	2048
#define COMMAND_ALIGN		16
#define HANDLES_AT_ONCE		16

struct translator {
	struct salvo_translation *out;
	void *file;
	struct drm_salvo_refusal *refusal;
	u32 job;
	u32 handles;
	u32 copied_words;
};

/* Returns @items, their larger copy, or NULL. A failure ends the translation. */
static void *with_room(void *items, u32 count, u32 *room, u32 wanted, size_t size)
{
	void *larger;

	if (wanted <= *room)
		return items;
	*room = max_t(u32, max(wanted, 2 * *room), FIRST_ROOM_BYTES / size);
	larger = salvo_client_alloc(*room, size);
	if (larger && count)
		memcpy(larger, items, count * size);
	if (larger)
		salvo_client_free(items);
	return larger;
}

#define reserve(list, extra) ({								\
	__auto_type list_ = (list);							\
	void *items_ = with_room(list_->items, list_->count, &list_->room,		\
				 list_->count + (extra), sizeof(*list_->items));	\
											\
	list_->items = items_ ?: list_->items;						\
	items_ ? 0 : -ENOMEM;								\
})

static int refuse(const struct translator *translator, enum drm_salvo_reason reason, u64 value,
		  u64 limit)
{
	salvo_refuse(translator->refusal, reason, value, limit);
	return -EINVAL;
}

/* The first use whose buffer ends after @address, or the count of uses. */
static u32 use_index(const struct salvo_translation *out, u32 address)
{
	u32 low = 0, high = out->uses.count;

	while (low < high) {
		u32 middle = (low + high) / 2;
		const struct salvo_rocket_buffer *buffer = &out->uses.items[middle].buffer;

		if ((u64)buffer->address + buffer->size > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct salvo_rocket_use *known_use(const struct salvo_translation *out, u32 address)
{
	u32 index = use_index(out, address);

	if (index == out->uses.count || out->uses.items[index].buffer.address > address)
		return NULL;
	return &out->uses.items[index];
}

/* Takes over the reference to @buffer. *@use lasts until the next buffer is added. */
static int add_buffer(struct translator *translator, const struct salvo_rocket_buffer *buffer,
		      struct salvo_rocket_use **use)
{
	struct salvo_translation *out = translator->out;
	u32 index;
	int ret = 0;

	*use = known_use(out, buffer->address);
	if (!*use && out->uses.count == ROCKET_MAX_BUFFERS)
		ret = refuse(translator, DRM_SALVO_REASON_TOO_MANY_SLOTS, ROCKET_MAX_BUFFERS + 1,
			     ROCKET_MAX_BUFFERS);
	else if (!*use)
		ret = reserve(&out->uses, 1);
	if (*use || ret) {
		out->host->release(buffer->owner);
		return ret;
	}

	index = use_index(out, buffer->address);
	*use = &out->uses.items[index];
	memmove(*use + 1, *use, (out->uses.count++ - index) * sizeof(**use));
	**use = (struct salvo_rocket_use){
		.buffer = *buffer,
		.output_of = DRM_SALVO_NONE,
		.slot = DRM_SALVO_NONE,
		.read_only_slot = DRM_SALVO_NONE,
	};
	return 0;
}

/* Leaves *@use NULL if @address is in none of the file's buffers. */
static int find_use(struct translator *translator, u32 address, struct salvo_rocket_use **use)
{
	struct salvo_rocket_buffer buffer;

	*use = known_use(translator->out, address);
	if (*use || !translator->out->host->find_address(translator->file, address, &buffer))
		return 0;
	return add_buffer(translator, &buffer, use);
}

static int list_handle(struct translator *translator, u32 handle, bool output)
{
	struct salvo_rocket_buffer buffer;
	struct salvo_rocket_use *use;
	int ret;

	if (!translator->out->host->find_handle(translator->file, handle, &buffer)) {
		translator->refusal->slot = handle;
		return -ENOENT;
	}
	ret = add_buffer(translator, &buffer, &use);
	if (ret)
		return ret;
	use->fenced = true;
	if (output)
		use->output_of = translator->job;
	return 0;
}

/* A buffer that is listed twice counts once, as an output if it ever is one. */
static int list_handles(struct translator *translator, u64 from, u32 count, bool output)
{
	const struct salvo_rocket_host *host = translator->out->host;
	u32 handles[HANDLES_AT_ONCE];
	int ret = 0;

	if (count > ROCKET_MAX_HANDLES - translator->handles)
		return refuse(translator, DRM_SALVO_REASON_TOO_MANY_SLOTS,
			      (u64)translator->handles + count, ROCKET_MAX_HANDLES);
	translator->handles += count;

	for (u32 done = 0; !ret && done < count; done += HANDLES_AT_ONCE) {
		u32 batch = min_t(u32, count - done, HANDLES_AT_ONCE);

		if (done && salvo_client_killed())
			return -EINTR;
		ret = host->read(translator->file, handles, from + done * sizeof(*handles),
				 batch * sizeof(*handles));
		for (u32 i = 0; !ret && i < batch; i++)
			ret = list_handle(translator, handles[i], output);
	}
	return ret;
}

static int add_slot(struct translator *translator, const struct salvo_rocket_buffer *buffer,
		    u32 *slot)
{
	struct salvo_translation *out = translator->out;

	if (out->slots.count == SALVO_MAX_SLOTS)
		return refuse(translator, DRM_SALVO_REASON_TOO_MANY_SLOTS, SALVO_MAX_SLOTS + 1,
			      SALVO_MAX_SLOTS);
	if (reserve(&out->slots, 1) || reserve(&out->addresses, 1))
		return -ENOMEM;

	*slot = out->slots.count;
	out->slots.items[out->slots.count++] =
		(struct drm_salvo_slot){ .size = buffer->size, .access = DRM_SALVO_ACCESS_READ };
	out->addresses.items[out->addresses.count++] = buffer->address;
	return 0;
}

static bool is_destination(u32 reg)
{
	for (u32 i = 0; i < SALVO_DMA_COUNT; i++)
		if (salvo_dma_channels[i].reg == reg)
			return salvo_dma_channels[i].access & DRM_SALVO_ACCESS_WRITE;
	return false;
}

static int relocate(struct translator *translator, u32 index)
{
	struct salvo_translation *out = translator->out;
	u64 *word = &out->words.items[index];
	u32 address = FIELD_GET(NPU_WORD_VALUE, *word);
	struct salvo_rocket_use *use;
	bool writes, allowed;
	u32 *slot;
	int ret;

	/* Clients write zero to the address registers that they do not use. */
	if (!address)
		return 0;
	ret = find_use(translator, address, &use);
	if (ret || !use)
		return ret;

	/* Registers start afresh in each job, so no later job can inherit this one's right. */
	writes = is_destination(FIELD_GET(NPU_WORD_REG, *word));
	allowed = !writes || use->output_of == translator->job;
	slot = allowed ? &use->slot : &use->read_only_slot;
	if (*slot == DRM_SALVO_NONE)
		ret = add_slot(translator, &use->buffer, slot);
	if (!ret && out->relocs.count == SALVO_MAX_RELOCS)
		ret = refuse(translator, DRM_SALVO_REASON_TOO_MANY_RELOCS, SALVO_MAX_RELOCS + 1,
			     SALVO_MAX_RELOCS);
	ret = ret ?: reserve(&out->relocs, 1);
	if (ret)
		return ret;

	if (writes && allowed)
		out->slots.items[*slot].access |= DRM_SALVO_ACCESS_WRITE;
	use->fenced = true;
	out->relocs.items[out->relocs.count++] = (struct drm_salvo_reloc){ index, *slot };
	*word -= FIELD_PREP(NPU_WORD_VALUE, (u64)use->buffer.address);
	return 0;
}

/* These mean nothing to rocket, and must not bring salvo's strands to a client by accident. */
static bool divides_program(u64 word)
{
	return word == DRM_SALVO_STRAND_WORD || word == DRM_SALVO_BARRIER_WORD ||
	       word == DRM_SALVO_CUT_WORD;
}

static int translate_word(struct translator *translator, u32 first, u32 index)
{
	u64 *word = &translator->out->words.items[index];

	if (salvo_word_kind(*word) == SALVO_REG_ADDRESS)
		return relocate(translator, index);
	if (divides_program(*word)) {
		translator->refusal->word = index - first;
		return refuse(translator, DRM_SALVO_REASON_TARGET, *word, 0);
	}
	/* The linker drops a link, and its address would keep equal programs from being equal. */
	if (salvo_word_is(*word, NPU_TARGET_PC, PC_BASE_ADDRESS))
		*word &= ~NPU_WORD_VALUE;
	return 0;
}

static int translate_words(struct translator *translator, u32 first, u32 end)
{
	const u64 *words = translator->out->words.items;

	for (u32 i = first; i < end; i++) {
		enum salvo_register_kind kind = salvo_registers[REG_INDEX(words[i])].kind;
		int ret;

		/* Most words only set a register. Should one just look so, the validator knows. */
		if (kind == SALVO_REG_PLAIN || kind == SALVO_REG_ZERO)
			continue;
		ret = translate_word(translator, first, i);
		if (ret)
			return ret;
	}
	return 0;
}

static int refuse_commands(struct translator *translator, enum drm_salvo_reason reason, u64 value,
			   u64 size, u64 limit)
{
	translator->refusal->reg = PC_BASE_ADDRESS;
	translator->refusal->size = size;
	return refuse(translator, reason, value, limit);
}

/* Puts the task's words after the end of the program. */
static int copy_words(struct translator *translator, const struct rocket_task *task)
{
	struct salvo_translation *out = translator->out;
	u64 size = (u64)task->word_count * sizeof(u64);
	struct salvo_rocket_use *use;
	u32 offset;
	int ret;

	if (!IS_ALIGNED(task->address, COMMAND_ALIGN))
		return refuse_commands(translator, DRM_SALVO_REASON_NOT_MULTIPLE, task->address,
				       U32_MAX, COMMAND_ALIGN);
	ret = find_use(translator, task->address, &use);
	if (ret)
		return ret;
	if (!use)
		return refuse_commands(translator, DRM_SALVO_REASON_NO_RELOC, task->address, 0, 0);

	offset = task->address - use->buffer.address;
	if (size > use->buffer.size - offset) {
		translator->refusal->slot = use->buffer.handle;
		translator->refusal->access = DRM_SALVO_ACCESS_READ;
		return refuse_commands(translator, DRM_SALVO_REASON_EXTENT, offset, size,
				       use->buffer.size);
	}

	ret = reserve(&out->words, task->word_count);
	if (!ret)
		out->host->copy(use->buffer.owner, offset, out->words.items + out->words.count,
				size);
	return ret;
}

static int count_words(struct translator *translator, const struct rocket_task *task)
{
	u64 total = (u64)translator->copied_words + task->word_count;

	if (!task->word_count)
		return refuse(translator, DRM_SALVO_REASON_NO_TASK, 0, 0);
	if (task->word_count > ROCKET_MAX_TASK_WORDS)
		return refuse(translator, DRM_SALVO_REASON_TOO_MANY_WORDS, task->word_count,
			      ROCKET_MAX_TASK_WORDS);
	if (total > SALVO_MAX_WORDS)
		return refuse(translator, DRM_SALVO_REASON_TOO_MANY_WORDS, total, SALVO_MAX_WORDS);
	/* Padding counts too, or a client could make us copy without end. */
	translator->copied_words = total;
	return 0;
}

static bool is_padding(u64 word)
{
	return !word || word == salvo_word(1, 0, 0);
}

static int add_task(struct translator *translator, const struct rocket_task *task)
{
	struct salvo_translation *out = translator->out;
	u32 first = out->words.count, end = first + task->word_count;
	int ret;

	translator->refusal->task = out->task_starts.count;
	ret = count_words(translator, task) ?: copy_words(translator, task) ?:
	      reserve(&out->task_starts, 1);
	if (ret)
		return ret;

	/* Words after the enable word would become part of the next task, even of the next job. */
	while (end > first + 1 && is_padding(out->words.items[end - 1]))
		end--;
	if (!salvo_word_is(out->words.items[end - 1], NPU_TARGET_ENABLE, PC_OPERATION_ENABLE)) {
		translator->refusal->word = end - 1 - first;
		return refuse(translator, DRM_SALVO_REASON_UNCLOSED, 0, 0);
	}

	ret = translate_words(translator, first, end);
	if (ret)
		return ret;
	out->task_starts.items[out->task_starts.count++] = first;
	out->words.count = end;
	translator->refusal->task = DRM_SALVO_NONE;
	return 0;
}

static int add_job(struct translator *translator, const struct rocket_job *job)
{
	struct salvo_translation *out = translator->out;
	struct rocket_task task;
	int ret;

	if (!job->task_count || job->task_stride < sizeof(task))
		return -EINVAL;
	if (job->task_count > SALVO_MAX_TASKS - out->task_starts.count)
		return refuse(translator, DRM_SALVO_REASON_TOO_MANY_TASKS,
			      (u64)out->task_starts.count + job->task_count, SALVO_MAX_TASKS);

	ret = list_handles(translator, job->in_handles, job->in_count, false) ?:
	      list_handles(translator, job->out_handles, job->out_count, true) ?:
	      reserve(&out->restarts, 1);
	if (!ret && translator->job)
		out->restarts.items[out->restarts.count++] = out->words.count;

	for (u32 i = 0; !ret && i < job->task_count; i++) {
		if (salvo_client_killed())
			return -EINTR;
		ret = out->host->read(translator->file, &task,
				      job->tasks + (u64)i * job->task_stride, sizeof(task)) ?:
		      add_task(translator, &task);
	}
	return ret;
}

int salvo_rocket_translate(struct salvo_translation *translation,
			   const struct salvo_rocket_host *host, void *file,
			   const struct rocket_submit *submit, struct drm_salvo_refusal *refusal)
{
	struct translator translator = { .out = translation, .file = file, .refusal = refusal };
	struct rocket_job job;
	int ret = 0;

	*translation = (struct salvo_translation){ .host = host };
	salvo_refusal_clear(refusal);
	if (submit->reserved || submit->job_stride < sizeof(job))
		return -EINVAL;

	/* As on rocket, whatever a longer structure adds is ignored. */
	for (; !ret && translator.job < submit->job_count; translator.job++) {
		u64 from = submit->jobs + (u64)translator.job * submit->job_stride;

		ret = host->read(file, &job, from, sizeof(job)) ?: add_job(&translator, &job);
	}
	if (ret)
		return ret;

	translation->source = (struct salvo_source){
		.words = translation->words.items,
		.relocs = translation->relocs.items,
		.slots = translation->slots.items,
		.restarts = translation->restarts.items,
		.word_count = translation->words.count,
		.reloc_count = translation->relocs.count,
		.slot_count = translation->slots.count,
		.restart_count = translation->restarts.count,
	};
	return 0;
}

SALVO_EXPORT_FOR_TESTS(salvo_rocket_translate);

const struct salvo_rocket_use *salvo_rocket_slot_use(const struct salvo_translation *translation,
						     u32 slot)
{
	return known_use(translation, translation->addresses.items[slot]);
}

SALVO_EXPORT_FOR_TESTS(salvo_rocket_slot_use);

int salvo_rocket_restate(const struct salvo_translation *translation, int error,
			 struct drm_salvo_refusal *refusal)
{
	u32 task = translation->task_starts.count - 1;

	if (!refusal->reason)
		return error;

	if (refusal->word != DRM_SALVO_NONE) {
		while (translation->task_starts.items[task] > refusal->word)
			task--;
		refusal->task = task;
		refusal->word -= translation->task_starts.items[task];
	}
	if (refusal->slot != DRM_SALVO_NONE)
		refusal->slot = salvo_rocket_slot_use(translation, refusal->slot)->buffer.handle;
	if (refusal->reason == DRM_SALVO_REASON_SPLIT_OPERAND)
		refusal->limit = salvo_rocket_slot_use(translation, refusal->limit)->buffer.handle;
	return -EINVAL;
}

SALVO_EXPORT_FOR_TESTS(salvo_rocket_restate);

void salvo_translation_free(struct salvo_translation *translation)
{
	for (u32 i = 0; i < translation->uses.count; i++)
		translation->host->release(translation->uses.items[i].buffer.owner);
	salvo_client_free(translation->uses.items);
	salvo_client_free(translation->addresses.items);
	salvo_client_free(translation->words.items);
	salvo_client_free(translation->relocs.items);
	salvo_client_free(translation->slots.items);
	salvo_client_free(translation->restarts.items);
	salvo_client_free(translation->task_starts.items);
	*translation = (struct salvo_translation){};
}

SALVO_EXPORT_FOR_TESTS(salvo_translation_free);
