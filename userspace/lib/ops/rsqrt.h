/* SPDX-License-Identifier: MIT */
/* The NPU divides but takes no roots, so 1 / sqrt(v) is a sum of quotients. */
#ifndef SALVO_LIB_OPS_RSQRT_H
#define SALVO_LIB_OPS_RSQRT_H

#include "emit.h"

#define RSQRT_TERMS	16U

/* weight / (v + pole), where the pole is about the square of the node. */
struct rsqrt_term {
	double node;
	double pole;
	double weight;
};

/* For roots from @low to @high. The error is 7e-4 if they differ by a factor of 4 million. */
void rsqrt_terms(struct rsqrt_term terms[RSQRT_TERMS], double low, double high);

/*
 * Returns a run of scratch whose lanes add up to *@numerator / sqrt(the row's sum of squares +
 * @floor). No value of @x passes @peak. Rows from @split on have the run's upper lanes, and the
 * others its lower ones.
 */
struct cube emit_inverse_lengths(struct lowering *lowering, struct cube x, double peak,
				 double floor, u32 split, double *numerator);

/* A @floor that makes up for all the squares that can be lost, so that no length is too short. */
double inverse_length_floor(u32 channels, double peak);

#endif
