// SPDX-License-Identifier: MIT
/* The input is the case.txt of a folder that also holds the files "data" and "mask". */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz.h"
#include "tools/cases/case.h"

#define DATA_SIZE 16

static char folder[] = P_tmpdir "/salvo-fuzz-XXXXXX";
static const u8 zeros[DATA_SIZE];

static const char *path_of(const char *name)
{
	static char path[sizeof(folder) + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

static void put_file(const char *name, const u8 *data, size_t size)
{
	FILE *file;

	/* Truncating a file can cost a flush to the disk. */
	unlink(path_of(name));
	file = fopen(path_of(name), "w");
	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
}

static void remove_folder(void)
{
	unlink(path_of("data"));
	unlink(path_of("mask"));
	unlink(path_of("case.txt"));
	rmdir(folder);
}

int LLVMFuzzerInitialize(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	if (!mkdtemp(folder) || atexit(remove_folder))
		abort();
	put_file("data", zeros, DATA_SIZE);
	put_file("mask", zeros, DATA_SIZE / 2);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct case_error error = {};
	struct npu_case loaded;

	put_file("case.txt", data, size);
	if (!case_load(&loaded, folder, &error)) {
		assert(error.text[0]);
		return 0;
	}
	assert(case_buffer_at(&loaded, loaded.kicks.items->regcmd,
			      loaded.kicks.items->count * sizeof(u64)));
	for (size_t i = 0; i < loaded.expects.count; i++) {
		const struct case_expect *expect = &loaded.expects.items[i];

		assert(expect->want.size <= loaded.buffers.items[expect->buffer].size);
		case_compare(&loaded, expect, expect->want.data, &error);
	}
	case_free(&loaded);
	return 0;
}
