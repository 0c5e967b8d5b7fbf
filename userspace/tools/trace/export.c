// SPDX-License-Identifier: MIT
/* salvo export: a case's inputs are written when its submit ends, and its outputs at its result. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysers.h"
#include "draft.h"
#include "half.h"
#include "memory.h"
#include "tools/common/alloc.h"
#include "tools/common/files.h"
#include "tools/common/output.h"

/* The format of the cases that are written here. */
#define EXPORTED_FORMAT	1

/* A region that a written case has still to get the output of. */
struct awaited {
	u64 submit;
	size_t index;
	struct region region;
	u64 hash_before;
};

struct exporter {
	const char *directory;
	struct selection selection;
	struct memory memory;

	struct trace_submit submit;
	bool drafting;
	struct draft draft;
	DECLARE_ARRAY(struct awaited, awaited);

	u64 cases, with_inputs, with_outputs, unchanged, skipped;
};

static char *case_folder(const struct exporter *exporter, u64 submit)
{
	return xasprintf("%s/submit-%06" PRIu64, exporter->directory, submit);
}

static u64 hash_region(const struct memory *memory, const struct region *region)
{
	u64 pair[2] = { 0 };

	for (u64 at = 0; at < region->size; at += TRACE_PAGE_SIZE) {
		const u8 *page = memory_page(memory, region->buffer, region->offset + at);

		pair[1] = page ? trace_hash(page, TRACE_PAGE_SIZE) : 0;
		pair[0] = trace_hash(pair, sizeof(pair));
	}
	return pair[0];
}

/* Pages of zeroes become holes. */
static int save_region(const struct memory *memory, const struct region *region, const char *folder,
		       const char *prefix, size_t index)
{
	char *path = xasprintf("%s/%s%zu.bin", folder, prefix, index);
	FILE *file = fopen(path, "we");
	bool saved = file && !ftruncate(fileno(file), region->size);
	int status = STATUS_OK;

	for (u64 at = 0; saved && at < region->size; at += TRACE_PAGE_SIZE) {
		const u8 *page = memory_page(memory, region->buffer, region->offset + at);

		saved = !page || (!fseeko(file, at, SEEK_SET) &&
				  fwrite(page, TRACE_PAGE_SIZE, 1, file));
	}
	if ((file && fclose(file)) || !saved)
		status = fail("%s: %s", path, strerror(errno));
	free(path);
	return status;
}

static bool is_finite(const u8 *element, bool half)
{
	u32 bits = 0;

	memcpy(&bits, element, half ? sizeof(u16) : sizeof(u32));
	return isfinite(half ? half_to_float(bits) : float_from_bits(bits));
}

/* A NaN never compares equal, so a region that holds one is compared as bytes. */
static const char *dtype_of(const struct memory *memory, const struct region *region)
{
	bool half = region->precisions == BIT(NPU_PRECISION_FP16);

	if (region->precisions == BIT(NPU_PRECISION_INT32))
		return "i32";
	if (!half && region->precisions != BIT(NPU_PRECISION_FP32))
		return "i8";
	for (u64 at = 0; at < region->size; at += TRACE_PAGE_SIZE) {
		const u8 *page = memory_page(memory, region->buffer, region->offset + at);

		for (u32 i = 0; page && i < TRACE_PAGE_SIZE; i += half ? sizeof(u16) : sizeof(u32))
			if (!is_finite(page + i, half))
				return "i8";
	}
	return half ? "f16" : "f32";
}

static FILE *open_index(const char *folder, const char *mode)
{
	char *path = xasprintf("%s/case.txt", folder);
	FILE *index = fopen(path, mode);

	if (!index)
		fail("%s: %s", path, strerror(errno));
	free(path);
	return index;
}

static int close_index(FILE *index, const char *folder, int status)
{
	bool lost = ferror(index);

	if ((fclose(index) || lost) && !status)
		return fail("%s/case.txt: %s", folder, strerror(errno));
	return status;
}

static void print_preamble(FILE *index, const struct exporter *exporter, bool has_inputs)
{
	const struct draft *draft = &exporter->draft;
	char text[OPERATION_TEXT_SIZE];

	operation_describe(&draft->first_operation, text);
	fprintf(index, "format %d\ncase submit-%06" PRIu64 "\n", EXPORTED_FORMAT,
		exporter->submit.number);
	fprintf(index, "about %s", text);
	if (draft->task_count > 1)
		fprintf(index, ", the first of %" PRIu64 " tasks", draft->task_count);
	fprintf(index, "\nevidence submit %" PRIu64 " to the %s driver, recorded by salvo trace\n",
		exporter->submit.number, driver_name(exporter->submit.driver));
	if (!has_inputs)
		fputs("note The trace does not hold this submit's data\n", index);
	if (draft->relies_on_earlier_submits)
		fputs("note A task relies on registers that an earlier submit set\n", index);
}

static int save_inputs(struct exporter *exporter, const char *folder, FILE *index, bool has_inputs)
{
	const struct draft *draft = &exporter->draft;

	for (size_t i = 0; i < draft->regions.count; i++) {
		const struct region *region = &draft->regions.items[i];
		struct awaited awaited = { exporter->submit.number, i, *region, 0 };

		fprintf(index, "buffer data%zu 0x%08" PRIx64 " %" PRIu64, i, region->iova,
			region->size);
		if (has_inputs)
			fprintf(index, " data%zu.bin", i);
		fputc('\n', index);
		if (has_inputs && save_region(&exporter->memory, region, folder, "data", i))
			return STATUS_FAILED;
		if (!has_inputs || !region->written)
			continue;
		awaited.hash_before = hash_region(&exporter->memory, region);
		if (!array_append(&exporter->awaited, awaited))
			return fail("out of memory");
	}
	return STATUS_OK;
}

static int save_commands(const struct draft *draft, const char *folder, FILE *index)
{
	size_t size = draft->words.count * sizeof(u64);
	char *path = xasprintf("%s/regcmd.bin", folder);
	int status = write_file(path, NULL, 0, draft->words.items, size);

	free(path);
	fprintf(index, "buffer regcmd 0x%08x %zu regcmd.bin\n", draft->commands_iova,
		ALIGN(size, TRACE_PAGE_SIZE));
	for (size_t i = 0; i < draft->kicks.count; i++) {
		const struct draft_kick *kick = &draft->kicks.items[i];

		fprintf(index, "kick regcmd=0x%08zx count=%u tasks=%u\n",
			draft->commands_iova + kick->first * sizeof(u64), kick->count, kick->tasks);
	}
	return status;
}

static int save_case(struct exporter *exporter, const char *folder, bool has_inputs)
{
	FILE *index;

	if (!exporter->cases && make_directories(exporter->directory))
		return STATUS_FAILED;
	if (mkdir(folder, 0777))
		return fail("%s: %s", folder,
			    errno == EEXIST ? "already exists; export to another directory" :
					      strerror(errno));
	index = open_index(folder, "we");
	if (!index)
		return STATUS_FAILED;
	exporter->cases++;
	exporter->with_inputs += has_inputs;
	print_preamble(index, exporter, has_inputs);
	return close_index(index, folder, save_inputs(exporter, folder, index, has_inputs) ?:
					  save_commands(&exporter->draft, folder, index));
}

static void leave_out(struct exporter *exporter, const char *problem)
{
	fail("submit %" PRIu64 " is left out: %s", exporter->submit.number, problem);
	exporter->skipped++;
}

static void drop_unfinished_submit(struct exporter *exporter)
{
	if (exporter->drafting)
		leave_out(exporter, "its process died before all of it was recorded");
	exporter->drafting = false;
}

static int end_submit(struct exporter *exporter, const struct trace_submit_end *end)
{
	char *folder = case_folder(exporter, exporter->submit.number);
	int status = STATUS_OK;

	exporter->drafting = false;
	hold_signals();
	if (draft_finish(&exporter->draft))
		status = save_case(exporter, folder, end->flags & TRACE_SUBMIT_END_INPUTS);
	else
		leave_out(exporter, exporter->draft.problem);
	release_signals();
	free(folder);
	return status;
}

static int save_outputs(struct exporter *exporter, u64 submit, const char *folder, FILE *index)
{
	bool changed = false;

	for (size_t i = 0; i < exporter->awaited.count; i++) {
		const struct awaited *awaited = &exporter->awaited.items[i];

		if (awaited->submit != submit)
			continue;
		if (save_region(&exporter->memory, &awaited->region, folder, "expect",
				awaited->index))
			return STATUS_FAILED;
		fprintf(index, "expect data%zu expect%zu.bin dtype=%s abs=0 rel=0\n",
			awaited->index, awaited->index,
			dtype_of(&exporter->memory, &awaited->region));
		changed |= hash_region(&exporter->memory, &awaited->region) != awaited->hash_before;
	}
	if (!changed)
		fputs("note The submit changed no byte, so doing nothing passes too\n", index);
	exporter->with_outputs++;
	exporter->unchanged += !changed;
	return STATUS_OK;
}

static int save_result(struct exporter *exporter, const struct trace_result *result)
{
	char *folder = case_folder(exporter, result->number);
	FILE *index = open_index(folder, "ae");
	int status = index ? STATUS_OK : STATUS_FAILED;

	if (index && result->flags & TRACE_RESULT_OUTPUTS)
		status = save_outputs(exporter, result->number, folder, index);
	else if (index && result->error)
		fprintf(index, "note The submit failed: %s\n", strerror(result->error));
	else if (index)
		fputs("note The tracer could not wait for this submit's outputs\n", index);
	if (index)
		status = close_index(index, folder, status);
	free(folder);
	return status;
}

static int take_result(struct exporter *exporter, const struct trace_result *result)
{
	size_t kept = 0;
	bool awaited = false;
	int status;

	for (size_t i = 0; i < exporter->awaited.count; i++)
		awaited |= exporter->awaited.items[i].submit == result->number;
	hold_signals();
	status = awaited ? save_result(exporter, result) : STATUS_OK;
	release_signals();

	for (size_t i = 0; i < exporter->awaited.count; i++)
		if (exporter->awaited.items[i].submit != result->number)
			exporter->awaited.items[kept++] = exporter->awaited.items[i];
	exporter->awaited.count = kept;
	return status;
}

static int take_record(struct exporter *exporter, const struct record *record)
{
	const struct trace_forget *forget = record->payload;

	if (record->type == TRACE_DATA)
		return memory_store(&exporter->memory, record->payload, record->size);
	if (record->type == TRACE_RESULT)
		return take_result(exporter, record->payload);
	if (record->type == TRACE_FORGET)
		memory_forget(&exporter->memory, forget->id);
	if (record->type == TRACE_SUBMIT || record->type == TRACE_END)
		drop_unfinished_submit(exporter);
	if (!exporter->drafting)
		return STATUS_OK;

	if (record->type == TRACE_JOB)
		draft_add_job(&exporter->draft, record->payload, record->program);
	if (record->type == TRACE_BINDINGS)
		draft_add_bindings(&exporter->draft, record->payload,
				   record->size / sizeof(struct trace_binding));
	return record->type == TRACE_SUBMIT_END ? end_submit(exporter, record->payload) : STATUS_OK;
}

static int on_record(void *exporter, const struct record *record)
{
	return take_record(exporter, record) ? -1 : 0;
}

static int on_task(void *context, const struct task *task)
{
	struct exporter *exporter = context;

	if (exporter->drafting)
		draft_add_task(&exporter->draft, task);
	return 0;
}

static int on_submit(void *context, const struct trace_submit *submit)
{
	struct exporter *exporter = context;

	draft_free(&exporter->draft);
	exporter->submit = *submit;
	exporter->drafting = is_selected(exporter->selection, submit->number);
	if (submit->flags & TRACE_SUBMIT_REBASED)
		exporter->draft.problem = "it sets task_base_addr, which a case cannot express";
	return 0;
}

static void print_totals(const struct exporter *exporter)
{
	printf("%s: cases=%" PRIu64 " with_outputs=%" PRIu64 " left_out=%" PRIu64 "\n",
	       exporter->directory, exporter->cases, exporter->with_outputs, exporter->skipped);
	if (exporter->cases && !exporter->with_inputs)
		puts("No case has an output to compare; that needs 'salvo trace --buffers'.");
	else if (exporter->cases && !exporter->with_outputs)
		puts("No case has an output to compare; no submit was seen to finish.");
	if (exporter->unchanged)
		printf("In %" PRIu64 " the submit changed no byte, as in a repeated job.\n",
		       exporter->unchanged);
}

int export_stream(struct stream *stream, struct selection selection, const char *directory)
{
	static const struct listener listener = {
		.submit = on_submit, .task = on_task, .record = on_record
	};
	struct exporter exporter = { .directory = directory, .selection = selection };
	int result;

	if (stream->format != FORMAT_TRACE)
		return fail("%s: only a trace says which buffers are used", stream->input->name);
	result = stream_read(stream, &listener, &exporter);
	if (exporter.cases || !result)
		print_totals(&exporter);
	draft_free(&exporter.draft);
	memory_free(&exporter.memory);
	free(exporter.awaited.items);
	if (result || exporter.skipped)
		return STATUS_FAILED;
	if (!exporter.cases)
		return fail("%s: nothing to export", stream->input->name);
	return STATUS_OK;
}
