/* SPDX-License-Identifier: MIT */
/* A case: a folder with a program, the memory before it runs and the output expected after. */
#ifndef SALVO_CASE_H
#define SALVO_CASE_H

#include <limits.h>

#include "array.h"

/* The latest value of the optional "format" line that this reader understands. */
#define CASE_FORMAT	1
#define CASE_PAGE_SIZE	4096
/* For the bytes of a buffer that no file supplies. As fp16 and as fp32 it is a NaN. */
#define CASE_POISON	0xff

struct case_file {
	u8 *data;
	size_t size;
};

struct case_preset {
	u32 reg;
	u32 value;
};

/* Buffers are whole pages below 4 GiB and do not overlap. @file may be short or empty. */
struct case_buffer {
	char *name;
	u32 iova;
	u32 size;
	struct case_file file;
};

struct case_kick {
	u32 regcmd;
	u32 count;
	u32 tasks;
	unsigned int line;
};

enum case_dtype { CASE_F16, CASE_F32, CASE_I32, CASE_I8, CASE_DTYPES };

struct case_dtype_info {
	const char *name;
	size_t size;
};

extern const struct case_dtype_info case_dtypes[CASE_DTYPES];

/* @want fits its buffer, and @mask is empty or has a byte for each element. */
struct case_expect {
	size_t buffer;
	enum case_dtype dtype;
	double abs, rel;
	struct case_file want, mask;
};

struct npu_case {
	DECLARE_ARRAY(struct case_preset, presets);
	DECLARE_ARRAY(struct case_buffer, buffers);
	DECLARE_ARRAY(struct case_kick, kicks);
	DECLARE_ARRAY(struct case_expect, expects);
};

struct case_error {
	char text[PATH_MAX + 512];
};

/* Returns STATUS_OK if @path is a folder or a case.txt, or else says what it is and fails. */
int case_check_path(const char *path);

/*
 * Read the folder @path, which may also name its case.txt. There is at least one kick, but maybe
 * nothing to expect. On failure @error says "FILE:LINE: cause" and there is nothing to free.
 */
bool case_load(struct npu_case *loaded, const char *path, struct case_error *error);
void case_free(struct npu_case *loaded);

/* The buffer that holds all of the @size bytes at @iova, or NULL. */
const struct case_buffer *case_buffer_at(const struct npu_case *loaded, u64 iova, u64 size);

/* Give the buffer->size bytes of @memory their first contents: the file, then poison. */
void case_buffer_fill(const struct case_buffer *buffer, void *memory);

/* @memory is the buffer of @expect after the last kick. On a mismatch, @error describes it. */
bool case_compare(const struct npu_case *loaded, const struct case_expect *expect,
		  const void *memory, struct case_error *error);

#endif
