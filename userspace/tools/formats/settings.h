/* SPDX-License-Identifier: MIT */
/*
 * A JSON object of settings, which remembers those that were asked for, so that the others can be
 * refused. Each int function returns STATUS_OK, or prints the cause and fails.
 */
#ifndef SALVO_SETTINGS_H
#define SALVO_SETTINGS_H

#include <jansson.h>

#include "kernel_shim.h"

struct settings {
	const char *path;
	json_t *object;
	json_t *asked;
};

/* Holds a reference to @object until settings_close(). */
struct settings settings_open(const char *path, json_t *object);
void settings_close(struct settings *settings);

/* Whether @key is there, even as a null. This does not count as asking for it. */
bool settings_have(const struct settings *settings, const char *key);

/* The value, or NULL if it is absent or null. */
json_t *setting(const struct settings *settings, const char *key);

/*
 * These leave their result alone if the setting is absent, and a number that is then zero is
 * missing. A null counts as absent, except to setting_positive(): the shapes of the weights could
 * not show that a real number's default was wrong.
 */
int setting_size(const struct settings *settings, const char *key, u32 most, u32 *size);
int setting_positive(const struct settings *settings, const char *key, double *number);
int setting_flag(const struct settings *settings, const char *key, bool *flag);
int setting_text(const struct settings *settings, const char *key, const char **text);

/* A number from zero up, which is never missing. */
int setting_optional(const struct settings *settings, const char *key, double *number);

/* Whether @key holds something other than null, and nobody has asked for it. */
bool setting_is_unread(const struct settings *settings, const char *key);

/* Whether @name matches one of the shell patterns, which a NULL ends. @patterns may be NULL. */
bool matches_any(const char *name, const char * const *patterns);

#endif
