/* SPDX-License-Identifier: MIT */
/*
 * A whole model's weights, from a folder or from a seed, a few rows at a time. Each int function
 * returns STATUS_OK, or prints the cause and fails.
 */
#ifndef SALVO_RUN_MODEL_H
#define SALVO_RUN_MODEL_H

#include "seeded.h"
#include "tools/formats/model_files.h"

struct model {
	struct model_config config;
	/* It has no folder if the model is seeded. */
	struct model_files files;
	u64 seed;
};

/* Its rows come from @held if that has data, else from @stored if that has a source. */
struct model_tensor {
	/* A vector has one row. */
	u32 rows;
	u32 columns;
	struct matrix held;
	struct stored_matrix stored;
	struct seeded_rows seeded;
};

void model_seed(struct model *model, const struct model_config *config, u64 seed);

/* Call model_close() whatever the result. */
int model_open(struct model *model, const char *path, const struct model_use *use);
void model_close(struct model *model);

/* The number of weights, with a tied head counted once. */
u64 model_weight_count(const struct model_config *config);

int model_find(struct model *model, enum tensor_id id, u32 layer, struct model_tensor *tensor);

/* Call matrix_free() whatever the result. */
int model_tensor_read(const struct model_tensor *tensor, u32 first, u32 count,
		      struct matrix *matrix);

#endif
