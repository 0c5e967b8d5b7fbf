// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "accuracy.h"
#include "tools/common/alloc.h"

static struct accuracy measure(const double *got, const double *want, u32 count, double term)
{
	double difference = 0, largest = 0, product = 0, got_squares = 0, want_squares = 0;

	for (u32 i = 0; i < count; i++) {
		difference = fmax(difference, fabs(got[i] - want[i]));
		largest = fmax(largest, fabs(want[i]));
		product += got[i] * want[i];
		got_squares += got[i] * got[i];
		want_squares += want[i] * want[i];
	}
	if (!isfinite(got_squares + want_squares) || (difference && !largest))
		return (struct accuracy){ .error = INFINITY, .cosine_gap = 1 };
	if (!largest)
		return (struct accuracy){ 0 };
	return (struct accuracy){
		.error = difference / fmax(largest, term),
		.cosine_gap = got_squares ? 1 - product / sqrt(got_squares * want_squares) : 1,
	};
}

void accuracy_add(struct accuracy *accuracy, const struct matrix *got, u32 row, const double *want)
{
	accuracy_add_sum(accuracy, got, row, want, 0);
}

void accuracy_add_sum(struct accuracy *accuracy, const struct matrix *got, u32 row,
		      const double *want, double term)
{
	double *values = xcalloc(got->columns, sizeof(*values));
	struct accuracy found;

	matrix_row(got, row, values);
	found = measure(values, want, got->columns, term);
	found.worst_row = row;
	accuracy_merge(accuracy, &found);
	free(values);
}

void accuracy_merge(struct accuracy *accuracy, const struct accuracy *other)
{
	if (other->error > accuracy->error) {
		accuracy->error = other->error;
		accuracy->worst_row = other->worst_row;
	}
	accuracy->cosine_gap = fmax(accuracy->cosine_gap, other->cosine_gap);
}
