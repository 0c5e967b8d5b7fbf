// SPDX-License-Identifier: MIT
/* A model's folder. Each line of the input is a file: the config, the index, and three headers. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "tools/common/alloc.h"
#include "tools/formats/model_files.h"

/* What follows each header, for its tensors to cover. */
#define DATA_SIZE 96

static const char * const names[] = {
	"config.json", "model.safetensors.index.json", "a.safetensors", "b.safetensors",
	"model.safetensors",
};

static char *folder;

static void remove_folder(void)
{
	rmdir(folder);
	free(folder);
}

int LLVMFuzzerInitialize(__maybe_unused int *argc, __maybe_unused char ***argv)
{
	folder = xasprintf("%s/salvo-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(folder) || atexit(remove_folder))
		abort();
	return 0;
}

static void save(const char *path, const u8 *line, u64 length)
{
	static const u8 data[DATA_SIZE];
	const bool framed = !strstr(path + strlen(folder), ".json");
	FILE *file = fopen(path, "we");

	assert(file);
	fwrite(&length, sizeof(length), framed, file);
	fwrite(line, 1, length, file);
	fwrite(data, sizeof(data), framed, file);
	fclose(file);
}

static void read_part(enum model_part part)
{
	const struct model_use use = { .part = part };
	struct model_files files;
	const bool opened = !model_files_open(&files, folder, &use);

	/* Whatever passed the checks can be read, in the shape that the settings give it. */
	for (enum tensor_id id = 0; opened && id < TENSOR_COUNT; id++) {
		const struct tensor_shape shape = tensor_shape(&files.config, id);
		struct stored_matrix stored;
		struct matrix matrix = { 0 };

		if (!shape.columns || (part != PART_MODEL && part != tensor_part(id)))
			continue;
		if (model_files_find(&files, id, 0, &stored) ||
		    stored_matrix_read(&stored, 0, stored.rows, &matrix))
			abort();
		assert(matrix.rows == (shape.rows ?: 1) && matrix.columns == shape.columns);
		matrix_free(&matrix);
	}
	model_files_close(&files);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *paths[ARRAY_SIZE(names)];
	size_t at = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const u8 *end = at < size ? memchr(data + at, '\n', size - at) : NULL;
		const size_t length = end ? end - data - at : 0;

		paths[i] = xasprintf("%s/%s", folder, names[i]);
		if (length)
			save(paths[i], data + at, length);
		at += length + 1;
	}
	for (enum model_part part = 0; part <= PART_MODEL; part++)
		read_part(part);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		unlink(paths[i]);
		free(paths[i]);
	}
	return 0;
}
