/* SPDX-License-Identifier: MIT */
/* What the environment asks for. */
#ifndef GGML_SALVO_SETTINGS_H
#define GGML_SALVO_SETTINGS_H

#include <stdbool.h>

struct settings {
	bool token;
	bool fp16;
	bool stats;
};

extern struct settings settings;

int settings_read(void);

#endif
