// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * From words to tasks. A task is register writes and whole table uploads, then an optional
 * trailer, then a wait or enable word. Padding may stand anywhere, and markers between tasks.
 */
#include "task.h"

#define MAX_TRAILER_WORDS	3
#define WORDS_BETWEEN_PAUSES	1024

/* What is known of a task before its closing word. */
struct open_task {
	u32 first_word;
	u32 marker_word;
	u32 written_units;
	u32 first_trailer_word;
	u32 trailer_words;
	u32 lut_table;
	u32 lut_missing;
};

/* Some generators park one reader and start another by hand. The linker does both its own way. */
static bool is_padding(u64 word)
{
	return !word || word == salvo_word(1, 0, 0) ||
	       word == salvo_word(NPU_TARGET_RDMA, RDMA_S_POINTER, 0) ||
	       word == salvo_word(NPU_TARGET_PPU_RDMA, PPU_RDMA_OPERATION_ENABLE, 1);
}

static int refuse_word(const struct salvo_parser *parser, u32 index, enum drm_salvo_reason reason,
		       u64 limit)
{
	struct drm_salvo_refusal *refusal = parser->task.refusal;
	u64 word = parser->source->words[index];

	refusal->word = index;
	refusal->task = parser->task.index;
	if (reason == DRM_SALVO_REASON_REGISTER)
		refusal->reg = FIELD_GET(NPU_WORD_REG, word);
	return salvo_refuse(refusal, reason, word, limit);
}

static int refuse_trailer(const struct salvo_parser *parser, const struct open_task *open)
{
	return refuse_word(parser, open->first_trailer_word, DRM_SALVO_REASON_TRAILER,
			   MAX_TRAILER_WORDS);
}

static int continue_upload(struct salvo_parser *parser, struct open_task *open, u32 index, u64 word)
{
	struct salvo_task *task = &parser->task;

	if (!salvo_word_is(word, NPU_TARGET_DPU, DPU_LUT_ACCESS_DATA))
		return refuse_word(parser, index, DRM_SALVO_REASON_LUT_UPLOAD, open->lut_missing);

	/* Some generators sign-extend an entry, and the hardware ignores the upper half. */
	task->lut[open->lut_table][LUT_ENTRIES - open->lut_missing--] =
		FIELD_GET(NPU_WORD_VALUE, word) & DPU_LUT_ACCESS_DATA_LUT_ACCESS_DATA;
	return 0;
}

static int start_upload(struct salvo_parser *parser, struct open_task *open, u32 index, u64 word)
{
	u32 value = FIELD_GET(NPU_WORD_VALUE, word);
	struct salvo_task *task = &parser->task;

	if (!value)
		return 0;
	if (FIELD_GET(NPU_WORD_REG, word) != DPU_LUT_ACCESS_CFG ||
	    (value & ~DPU_LUT_ACCESS_CFG_LUT_TABLE_ID) != DPU_LUT_ACCESS_CFG_LUT_ACCESS_TYPE)
		return refuse_word(parser, index, DRM_SALVO_REASON_LUT_UPLOAD, 0);

	open->lut_table = FIELD_GET(DPU_LUT_ACCESS_CFG_LUT_TABLE_ID, value);
	open->lut_missing = LUT_ENTRIES;
	task->lut_uploads |= BIT(open->lut_table);
	task->lut_loaded |= BIT(open->lut_table);
	return 0;
}

static int check_pointer(const struct salvo_parser *parser, u32 index, u64 word)
{
	struct drm_salvo_refusal *refusal = parser->task.refusal;
	u32 value = FIELD_GET(NPU_WORD_VALUE, word);

	if (value == POINTER_TOGGLE || value == POINTER_CLEAR)
		return 0;

	refusal->word = index;
	refusal->task = parser->task.index;
	refusal->reg = FIELD_GET(NPU_WORD_REG, word);
	refusal->size = U32_MAX;
	return salvo_refuse(refusal, DRM_SALVO_REASON_MISMATCH, value, POINTER_TOGGLE);
}

static u32 take_reloc(struct salvo_parser *parser, u32 index)
{
	const struct salvo_source *source = parser->source;

	if (parser->next_reloc == source->reloc_count ||
	    source->relocs[parser->next_reloc].word != index)
		return DRM_SALVO_NONE;
	return source->relocs[parser->next_reloc++].slot;
}

static int write_register(struct salvo_parser *parser, struct open_task *open, u32 index, u64 word,
			  enum salvo_register_kind kind)
{
	u32 reg = FIELD_GET(NPU_WORD_REG, word);
	struct salvo_task *task = &parser->task;

	if (open->trailer_words)
		return refuse_trailer(parser, open);
	open->written_units |= salvo_units[UNIT_OF(reg)].enable;

	if (kind == SALVO_REG_POINTER)
		return check_pointer(parser, index, word);
	if (kind == SALVO_REG_LUT_PORT)
		return start_upload(parser, open, index, word);
	if (kind == SALVO_REG_ADDRESS)
		task->slots[REG_INDEX(reg)] = take_reloc(parser, index);
	task->values[REG_INDEX(reg)] = FIELD_GET(NPU_WORD_VALUE, word);
	task->origins[REG_INDEX(reg)] = index;
	return 0;
}

/* The linker writes every trailer, so a client's link is dropped unread. */
static int skip_trailer_word(struct salvo_parser *parser, struct open_task *open, u32 index,
			     u64 word)
{
	u32 target = FIELD_GET(NPU_WORD_TARGET, word);
	u32 unit = UNIT_OF(FIELD_GET(NPU_WORD_REG, word));

	if (word == salvo_word(NPU_TARGET_SYNC, 0, 0)) {
		parser->task.synced = true;
	} else if (!salvo_word_is(word, NPU_TARGET_PC, PC_BASE_ADDRESS) &&
		   !salvo_word_is(word, NPU_TARGET_PC, PC_REGISTER_AMOUNTS)) {
		if (target == NPU_TARGET_PC || (target && target == salvo_units[unit].target))
			return refuse_word(parser, index, DRM_SALVO_REASON_REGISTER, 0);
		return refuse_word(parser, index, DRM_SALVO_REASON_TARGET, 0);
	}

	if (!open->trailer_words++)
		open->first_trailer_word = index;
	return open->trailer_words > MAX_TRAILER_WORDS ? refuse_trailer(parser, open) : 0;
}

static int close_task(struct salvo_parser *parser, const struct open_task *open, u32 index,
		      u64 word)
{
	struct salvo_task *task = &parser->task;
	bool waits = word == DRM_SALVO_WAIT_WORD;

	task->closing_word = index;
	task->enable = waits ? open->written_units : FIELD_GET(NPU_WORD_VALUE, word);

	if (task->index == SALVO_MAX_TASKS)
		return salvo_refuse_task(task, DRM_SALVO_REASON_TOO_MANY_TASKS, task->index + 1,
					 SALVO_MAX_TASKS);
	if (task->enable != ENABLE_CONV && task->enable != ENABLE_CONV_RDMA &&
	    task->enable != ENABLE_STANDALONE && task->enable != ENABLE_POOL)
		return salvo_refuse_task(task,
					 waits ? DRM_SALVO_REASON_WAIT : DRM_SALVO_REASON_ENABLE,
					 task->enable, 0);
	if (task->lut_uploads && !(task->enable & NPU_ENABLE_DPU))
		return salvo_refuse_task(task, DRM_SALVO_REASON_LUT_NO_DPU, task->enable, 0);

	salvo_registers_complete(task);
	parser->next_word = index + 1;
	parser->task_count++;
	return 1;
}

static enum salvo_marker marker_of(u64 word)
{
	switch (word) {
	case DRM_SALVO_CUT_WORD:
		return SALVO_MARKER_CUT;
	case DRM_SALVO_STRAND_WORD:
		return SALVO_MARKER_STRAND;
	case DRM_SALVO_BARRIER_WORD:
		return SALVO_MARKER_BARRIER;
	default:
		return SALVO_MARKER_NONE;
	}
}

static void forget_core(struct salvo_task *task)
{
	task->fresh = true;
	task->lut_loaded = 0;
}

static int read_marker(struct salvo_parser *parser, struct open_task *open, u32 index,
		       enum salvo_marker marker)
{
	struct salvo_task *task = &parser->task;

	if (open->first_word != DRM_SALVO_NONE || !task->index ||
	    parser->source->dispatch == DRM_SALVO_DISPATCH_INLINE)
		return refuse_word(parser, index, DRM_SALVO_REASON_MARKER, 0);

	open->marker_word = index;
	task->marker = max(task->marker, marker);
	/* Another core may run a strand, or this one after another client. */
	if (marker >= SALVO_MARKER_STRAND)
		forget_core(task);
	return 0;
}

static int read_word(struct salvo_parser *parser, struct open_task *open, u32 index, u64 word)
{
	enum salvo_register_kind kind = salvo_word_kind(word);
	enum salvo_marker marker = marker_of(word);

	if (marker)
		return read_marker(parser, open, index, marker);
	open->first_word = min(open->first_word, index);
	if (open->lut_missing)
		return continue_upload(parser, open, index, word);
	if (kind != SALVO_REG_FORBIDDEN)
		return write_register(parser, open, index, word, kind);
	if (salvo_word_is(word, NPU_TARGET_ENABLE, PC_OPERATION_ENABLE))
		return close_task(parser, open, index, word);
	return skip_trailer_word(parser, open, index, word);
}

/*
 * A short cut through read_word() for most words: a run of writes that only store a value.
 * Returns the first word from @index on that is not one, or @end.
 */
static u32 read_settings(struct salvo_parser *parser, struct open_task *open, u32 index, u32 end)
{
	const u64 *words = parser->source->words;
	u32 units = 0;

	if (open->first_word == DRM_SALVO_NONE || open->lut_missing || open->trailer_words)
		return index;
	for (; index < end; index++) {
		u64 word = words[index];
		u32 i = REG_INDEX(word);

		if ((word & ~NPU_WORD_VALUE) != parser->settings[i])
			break;
		units |= salvo_units[i / UNIT_REGS].enable;
		parser->task.values[i] = FIELD_GET(NPU_WORD_VALUE, word);
		parser->task.origins[i] = index;
	}
	open->written_units |= units;
	return index;
}

void salvo_parser_init(struct salvo_parser *parser, const struct salvo_source *source,
		       struct drm_salvo_refusal *refusal)
{
	const struct salvo_unit *unit;
	u32 reg;

	parser->source = source;
	parser->task.refusal = refusal;
	memset(parser->settings, 0xff, sizeof(parser->settings));
	for (unit = salvo_units; unit < salvo_units + UNIT_COUNT; unit++) {
		for (reg = unit->first; reg <= unit->last; reg += sizeof(u32)) {
			enum salvo_register_kind kind = salvo_registers[REG_INDEX(reg)].kind;

			if (kind == SALVO_REG_PLAIN || kind == SALVO_REG_ZERO)
				parser->settings[REG_INDEX(reg)] = salvo_word(unit->target, reg, 0);
		}
	}
}

void salvo_parser_rewind(struct salvo_parser *parser)
{
	parser->next_word = 0;
	parser->next_reloc = 0;
	parser->next_restart = 0;
	parser->task_count = 0;
}

static bool take_restart(struct salvo_parser *parser)
{
	const struct salvo_source *source = parser->source;
	u32 first = parser->next_restart;

	while (parser->next_restart < source->restart_count &&
	       source->restarts[parser->next_restart] <= parser->next_word)
		parser->next_restart++;
	return parser->next_restart != first;
}

static void begin_task(struct salvo_parser *parser)
{
	struct salvo_task *task = &parser->task;

	task->index = parser->task_count;
	task->marker = task->index ? SALVO_MARKER_NONE : SALVO_MARKER_BARRIER;
	task->lut_uploads = 0;
	task->fresh = false;
	task->synced = false;
	if (take_restart(parser) || !task->index) {
		salvo_registers_reset(task);
		forget_core(task);
	}
}

/* Returns 1 with the next task in &salvo_parser.task, 0 at the end, or a negative errno. */
int salvo_parser_next(struct salvo_parser *parser)
{
	struct open_task open = { .first_word = DRM_SALVO_NONE, .marker_word = DRM_SALVO_NONE };
	u32 word_count = parser->source->word_count;
	const u64 *words = parser->source->words;
	struct salvo_task *task = &parser->task;
	u32 i;

	begin_task(parser);
	for (i = parser->next_word; i < word_count; i++) {
		int ret;

		if (i % WORDS_BETWEEN_PAUSES == 0 && salvo_client_killed())
			return -EINTR;
		if (is_padding(words[i]))
			continue;
		ret = read_word(parser, &open, i, words[i]);
		if (ret)
			return ret;
		i = read_settings(parser, &open, i + 1,
				  min_t(u32, word_count, ALIGN(i + 1, WORDS_BETWEEN_PAUSES))) - 1;
	}

	if (open.first_word != DRM_SALVO_NONE) {
		task->refusal->word = open.first_word;
		task->refusal->task = task->index;
		return salvo_refuse(task->refusal, DRM_SALVO_REASON_UNCLOSED, 0, 0);
	}
	if (open.marker_word != DRM_SALVO_NONE)
		return refuse_word(parser, open.marker_word, DRM_SALVO_REASON_MARKER, 0);
	return parser->task_count ? 0 : salvo_refuse(task->refusal, DRM_SALVO_REASON_NO_TASK, 0, 0);
}
