// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "heads.h"
#include "tools/common/alloc.h"

#define HEAD_STEP	16U
#define SMALLEST_HEAD	32U
/* What salvo_chain_rms_norm() needs. */
#define LEAST_WIDTH_TIMES_EPS 0.000062

u32 padded_head_dim(const struct model_config *config)
{
	const double for_norm = ceil(LEAST_WIDTH_TIMES_EPS / config->eps);
	u32 width = max(config->head_dim, SMALLEST_HEAD);

	if (config->head_norm && for_norm > width && for_norm <= MAX_HEAD_SIZE)
		width = for_norm;
	return ALIGN(width, HEAD_STEP);
}

static bool is_turned(enum tensor_id id)
{
	return id != TENSOR_V && id != TENSOR_V_BIAS;
}

bool heads_need_arranging(const struct model_config *config, u32 width, enum tensor_id id)
{
	return id >= TENSOR_Q && id <= TENSOR_K_NORM &&
	       (width != config->head_dim || (config->rope.unturned && is_turned(id)));
}

/* Each half of the new head has half the turned dimensions, half the others, and padding. */
static u32 place_of(const struct model_config *config, u32 width, enum tensor_id id, u32 dimension)
{
	const u32 turned = config->head_dim - config->rope.unturned, pairs = turned / 2;

	if (!is_turned(id))
		return dimension;
	if (dimension < turned)
		return dimension / pairs * (width / 2) + dimension % pairs;
	return (dimension - turned) % 2 * (width / 2) + pairs + (dimension - turned) / 2;
}

static double factor_of(const struct model_config *config, u32 width, enum tensor_id id,
			u32 dimension)
{
	const struct rope_config *rope = &config->rope;
	/* Padding lowers a head's mean square. Larger values restore it; the gains undo that. */
	const double for_norm = config->head_norm ? sqrt((double)width / config->head_dim) : 1;

	if (!is_turned(id))
		return 1;
	if (id == TENSOR_Q_NORM || id == TENSOR_K_NORM)
		return 1 / for_norm;
	/* create_padded_rope() leaves out a magnitude that is not for the whole head. */
	if (rope->unturned && dimension < config->head_dim - rope->unturned)
		return for_norm * (rope->magnitude ?: 1);
	return for_norm;
}

static struct matrix move_heads(const struct model_config *config, u32 width, enum tensor_id id,
				const struct matrix *tensor, bool back)
{
	const bool vector = !tensor_shape(config, id).rows;
	const u32 length = vector ? 1 : tensor->columns, head_dim = config->head_dim;
	const u32 heads = (vector ? tensor->columns : tensor->rows) / head_dim;
	const struct matrix column = { tensor->type, heads * head_dim, length, tensor->data };
	struct matrix result = vector ? matrix_create(ELEMENT_F32, 1, heads * width) :
					matrix_create(ELEMENT_F32, heads * width, length);
	double *values = xcalloc(length, sizeof(*values));

	for (u32 own = 0; own < heads * head_dim; own++) {
		const u32 dimension = own % head_dim;
		const u32 moved = own / head_dim * width + place_of(config, width, id, dimension);
		const double factor = factor_of(config, width, id, dimension);
		float *row = (float *)result.data + (size_t)(back ? own : moved) * length;

		matrix_row(&column, back ? moved : own, values);
		for (u32 i = 0; i < length; i++)
			row[i] = back ? values[i] / factor : values[i] * factor;
	}
	free(values);
	return result;
}

struct matrix heads_arrange(const struct model_config *config, u32 width, enum tensor_id id,
			    const struct matrix *tensor)
{
	return move_heads(config, width, id, tensor, false);
}

struct matrix heads_restore_matrix(const struct model_config *config, enum tensor_id id,
				   const struct matrix *arranged)
{
	return move_heads(config, config->head_dim, id, arranged, true);
}

void heads_restore(const struct model_config *config, u32 width, enum tensor_id id,
		   const u16 *arranged, size_t count, u16 *heads)
{
	for (u32 dimension = 0; dimension < config->head_dim; dimension++) {
		const u32 place = place_of(config, width, id, dimension);

		for (size_t head = 0; head < count; head++)
			heads[head * config->head_dim + dimension] = arranged[head * width + place];
	}
}
