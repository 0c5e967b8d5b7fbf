/* SPDX-License-Identifier: MIT */
/* How far rows lie from their reference. */
#ifndef SALVO_ACCURACY_H
#define SALVO_ACCURACY_H

#include "tools/formats/matrix.h"

/* The worst of the rows so far; all zero at the start. */
struct accuracy {
	/* The largest difference in a row, over the row's largest reference value. */
	double error;
	u32 worst_row;
	/* 1 minus the cosine between a row and its reference. */
	double cosine_gap;
};

#define BOUND_ERROR		0.004
#define BOUND_COSINE_GAP	0.00001

/* A row that is not finite, or not zero where its reference is, has an infinite error. */
void accuracy_add(struct accuracy *accuracy, const struct matrix *got, u32 row, const double *want);

/* The same for a sum that may cancel: the error is over @term, if that is the larger. */
void accuracy_add_sum(struct accuracy *accuracy, const struct matrix *got, u32 row,
		      const double *want, double term);

void accuracy_merge(struct accuracy *accuracy, const struct accuracy *other);

static inline bool accuracy_within_bound(const struct accuracy *accuracy)
{
	return accuracy->error <= BOUND_ERROR && accuracy->cosine_gap <= BOUND_COSINE_GAP;
}

#endif
