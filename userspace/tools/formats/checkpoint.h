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
	/* The one file, or the index. */
	char *path;
	bool indexed;
	/* Each tensor's name and its file's. An open shard adds those that the index leaves out. */
	json_t *files;
	/* The names that checkpoint_find() was asked for. */
	json_t *found;
	struct shard *shards;
};

/*
 * @name is the file or index that config.json prescribes, or NULL for the usual ones. Call
 * checkpoint_close() whatever the result.
 */
int checkpoint_open(struct checkpoint *checkpoint, const char *folder, const char *name);
void checkpoint_close(struct checkpoint *checkpoint);

bool checkpoint_has(const struct checkpoint *checkpoint, const char *name);

/* As safetensors_find(). Only the shards that are asked for need to be present. */
int checkpoint_find(struct checkpoint *checkpoint, const char *name, u32 rows, u32 columns,
		    struct stored_matrix *stored);

#endif
