// SPDX-License-Identifier: MIT
/* A recipe has a fixed layout, so that changing a byte changes one choice. Zero changes nothing. */
#include "recipe.h"

#include "reg_names.h"

struct edit {
	u8 action, place, part, value[4];
};

enum task_flags {
	ROW_MAJOR = BIT(0),
	WITH_RDMA = BIT(1),
	LIKE_PREVIOUS = BIT(2),
	ONLY_CHANGES = BIT(3),
	WITH_TRAILER = BIT(4),
	/* The output goes where the next task reads. */
	FEED_BACK = BIT(5),
	/* Each flips whether a table is uploaded. */
	FLIP_UPLOADS = GENMASK(7, 6),
};

struct axis_recipe {
	u8 size, window, spacing;
};

struct task_recipe {
	u8 kind, types, ew, bs, flags, reuse, channels, kernels, banks;
	struct axis_recipe x, y;
	struct edit edits[4];
};

struct recipe {
	u8 dispatch, repairs, short_slot, access;
	struct edit word_edits[2];
	struct task_recipe tasks[RECIPE_TASKS];
};

struct cook {
	struct sample sample;
	struct sample_task shape;
	u64 words[RECIPE_WORDS];
	struct drm_salvo_reloc relocs[RECIPE_TASKS * SAMPLE_TASK_RELOCS * 2];
	/* The word that last wrote each register. */
	u64 written[REG_COUNT];
};

/* Most of a byte's values give a number below @usual, so that most inputs run quickly. */
static u32 mostly_small(u8 byte, u32 usual, u32 rare_step)
{
	return byte < 240 ? byte % usual : (byte - 239) * rare_step;
}

/* Three quarters of a byte's values choose nothing. */
static u32 rarely(u8 byte)
{
	return byte < 192 ? 0 : byte - 191;
}

static struct sample_axis axis_from(const struct axis_recipe *recipe, bool pool)
{
	struct sample_axis axis = {
		.size = 1 + mostly_small(recipe->size, 5, 17),
		.kernel = 1 + rarely(recipe->window) % 4,
		.stride = 1 + rarely(recipe->spacing) % 4,
		.dilation = pool ? 1 : 1 + rarely(recipe->spacing) / 24,
	};

	axis.pad = rarely(recipe->window) / 4 % axis.kernel;
	return axis;
}

/* Zero is one or two whole groups. Wide weights reach the edges of their banks. */
static u32 kernels_from(u8 byte)
{
	if (byte < 112)
		return 0;
	if (byte < 128)
		return 16 << byte % 8;
	return 1 + mostly_small(byte, 64, 64);
}

static struct sample_task shape_from(const struct task_recipe *recipe)
{
	static const u8 channel_steps[SAMPLE_KINDS] = { 16, 16, 4, 4 };
	enum sample_kind kind = recipe->kind % SAMPLE_KINDS;
	u32 types = kind == SAMPLE_CONV ? SAMPLE_TYPES : SAMPLE_INT16 + 1;
	struct sample_task shape = {
		.kind = kind,
		.types = recipe->types % types,
		.ew = recipe->ew % SAMPLE_EWS,
		.bs = recipe->bs % SAMPLE_BSS,
		.x = axis_from(&recipe->x, kind == SAMPLE_POOL),
		.y = axis_from(&recipe->y, kind == SAMPLE_POOL),
		.channels = channel_steps[kind] * (1 + mostly_small(recipe->channels, 8, 14)),
		.kernels = kernels_from(recipe->kernels),
		.unreal_channels = rarely(recipe->ew) / SAMPLE_EWS,
		.slack = rarely(recipe->bs) / SAMPLE_BSS,
		.data_banks = rarely(recipe->banks) % 13,
		.row_major = recipe->flags & ROW_MAJOR,
		.rdma = recipe->flags & WITH_RDMA,
	};

	if (shape.row_major) {
		shape.x.size = 1;
		shape.slack = 0;
	}
	return shape;
}

static u32 edit_value(const struct edit *edit)
{
	u32 value;

	memcpy(&value, edit->value, sizeof(value));
	return value;
}

/* Every field of every register, and each register as a whole. */
static size_t list_fields(u64 *fields)
{
	size_t count = 0;

	for (u32 reg = 0; reg <= (REG_UNIT | REG_NUMBER); reg += sizeof(u32)) {
		u64 word = salvo_word(salvo_units[UNIT_OF(reg)].target, reg, 0);

		if (salvo_word_kind(word) == SALVO_REG_FORBIDDEN)
			continue;
		fields[count++] = WHOLE(reg);
		for (const struct reg_field *field = salvo_reg_info(reg)->fields; field->name;
		     field++)
			fields[count++] = FIELD_AT(reg, field->mask);
	}
	return count;
}

/* A field of a unit that the task enables. */
static u64 pick_field(const struct sample *sample, u32 n)
{
	static u64 fields[REG_COUNT];
	static size_t count;

	count = count ?: list_fields(fields);
	for (;; n += 37) {
		u32 reg = fields[n % count] >> 32;

		if (sample->enable & salvo_units[UNIT_OF(reg)].enable)
			return fields[n % count];
	}
}

static void edit_field(struct sample *sample, const struct edit *edit)
{
	u64 field = pick_field(sample, edit->place | edit->part << 8);
	u32 reg = field >> 32, mask = field, value = edit_value(edit);
	/* With the bits above the field, which sample_set() drops again. */
	u32 old = sample->values[REG_INDEX(reg)] >> __ffs(mask);

	switch (edit->action % 8) {
	case 0:
		if (edit->action && salvo_registers[REG_INDEX(reg)].kind == SALVO_REG_ADDRESS)
			sample->address_slots[REG_INDEX(reg)] = value % (SAMPLE_SLOTS + 1) - 1;
		return;
	case 1:
		value = old + 1;
		break;
	case 2:
		value = old - 1;
		break;
	case 3:
		value = old + ATOM_BYTES * (s8)value;
		break;
	case 4:
		value = old ^ BIT(value % __builtin_popcount(mask));
		break;
	case 5:
		value %= 16;
		break;
	case 6:
		value = old * (value % 4);
		break;
	}
	sample_set(sample, field, value);
}

/* Blank each write from @first on that changes nothing, so that the task inherits the value. */
static void drop_repeats(struct cook *cook, u32 first, bool drop)
{
	for (u32 i = first; i < cook->sample.source.word_count; i++) {
		u64 word = cook->words[i];
		u64 *written = &cook->written[REG_INDEX(word)];

		if (drop && word == *written && salvo_word_kind(word) != SALVO_REG_ADDRESS)
			cook->words[i] = 0;
		*written = word;
	}
}

static void close_task(struct sample *sample, u8 flags)
{
	if (flags & WITH_TRAILER) {
		sample_word(sample, salvo_word(NPU_TARGET_PC, PC_BASE_ADDRESS, 0x1000));
		sample_word(sample, salvo_word(NPU_TARGET_PC, PC_REGISTER_AMOUNTS, 0x37));
		sample_word(sample, salvo_word(NPU_TARGET_SYNC, 0, 0));
	}
	if (flags & (WITH_TRAILER | ONLY_CHANGES))
		sample_word(sample,
			    salvo_word(NPU_TARGET_ENABLE, PC_OPERATION_ENABLE, sample->enable));
	else
		sample_word(sample, DRM_SALVO_WAIT_WORD);
}

/* Half of the values of @kind put a marker before the task. */
static void add_marker(struct sample *sample, u8 kind)
{
	static const u64 markers[] = {
		DRM_SALVO_CUT_WORD, DRM_SALVO_STRAND_WORD, DRM_SALVO_BARRIER_WORD
	};

	if (kind >= 128 && sample->source.word_count)
		sample_word(sample, markers[kind / SAMPLE_KINDS % ARRAY_SIZE(markers)]);
}

static void add_task(struct cook *cook, const struct task_recipe *recipe)
{
	struct sample *sample = &cook->sample;
	u32 uploads, first;

	add_marker(sample, recipe->kind);
	if (!(recipe->flags & LIKE_PREVIOUS))
		cook->shape = shape_from(recipe);
	sample_describe(sample, &cook->shape);
	sample_set(sample, FIELD(CNA_CBUF_CON0, DATA_REUSE), rarely(recipe->reuse));
	sample_set(sample, FIELD(CNA_CBUF_CON0, WEIGHT_REUSE), rarely(recipe->reuse) >> 1);
	if (recipe->flags & FEED_BACK)
		sample->address_slots[REG_INDEX(DPU_DST_BASE_ADDR)] = SLOT_INPUT;
	for (size_t i = 0; i < ARRAY_SIZE(recipe->edits); i++)
		edit_field(sample, &recipe->edits[i]);

	uploads = cook->shape.ew == SAMPLE_LUT ? 3 ^ FIELD_GET(FLIP_UPLOADS, recipe->flags) : 0;
	for (u32 table = 0; table < LUT_TABLES; table++)
		if (uploads & BIT(table))
			sample_upload(sample, table);

	first = sample->source.word_count;
	sample_registers(sample);
	drop_repeats(cook, first, recipe->flags & ONLY_CHANGES);
	close_task(sample, recipe->flags);
}

static void edit_word(struct cook *cook, const struct edit *edit)
{
	struct salvo_source *source = &cook->sample.source;
	/* Counted from the end, where no table upload crowds out the registers. */
	u64 *word = &cook->words[source->word_count - 1 -
				 (edit->place | rarely(edit->part) << 8) % source->word_count];
	u32 value = edit_value(edit);

	if (edit->action < 128)
		return;
	switch (edit->action % 8) {
	case 0:
		*word ^= BIT_ULL(value % 64);
		break;
	case 1:
		*word = cook->words[value % source->word_count];
		break;
	case 2:
		*word = salvo_word(salvo_units[UNIT_OF(value)].target, value & 0x71fc, value >> 16);
		break;
	case 3:
		*word = salvo_word(value >> 16, value, edit->part);
		break;
	case 4:
		if (source->reloc_count)
			cook->relocs[edit->place % source->reloc_count] =
				(struct drm_salvo_reloc){ (u16)value, value >> 29 };
		break;
	default:
		*word = 0;
	}
}

static void *exact_copy(const void *items, size_t size)
{
	void *copy = malloc(size ?: 1);

	if (!copy)
		abort();
	return memcpy(copy, items, size);
}

static void take_program(struct program *program, const struct cook *cook,
			 const struct recipe *recipe)
{
	struct salvo_source *source = &program->source;

	*source = cook->sample.source;
	program->words = exact_copy(cook->words, source->word_count * sizeof(u64));
	program->relocs = exact_copy(cook->relocs, source->reloc_count * sizeof(*source->relocs));
	source->words = program->words;
	source->relocs = program->relocs;
	source->slots = program->slots;
	/* Inline dispatch is outside the promise. */
	source->dispatch = recipe->dispatch % 2 ? DRM_SALVO_DISPATCH_STEPPED :
						  DRM_SALVO_DISPATCH_LINKED;

	for (u32 i = 0; i < SAMPLE_SLOTS; i++) {
		bool writable = (i == SLOT_OUTPUT) != (rarely(recipe->access) == i + 1);

		program->slots[i] = (struct drm_salvo_slot) {
			.size = 1,
			.access = writable ? DRM_SALVO_ACCESS_WRITE : DRM_SALVO_ACCESS_READ,
		};
	}
	program->repairs = (u8)~recipe->repairs % 16;
	program->short_slot = recipe->short_slot % SAMPLE_SLOTS;
	program->shortfall = rarely(recipe->short_slot) / 4;
}

void program_from_recipe(struct program *program, const u8 *data, size_t size)
{
	struct recipe recipe = { 0 };
	static struct cook cook;

	memcpy(&recipe, data, min(size, sizeof(recipe)));
	memset(cook.written, 0, sizeof(cook.written));
	cook.shape = (struct sample_task){ 0 };
	sample_init(&cook.sample, cook.words, cook.relocs);

	for (size_t i = 0; i < RECIPE_TASKS; i++)
		if (!i || offsetof(struct recipe, tasks) + i * sizeof(*recipe.tasks) < size)
			add_task(&cook, &recipe.tasks[i]);
	for (size_t i = 0; i < ARRAY_SIZE(recipe.word_edits); i++)
		edit_word(&cook, &recipe.word_edits[i]);
	take_program(program, &cook, &recipe);
}

void program_free(struct program *program)
{
	free(program->words);
	free(program->relocs);
}
