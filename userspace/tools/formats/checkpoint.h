/* SPDX-License-Identifier: MIT */
/*
 * The weights of a Hugging Face folder, in one safetensors file or several. Each int function
 * returns STATUS_OK, or prints the cause and fails.
 */
#ifndef SALVO_CHECKPOINT_H
#define SALVO_CHECKPOINT_H

#include "safetensors.h"

struct checkpoint {
	const char *folder;
	/* Each tensor's name and its file's, or NULL if there is only one file. */
	json_t *weight_map;
	struct safetensors current;
};

/* Call checkpoint_close() whatever the result. */
int checkpoint_open(struct checkpoint *checkpoint, const char *folder);
void checkpoint_close(struct checkpoint *checkpoint);

bool checkpoint_has(const struct checkpoint *checkpoint, const char *name);

/* As safetensors_load(). Only the shards that are asked for need to be present. */
int checkpoint_load(struct checkpoint *checkpoint, const char *name, u32 rows, u32 columns,
		    struct matrix *matrix);

#endif
