/* SPDX-License-Identifier: MIT */
/* Saying what a file is, when it is not what a command wanted. */
#ifndef SALVO_FILE_KIND_H
#define SALVO_FILE_KIND_H

#include "command.h"

/* How much of a file's start tells its kind. */
#define FILE_KIND_HEAD	512

struct file_kind {
	/* With its article: "a GGUF file". */
	const char *name;
	/* What to do with such a file. */
	const char *advice;
};

/* The kind of the file at @path that starts with @head, or NULL for plain text or anything else. */
const struct file_kind *file_kind_of(const char *path, const void *head, size_t size);

/*
 * Print "PATH: KIND, not WANTED; ADVICE", or "PATH: not WANTED" if the kind is unknown. Returns
 * STATUS_FAILED.
 */
int fail_wrong_kind(const char *path, const void *head, size_t size, const char *wanted);

/* The same for a file that is not open. */
int fail_wrong_file(const char *path, const char *wanted);

/* Print why @path could not be opened or read: errno, or a broken link. Returns STATUS_FAILED. */
int fail_to_read(const char *path);

#endif
