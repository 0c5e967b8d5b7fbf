// SPDX-License-Identifier: MIT
#include "cube_io.h"

#include <string.h>

/* Conversions go through a piece of this size on the stack, which stays in the first cache. */
#define PIECE_ROWS	8U
#define PIECE_COLUMNS	512U

static void copy_to_cube(const struct row_block *block)
{
	size_t bytes = block->columns * type_size(block->plane_type);
	size_t atoms = bytes / ATOM_BYTES, rest = bytes % ATOM_BYTES;

	transpose_atoms(block->planes, block->plane_stride, block->rows, block->row_stride,
			block->row_count, atoms);
	for (size_t row = 0; rest && row < block->row_count; row++)
		memcpy(block->planes + atoms * block->plane_stride + row * ATOM_BYTES,
		       block->rows + row * block->row_stride + atoms * ATOM_BYTES, rest);
}

static void copy_from_cube(const struct row_block *block)
{
	size_t bytes = block->columns * type_size(block->plane_type);
	size_t atoms = bytes / ATOM_BYTES, rest = bytes % ATOM_BYTES;

	transpose_atoms(block->rows, block->row_stride, block->planes, block->plane_stride, atoms,
			block->row_count);
	for (size_t row = 0; rest && row < block->row_count; row++)
		memcpy(block->rows + row * block->row_stride + atoms * ATOM_BYTES,
		       block->planes + atoms * block->plane_stride + row * ATOM_BYTES, rest);
}

/* @piece is the part of @block that starts at @rows, but with its own rows on the stack. */
static inline void move_in_pieces(const struct row_block *block,
				  void (*move)(const struct row_block *block, u8 *rows,
					       const struct row_block *piece))
{
	_Alignas(SALVO_ALIGN) u8 staging[sizeof(s32) * PIECE_ROWS * PIECE_COLUMNS];
	size_t plane_size = type_size(block->plane_type), row_size = type_size(block->row_type);
	struct row_block piece = *block;

	piece.rows = staging;
	piece.row_stride = PIECE_COLUMNS * plane_size;
	for (size_t column = 0; column < block->columns; column += PIECE_COLUMNS) {
		piece.columns = min_t(u32, PIECE_COLUMNS, block->columns - column);
		for (size_t row = 0; row < block->row_count; row += PIECE_ROWS) {
			piece.row_count = min_t(u32, PIECE_ROWS, block->row_count - row);
			piece.planes = block->planes + row * ATOM_BYTES +
				       column * plane_size / ATOM_BYTES * block->plane_stride;
			move(block, block->rows + row * block->row_stride + column * row_size,
			     &piece);
		}
	}
}

static void round_piece(const struct row_block *block, u8 *rows, const struct row_block *piece)
{
	for (size_t row = 0; row < piece->row_count; row++)
		round_to_halves(piece->rows + row * piece->row_stride, RUN_CHANNELS * sizeof(u16),
				rows + row * block->row_stride, block->row_type, piece->columns);
	copy_to_cube(piece);
}

static void widen_piece(const struct row_block *block, u8 *rows, const struct row_block *piece)
{
	copy_from_cube(piece);
	for (size_t row = 0; row < piece->row_count; row++)
		best_movers.to_f32(rows + row * block->row_stride,
				   piece->rows + row * piece->row_stride, piece->columns);
}

static void add_piece(const struct row_block *block, u8 *rows, const struct row_block *piece)
{
	copy_from_cube(piece);
	for (size_t row = 0; row < piece->row_count; row++) {
		const u8 *from = piece->rows + row * piece->row_stride;
		u8 *to = rows + row * block->row_stride;

		for (size_t at = 0; at < piece->columns * sizeof(u32); at += sizeof(u32)) {
			u32 sum, part;

			memcpy(&sum, to + at, sizeof(sum));
			memcpy(&part, from + at, sizeof(part));
			sum += part;
			memcpy(to + at, &sum, sizeof(sum));
		}
	}
}

void rows_to_cube(const struct row_block *block)
{
	if (block->row_type == block->plane_type)
		copy_to_cube(block);
	else
		move_in_pieces(block, round_piece);
}

void rows_from_cube(const struct row_block *block)
{
	if (block->row_type == block->plane_type)
		copy_from_cube(block);
	else
		move_in_pieces(block, widen_piece);
}

void rows_add_cube(const struct row_block *block)
{
	move_in_pieces(block, add_piece);
}
