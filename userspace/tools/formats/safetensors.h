/* SPDX-License-Identifier: MIT */
/* One safetensors file. Each int function returns STATUS_OK, or prints the cause and fails. */
#ifndef SALVO_SAFETENSORS_H
#define SALVO_SAFETENSORS_H

#include <jansson.h>
#include <stdio.h>

#include "matrix.h"

struct safetensors {
	char *path;
	FILE *file;
	/* Each tensor's name and its entry. */
	json_t *header;
	u64 data_start;
};

/* Where a matrix lies in an open file. A vector has one row. */
struct stored_matrix {
	const struct safetensors *source;
	u64 offset;
	enum element_type type;
	u32 rows;
	u32 columns;
};

/* Read and check the header. Takes @file; call safetensors_close() whatever the result. */
int safetensors_open(struct safetensors *tensors, const char *path, FILE *file);
void safetensors_close(struct safetensors *tensors);

/* Find a BF16, F16 or F32 tensor of the shape [rows, columns], or [columns] if @rows is zero. */
int safetensors_find(const struct safetensors *tensors, const char *name, u32 rows, u32 columns,
		     struct stored_matrix *stored);

/* Read @count rows from @first on. Call matrix_free() whatever the result. */
int stored_matrix_read(const struct stored_matrix *stored, u32 first, u32 count,
		       struct matrix *matrix);

#endif
