// SPDX-License-Identifier: MIT
/* The reader of a case's folder; see Documentation/trace-format.rst. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "case.h"
#include "tools/common/file_kind.h"
#include "tools/common/text.h"
#include "tools/trace/words.h"

#define INDEX_NAME	"case.txt"
#define MAX_INDEX_SIZE	(16 << 20)
#define MAX_BUFFERS	16384
#define MAX_FIELDS	8

struct parser {
	struct npu_case *loaded;
	struct case_error *error;
	char folder[PATH_MAX];
	unsigned int line;
	/* The fields after the keyword, then NULL. */
	char *fields[MAX_FIELDS + 1];
};

static __printf(2, 3) void describe(struct parser *parser, const char *format, ...)
{
	char cause[400], line[16] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (parser->line)
		snprintf(line, sizeof(line), ":%u", parser->line);
	snprintf(parser->error->text, sizeof(parser->error->text), "%s/" INDEX_NAME "%s: %s",
		 parser->folder, line, cause);
}

#define refuse(...) (describe(__VA_ARGS__), false)

/* A new, zeroed last item, or NULL. */
#define append(parser, array)							\
	(array_append(array, (__typeof__(*(array)->items)) {}) ?		\
	 &(array)->items[(array)->count - 1] : (describe(parser, "out of memory"), NULL))

static bool read_open_file(struct parser *parser, int fd, const char *name, size_t limit,
			   struct case_file *file)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return refuse(parser, "%s is not a regular file", name);
	if ((u64)status.st_size > limit)
		return refuse(parser, "%s has %lld bytes, and at most %zu fit", name,
			      (long long)status.st_size, limit);
	/* The spare zero ends a text. */
	file->data = calloc(status.st_size + 1, 1);
	if (!file->data)
		return refuse(parser, "out of memory");
	while (file->size < (size_t)status.st_size) {
		ssize_t got = read(fd, file->data + file->size, status.st_size - file->size);

		if (got <= 0)
			return refuse(parser, "cannot read %s: %s", name,
				      got ? strerror(errno) : "it has shrunk");
		file->size += got;
	}
	return true;
}

/* Data may start with any bytes, but a whole file of a few lines is what stands in for some. */
static bool check_fetched(struct parser *parser, const char *name, const struct case_file *file)
{
	const struct file_kind *kind;

	if (file->size > FILE_KIND_HEAD || !isprint(file->data[0]) ||
	    strlen((char *)file->data) != file->size)
		return true;
	kind = file_kind_of(INDEX_NAME, file->data, file->size);
	return !kind || refuse(parser, "%s is %s; %s", name, kind->name, kind->advice);
}

static bool read_file(struct parser *parser, const char *name, size_t limit, struct case_file *file)
{
	char path[PATH_MAX + NAME_MAX + 1];
	struct stat link;
	bool ok;
	int fd;

	if (strchr(name, '/') || strlen(name) > NAME_MAX)
		return refuse(parser, "\"%s\" is not the name of a file in the folder", name);
	snprintf(path, sizeof(path), "%s/%s", parser->folder, name);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 && errno == ENOENT && !lstat(path, &link))
		return refuse(parser, "%s is a broken link; copy the folder with 'cp -rL'", name);
	if (fd < 0)
		return refuse(parser, "cannot open %s: %s", name, strerror(errno));
	ok = read_open_file(parser, fd, name, limit, file) && check_fetched(parser, name, file);
	close(fd);
	return ok;
}

static bool parse_u32(struct parser *parser, const char *what, const char *text, u32 *value)
{
	unsigned long long number;
	char *end;

	if (!text)
		return refuse(parser, "%s is missing", what);
	number = strtoull(text, &end, 0);
	if (end == text || *end || *text == '-' || number > UINT32_MAX)
		return refuse(parser, "%s \"%s\" is not an unsigned 32-bit number", what, text);
	*value = number;
	return true;
}

static bool parse_tolerance(struct parser *parser, const char *what, const char *text,
			    double *value)
{
	char *end;

	if (!text)
		return refuse(parser, "%s is missing", what);
	*value = strtod(text, &end);
	if (end == text || *end || !isfinite(*value) || *value < 0)
		return refuse(parser, "%s \"%s\" is not a number from 0 up", what, text);
	return true;
}

/* Sort KEY=VALUE @fields into @values by the order of @keys, which ends in NULL. */
static bool parse_options(struct parser *parser, char **fields, const char *const *keys,
			  const char **values)
{
	for (; *fields; fields++) {
		size_t i = 0;

		while (keys[i] && strncmp(*fields, keys[i], strlen(keys[i])) != 0)
			i++;
		if (!keys[i])
			return refuse(parser, "unknown field \"%s\"", *fields);
		if (values[i])
			return refuse(parser, "%s is given twice", keys[i]);
		values[i] = *fields + strlen(keys[i]);
	}
	return true;
}

static bool parse_format(struct parser *parser)
{
	u32 version;

	if (!parse_u32(parser, "the format", parser->fields[0], &version))
		return false;
	if (!version || version > CASE_FORMAT)
		return refuse(parser, "the case has format %u, and this salvo reads format %u",
			      version, CASE_FORMAT);
	return true;
}

static bool parse_preset(struct parser *parser)
{
	struct npu_case *loaded = parser->loaded;
	struct case_preset *preset;

	preset = append(parser, &loaded->presets);
	return preset && parse_u32(parser, "the register", parser->fields[0], &preset->reg) &&
	       parse_u32(parser, "the value", parser->fields[1], &preset->value);
}

static bool parse_buffer(struct parser *parser)
{
	struct npu_case *loaded = parser->loaded;
	const char *name = parser->fields[0];
	struct case_buffer *buffer;
	u32 iova, size;

	if (!parse_u32(parser, "the address", parser->fields[1], &iova) ||
	    !parse_u32(parser, "the size", parser->fields[2], &size))
		return false;
	if (!size || !IS_ALIGNED(iova | size, CASE_PAGE_SIZE))
		return refuse(parser, "buffer %s is not a run of whole %u-byte pages", name,
			      CASE_PAGE_SIZE);
	if ((u64)iova + size > BIT_ULL(32))
		return refuse(parser, "buffer %s ends past 4 GiB", name);
	if (loaded->buffers.count == MAX_BUFFERS)
		return refuse(parser, "a case may have at most %u buffers", MAX_BUFFERS);
	for (size_t i = 0; i < loaded->buffers.count; i++) {
		const struct case_buffer *other = &loaded->buffers.items[i];

		if (!strcmp(name, other->name))
			return refuse(parser, "there is already a buffer named %s", name);
		if (iova < (u64)other->iova + other->size && other->iova < (u64)iova + size)
			return refuse(parser, "buffer %s overlaps buffer %s", name, other->name);
	}

	buffer = append(parser, &loaded->buffers);
	if (!buffer)
		return false;
	*buffer = (struct case_buffer){ .name = strdup(name), .iova = iova, .size = size };
	if (!buffer->name)
		return refuse(parser, "out of memory");
	return !parser->fields[3] || read_file(parser, parser->fields[3], size, &buffer->file);
}

static bool parse_kick(struct parser *parser)
{
	static const char *const keys[] = { "regcmd=", "count=", "tasks=", NULL };
	const char *values[ARRAY_SIZE(keys)] = {};
	struct npu_case *loaded = parser->loaded;
	struct case_kick *kick;

	kick = append(parser, &loaded->kicks);
	if (!kick || !parse_options(parser, parser->fields, keys, values) ||
	    !parse_u32(parser, keys[0], values[0], &kick->regcmd) ||
	    !parse_u32(parser, keys[1], values[1], &kick->count) ||
	    !parse_u32(parser, keys[2], values[2], &kick->tasks))
		return false;
	kick->line = parser->line;
	if (!kick->count || kick->count > TASK_MAX_WORDS)
		return refuse(parser, "count=%u is not from 1 to %u", kick->count, TASK_MAX_WORDS);
	if (!kick->tasks || kick->tasks > CHAIN_MAX_TASKS)
		return refuse(parser, "tasks=%u is not from 1 to %u", kick->tasks, CHAIN_MAX_TASKS);
	if (!IS_ALIGNED(kick->regcmd, 16))
		return refuse(parser, "regcmd=%#x is not a multiple of 16", kick->regcmd);
	if (!case_buffer_at(loaded, kick->regcmd, kick->count * sizeof(u64)))
		return refuse(parser, "no buffer above this line holds %u words at %#x",
			      kick->count, kick->regcmd);
	return true;
}

static bool parse_dtype(struct parser *parser, const char *text, enum case_dtype *dtype)
{
	if (!text)
		return refuse(parser, "dtype= is missing");
	for (*dtype = 0; *dtype < CASE_DTYPES; ++*dtype)
		if (!strcmp(text, case_dtypes[*dtype].name))
			return true;
	return refuse(parser, "dtype \"%s\" is not f16, f32, i32 or i8", text);
}

static bool read_expected(struct parser *parser, struct case_expect *expect, const char *name,
			  const char *mask)
{
	size_t count, size = case_dtypes[expect->dtype].size;

	if (!read_file(parser, name, parser->loaded->buffers.items[expect->buffer].size,
		       &expect->want))
		return false;
	count = expect->want.size / size;
	if (!count || expect->want.size % size)
		return refuse(parser, "%s has %zu bytes, which is no run of %s elements", name,
			      expect->want.size, case_dtypes[expect->dtype].name);
	if (mask && !read_file(parser, mask, count, &expect->mask))
		return false;
	if (mask && expect->mask.size != count)
		return refuse(parser, "%s has %zu bytes for %zu elements", mask, expect->mask.size,
			      count);
	return true;
}

static bool parse_expect(struct parser *parser)
{
	static const char *const keys[] = { "dtype=", "abs=", "rel=", "mask=", NULL };
	const char *values[ARRAY_SIZE(keys)] = {};
	struct npu_case *loaded = parser->loaded;
	struct case_expect *expect;

	expect = append(parser, &loaded->expects);
	if (!expect)
		return false;
	while (expect->buffer < loaded->buffers.count &&
	       strcmp(loaded->buffers.items[expect->buffer].name, parser->fields[0]) != 0)
		expect->buffer++;
	if (expect->buffer == loaded->buffers.count)
		return refuse(parser, "no buffer above this line is named %s", parser->fields[0]);
	return parse_options(parser, parser->fields + 2, keys, values) &&
	       parse_dtype(parser, values[0], &expect->dtype) &&
	       parse_tolerance(parser, keys[1], values[1], &expect->abs) &&
	       parse_tolerance(parser, keys[2], values[2], &expect->rel) &&
	       read_expected(parser, expect, parser->fields[1], values[3]);
}

static const struct keyword {
	const char *name;
	/* NULL if the line is text for people. */
	bool (*parse)(struct parser *parser);
	size_t min_fields, max_fields;
	const char *usage;
} keywords[] = {
	{ "format", parse_format, 1, 1, "VERSION" },
	{ "preset", parse_preset, 2, 2, "REG VALUE" },
	{ "buffer", parse_buffer, 3, 4, "NAME IOVA SIZE [FILE]" },
	{ "kick", parse_kick, 3, 3, "regcmd=IOVA count=WORDS tasks=N" },
	{ "expect", parse_expect, 5, 6, "NAME FILE dtype=T abs=A rel=R [mask=FILE]" },
	{ .name = "case" }, { .name = "about" }, { .name = "source" },
	{ .name = "basis" }, { .name = "evidence" }, { .name = "note" },
};

static bool parse_line(struct parser *parser, char *line)
{
	const char *name = strtok_r(line, " \t", &line);
	const struct keyword *keyword = keywords;
	size_t count = 0;

	if (!name || *name == '#')
		return true;
	while (strcmp(name, keyword->name) != 0)
		if (++keyword == keywords + ARRAY_SIZE(keywords))
			return refuse(parser, "unknown keyword \"%s\"", name);
	if (!keyword->parse)
		return true;
	for (size_t i = 0; i < MAX_FIELDS; i++) {
		parser->fields[i] = strtok_r(NULL, " \t", &line);
		count += !!parser->fields[i];
	}
	if (count < keyword->min_fields || count > keyword->max_fields)
		return refuse(parser, "expected \"%s %s\"", name, keyword->usage);
	return keyword->parse(parser);
}

/* Text that was copied from a web page may have no-break spaces. */
static bool parse_text(struct parser *parser, char *text)
{
	for (char *space = text; (space = strstr(space, "\xc2\xa0"));)
		memset(space, ' ', 2);
	while (text) {
		parser->line++;
		if (!parse_line(parser, strsep(&text, "\n")))
			return false;
	}
	parser->line = 0;
	return parser->loaded->kicks.count || refuse(parser, "there is no kick line");
}

static bool parse_index(struct parser *parser, const struct case_file *index)
{
	const struct file_kind *kind = file_kind_of(INDEX_NAME, index->data, index->size);
	size_t length;
	char *text;
	bool ok;

	if (kind)
		return refuse(parser, "it is %s; %s", kind->name, kind->advice);
	text = text_decode(index->data, index->size, &length);
	ok = strlen(text) == length ? parse_text(parser, text) :
				      refuse(parser, "it holds zero bytes; save it as UTF-8 text");
	free(text);
	return ok;
}

static void find_folder(char *folder, size_t size, const char *path)
{
	size_t length = strlen(path);

	if (!strcmp(basename(path), INDEX_NAME))
		length -= strlen(INDEX_NAME);
	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(folder, size, "%.*s", length ? (int)length : 1, length ? path : ".");
}

int case_check_path(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return fail_to_read(path);
	if (S_ISDIR(status.st_mode) || !strcmp(basename(path), INDEX_NAME))
		return STATUS_OK;
	return fail_wrong_file(path, "a folder with a " INDEX_NAME);
}

bool case_load(struct npu_case *loaded, const char *path, struct case_error *error)
{
	struct parser parser = { .loaded = loaded, .error = error };
	struct case_file index = {};
	bool ok;

	*loaded = (struct npu_case){};
	find_folder(parser.folder, sizeof(parser.folder), path);
	ok = read_file(&parser, INDEX_NAME, MAX_INDEX_SIZE, &index) && parse_index(&parser, &index);
	free(index.data);
	if (!ok)
		case_free(loaded);
	return ok;
}

void case_free(struct npu_case *loaded)
{
	for (size_t i = 0; i < loaded->buffers.count; i++) {
		free(loaded->buffers.items[i].name);
		free(loaded->buffers.items[i].file.data);
	}
	for (size_t i = 0; i < loaded->expects.count; i++) {
		free(loaded->expects.items[i].want.data);
		free(loaded->expects.items[i].mask.data);
	}
	free(loaded->presets.items);
	free(loaded->buffers.items);
	free(loaded->kicks.items);
	free(loaded->expects.items);
	*loaded = (struct npu_case){};
}

const struct case_buffer *case_buffer_at(const struct npu_case *loaded, u64 iova, u64 size)
{
	for (size_t i = 0; i < loaded->buffers.count; i++) {
		const struct case_buffer *buffer = &loaded->buffers.items[i];
		u64 offset = iova - buffer->iova;

		if (offset < buffer->size && size <= buffer->size - offset)
			return buffer;
	}
	return NULL;
}

void case_buffer_fill(const struct case_buffer *buffer, void *memory)
{
	memset(memory, CASE_POISON, buffer->size);
	if (buffer->file.size)
		memcpy(memory, buffer->file.data, buffer->file.size);
}
