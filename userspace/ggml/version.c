// SPDX-License-Identifier: MIT
#include "version.h"

#include "util.h"

#define ADVICE		"rebuild it with \"make ggml GGML_SRC=DIR\", where DIR is that ggml's source"

/* The oldest releases lack it. */
#pragma weak ggml_version

/* Checkouts between two releases have one version, and differ in these. */
static const struct {
	enum ggml_op op;
	const char *name;
} operations[] = {
	{ GGML_OP_ADD, "ADD" },
	{ GGML_OP_RMS_NORM, "RMS_NORM" },
	{ GGML_OP_MUL_MAT, "MUL_MAT" },
	{ GGML_OP_MUL_MAT_ID, "MUL_MAT_ID" },
	{ GGML_OP_SET_ROWS, "SET_ROWS" },
	{ GGML_OP_ROPE, "ROPE" },
	{ GGML_OP_FLASH_ATTN_EXT, "FLASH_ATTN_EXT" },
	{ GGML_OP_UNARY, "UNARY" },
	{ GGML_OP_GLU, "GLU" },
};

int version_check(void)
{
	const char *(*get_version)(void) = ggml_version;
	const char *running = get_version ? get_version() : "of unknown version";
	size_t length = strcspn(running, "-+");

	if (length != strlen(BUILT_FOR_GGML) || strncmp(running, BUILT_FOR_GGML, length) != 0)
		return fail("this back end was built for ggml %s and does not match ggml %s; %s",
			    BUILT_FOR_GGML, running, ADVICE);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (strcmp(ggml_op_name(operations[i].op), operations[i].name) != 0)
			return fail("this back end does not match this ggml %s in its %s; %s",
				    running, operations[i].name, ADVICE);
	return 0;
}
