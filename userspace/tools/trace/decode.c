// SPDX-License-Identifier: MIT
/* salvo decode: one line per submit, task and word. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysers.h"
#include "reg_names.h"
#include "tools/common/command.h"

struct decoder {
	struct selection selection;
	bool brief;
	bool showing;
	u64 start_ns;
};

static void print_fields(const struct reg_info *reg, u32 value)
{
	u32 unnamed = reg->fields->name ? value : 0;

	for (const struct reg_field *field = reg->fields; field->name; field++) {
		if (value & field->mask)
			printf(" %s=%u", field->name, FIELD_GET(field->mask, value));
		unnamed &= ~field->mask;
	}
	if (unnamed)
		printf(" reserved=%#x", unnamed);
}

static void print_output_stage(u32 reg, u32 value)
{
	if (!output_stage_purpose(reg))
		return;
	printf("  ; %s: ", output_stage_purpose(reg));
	if (reg == DPU_DATA_CUBE_CHANNEL || reg == DPU_WDMA_SIZE_0)
		printf("%u", FIELD_GET(DPU_DATA_CUBE_CHANNEL_CHANNEL, value) + 1);
	else if (reg == DPU_WDMA_SIZE_1)
		printf("%ux%u", FIELD_GET(DPU_WDMA_SIZE_1_HEIGHT_WDMA, value) + 1,
		       FIELD_GET(DPU_WDMA_SIZE_1_WIDTH_WDMA, value) + 1);
	else if (reg == DPU_OUT_CVT_OFFSET)
		printf("%d", (s32)value);
	else if (reg == DPU_OUT_CVT_SCALE)
		printf("%d", (s16)FIELD_GET(DPU_OUT_CVT_SCALE_OUT_CVT_SCALE, value));
	else
		printf("%u", FIELD_GET(DPU_OUT_CVT_SHIFT_OUT_CVT_SHIFT, value));
}

static void print_write(u64 word)
{
	const struct reg_info *reg = salvo_reg_info(word_reg(word));
	u32 value = word_value(word);

	if (!reg) {
		printf("%s+%#06x = %#x", salvo_reg_unit_name(word_reg(word)) ?: "unit",
		       word_reg(word), value);
		return;
	}
	printf("%s = %#x", reg->name, value);
	print_fields(reg, value);
	print_output_stage(reg->offset, value);
}

static void print_enable(u32 engines)
{
	fputs("enable", stdout);
	for (u32 unit = 1; unit < UNIT_COUNT; unit++) {
		const char *name = salvo_reg_unit_name(unit << 12);

		if (name && engines & unit_enable_bit(unit)) {
			printf(" %s", name);
			engines &= ~unit_enable_bit(unit);
		}
	}
	if (engines)
		printf(" reserved=%#x", engines);
}

static const char *marker_name(enum marker marker)
{
	return marker == MARKER_BARRIER ? "barrier" : marker == MARKER_STRAND ? "strand" : "cut";
}

static void print_word(u64 word)
{
	printf("    %016" PRIx64 "  ", word);
	if (word_is_null(word))
		fputs("nop", stdout);
	else if (word_marker(word))
		printf("%s, inside a task", marker_name(word_marker(word)));
	else if (word == DRM_SALVO_WAIT_WORD)
		fputs("wait", stdout);
	else if (word_target(word) == NPU_TARGET_SYNC)
		fputs("sync", stdout);
	else if (word_target(word) == NPU_TARGET_ENABLE)
		print_enable(word_value(word));
	else if (word_is_write(word))
		print_write(word);
	else
		printf("unknown: target %#06x, register %#06x", word_target(word), word_reg(word));
}

static int compare_reloc(const void *key, const void *element)
{
	u32 wanted = *(const u32 *)key, word = ((const struct drm_salvo_reloc *)element)->word;

	return (wanted > word) - (wanted < word);
}

static void print_slot(const struct program *program, const u64 *word)
{
	u32 index = word - program->words;
	const struct drm_salvo_reloc *reloc = bsearch(&index, program->relocs,
						      program->head->reloc_count, sizeof(*reloc),
						      compare_reloc);

	if (reloc)
		printf("  ; in slot %u", reloc->slot);
}

static void print_task_notes(const struct task *task)
{
	u32 flags = task->head.flags;

	if (flags & TRACE_TASK_UNREAD)
		puts("  note: its words could not be read");
	if (flags & TRACE_TASK_CLIPPED)
		puts("  note: only its first words could be read");
	if (flags & TRACE_TASK_UNLINKED)
		puts("  note: no usable link leads here, so the hardware may stall before it");
	if (flags & TRACE_TASK_LINK_DIFFERS)
		printf("  note: a link leads here, but the descriptor says %u words at %#010x\n",
		       task->head.stated_count, task->head.stated_address);
	if (flags & TRACE_TASK_NOT_RUN)
		puts("  note: a descriptor names it, but no range or link leads to it");
	if (task->unconfirmed)
		puts("  note: the log lacks the lines that say whether it ran");
}

static int on_task(void *context, const struct task *task)
{
	const struct decoder *decoder = context;
	char text[OPERATION_TEXT_SIZE];

	if (!decoder->showing)
		return 0;
	operation_describe(&task->operation, text);
	if (task->head.flags & TRACE_TASK_NOT_RUN)
		printf("  not run: %s  (%u words", text, task->count);
	else
		printf("  task %" PRIu64 ": %s  (%u words", task->index, text, task->count);
	if (task->has_address)
		printf(" at %#010x", task->head.address);
	if (task_core(task) < STREAM_CORES)
		printf(", core %u", task_core(task));
	if (task->has_op_index)
		printf(", op %u", task->head.op_index);
	puts(")");
	print_task_notes(task);

	for (u32 i = 0; !decoder->brief && i < task->count; i++) {
		print_word(task->words[i]);
		if (task->program && word_access(task->words[i]))
			print_slot(task->program, &task->words[i]);
		putchar('\n');
	}
	/* There is no point in decoding the rest for a full disk. main() reports it. */
	return ferror(stdout) ? -1 : 0;
}

static int on_submit(void *context, const struct trace_submit *submit)
{
	struct decoder *decoder = context;
	u32 version = submit->driver_version;

	decoder->start_ns = decoder->start_ns ?: submit->time_ns;
	decoder->showing = is_selected(decoder->selection, submit->number);
	if (!decoder->showing)
		return 0;
	printf("submit %" PRIu64, submit->number);
	if (submit->driver)
		printf(": %s", driver_name(submit->driver));
	if (version)
		printf(" %u.%u.%u", version / 10000, version / 100 % 100, version % 100);
	if (submit->driver == TRACE_DRIVER_VENDOR_DRM || submit->driver == TRACE_DRIVER_VENDOR_MISC)
		printf(", domain %u", submit->domain);
	if (submit->pid)
		printf(", process %u, thread %u, at %.6f s", submit->pid, submit->thread,
		       (s64)(submit->time_ns - decoder->start_ns) / 1e9);
	putchar('\n');
	return 0;
}

static void print_process(const struct record *record)
{
	const struct trace_process *process = record->payload;
	const char *text = (const char *)(process + 1);
	size_t length = record->size - sizeof(*process);

	while (length && !text[length - 1])
		length--;
	printf("process %u: ", process->pid);
	for (size_t i = 0; i < length; i++)
		putchar(isprint((u8)text[i]) ? text[i] : text[i] ? '?' : ' ');
	putchar('\n');
}

static int on_record(void *context, const struct record *record)
{
	const struct trace_job *job = record->payload;
	const struct trace_end *end = record->payload;
	const struct decoder *decoder = context;

	if (record->type == TRACE_PROCESS)
		print_process(record);
	if (record->type == TRACE_JOB && decoder->showing && job->flags & TRACE_JOB_UNREAD)
		puts("  note: a list of tasks could not be read, or not to its end");
	if (record->type == TRACE_END && end->signal)
		printf("end: the command was killed by signal %u\n", end->signal);
	else if (record->type == TRACE_END)
		printf("end: the command exited with status %u\n", end->exit_status);
	return 0;
}

static void on_marker(void *context, enum marker marker)
{
	const struct decoder *decoder = context;

	if (decoder->showing)
		puts(marker_name(marker));
}

static void on_failure(void *context, u64 number, const char *cause)
{
	const struct decoder *decoder = context;

	if (is_selected(decoder->selection, number))
		printf("submit %" PRIu64 " failed: %s\n", number, cause);
}

int decode_stream(struct stream *stream, struct selection selection, bool brief)
{
	static const struct listener listener = {
		on_submit, on_task, on_record, on_marker, on_failure
	};
	struct decoder decoder = { .selection = selection, .brief = brief };

	return stream_read(stream, &listener, &decoder) ? STATUS_FAILED : STATUS_OK;
}
