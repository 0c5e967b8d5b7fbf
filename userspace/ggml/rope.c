// SPDX-License-Identifier: MIT
/*
 * ggml keeps gaining ways to scale the angles. Instead of following each, this has the CPU turn
 * unit vectors by one position, and measures the result.
 */
#include "rope.h"

#include <stdlib.h>

enum { ROPE_DIMS = 1, ROPE_MODE = 2 };

bool rope_is_plain(const struct ggml_tensor *node)
{
	return node->op_params[ROPE_DIMS] == node->ne[0] &&
	       !(node->op_params[ROPE_MODE] & ~GGML_ROPE_TYPE_NEOX);
}

static const float *turn_once(struct ggml_context *context, const struct ggml_tensor *node,
			      size_t pair_step)
{
	ggml_backend_t cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
	struct ggml_tensor *turned = ggml_new_tensor_1d(context, GGML_TYPE_F32, node->ne[0]);
	struct ggml_tensor *units = ggml_new_tensor_1d(context, GGML_TYPE_F32, node->ne[0]);
	struct ggml_tensor *position = ggml_new_tensor_1d(context, GGML_TYPE_I32, 1);
	struct ggml_cgraph *graph = ggml_new_graph_custom(context, 8, false);
	enum ggml_status status;

	if (!cpu)
		return NULL;
	*(int32_t *)position->data = 1;
	memset(units->data, 0, ggml_nbytes(units));
	for (int64_t pair = 0; pair < node->ne[0] / 2; pair++)
		((float *)units->data)[pair * pair_step] = 1;

	turned->op = GGML_OP_ROPE;
	memcpy(turned->op_params, node->op_params, sizeof(turned->op_params));
	turned->src[0] = units;
	turned->src[1] = position;
	turned->src[2] = node->src[2];
	ggml_build_forward_expand(graph, turned);
	status = ggml_backend_graph_compute(cpu, graph);
	ggml_backend_free(cpu);
	return status == GGML_STATUS_SUCCESS ? turned->data : NULL;
}

struct salvo_rope *rope_create(const struct ggml_tensor *node)
{
	struct ggml_init_params room = { .mem_size = MIB + 2 * node->ne[0] * sizeof(float) };
	struct ggml_context *context = ggml_init(room);
	bool halves = node->op_params[ROPE_MODE] & GGML_ROPE_TYPE_NEOX;
	size_t pairs = node->ne[0] / 2, step = halves ? 1 : 2, partner = halves ? pairs : 1;
	const float *turned = context ? turn_once(context, node, step) : NULL;
	double *frequencies = allocate(pairs, sizeof(*frequencies));
	struct salvo_rope *rope = NULL;

	if (turned && frequencies) {
		struct salvo_rope_desc desc = {
			.size = sizeof(desc),
			.head_dim = node->ne[0],
			.pairing = halves ? SALVO_PAIRING_NEOX : SALVO_PAIRING_INTERLEAVED,
			.frequencies = frequencies,
			.magnitude = hypotf(turned[0], turned[partner]),
		};

		for (size_t i = 0; i < pairs; i++)
			frequencies[i] = atan2f(turned[i * step + partner], turned[i * step]);
		rope = salvo_rope_create(&desc);
	}
	free(frequencies);
	ggml_free(context);
	return rope;
}
