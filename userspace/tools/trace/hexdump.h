/* SPDX-License-Identifier: MIT */
/* Command words as text: hex digits in groups, and "#" lines that may say where the tasks lie. */
#ifndef SALVO_TRACE_HEXDUMP_H
#define SALVO_TRACE_HEXDUMP_H

#include "input.h"
#include "array.h"

/* A "# task:" line. Its words, trailer included, lie inside the dump. */
struct hexdump_task {
	u32 first;
	u32 count;
	u64 line_number;
};

struct hexdump {
	DECLARE_ARRAY(u64, words);
	/* In the file's order. There are none if it has no "# task:" line. */
	DECLARE_ARRAY(struct hexdump_task, tasks);
	/* Where the NPU saw the first word, from "# iova:". */
	bool has_iova;
	u32 iova;
};

/* Both return 0, or -1 with a message that gives the line. Call hexdump_free() either way. */
int hexdump_load(struct hexdump *dump, const char *path);
int hexdump_read(struct hexdump *dump, struct input *input);
void hexdump_free(struct hexdump *dump);

#endif
