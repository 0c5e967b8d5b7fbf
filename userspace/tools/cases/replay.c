// SPDX-License-Identifier: MIT
/* salvo replay: each case as one job, through libsalvo and the driver. */
#include <stdio.h>

#include "case_program.h"
#include "tools/common/device.h"
#include "tools/common/options.h"
#include "salvo_regs.h"
#include "tools/common/alloc.h"

static const char usage[] =
	"usage: salvo replay [--dispatch MODE] CASE...\n"
	"\n"
	"Run each CASE, a folder with a case.txt, on the NPU as one job, and compare its output with\n"
	"what the case expects.\n"
	"\n"
	"  --dispatch MODE  auto (the default), linked, stepped or inline\n";

/* One case on its way through the device. */
struct replay {
	const char *path;
	struct npu_case loaded;
	struct case_program words;
	struct salvo_buffer **buffers;
	struct salvo_program *program;
	struct salvo_job *job;
};

static int report(const struct replay *replay, const char *verdict, const char *cause)
{
	printf("%s: %s: %s\n", replay->path, verdict, cause);
	return STATUS_FAILED;
}

static int report_library(const struct replay *replay)
{
	return report(replay, "FAILED", salvo_last_error());
}

static void fill_commands(struct salvo_commands *commands, const struct case_program *words)
{
	size_t reloc = 0;

	for (size_t i = 0; i < words->slots.count; i++)
		salvo_commands_slot(commands, words->slots.items[i].size,
				    words->slots.items[i].access);
	for (size_t i = 0; i < words->words.count; i++) {
		u64 word = words->words.items[i];

		if (reloc < words->relocs.count && words->relocs.items[reloc].word == i)
			salvo_commands_address(commands, FIELD_GET(NPU_WORD_TARGET, word),
					       FIELD_GET(NPU_WORD_REG, word),
					       words->relocs.items[reloc++].slot,
					       FIELD_GET(NPU_WORD_VALUE, word));
		else
			salvo_commands_word(commands, word);
	}
}

static int create_program(struct replay *replay, struct salvo_device *device)
{
	struct salvo_commands *commands = salvo_commands_create();
	int status = STATUS_OK;

	if (!commands)
		return report_library(replay);
	fill_commands(commands, &replay->words);
	replay->program = salvo_program_create(device, commands);
	if (!replay->program)
		status = report(replay, errno == EINVAL || errno == E2BIG ? "refused" : "FAILED",
				salvo_last_error());
	salvo_commands_destroy(commands);
	return status;
}

/* Only buffers that the program addresses, or that the case compares, are made. */
static struct salvo_buffer *buffer_for(struct replay *replay, struct salvo_device *device,
				       size_t index)
{
	const struct case_buffer *wanted = &replay->loaded.buffers.items[index];
	struct salvo_buffer *buffer = replay->buffers[index];

	if (buffer)
		return buffer;
	buffer = salvo_buffer_create(device, wanted->size);
	if (!buffer)
		return NULL;
	replay->buffers[index] = buffer;
	case_buffer_fill(wanted, salvo_buffer_data(buffer));
	return salvo_buffer_clean(buffer, 0, wanted->size) ? NULL : buffer;
}

static int run_job(struct replay *replay, struct salvo_device *device, struct salvo_queue *queue)
{
	replay->job = salvo_job_create(queue, replay->program);
	if (!replay->job)
		return report_library(replay);

	for (size_t slot = 0; slot < replay->words.buffers.count; slot++) {
		struct salvo_buffer *buffer =
			buffer_for(replay, device, replay->words.buffers.items[slot]);

		if (!buffer || salvo_job_bind(replay->job, slot, buffer, 0, 0))
			return report_library(replay);
	}
	if (salvo_jobs_submit(&replay->job, 1, NULL) ||
	    salvo_jobs_wait(&replay->job, 1, SALVO_FOREVER))
		return report_library(replay);
	return STATUS_OK;
}

static int compare(struct replay *replay, struct salvo_device *device)
{
	const struct salvo_program_info *info = salvo_program_get_info(replay->program);
	struct case_error error;

	for (size_t i = 0; i < replay->loaded.expects.count; i++) {
		const struct case_expect *expect = &replay->loaded.expects.items[i];
		struct salvo_buffer *buffer = buffer_for(replay, device, expect->buffer);

		if (!buffer || salvo_buffer_invalidate(buffer, 0, salvo_buffer_size(buffer)))
			return report_library(replay);
		if (!case_compare(&replay->loaded, expect, salvo_buffer_data(buffer), &error))
			return report(replay, "FAILED", error.text);
	}
	printf("%s: %s: tasks=%u kicks=%u\n", replay->path,
	       replay->loaded.expects.count ? "ok" : "ran, with nothing to compare", info->tasks,
	       info->kicks);
	return STATUS_OK;
}

static int replay_case(struct salvo_device *device, struct salvo_queue *queue, const char *path)
{
	struct replay replay = { .path = path };
	struct case_error error;
	int status;

	if (case_check_path(path))
		return STATUS_FAILED;
	if (!case_load(&replay.loaded, path, &error))
		return fail("%s", error.text);
	replay.buffers = xcalloc(replay.loaded.buffers.count, sizeof(struct salvo_buffer *));

	status = case_program_from_case(&replay.words, &replay.loaded, path) ?:
		 create_program(&replay, device) ?: run_job(&replay, device, queue) ?:
		 compare(&replay, device);

	salvo_job_destroy(replay.job);
	salvo_program_destroy(replay.program);
	for (size_t i = 0; i < replay.loaded.buffers.count; i++)
		salvo_buffer_destroy(replay.buffers[i]);
	free(replay.buffers);
	case_program_free(&replay.words);
	case_free(&replay.loaded);
	return status;
}

static int replay_cases(struct salvo_device *device, char *const *paths, int count)
{
	struct salvo_queue *queue = salvo_queue_create(device, 0, SALVO_PRIORITY_NORMAL);
	int failed = 0;

	if (!queue)
		return fail_in_library();
	for (int i = 0; i < count; i++) {
		fflush(stdout);
		failed += replay_case(device, queue, paths[i]) != STATUS_OK;
	}
	salvo_queue_destroy(queue);
	printf("%d passed, %d failed\n", count - failed, failed);
	return failed ? STATUS_FAILED : STATUS_OK;
}

static int take_option(void *dispatch, const struct option *option __maybe_unused,
		       const char *value)
{
	return option_dispatch(value, dispatch);
}

int replay_command(int argc, char **argv)
{
	static const struct option options[] = { { .name = "dispatch", .has_arg = true }, { 0 } };
	static const struct option_parser parser = { usage, options, take_option };
	enum salvo_dispatch dispatch = SALVO_DISPATCH_AUTO;
	int count, status = parse_arguments(&parser, &dispatch, argc, argv, &count);
	struct salvo_device *device;

	if (status != OPTIONS_PARSED)
		return status;
	if (!count)
		return usage_error(usage, "name at least one case");

	device = open_npu();
	if (!device)
		return STATUS_FAILED;
	print_device(device);
	if (salvo_device_set_dispatch(device, dispatch))
		status = fail_in_library();
	else
		status = print_dispatch(device) ?: replay_cases(device, argv + 1, count);
	salvo_device_close(device);
	return status;
}
