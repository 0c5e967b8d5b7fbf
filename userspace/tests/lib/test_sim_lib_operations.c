// SPDX-License-Identifier: MIT
/* Seeded shapes and chains against float64, within the manual's bounds. */
#include "tests/lib/graph.h"
#include "tools/common/alloc.h"

#define pick(state, ...) ({ static const u32 choices[] = { __VA_ARGS__ };	\
			    choices[random_below(state, ARRAY_SIZE(choices))]; })

/* Around the sizes at which tiles, padding and the division among cores change. */
static struct graph start_graph(u64 seed)
{
	struct graph graph = { .state = seed };

	graph.rows = pick(&graph.state, 1, 1, 2, 3, 5, 11, 16, 33, 63, 64, 65, 130, 257);
	return graph;
}

static u32 any_size(u64 *state, u32 most)
{
	u32 size = random_scale(state, 1, most);

	return random_below(state, 2) ? size : min(ALIGN(size, 32), most);
}

/* Few enough that the reference is quick. */
static u32 any_outputs(struct graph *graph, u32 inputs)
{
	return any_size(&graph->state, min(9000U, 20000000 / inputs / (graph->rows + 8)));
}

static u32 any_head(u64 *state)
{
	return pick(state, 32, 48, 64, 80, 96, 128, 256);
}

/* A head size that divides the columns, or zero. */
static u32 head_of(u64 *state, u32 columns)
{
	for (int tries = 0; tries < 8; tries++) {
		u32 head = any_head(state);

		if (columns % head == 0)
			return head;
	}
	return 0;
}

static const struct node *partner_of(struct graph *graph, const struct node *a)
{
	const struct node *b = &graph->nodes[random_below(&graph->state, graph->count)];

	return b->columns == a->columns ? b : graph_input(graph, a->columns, 0.5f);
}

static void grow(struct graph *graph)
{
	u64 *state = &graph->state;
	const struct node *a = &graph->nodes[graph->count - 1];
	enum kind kind = RMS_NORM + random_below(state, KINDS - RMS_NORM);
	u32 head;

	if (!random_below(state, 3))
		a = &graph->nodes[random_below(state, graph->count)];
	head = head_of(state, a->columns);
	if (kind == RMS_NORM)
		graph_norm(graph, a, head && random_below(state, 2) ? head : a->columns);
	else if (kind == ROPE && head)
		graph_rope(graph, a, head);
	else if (kind == ROPE || kind == MATMUL)
		graph_matmul(graph, a, random_below(state, 4) ?
			     any_head(state) * (1 + random_below(state, 4)) : any_size(state, 300));
	else if (kind == SILU || (kind == SOFTMAX && random_below(state, 2)))
		graph_add(graph, kind, a, NULL);
	else
		graph_add(graph, kind, a, partner_of(graph, a));
}

static void random_chains(void **state __maybe_unused)
{
	for (u32 seed = 0; seed < test_rounds(100); seed++) {
		struct graph graph = start_graph(seed);
		u32 length = 1 + random_below(&graph.state, 10);

		graph_input(&graph, seed % 3 ? any_head(&graph.state) * (1 + seed % 5) :
			    any_size(&graph.state, 500), 0.5f);
		while (length--)
			grow(&graph);
		graph_check(&graph);
	}
}

static void matmul_at_any_shape(void **state __maybe_unused)
{
	for (u32 seed = 0; seed < test_rounds(40); seed++) {
		struct graph graph = start_graph(seed + 1000000);
		u32 inputs = seed % 4 ? any_size(&graph.state, 2048) :
					2040 + any_size(&graph.state, 12000);
		u32 outputs = any_outputs(&graph, inputs);

		graph_matmul(&graph, graph_input(&graph, inputs, 1), outputs);
		graph_check(&graph);
	}
}

/* The last slice of a long product writes heads, and adds to a plain partial sum. */
static void long_products_into_heads(void **state __maybe_unused)
{
	for (u32 seed = 0; seed <= test_rounds(30) / 10; seed++) {
		struct graph graph = { .state = seed, .rows = 1 + seed % 4 * 7 };
		u32 head = any_head(&graph.state);

		graph_rope(&graph, graph_matmul(&graph, graph_input(&graph, 4100, 1), 3 * head),
			   head);
		graph_check(&graph);
	}
}

static void many_heads(void **state __maybe_unused)
{
	for (u32 seed = 0; seed <= test_rounds(50) / 10; seed++) {
		struct graph graph = { .state = seed, .rows = 1 + seed % 3 * 20 };
		u32 head = any_head(&graph.state);
		u32 heads = 33 + random_below(&graph.state, 40);
		struct node *x = graph_input(&graph, heads * head, 9);

		graph_rope(&graph, graph_norm(&graph, x, head), head);
		graph_check(&graph);
	}
}

/* The narrowest and widest heads and the most of them, fed by an input and by a product. */
static void heads_at_their_limits(void **state __maybe_unused)
{
	static const struct {
		u32 rows, heads, head;
	} cases[] = {
		{ 1, 3, 16 }, { 70, 5, 16 }, { 3, 2, 1008 }, { 1, 3, 1024 }, { 5, 2, 4096 },
		{ 1, 8000, 32 }, { 1, 8001, 32 },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		struct graph graph = { .state = i, .rows = cases[i / 2].rows };
		u32 head = cases[i / 2].head, columns = cases[i / 2].heads * head;
		struct node *x = i % 2 ? graph_matmul(&graph, graph_input(&graph, 8, 1), columns) :
					 graph_input(&graph, columns, 1);

		x = graph_norm(&graph, x, head);
		if (head >= 32 && head <= 1024)
			graph_rope(&graph, x, head);
		graph_check(&graph);
	}
}

/* Each of a rotation's two products is rounded before their sum is. */
static void rope_of_subnormals(void **state __maybe_unused)
{
	struct graph graph = { .rows = 5 };

	graph_rope(&graph, graph_input(&graph, 256, 0.000002f), 64);
	graph_check(&graph);
}

static void scale_rows(struct graph *graph, struct node *input, double low, double high)
{
	u16 *values = input->values.data;

	for (u32 row = 0; row < graph->rows; row++) {
		double scale = random_scale(&graph->state, low, high);

		for (u32 column = 0; column < input->columns; column++, values++)
			*values = half_from_float(half_to_float(*values) * scale);
	}
}

static void norm_at_any_width_and_scale(void **state __maybe_unused)
{
	for (u32 seed = 0; seed < test_rounds(30); seed++) {
		struct graph graph = start_graph(seed + 2000000);
		u32 width = seed % 8 ? any_size(&graph.state, 8192) : 8192U >> seed / 8 % 2;
		struct node *x = graph_input(&graph, width, 1);

		scale_rows(&graph, x, 0.0000001, fmin(20000, 8e6 / width));
		graph_norm(&graph, x, width);
		graph_check(&graph);
	}
}

/* The caller could not have been warned of these rows, so they have to be right. */
static void norm_of_a_result_has_no_range(void **state __maybe_unused)
{
	struct graph graph = { .rows = 6 };
	struct node *x = graph_input(&graph, 4096, 10000);
	struct node *wide = graph_input(&graph, 8192, 5000);

	graph_norm(&graph, graph_add(&graph, ADD, x, x), 4096);
	graph_norm(&graph, graph_add(&graph, ADD, wide, wide), 8192);
	graph_check(&graph);
}

static void silu_of_every_finite_value(void **state __maybe_unused)
{
	struct graph graph = { .rows = 2 };
	struct node *x = graph_input(&graph, HALF_INFINITY, 1);
	u16 *values = x->values.data;

	for (u32 bits = 0; bits < HALF_INFINITY; bits++) {
		values[bits] = bits;
		values[HALF_INFINITY + bits] = bits | HALF_SIGN;
	}
	graph_add(&graph, SILU, x, NULL);
	graph_check(&graph);
}

/* Row 1 is all hidden, and the others keep a prefix. */
static struct node *causal_mask(struct graph *graph, u32 columns)
{
	struct node *mask = graph_input(graph, columns, 0);
	u16 *values = mask->values.data;

	for (u32 row = 0; row < graph->rows; row++) {
		u32 kept = row == 1 ? 0 : 1 + random_below(&graph->state, columns);

		for (u32 i = kept; i < columns; i++)
			values[row * columns + i] = half_from_float(-INFINITY);
	}
	return mask;
}

static void softmax_at_any_width_and_scale(void **state __maybe_unused)
{
	for (u32 seed = 0; seed < test_rounds(30); seed++) {
		struct graph graph = start_graph(seed + 3000000);
		u32 columns = any_size(&graph.state, min(32768U, 200000 / graph.rows));
		struct node *x;

		if (seed % 10 == 9) {
			graph.rows = 3;
			columns = 32768;
		}
		x = graph_input(&graph, columns, 1);
		scale_rows(&graph, x, 0.01, seed % 4 ? 20 : 20000);
		graph_add(&graph, SOFTMAX, x, seed % 3 ? causal_mask(&graph, columns) : NULL);
		graph_check(&graph);
	}
}

/* Each of the many is too small for a table of exp() itself, yet together they count. */
static void softmax_with_one_peak_over_a_long_tail(void **state __maybe_unused)
{
	struct graph graph = { .rows = 8 };
	struct node *x = graph_input(&graph, 8192, 0.5f);

	for (u32 row = 0; row < graph.rows; row++)
		((u16 *)x->values.data)[row * 8193] = half_from_float(8 + row);
	graph_add(&graph, SOFTMAX, x, NULL);
	graph_check(&graph);
}

static void check_w8a8(const s8 *a, const s8 *b, u32 rows, u32 inputs, u32 outputs, bool spread)
{
	struct salvo_weights_desc desc = {
		sizeof(desc), outputs, inputs, .matrix = { b, SALVO_I8, 0 },
	};
	struct salvo_weights *weights = assert_made(salvo_weights_create(device, &desc));
	struct salvo_chain *chain = salvo_chain_create(device, rows);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_I8, inputs);
	struct salvo_tensor *y = salvo_chain_output(chain, salvo_chain_matmul(chain, x, weights));
	s32 *got = xcalloc((size_t)rows * outputs, sizeof(*got));

	assert_ok(salvo_chain_compile(chain, spread ? SPREAD : NULL));
	assert_ok(salvo_tensor_write(x, (struct salvo_array){ a, SALVO_I8, 0 }));
	assert_ok(salvo_chain_run(chain));
	assert_ok(salvo_tensor_read(y, got, SALVO_I32, 0));
	assert_in_range(salvo_chain_get_info(chain)->kicks, 1, spread ? 3 : 1);
	for (size_t i = 0; i < (size_t)rows * outputs; i++) {
		s64 sum = 0;

		for (u32 k = 0; k < inputs; k++)
			sum += a[i / outputs * inputs + k] * b[i % outputs * inputs + k];
		assert_int_equal(got[i], sum);
	}
	free(got);
	salvo_chain_destroy(chain);
	salvo_weights_destroy(weights);
}

static void w8a8_is_exact(void **state __maybe_unused)
{
	for (u32 seed = 0; seed < test_rounds(30); seed++) {
		struct graph graph = start_graph(seed + 4000000);
		u32 inputs = seed % 4 ? any_size(&graph.state, 3584) :
					3500 + any_size(&graph.state, 20000);
		u32 outputs = any_outputs(&graph, inputs);
		size_t count = (size_t)(graph.rows + outputs) * inputs;
		s8 *values = xcalloc(count, 1);

		for (size_t i = 0; i < count; i++)
			values[i] = seeded_bits(&graph.state);
		check_w8a8(values, values + graph.rows * inputs, graph.rows, inputs, outputs,
			   seed % 3);
		free(values);
	}
}

static void w8a8_holds_the_largest_sum(void **state __maybe_unused)
{
	static s8 values[131071];

	memset(values, INT8_MIN, sizeof(values));
	check_w8a8(values, values, 1, sizeof(values), 1, false);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_chains),
		cmocka_unit_test(matmul_at_any_shape),
		cmocka_unit_test(long_products_into_heads),
		cmocka_unit_test(many_heads),
		cmocka_unit_test(heads_at_their_limits),
		cmocka_unit_test(rope_of_subnormals),
		cmocka_unit_test(norm_at_any_width_and_scale),
		cmocka_unit_test(norm_of_a_result_has_no_range),
		cmocka_unit_test(silu_of_every_finite_value),
		cmocka_unit_test(softmax_at_any_width_and_scale),
		cmocka_unit_test(softmax_with_one_peak_over_a_long_tail),
		cmocka_unit_test(w8a8_is_exact),
		cmocka_unit_test(w8a8_holds_the_largest_sum),
	};
	int failures = run_on_device(argc, argv, tests);

	print_margins();
	return failures;
}
