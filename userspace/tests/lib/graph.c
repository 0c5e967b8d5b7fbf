// SPDX-License-Identifier: MIT
#include "graph.h"
#include "tools/common/alloc.h"

struct node *graph_add(struct graph *graph, enum kind kind, const struct node *a,
		       const struct node *b)
{
	assert_true(graph->count < MAX_NODES);
	graph->nodes[graph->count] = (struct node){
		.kind = kind,
		.columns = a ? a->columns : 0,
		.a = a,
		.b = b,
	};
	return &graph->nodes[graph->count++];
}

struct node *graph_input(struct graph *graph, u32 columns, float deviation)
{
	struct node *node = graph_add(graph, INPUT, NULL, NULL);

	node->columns = columns;
	node->values = seeded_matrix(&graph->state, ELEMENT_F16, graph->rows, columns, 0,
				     deviation);
	return node;
}

struct node *graph_norm(struct graph *graph, const struct node *x, u32 width)
{
	struct node *node = graph_add(graph, RMS_NORM, x, NULL);

	node->width = width;
	node->epsilon = fmax(random_scale(&graph->state, 0.0000001, 0.0001), 0.000063 / width);
	node->gain = seeded_matrix(&graph->state, ELEMENT_F16, 1, width, 0.5f, 0.3f);
	return node;
}

struct node *graph_matmul(struct graph *graph, const struct node *x, u32 outputs)
{
	struct node *node = graph_add(graph, MATMUL, x, NULL);

	node->columns = outputs;
	node->projection.weight = seeded_matrix(&graph->state, ELEMENT_F16, outputs, x->columns, 0,
						0.7f / sqrtf(x->columns));
	if (random_below(&graph->state, 2))
		node->projection.bias = seeded_matrix(&graph->state, ELEMENT_F16, 1, outputs, 0,
						      0.3f);
	return node;
}

struct node *graph_rope(struct graph *graph, const struct node *x, u32 head_dim)
{
	struct node *node = graph_add(graph, ROPE, x, NULL);

	node->width = head_dim;
	node->pairing = random_below(&graph->state, 2);
	if (random_below(&graph->state, 2))
		node->rope = layer_shape("llama-3.2-1b")->rope;
	node->rope.theta = random_scale(&graph->state, 1e4, 1e7);
	return node;
}

static struct salvo_tensor *append(struct salvo_chain *chain, const struct node *node,
				   struct salvo_tensor *a, struct salvo_tensor *b)
{
	struct salvo_weights *weights;
	struct salvo_rope *rope;

	switch (node->kind) {
	case INPUT:
		return salvo_chain_input(chain, SALVO_F16, node->columns);
	case RMS_NORM:
		return salvo_chain_rms_norm(chain, a, node->width, halves(node->gain.data),
					    node->epsilon);
	case MATMUL:
		weights = assert_made(pack_projection(device, &node->projection));
		a = salvo_chain_matmul(chain, a, weights);
		salvo_weights_destroy(weights);
		return a;
	case ROPE:
		rope = assert_made(create_rope(&node->rope, node->width, node->pairing));
		a = salvo_chain_rope(chain, a, rope);
		salvo_rope_destroy(rope);
		return a;
	case ADD:
		return salvo_chain_add(chain, a, b);
	case MULTIPLY:
		return salvo_chain_multiply(chain, a, b);
	case SILU:
		return salvo_chain_silu(chain, a);
	default:
		return salvo_chain_softmax(chain, a, b);
	}
}

/* Keeps the first run's values, and compares later ones. A zero may have either sign. */
static void collect(struct node *node, const struct salvo_tensor *tensor, u32 rows)
{
	size_t count = (size_t)rows * node->columns;
	const u16 *first = node->values.data;
	float *again;

	if (!first) {
		node->values = matrix_create(ELEMENT_F16, rows, node->columns);
		assert_ok(salvo_tensor_read(tensor, node->values.data, SALVO_F16, 0));
		return;
	}
	again = xcalloc(count, sizeof(*again));
	assert_ok(salvo_tensor_read(tensor, again, SALVO_F32, 0));
	for (size_t i = 0; i < count; i++)
		if (again[i] != half_to_float(first[i]))
			fail_msg("kind %d, element %zu of %u by %u: %g, and then %g", node->kind, i,
				 rows, node->columns, half_to_float(first[i]), again[i]);
	free(again);
}

static void run(struct graph *graph, const u32 *positions, u64 outputs,
		const struct salvo_chain_options *options)
{
	struct salvo_chain *chain = assert_made(salvo_chain_create(device, graph->rows));
	struct salvo_tensor *tensors[MAX_NODES];
	struct node *nodes = graph->nodes;

	outputs |= BIT(graph->count - 1);
	for (u32 i = 0; i < graph->count; i++) {
		const struct node *a = nodes[i].a, *b = nodes[i].b;

		tensors[i] = append(chain, &nodes[i], a ? tensors[a - nodes] : NULL,
				    b ? tensors[b - nodes] : NULL);
		if (nodes[i].kind != INPUT && outputs & BIT(i))
			salvo_chain_output(chain, tensors[i]);
	}
	assert_ok(salvo_chain_compile(chain, options));
	assert_in_range(salvo_chain_get_info(chain)->jobs, 1, options ? 3 : 1);
	for (u32 i = 0; i < graph->count; i++)
		if (nodes[i].kind == INPUT)
			assert_ok(salvo_tensor_write(tensors[i], halves(nodes[i].values.data)));
	assert_ok(salvo_chain_set_positions(chain, positions));
	assert_ok(salvo_chain_run(chain));
	for (u32 i = 0; i < graph->count; i++)
		if (nodes[i].kind != INPUT && outputs & BIT(i))
			collect(&nodes[i], tensors[i], graph->rows);
	salvo_chain_destroy(chain);
}

void graph_check(struct graph *graph)
{
	u32 *positions = xcalloc(graph->rows, sizeof(*positions));
	u64 *state = &graph->state;

	for (u32 row = 0; row < graph->rows; row++)
		positions[row] = random_below(state, SALVO_POSITION_LIMIT >> row % 24);
	run(graph, positions, ~0ULL, NULL);
	for (u32 i = 0; i < graph->count; i++)
		for (u32 row = 0; graph->nodes[i].kind != INPUT && row < graph->rows; row++)
			check_row(&graph->nodes[i], row, positions[row]);

	run(graph, positions, seeded_bits(state) & seeded_bits(state), SPREAD);
	assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_STEPPED));
	run(graph, positions, 0, NULL);
	assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_LINKED));

	for (u32 i = 0; i < graph->count; i++) {
		matrix_free(&graph->nodes[i].values);
		matrix_free(&graph->nodes[i].gain);
		matrix_free(&graph->nodes[i].projection.weight);
		matrix_free(&graph->nodes[i].projection.bias);
	}
	free(positions);
}
