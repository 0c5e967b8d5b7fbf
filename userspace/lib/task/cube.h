/* SPDX-License-Identifier: MIT */
/* The memory that a task reads or writes, and views of it. */
#ifndef SALVO_LIB_CUBE_H
#define SALVO_LIB_CUBE_H

#include "host/layout.h"
#include "salvo.h"

enum region {
	/* What the CPU writes before a run and reads after it. */
	REGION_IO,
	/* Constants, and workspaces that have constant parts. */
	REGION_FIXED,
	/* What strands hand on across a barrier. */
	REGION_SHARED,
	/* One for each strand of a phase. */
	REGION_SCRATCH,
	/* One for each binding of the program: weights, or a view of a cache. */
	REGION_BOUND = REGION_SCRATCH + SALVO_MAX_CORES,
};

struct address {
	u32 region;
	u32 offset;
};

/*
 * Planes start @pitch atoms apart, and a plane's rows are consecutive atoms. A convolution also
 * takes and makes row-major data: there @pitch is 1 and rows start @line atoms apart.
 */
struct cube {
	struct address at;
	u32 planes;
	u32 rows;
	u32 pitch;
	u32 line;
};

static inline struct address address_plus(struct address at, u64 bytes)
{
	return (struct address){ at.region, at.offset + bytes };
}

static inline struct cube cube_at(struct address at, u32 planes, u32 rows)
{
	return (struct cube){ .at = at, .planes = planes, .rows = rows, .pitch = rows };
}

static inline struct cube cube_pitched(struct address at, u32 planes, u32 rows, u32 pitch)
{
	return (struct cube){ .at = at, .planes = planes, .rows = rows, .pitch = pitch };
}

static inline struct cube row_major(struct address at, u32 planes, u32 rows, u32 line)
{
	return (struct cube){ .at = at, .planes = planes, .rows = rows, .pitch = 1, .line = line };
}

static inline u32 cube_atoms(struct cube cube)
{
	return cube.planes * cube.rows;
}

static inline u32 cube_bytes(struct cube cube)
{
	return cube_atoms(cube) * ATOM_BYTES;
}

static inline bool cube_has_gaps(struct cube cube)
{
	return cube.planes > 1 && cube.pitch != cube.rows;
}

static inline struct cube cube_planes(struct cube cube, u32 first, u32 count)
{
	cube.at.offset += first * cube.pitch * ATOM_BYTES;
	cube.planes = count;
	return cube;
}

/* Of an fp16 cube. */
static inline struct cube cube_channels(struct cube cube, u32 first, u32 count)
{
	return cube_planes(cube, first / ATOM_HALVES, count / ATOM_HALVES);
}

static inline struct cube cube_rows(struct cube cube, u32 first, u32 count)
{
	cube.at.offset += first * (cube.line ?: 1) * ATOM_BYTES;
	cube.rows = count;
	return cube;
}

/* The bytes of a cube with no gaps, seen as one with another number of rows. */
static inline struct cube cube_reshape(struct cube cube, u32 rows)
{
	return cube_at(cube.at, cube_atoms(cube) / rows, rows);
}

/* Likewise with another number of planes. */
static inline struct cube cube_fold(struct cube cube, u32 planes)
{
	return cube_at(cube.at, planes, cube_atoms(cube) / planes);
}

/* Likewise as row-major data with that many atoms in a row. */
static inline struct cube cube_lines(struct cube cube, u32 atoms)
{
	return row_major(cube.at, atoms, cube_atoms(cube) / atoms, atoms);
}

#endif
