/* SPDX-License-Identifier: MIT */
/* Finding a Hugging Face folder from the path that a user gave, and looking at its other files. */
#ifndef SALVO_MODEL_FOLDER_H
#define SALVO_MODEL_FOLDER_H

#include "kernel_shim.h"

#define CONFIG_FILE "config.json"

/*
 * The folder at @path or, for a model in the hub's cache, its current snapshot; free() it. Prints
 * the cause of a NULL: something else is at @path, or an adapter there would change the weights.
 */
char *model_folder_find(const char *path);

/* A broken link counts as there, so that it is reported and not passed over. */
bool folder_has(const char *folder, const char *name);

/*
 * The first name in @folder that matches @patterns, or NULL; free() it. Unless @except is NULL,
 * names for which it returns true are passed over.
 */
char *folder_match(const char *folder, const char * const *patterns,
		   bool (*except)(const void *context, const char *name), const void *context);

/* Print that @folder has no @wanted, and what it has in its place. Returns STATUS_FAILED. */
int fail_for_lack_of(const char *folder, const char *wanted);

#endif
