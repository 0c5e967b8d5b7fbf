// SPDX-License-Identifier: MIT
/* The input is a plan and then a recipe of the validator's fuzzer. Zero changes nothing. */
#include "client.h"

#include "../validator/repair.h"

#define PAGE		4096U
#define COMMANDS	SAMPLE_SLOTS

struct plan {
	u8 top, job_ends;
	struct {
		u8 pages, from_end, alias;
	} slots[SAMPLE_SLOTS];
	/* The buffers that one job adds to its lists or leaves out. */
	u8 odd_job, flip_inputs, flip_outputs;
	struct {
		u8 word, buffer, offset;
	} address;
	struct {
		u8 kind, index, value;
	} defect;
};

/* Three quarters of a byte's values choose nothing. */
static u32 rarely(u8 byte)
{
	return byte < 192 ? 0 : byte - 191;
}

/* Neighbours touch or lie a page apart, and the first may end with the address space. */
static void place_buffers(struct client *client, const struct plan *plan, u32 command_bytes)
{
	u64 top = BIT_ULL(32) - (u64)(plan->top / 2) * (31U << 20);

	for (u32 i = 0; i < CLIENT_BUFFERS; i++) {
		u32 size = i == COMMANDS ? command_bytes :
					   PAGE * (rarely(plan->slots[i].pages) ?: 256);

		top -= ALIGN(size, PAGE);
		client->buffers[i] = (struct fake_buffer){ .address = top, .size = size };
		top -= (u64)(plan->top % 2) * PAGE;
	}
	client->file = (struct fake_file){ client->buffers, CLIENT_BUFFERS };
}

static u32 slot_address(const struct client *client, const struct plan *plan, u32 slot)
{
	const struct fake_buffer *buffer =
		&client->buffers[(slot + rarely(plan->slots[slot].alias)) % CLIENT_BUFFERS];
	u32 from_end = rarely(plan->slots[slot].from_end);

	if (!from_end)
		return buffer->address;
	return buffer->address + buffer->size - ATOM_BYTES * (from_end - 1) * (from_end / 8 + 1);
}

/* Point one address register at the start of any buffer, or around it. */
static void move_address(struct client *client, const struct plan *plan,
			 const struct salvo_source *source)
{
	u32 address = client->buffers[plan->address.buffer % CLIENT_BUFFERS].address +
		      (s8)plan->address.offset * sizeof(u64);
	u32 choice = rarely(plan->address.word), word;

	if (!choice || !source->reloc_count)
		return;
	word = source->relocs[choice % source->reloc_count].word % source->word_count;
	client->commands[word] &= ~NPU_WORD_VALUE;
	client->commands[word] |= FIELD_PREP(NPU_WORD_VALUE, address);
}

/* Each task moves up to a multiple of 16 bytes, and may take the padding as its own. */
static u32 split_tasks(struct client *client, u32 word_count, bool with_padding)
{
	u64 *words = client->commands;
	u32 count = 0, first = 0;

	for (u32 i = 0; i < word_count && count < CLIENT_TASKS; i++) {
		struct rocket_task *task = &client->tasks[count];

		if (FIELD_GET(NPU_WORD_TARGET, words[i]) != NPU_TARGET_ENABLE && i + 1 < word_count)
			continue;
		task->address = client->buffers[COMMANDS].address + first * sizeof(u64);
		task->word_count = i + 1 - first;
		if (task->word_count % 2) {
			memmove(words + i + 2, words + i + 1, (word_count++ - i - 1) * sizeof(u64));
			words[++i] = 0;
			task->word_count += with_padding;
		}
		first = i + 1;
		count++;
	}
	return count;
}

static u32 list_handles(u32 *handles, u32 buffers)
{
	u32 count = 0;

	for (u32 i = 0; i <= CLIENT_BUFFERS; i++)
		if (buffers & BIT(i))
			handles[count++] = i + 1;
	return count;
}

static struct client_job *start_job(struct client *client, const struct plan *plan, u32 first_task)
{
	bool odd = rarely(plan->odd_job) % 5 == client->submit.job_count + 1;
	struct client_job *job = &client->jobs[client->submit.job_count++];
	u32 inputs = BIT(SLOT_INPUT) ^ (odd ? plan->flip_inputs : 0);
	u32 outputs = BIT(SLOT_OUTPUT) ^ (odd ? plan->flip_outputs : 0);

	job->tasks = &client->tasks[first_task];
	job->tail = U64_MAX;
	job->job = (struct rocket_job){
		.tasks = (uintptr_t)job->tasks,
		.task_stride = sizeof(*job->tasks),
		.in_handles = (uintptr_t)job->inputs,
		.in_count = list_handles(job->inputs, inputs),
		.out_handles = (uintptr_t)job->outputs,
		.out_count = list_handles(job->outputs, outputs),
	};
	return job;
}

static void add_defect(struct client *client, const struct plan *plan, u32 task_count)
{
	struct rocket_job *job = &client->jobs[plan->defect.index % client->submit.job_count].job;
	struct rocket_task *task = &client->tasks[plan->defect.index % task_count];
	s8 value = (s8)plan->defect.value;

	switch (rarely(plan->defect.kind) / 4) {
	case 1:
		task->address += value * sizeof(u64);
		break;
	case 2:
		task->word_count += value;
		break;
	case 3:
		task->word_count ^= BIT(plan->defect.value % 32);
		break;
	case 4:
		task->address ^= BIT(plan->defect.value % 32);
		break;
	case 5:
		*task = client->tasks[plan->defect.value % task_count];
		break;
	case 6:
		job->task_count = value ? U32_MAX - plan->defect.value + 1 : 0;
		break;
	case 7:
		job->out_count = U32_MAX - plan->defect.value;
		break;
	case 8:
		job->task_stride = plan->defect.value % sizeof(*task);
		break;
	case 9:
		job->tasks = plan->defect.value;
		break;
	case 10:
		job->in_handles = plan->defect.value;
		break;
	}
}

void client_from_bytes(struct client *client, const u8 *data, size_t size)
{
	size_t plan_size = min(size, sizeof(struct plan));
	u32 addresses[SAMPLE_SLOTS], word_count, task_count;
	struct client_job *job = NULL;
	struct plan plan = { 0 };
	struct program program;

	memcpy(&plan, data, plan_size);
	program_from_recipe(&program, data + plan_size, size - plan_size);
	word_count = program.source.word_count + CLIENT_TASKS;

	client->repairs = program.repairs % 8;
	client->dispatch = program.source.dispatch;
	client->commands = calloc(word_count, sizeof(u64));
	if (!client->commands)
		abort();
	place_buffers(client, &plan, word_count * sizeof(u64));
	client->buffers[COMMANDS].data = client->commands;
	for (u32 slot = 0; slot < SAMPLE_SLOTS; slot++)
		addresses[slot] = slot_address(client, &plan, slot);
	fake_place(&program.source, addresses, client->commands);
	move_address(client, &plan, &program.source);
	task_count = split_tasks(client, program.source.word_count, plan.job_ends & BIT(0));
	program_free(&program);

	client->submit = (struct rocket_submit){ .jobs = (uintptr_t)client->jobs,
						 .job_stride = sizeof(*client->jobs) };
	for (u32 task = 0; task < task_count; task++) {
		if (!job || plan.job_ends & BIT(task))
			job = start_job(client, &plan, task);
		job->job.task_count++;
	}
	if (task_count)
		add_defect(client, &plan, task_count);
}

static bool list_output(struct client *client, const struct drm_salvo_refusal *refusal)
{
	struct client_job *job = &client->jobs[client->submit.job_count - 1];

	while (job->tasks > &client->tasks[refusal->task])
		job--;
	job->outputs[job->job.out_count++] = refusal->slot;
	return true;
}

bool client_give_way(struct client *client, const struct drm_salvo_refusal *refusal)
{
	const struct fake_buffer *commands = &client->buffers[COMMANDS];
	u64 *words, excess = refusal->value + refusal->size - refusal->limit;

	if (refusal->word == DRM_SALVO_NONE)
		return false;
	if (refusal->reason == DRM_SALVO_REASON_ACCESS)
		return list_output(client, refusal);
	words = client->commands +
		(client->tasks[refusal->task].address - commands->address) / sizeof(u64);
	if (refusal->reason != DRM_SALVO_REASON_EXTENT)
		return repair_field(words, &client->repairs, refusal);

	/* Move the access down until it ends with its buffer. */
	if (!client->repairs || refusal->size > refusal->limit)
		return false;
	client->repairs--;
	words[refusal->word] -= FIELD_PREP(NPU_WORD_VALUE, excess);
	return true;
}

void client_free(struct client *client)
{
	free(client->commands);
}
