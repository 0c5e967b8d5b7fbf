// SPDX-License-Identifier: MIT
/* The readers of bare command words, as hex or raw. Such a file is one submit. */
#include <inttypes.h>

#include "hexdump.h"
#include "stream.h"
#include "tools/common/alloc.h"

/* Words that no "# task:" line covers are split at their enable words, like a bare dump. */
static int play_hexdump(struct stream *stream, const struct hexdump *dump)
{
	size_t covered = 0;

	for (size_t i = 0; i <= dump->tasks.count; i++) {
		const struct hexdump_task *stated = i < dump->tasks.count ? &dump->tasks.items[i] :
									    NULL;
		size_t first = stated ? stated->first : dump->words.count;
		struct task task = {
			.words = dump->words.items + covered,
			.count = first - min(first, covered),
			.head.address = dump->iova + covered * sizeof(u64),
			.has_address = dump->has_iova,
		};

		if (stream_tasks(stream, &task))
			return -1;
		if (!stated)
			break;
		task.words = dump->words.items + first;
		task.count = stated->count;
		task.head.address = dump->iova + first * sizeof(u64);
		if (stream_task(stream, &task))
			return -1;
		covered = max_t(size_t, covered, first + stated->count);
	}
	return 0;
}

int read_hex(struct stream *stream)
{
	struct hexdump dump;
	int result = hexdump_read(&dump, stream->input) ?:
		     stream_only_submit(stream) ?:
		     play_hexdump(stream, &dump);

	hexdump_free(&dump);
	return result;
}

static bool has_known_target(u64 word)
{
	u32 target = word_target(word);

	return word_is_null(word) || (target & 1 && __builtin_popcount(target) == 2 &&
				      target >= NPU_TARGET_SYNC);
}

static const char *likely_cause(u64 word, u64 offset)
{
	if (word_is_command(__builtin_bswap64(word)))
		return "; its bytes are reversed, and raw words must be little-endian";
	return offset ? "" : ", and the file is no trace";
}

/* Raw words have no header, so a word that no unit would take is the only sign of damage. */
static int read_raw_tasks(struct stream *stream, u64 *words)
{
	struct input *input = stream->input;
	struct task task = { .words = words };
	size_t size;
	u64 word;

	while ((size = input_read(input, &word, sizeof(word))) == sizeof(word)) {
		u64 offset = input->offset - sizeof(word);

		if (!has_known_target(word) && !word_marker(word))
			return stream_error(stream, offset, "%016" PRIx64 " is no command word%s",
					    word, likely_cause(word, offset));
		if (!task.count && word_marker(word)) {
			stream_marker(stream, word_marker(word));
			continue;
		}
		if (!task.count && word_is_null(word))
			continue;
		if (task.count == TASK_MAX_WORDS)
			return stream_error(stream, offset, "no enable word in %u words",
					    TASK_MAX_WORDS);
		if (!task.count && !stream->submit_count && stream_only_submit(stream))
			return -1;
		words[task.count++] = word;
		if (word_target(word) == NPU_TARGET_ENABLE) {
			if (stream_task(stream, &task))
				return -1;
			task.count = 0;
		}
	}
	if (input_check(input) || (task.count && stream_task(stream, &task)))
		return -1;
	if (size)
		return stream_error(stream, input->offset - size, "the file ends inside a word");
	return stream->submit_count ? 0 : -fail("%s: no command words", input->name);
}

int read_raw(struct stream *stream)
{
	u64 *words = xcalloc(TASK_MAX_WORDS, sizeof(*words));
	int result = read_raw_tasks(stream, words);

	free(words);
	return result;
}
