/* SPDX-License-Identifier: MIT */
/* A recorded command stream as a program for the driver: one flat array, with relocations. */
#ifndef SALVO_CASE_PROGRAM_H
#define SALVO_CASE_PROGRAM_H

#include "array.h"
#include "case.h"
#include "salvo_image.h"
#include "tools/trace/hexdump.h"

/*
 * Tasks that lie in order in one buffer keep their places, so that a refusal's word index is also
 * an index into that buffer. Links stay in the words: the validator drops them.
 */
struct case_program {
	DECLARE_ARRAY(u64, words);
	DECLARE_ARRAY(struct drm_salvo_reloc, relocs);
	DECLARE_ARRAY(struct drm_salvo_slot, slots);
	/* For each slot, the case's buffer behind it. */
	DECLARE_ARRAY(size_t, buffers);
};

/* Both return STATUS_OK or print the cause. Call case_program_free() either way. */
int case_program_from_case(struct case_program *program, const struct npu_case *loaded,
			   const char *path);
/* A dump has no buffers, so its addresses are bounded only by the end of the address space. */
int case_program_from_hexdump(struct case_program *program, const struct hexdump *dump,
			      const char *path);

void case_program_free(struct case_program *program);

#endif
