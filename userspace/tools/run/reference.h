/* SPDX-License-Identifier: MIT */
/* The operations in float64, to judge the NPU by. They share no code with libsalvo. */
#ifndef SALVO_REFERENCE_H
#define SALVO_REFERENCE_H

#include "layer.h"

/* Normalise, in place, @count rows that are as wide as @gain. */
void reference_norm(double *rows, size_t count, const struct matrix *gain, double eps);

void reference_project(const struct projection *projection, const double *rows, size_t count,
		       double *results);

/* The angle per position at which dimensions @pair and @pair + @head_dim / 2 turn. */
double reference_frequency(const struct rope_config *rope, u32 head_dim, u32 pair);

/* Rotate the heads of one token in place. */
void reference_rope(const struct rope_config *rope, double *row, u32 heads, u32 head_dim,
		    u64 position);

double reference_silu(double value);

/* Replace a @query of @size by what it finds in @count keys and values, which lie @stride apart. */
void reference_attend(double *query, const double *keys, const double *values, size_t count,
		      size_t size, size_t stride);

/* @x is [count, hidden], and is overwritten. @results are Q, K and V, before RoPE. */
void reference_heads(const struct layer *layer, double *x, size_t count, double * const *results);

/* The same, and then RoPE. */
void reference_attention_front(const struct layer *layer, double *x, const u32 *positions,
			       size_t count, double * const *results);

/* The layer's output from its input @x, which is overwritten, and from its heads' output. */
void reference_feed_forward(const struct layer *layer, double *x, const double *attention,
			    size_t count, double *result);

#endif
