/* SPDX-License-Identifier: MIT */
/* Where each of a model's tensors goes in a decoder. */
#ifndef SALVO_LIB_DECODER_PARTS_H
#define SALVO_LIB_DECODER_PARTS_H

#include "decoder.h"

enum tensor_kind {
	/* Folded into the matrices that follow it. */
	TENSOR_GAIN,
	TENSOR_HEAD_GAIN,
	TENSOR_BIAS,
	/* Its rows are as long as the state. */
	TENSOR_FROM_STATE,
	/* Its columns are. */
	TENSOR_INTO_STATE,
	TENSOR_EMBEDDING,
};

struct tensor {
	struct salvo_decoder *decoder;
	enum salvo_part part;
	enum tensor_kind kind;
	struct layer *layer;
	struct sublayer *sublayer;
	const struct split *split;
	/* As the caller has it. A vector is one row. */
	u32 rows;
	u32 columns;
	char name[64];
};

/* Where a row of a matrix from the state, a value of its bias, or a column into the state lies. */
struct spot {
	u32 part;
	u32 index;
};

int decoder_find_tensor(struct salvo_decoder *decoder, enum salvo_part part, u32 layer,
			struct tensor *tensor);
struct spot tensor_spot(const struct tensor *tensor, u32 index);

/* The caller's columns that one part of a matrix into the state has. */
struct share tensor_part_columns(const struct tensor *tensor, u32 part);

/* Fails unless the tensor can be loaded now. */
int tensor_check_order(const struct tensor *tensor);

/* Fails by naming the first tensor that a run needs and lacks. */
int decoder_check_loaded(struct salvo_decoder *decoder);

#endif
