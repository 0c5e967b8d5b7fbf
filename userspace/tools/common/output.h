/* SPDX-License-Identifier: MIT */
/* Results on disk that a failure or an interruption leaves whole: the old ones or the new. */
#ifndef SALVO_OUTPUT_H
#define SALVO_OUTPUT_H

#include "command.h"

/* A file that consists of @head and then @body. */
struct output_file {
	const char *path;
	const void *head;
	size_t head_size;
	const void *body;
	size_t body_size;
};

/* Replace all the files or none. Returns STATUS_OK, or prints the cause and fails. */
int write_files(const struct output_file *files, size_t count);

/* Between these, a signal that would end the command waits, in every thread. They nest. */
void hold_signals(void);
void release_signals(void);

#endif
