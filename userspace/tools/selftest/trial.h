/* SPDX-License-Identifier: MIT */
/* Small chains with known answers. */
#ifndef SALVO_TRIAL_H
#define SALVO_TRIAL_H

#include "tools/run/pass.h"

/* Of the first row. */
#define TRIAL_POSITION	30000

/* The fewest runs, each on fresh data, that show up a stale result. */
#define TRIAL_ROUNDS	2

struct outcome {
	struct accuracy accuracy;
	u32 results;
	u32 nonzero;
	/* The results that are their reference rounded to nearest. */
	u32 exact;
	u32 tasks;
	/* libsalvo's message, if the chain did not run to its end. */
	char failure[200];
};

struct trial;

struct operation {
	const char *name;
	u32 rows;
	u32 columns;
	/* Of the result, if it differs. */
	u32 result_columns;
	bool two_inputs;
	/* No rounding is involved, so any difference is wrong. */
	bool exact;
	/* Of the seeded inputs; 1 if zero. */
	float deviation;
	/* Optional: change the seeded inputs. */
	void (*adjust)(struct trial *trial);
	/* Returns NULL after a failure in libsalvo. */
	struct salvo_tensor *(*append)(struct trial *trial, struct salvo_tensor *a,
				       struct salvo_tensor *b);
	/* Computes trial->want, and may overwrite the inputs. */
	void (*reference)(const struct trial *trial, double *a, const double *b);
};

struct trial {
	const struct operation *operation;
	struct salvo_device *device;
	struct salvo_chain *chain;
	u64 state;
	struct matrix inputs[2];
	/* Constants that append() made for reference() to use. */
	struct matrix gain;
	struct projection projection;
	double *want;
	/* The number of elements in an input. */
	size_t count;
};

/* Each runs in the device's present dispatch mode, and stops after a wrong round. */
struct outcome try_operation(struct salvo_device *device, const struct operation *operation,
			     u32 rounds);
struct outcome try_w8a8(struct salvo_device *device);
struct outcome try_layer(struct salvo_device *device, const struct layer *layer, u32 core_mask,
			 u32 flags);

bool outcome_is_right(const struct outcome *outcome);

/* One of each operation that libsalvo offers, ending in an entry with no name. */
extern const struct operation basic_operations[];

/* One task, of a shape that several projects run on boards. */
extern const struct operation first_matmul;

/* What libsalvo assumes about the silicon without proof. */
extern const struct operation multiply_then_matmul, norm_then_matmul;
extern const struct operation subnormal_matmul, subnormal_add, subnormal_multiply;
extern const struct operation rounded_multiply, ordered_matmul;
extern const struct operation streamed_matmul, tall_norm;
extern const struct operation long_add, long_norm, long_chain;

#endif
