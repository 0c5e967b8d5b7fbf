// SPDX-License-Identifier: MIT
/* Traces, logs, hex dumps and raw words, through decode, report and export. */
#include <ftw.h>
#include <stdlib.h>

#include "fuzz.h"
#include "tools/common/alloc.h"
#include "tools/trace/analysers.h"

/* Mend the checksums, or no mutation would get past them. The reserved word opts out. */
static void reseal(u8 *data, size_t size)
{
	struct trace_file_header file;
	struct trace_header header;

	if (size < sizeof(file))
		return;
	memcpy(&file, data, sizeof(file));
	if (memcmp(file.magic, TRACE_MAGIC, sizeof(file.magic)) != 0 || file.reserved)
		return;
	for (size_t at = sizeof(file); at + sizeof(header) <= size;
	     at += sizeof(header) + header.size) {
		memcpy(&header, data + at, sizeof(header));
		if (header.size > size - at - sizeof(header) || header.size % sizeof(u64))
			return;
		header = trace_seal(header.type, data + at + sizeof(header), header.size);
		memcpy(data + at, &header, sizeof(header));
	}
}

static int remove_entry(const char *path, __maybe_unused const struct stat *info,
			__maybe_unused int type, __maybe_unused struct FTW *walk)
{
	return remove(path);
}

static void export_and_remove(struct stream *stream)
{
	char *directory = xasprintf("%s/fuzz-trace-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(directory))
		abort();
	export_stream(stream, ALL_SUBMITS, directory);
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	free(directory);
}

static void analyse(struct stream *stream, size_t choice)
{
	if (choice % 4 == 0)
		decode_stream(stream, ALL_SUBMITS, false);
	else if (choice % 16 == 1)
		timeline_stream(stream, TUNED_BOARD);
	else if (choice % 4 == 1 || stream->format != FORMAT_TRACE)
		report_stream(stream, choice / 4 % 2, TUNED_BOARD);
	else
		export_and_remove(stream);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 *copy = memcpy(xcalloc(size, 1), data, size);
	struct stream *stream;
	FILE *file;

	reseal(copy, size);
	file = fmemopen(copy, size, "r");
	stream = file ? stream_open(input_from(file, "input")) : NULL;
	if (stream) {
		/* Any mutation may thus change the command. */
		analyse(stream, trace_hash(copy, size - size % sizeof(u64)));
		stream_close(stream);
	}
	free(copy);
	return 0;
}
