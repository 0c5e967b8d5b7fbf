// SPDX-License-Identifier: MIT
/* The attention front, built from the chain's own operations. */
#include "host/convert.h"
#include "run/chain.h"

enum { Q, K, V, PROJECTIONS };

struct salvo_front {
	u32 hidden;
	float epsilon;
	struct salvo_rope *rope;
	struct salvo_weights *weights[PROJECTIONS];
	u16 *norm_gain;
	/* Of Q and K; NULL for no norm. */
	u16 *head_gains[V];
};

static int check_shape(const struct salvo_front_desc *desc)
{
	u32 max_heads;

	if (missing(desc->rope) || rope_check_for_chain(desc->rope))
		return -1;
	if (!desc->hidden || desc->hidden > MAX_NORM_WIDTH)
		return fail(EINVAL, "the hidden size is %u; the range is 1 to %u", desc->hidden,
			    MAX_NORM_WIDTH);
	max_heads = MAX_COLUMNS / desc->rope->head_dim;
	if (!desc->q_heads || !desc->kv_heads || max(desc->q_heads, desc->kv_heads) > max_heads)
		return fail(EINVAL, "there are %u query and %u key heads; the range is 1 to %u",
			    desc->q_heads, desc->kv_heads, max_heads);
	return 0;
}

static int keep_gain(u16 **kept, struct salvo_array gain, u32 width, float epsilon,
		     const char *name)
{
	if (norm_check_settings(width, epsilon))
		return -1;
	*kept = halves_from_vector(gain, width, name);
	return *kept ? 0 : -1;
}

static int fill(struct salvo_front *front, struct salvo_device *device,
		const struct salvo_front_desc *desc)
{
	static const char *const names[] = { "q_matrix", "k_matrix", "v_matrix" };
	u32 head_dim = desc->rope->head_dim;
	struct salvo_weights_desc layers[] = {
		{ .outputs = desc->q_heads * head_dim, .inputs = desc->hidden,
		  .matrix = desc->q_matrix, .bias = desc->q_bias },
		{ .outputs = desc->kv_heads * head_dim, .inputs = desc->hidden,
		  .matrix = desc->k_matrix, .bias = desc->k_bias },
		{ .outputs = desc->kv_heads * head_dim, .inputs = desc->hidden,
		  .matrix = desc->v_matrix, .bias = desc->v_bias },
	};

	front->hidden = desc->hidden;
	front->epsilon = desc->epsilon;
	front->rope = hold(desc->rope);
	if (keep_gain(&front->norm_gain, desc->norm_gain, desc->hidden, desc->epsilon, "norm_gain"))
		return -1;
	if (desc->q_norm_gain.data && keep_gain(&front->head_gains[Q], desc->q_norm_gain, head_dim,
						desc->epsilon, "q_norm_gain"))
		return -1;
	if (desc->k_norm_gain.data && keep_gain(&front->head_gains[K], desc->k_norm_gain, head_dim,
						desc->epsilon, "k_norm_gain"))
		return -1;
	for (int i = 0; i < PROJECTIONS; i++)
		if (array_check(&layers[i].matrix, desc->hidden, false, names[i]))
			return -1;
	return weights_create_many(device, PROJECTIONS, layers, names, front->weights);
}

struct salvo_front *salvo_front_create(struct salvo_device *device,
				       const struct salvo_front_desc *desc)
{
	struct salvo_front_desc settings;
	struct salvo_front *front;

	if (copy_sized(&settings, sizeof(settings), desc, "salvo_front_desc") ||
	    check_shape(&settings))
		return NULL;
	front = zalloc(sizeof(*front));
	if (front && fill(front, device, &settings)) {
		salvo_front_destroy(front);
		return NULL;
	}
	return front;
}

void salvo_front_destroy(struct salvo_front *front)
{
	if (!front)
		return;
	for (int i = 0; i < PROJECTIONS; i++)
		salvo_weights_destroy(front->weights[i]);
	salvo_rope_destroy(front->rope);
	free(front->norm_gain);
	free(front->head_gains[Q]);
	free(front->head_gains[K]);
	free(front);
}

static struct salvo_tensor *append_norm(struct salvo_chain *chain, struct salvo_tensor *x,
					u32 width, const u16 *gain, float epsilon, const char *name)
{
	struct salvo_array array = { .data = gain, .type = SALVO_F16 };

	return salvo_chain_name(chain, salvo_chain_rms_norm(chain, x, width, array, epsilon), name);
}

static int check_input(const struct salvo_front *front, const struct salvo_tensor *x)
{
	if (missing(front))
		return -1;
	if (x && tensor_node(x)->columns != front->hidden)
		return fail(EINVAL, "the front's hidden size is %u, and its input has %u columns",
			    front->hidden, tensor_node(x)->columns);
	return 0;
}

int salvo_chain_front(struct salvo_chain *chain, struct salvo_tensor *x, struct salvo_front *front,
		      struct salvo_tensor *qkv[3])
{
	static const struct {
		const char *projection, *norm, *rope;
	} names[] = {
		{ "q_proj", "q_norm", "q_rope" },
		{ "k_proj", "k_norm", "k_rope" },
		{ .projection = "v_proj" },
	};

	for (int i = 0; i < PROJECTIONS; i++)
		qkv[i] = NULL;
	if (chain_check_building(chain))
		return -1;
	if (check_input(front, x)) {
		chain_keep_error(chain);
		return -1;
	}

	x = append_norm(chain, x, front->hidden, front->norm_gain, front->epsilon, "input_norm");
	/* Back to back, the projections fetch their input only once. */
	for (int i = 0; i < PROJECTIONS; i++)
		qkv[i] = salvo_chain_name(chain, salvo_chain_matmul(chain, x, front->weights[i]),
					  names[i].projection);
	for (int i = Q; i <= K; i++) {
		if (front->head_gains[i])
			qkv[i] = append_norm(chain, qkv[i], front->rope->head_dim,
					     front->head_gains[i], front->epsilon, names[i].norm);
		qkv[i] = salvo_chain_name(chain, salvo_chain_rope(chain, qkv[i], front->rope),
					  names[i].rope);
	}
	for (int i = 0; i < PROJECTIONS; i++)
		qkv[i] = salvo_chain_output(chain, qkv[i]);
	return chain_check_building(chain);
}
