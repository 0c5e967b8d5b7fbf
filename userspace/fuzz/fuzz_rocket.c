// SPDX-License-Identifier: MIT
/*
 * The validator's property, for a SUBMIT of rocket's. Bound to its buffers, the translated program
 * is what the client wrote. Each slot is one whole buffer that the job holds and fences, and is
 * writable only to a job that lists it as an output. If the validator accepts the program, the
 * model keeps inside those slots, and the last job is linked as it would be if it came alone.
 *
 * What follows the translator depends on nothing but the program, so each program gets it once.
 */
#include <stdio.h>

#include "fuzz.h"
#include "rocket/cache.h"
#include "rocket/client.h"
#include "validator/oracle.h"

/* The share of a timeout that grows with bytes and MACs, past which the model takes too long. */
#define MAX_WORK_NS	1000000
#define FIXED_NS	(500000000 + RECIPE_TASKS * 550000)
#define SEEN_BITS	22

#define require(condition) do {							\
	if (!(condition)) {							\
		fprintf(stderr, "PROMISE BROKEN: %s, line %d\n", #condition, __LINE__);\
		abort();							\
	}									\
} while (0)

static struct {
	unsigned long inputs, untranslated, programs, refused, too_large, run;
} counts;

/* The validator is not instrumented here, so its verdicts steer libFuzzer instead. */
static u8 verdicts_met[2048] __attribute__((__used__, __section__("__libfuzzer_extra_counters")));

static struct salvo_rocket_cache cache = { .release = free };

static u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static void note_verdict(u32 kind, u32 detail)
{
	verdicts_met[mix(kind, (u64)detail << 32) % ARRAY_SIZE(verdicts_met)] = 1;
}

static const struct fake_buffer *buffer_at(const struct client *client, u32 address)
{
	for (u32 i = 0; i < CLIENT_BUFFERS; i++)
		if (address - client->buffers[i].address < client->buffers[i].size)
			return &client->buffers[i];
	return NULL;
}

static const struct salvo_rocket_use *use_of(const struct salvo_translation *translation,
					     const struct fake_buffer *buffer)
{
	for (u32 i = 0; i < translation->uses.count; i++)
		if (translation->uses.items[i].buffer.owner == buffer)
			return &translation->uses.items[i];
	return NULL;
}

static bool is_output(const struct client *client, const struct client_job *job,
		      const struct fake_buffer *buffer)
{
	for (u32 i = 0; i < job->job.out_count; i++)
		if (&client->buffers[job->outputs[i] - 1] == buffer)
			return true;
	return false;
}

static void check_lists(const struct client *client, const struct client_job *job,
			const struct salvo_translation *translation)
{
	for (u32 i = 0; i < job->job.in_count + job->job.out_count; i++) {
		bool output = i >= job->job.in_count;
		u32 handle = output ? job->outputs[i - job->job.in_count] : job->inputs[i];
		const struct salvo_rocket_use *use;

		require(handle <= CLIENT_BUFFERS);
		use = use_of(translation, &client->buffers[handle - 1]);
		require(use && use->fenced);
		require(!output || use->output_of != DRM_SALVO_NONE);
	}
}

static void check_relocated(const struct client *client, const struct client_job *job,
			    const struct salvo_translation *translation,
			    const struct drm_salvo_reloc *reloc, u64 wanted)
{
	const struct drm_salvo_slot *slot = &translation->source.slots[reloc->slot];
	const struct fake_buffer *buffer = buffer_at(client, FIELD_GET(NPU_WORD_VALUE, wanted));
	bool writable = slot->access & DRM_SALVO_ACCESS_WRITE;
	u32 reg = FIELD_GET(NPU_WORD_REG, wanted);

	require(buffer && buffer->references == 1 && use_of(translation, buffer)->fenced);
	require(translation->addresses.items[reloc->slot] == buffer->address);
	require(slot->size == buffer->size);
	require(translation->source.words[reloc->word] +
		FIELD_PREP(NPU_WORD_VALUE, buffer->address) == wanted);
	if (reg == DPU_DST_BASE_ADDR || reg == PPU_DST_BASE_ADDR)
		require(writable == is_output(client, job, buffer));
}

/* Where the walk through the client's words has got to in the program. */
struct cursor {
	u32 word, reloc;
};

static void check_task(const struct client *client, const struct client_job *job,
		       const struct rocket_task *task, const struct salvo_translation *translation,
		       struct cursor *at)
{
	const struct fake_buffer *buffer = buffer_at(client, task->address);
	const struct salvo_source *source = &translation->source;
	u32 count = task->word_count;
	const u64 *words;

	require(buffer && buffer->data);
	words = client->commands + (task->address - buffer->address) / sizeof(u64);
	while (FIELD_GET(NPU_WORD_TARGET, words[count - 1]) != NPU_TARGET_ENABLE)
		require(FIELD_GET(NPU_WORD_TARGET, words[--count]) <= 1);
	require(count <= source->word_count - at->word);

	for (u32 i = 0; i < count; i++, at->word++) {
		if (at->reloc < source->reloc_count && source->relocs[at->reloc].word == at->word)
			check_relocated(client, job, translation, &source->relocs[at->reloc++],
					words[i]);
		else if (source->words[at->word] != words[i])
			require(salvo_word_is(words[i], NPU_TARGET_PC, PC_BASE_ADDRESS));
	}
}

static void check_translation(const struct client *client,
			      const struct salvo_translation *translation)
{
	const struct salvo_source *source = &translation->source;
	struct cursor at = { 0 };

	require(source->restart_count == client->submit.job_count - 1);
	for (u32 i = 0; i < client->submit.job_count; i++) {
		const struct client_job *job = &client->jobs[i];

		require(!i || source->restarts[i - 1] == at.word);
		check_lists(client, job, translation);
		for (u32 task = 0; task < job->job.task_count; task++)
			check_task(client, job, &job->tasks[task], translation, &at);
	}
	require(at.word == source->word_count && at.reloc == source->reloc_count);
}

static u64 *bound_words(const struct salvo_image *image,
			const struct salvo_translation *translation)
{
	u64 *words = calloc(image->word_count, sizeof(u64));

	require(words);
	salvo_image_place(image, words, 0);
	for (u32 slot = 0; slot < image->slot_count; slot++)
		salvo_image_bind(image, words, slot, translation->addresses.items[slot]);
	return words;
}

static void check_last_job_alone(struct client *client, const struct salvo_translation *joined,
				 const struct salvo_image *joined_image)
{
	struct rocket_submit submit = client->submit;
	struct drm_salvo_refusal refusal;
	struct salvo_translation alone;
	struct salvo_image image;
	u64 *all, *words, *tail;

	submit.jobs = (uintptr_t)&client->jobs[submit.job_count - 1];
	submit.job_count = 1;
	require(!salvo_rocket_translate(&alone, &fake_host, &client->file, &submit, &refusal));
	alone.source.dispatch = client->dispatch;
	require(!salvo_image_build(&image, &alone.source, &refusal));

	all = bound_words(joined_image, joined);
	words = bound_words(&image, &alone);
	tail = all + joined_image->word_count - image.word_count;
	for (u32 i = 0; i < image.word_count; i++)
		require(words[i] == tail[i] ||
			salvo_word_is(words[i], NPU_TARGET_PC, PC_BASE_ADDRESS));
	free(all);
	free(words);
	salvo_image_free(&image);
	salvo_translation_free(&alone);
}

static void check_refusal(const struct client *client, int error,
			  const struct drm_salvo_refusal *refusal)
{
	require(error == -EINVAL && refusal->reason);
	require(refusal->slot == DRM_SALVO_NONE || refusal->slot - 1 < CLIENT_BUFFERS);
	require(refusal->word == DRM_SALVO_NONE ||
		refusal->word < client->tasks[refusal->task].word_count);
}

/* Returns whether the client has mended a refused program, and wants to try again. */
static bool check_program(struct client *client, const struct salvo_translation *translation)
{
	struct drm_salvo_refusal refusal;
	struct salvo_image image;
	int error = salvo_image_build(&image, &translation->source, &refusal);

	counts.programs++;
	if (error) {
		counts.refused++;
		if (refusal.access || refusal.reg == DRM_SALVO_NONE)
			note_verdict(refusal.reason, refusal.reg);
		check_refusal(client, salvo_rocket_restate(translation, error, &refusal), &refusal);
		return client_give_way(client, &refusal);
	}
	if (client->submit.job_count > 1)
		check_last_job_alone(client, translation, &image);
	if (image.slot_count <= SAMPLE_SLOTS && image.task_count <= RECIPE_TASKS &&
	    image.timeout_ns <= FIXED_NS + MAX_WORK_NS) {
		counts.run++;
		note_verdict(image.word_count << 8, image.slot_count << 16 | image.kick_count << 8 |
			     client->submit.job_count);
		oracle_check(&image, &translation->source);
	} else {
		counts.too_large++;
	}
	salvo_image_free(&image);
	return false;
}

static u64 hash_of(const struct salvo_source *source)
{
	u64 hash = mix(source->dispatch + 1, (u64)source->word_count << 32 | source->reloc_count);

	for (u32 i = 0; i < source->word_count; i++)
		hash = mix(hash, source->words[i]);
	for (u32 i = 0; i < source->reloc_count; i++)
		hash = mix(hash, (u64)source->relocs[i].word << 32 | source->relocs[i].slot);
	for (u32 i = 0; i < source->slot_count; i++)
		hash = mix(hash, source->slots[i].size << 32 | source->slots[i].access);
	for (u32 i = 0; i < source->restart_count; i++)
		hash = mix(hash, source->restarts[i]);
	return hash;
}

/* One input is much like the last, so a key that left anything out would soon give a false hit. */
static void check_cache(const struct salvo_source *source, u64 hash)
{
	u64 *cached = salvo_rocket_cache_find(&cache, source);

	if (cached) {
		require(*cached == hash);
		return;
	}
	cached = malloc(sizeof(*cached));
	require(cached);
	*cached = hash;
	salvo_rocket_cache_add(&cache, source, cached, ROCKET_CACHE_BYTES / 4);
	require(cache.bytes <= ROCKET_CACHE_BYTES);
}

static bool is_new(u64 hash)
{
	static u64 seen[BIT(SEEN_BITS)];
	u64 *entry = &seen[hash >> (64 - SEEN_BITS)];
	bool found = *entry == hash;

	*entry = hash;
	return !found;
}

/* Returns as check_program() does. */
static bool check_submit(struct client *client)
{
	struct salvo_translation translation;
	struct drm_salvo_refusal refusal;
	bool again = false;
	int error;

	error = salvo_rocket_translate(&translation, &fake_host, &client->file, &client->submit,
				       &refusal);
	require(!error || error == -EINVAL || error == -ENOENT || error == -EFAULT);
	if (error) {
		counts.untranslated++;
	} else {
		u64 hash;

		translation.source.dispatch = client->dispatch;
		hash = hash_of(&translation.source);
		check_translation(client, &translation);
		check_cache(&translation.source, hash);
		again = is_new(hash) && check_program(client, &translation);
	}
	salvo_translation_free(&translation);
	require(fake_file_is_idle(&client->file));
	return again;
}

static void print_counts(void)
{
	fprintf(stderr, "rocket: inputs=%lu untranslated=%lu programs=%lu refused=%lu ",
		counts.inputs, counts.untranslated, counts.programs, counts.refused);
	fprintf(stderr, "accepted_and_run=%lu too_large_to_run=%lu\n", counts.run,
		counts.too_large);
}

int LLVMFuzzerInitialize(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	return atexit(print_counts);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct client client;

	counts.inputs++;
	client_from_bytes(&client, data, size);
	while (check_submit(&client))
		;
	client_free(&client);
	return 0;
}
