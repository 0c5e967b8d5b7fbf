/* SPDX-License-Identifier: MIT */
/* One matrix, packed for the matmul placement. */
#ifndef GGML_SALVO_MATRIX_H
#define GGML_SALVO_MATRIX_H

#include "handle.h"
#include "util.h"

/* The most that libsalvo's weights take. */
#define MATRIX_MAX_OUTPUTS	1048576
#define MATRIX_MAX_COLUMNS	131008

/* Rows in any of ggml's types, with no gap. */
struct source {
	const void *data;
	enum ggml_type type;
	uint32_t columns;
};

struct matrix {
	const char *name;
	uint32_t outputs;
	uint32_t columns;
	uint32_t inputs;	/* the columns, padded */
	bool integer;
	bool tolerant;		/* one int8 digit of its operand is enough */
	float *scales;		/* of each output */
	struct salvo_weights *packed;
	struct handle *handle;
	unsigned int chains;	/* how many use it */
};

bool source_can_read(enum ggml_type type);
void source_read(const struct source *source, uint32_t first, uint32_t count, float *rows);

/* The memory that a matrix of this name and shape takes once it is packed. */
uint64_t matrix_bytes(const char *name, uint64_t outputs, uint64_t columns);

/* @name must last. After a failure, which is printed, there is nothing to release. */
int matrix_pack(struct matrix *matrix, const char *name, const struct source *source,
		uint32_t outputs);

/* No chain may be using it. */
void matrix_release(struct matrix *matrix);

#endif
