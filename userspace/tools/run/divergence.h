/* SPDX-License-Identifier: MIT */
/* How far rows of logits lie from their reference. */
#ifndef SALVO_DIVERGENCE_H
#define SALVO_DIVERGENCE_H

#include "kernel_shim.h"

/* Of the rows so far; all zero at the start. */
struct divergence {
	u32 rows;
	/* Kullback-Leibler's, from the reference's distribution, in nats. */
	double sum;
	double worst;
	u32 worst_row;
	/* The largest RMS difference from a reference row, over that row's deviation. */
	double error;
	/* Rows whose most likely token is the reference's. */
	u32 same_choice;
};

/* A row that is not finite is infinitely far. */
void divergence_add(struct divergence *divergence, const float *got, const double *want, u32 count);

#endif
