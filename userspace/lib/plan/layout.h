/* SPDX-License-Identifier: MIT */
/* The order of each value in memory. */
#ifndef SALVO_LIB_PLAN_LAYOUT_H
#define SALVO_LIB_PLAN_LAYOUT_H

#include "value.h"

/* Makes the values of a graph's nodes, and the copies that their layouts call for. */
int choose_layouts(struct plan *plan, const struct graph *graph);

/* Sets where the inputs and the outputs lie. */
int place_io(struct plan *plan);

/* The columns that one strand makes, padding included. */
struct column_range value_share(const struct plan *plan, const struct value *value, u32 share);

/* The shape of those columns in a tile, at no address yet. */
struct cube value_shape(const struct value *value, struct column_range columns,
			const struct tile *tile);

/* Those columns of a value that starts at @start in that tile. */
struct cube value_cube(const struct value *value, struct address start, struct column_range columns,
		       const struct tile *tile);

/* Where one tile of an input or an output starts. */
struct address value_io_address(const struct value *value, const struct tile *tile);

/* An int32 product is a sum over the slices of its weights, each of which has its own cubes. */
u32 value_slices(const struct value *value);
u64 value_slice_bytes(const struct value *value);

#endif
