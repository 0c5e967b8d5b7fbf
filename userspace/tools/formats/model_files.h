/* SPDX-License-Identifier: MIT */
/*
 * A model on disk. Each tensor is used, known to be harmless, or refused by name. Each int function
 * returns STATUS_OK, or prints the cause and fails.
 */
#ifndef SALVO_MODEL_FILES_H
#define SALVO_MODEL_FILES_H

#include "checkpoint.h"
#include "tensors.h"

struct model_files {
	char *folder;
	struct model_config config;
	struct checkpoint checkpoint;
	/* What the names of the language model's tensors start with. */
	const char *prefix;
};

/*
 * Check all that @use needs, without reading the weights themselves. Call model_files_close()
 * whatever the result.
 */
int model_files_open(struct model_files *files, const char *path, const struct model_use *use);
void model_files_close(struct model_files *files);

/* Find a tensor that the model has, also within a fused one or under its tied partner's name. */
int model_files_find(struct model_files *files, enum tensor_id id, u32 layer,
		     struct stored_matrix *stored);

#endif
