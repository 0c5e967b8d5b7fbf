// SPDX-License-Identifier: MIT
#include "settings.h"

#include <stdlib.h>
#include <string.h>

#include "util.h"

struct settings settings;

static int read_choice(const char *name, const char *usual, const char *other, bool *is_other)
{
	const char *value = getenv(name);

	*is_other = value && !strcmp(value, other);
	if (value && *value && !*is_other && strcmp(value, usual) != 0)
		return fail("%s is \"%s\"; it must be %s or %s", name, value, usual, other);
	return 0;
}

int settings_read(void)
{
	return read_choice("GGML_SALVO_PLACEMENT", "matmul", "token", &settings.token) ?:
	       read_choice("GGML_SALVO_WEIGHTS", "int8", "fp16", &settings.fp16) ?:
	       read_choice("GGML_SALVO_STATS", "0", "1", &settings.stats);
}
