/* SPDX-License-Identifier: MIT */
/* The loops that move and convert the caller's data. No pointer here needs any alignment. */
#ifndef SALVO_LIB_CONVERT_H
#define SALVO_LIB_CONVERT_H

#include "layout.h"
#include "salvo.h"

/*
 * Rounds @runs runs of RUN_CHANNELS values to fp16, and puts each run @step bytes after the last.
 * Returns the bits of the largest magnitude, which a NaN exceeds.
 */
typedef u16 round_runs_fn(u8 *to, size_t step, const u8 *from, size_t runs);

struct movers {
	round_runs_fn *from_f16;
	round_runs_fn *from_bf16;
	round_runs_fn *from_f32;
	/* Returns whether all are finite. */
	bool (*to_f32)(u8 *to, const u8 *halves, size_t count);
	/* The bits of the largest magnitude in that many atoms of fp16. */
	u16 (*peak)(const u8 *halves, size_t atoms);
};

extern const struct movers portable_movers;

#ifdef __aarch64__
extern const struct movers neon_movers;
#define best_movers	neon_movers
#else
#define best_movers	portable_movers
#endif

/* Atom j of line i becomes atom i of line j. */
void transpose_atoms(u8 *to, size_t to_stride, const u8 *from, size_t from_stride, size_t lines,
		     size_t atoms);

/* Zero for an unknown type. */
size_t type_size(enum salvo_type type);
const char *type_name(enum salvo_type type);

static inline bool type_is_float(enum salvo_type type)
{
	return type == SALVO_F16 || type == SALVO_BF16 || type == SALVO_F32;
}

/* As a round_runs_fn, for @count values of any floating-point type. Zeros fill the last run. */
u16 round_to_halves(void *to, size_t step, const void *from, enum salvo_type type, size_t count);

/* Of any floating-point type. */
void widen_to_floats(float *to, const void *from, enum salvo_type type, size_t count);

/* Checks a caller's array of @columns columns, and fills in its stride. */
int array_check_rows(struct salvo_array *array, u32 columns, const char *name);

/* The same, for one that must hold int8 if @integer, and else a floating-point type. */
int array_check(struct salvo_array *array, u32 columns, bool integer, const char *name);

/* A new copy in fp16, padded to whole runs, or NULL if the vector is unfit or not finite. */
u16 *halves_from_vector(struct salvo_array vector, u32 count, const char *name);

#endif
