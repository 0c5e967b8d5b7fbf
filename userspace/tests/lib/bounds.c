// SPDX-License-Identifier: MIT
#include "bounds.h"
#include "tools/common/alloc.h"

/* Half a step of fp16: relative to a normal value, and among the subnormals. */
#define ROUNDING	0.00049
#define SMALLEST	(1.0 / (1 << 25))

#define SLICE_INPUTS	2048

struct row {
	const struct node *node;
	u32 position;
	double *a, *b, *want, *allowed;
};

static double *widen_row(const struct matrix *matrix, u32 row)
{
	double *values = xcalloc(matrix->columns, sizeof(*values));

	matrix_row(matrix, row, values);
	return values;
}

static void expect_norm(const struct row *row)
{
	const struct node *node = row->node;

	memcpy(row->want, row->a, node->columns * sizeof(double));
	reference_norm(row->want, node->columns / node->width, &node->gain, node->epsilon);
	for (u32 i = 0; i < node->columns; i++)
		row->allowed[i] = 0.003 * fabs(row->want[i]);
}

static void expect_matmul(const struct row *row)
{
	const struct projection *projection = &row->node->projection;
	u32 inputs = projection->weight.columns, slices = DIV_ROUND_UP(inputs, SLICE_INPUTS);
	const u16 *weight = projection->weight.data, *bias = projection->bias.data;

	for (u32 i = 0; i < row->node->columns; i++, weight += inputs) {
		double sum = bias ? half_to_float(bias[i]) : 0, magnitudes = fabs(sum);

		for (u32 k = 0; k < inputs; k++) {
			double product = row->a[k] * half_to_float(weight[k]);

			sum += product;
			magnitudes += fabs(product);
		}
		row->want[i] = sum;
		row->allowed[i] = ROUNDING * fabs(sum) + 0.000005 * magnitudes +
				  (slices - 1) * (ROUNDING * magnitudes + SMALLEST);
	}
}

static void expect_rope(const struct row *row)
{
	const struct node *node = row->node;
	bool neox = node->pairing == SALVO_PAIRING_NEOX;

	for (u32 pair = 0; pair < node->width / 2; pair++) {
		double angle = row->position * reference_frequency(&node->rope, node->width, pair);
		double cosine = cos(angle), sine = sin(angle);

		for (u32 i = neox ? pair : 2 * pair; i < node->columns; i += node->width) {
			u32 j = i + (neox ? node->width / 2 : 1);

			row->want[i] = row->a[i] * cosine - row->a[j] * sine;
			row->want[j] = row->a[j] * cosine + row->a[i] * sine;
			row->allowed[i] = 0.0015 * hypot(row->a[i], row->a[j]) + 2 * SMALLEST;
			row->allowed[j] = row->allowed[i];
		}
	}
}

static void expect_binary(const struct row *row)
{
	for (u32 i = 0; i < row->node->columns; i++) {
		double a = row->a[i], b = row->b[i];

		row->want[i] = row->node->kind == ADD ? a + b : a * b;
		row->allowed[i] = ROUNDING * fabs(row->want[i]);
	}
}

static void expect_silu(const struct row *row)
{
	for (u32 i = 0; i < row->node->columns; i++) {
		row->want[i] = reference_silu(row->a[i]);
		row->allowed[i] = 0.0013 * fabs(row->want[i]) + 0.000046 * fmin(fabs(row->a[i]),
										12);
	}
}

static void expect_softmax(const struct row *row)
{
	u32 columns = row->node->columns;
	double top = -INFINITY, sum = 0;

	for (u32 i = 0; i < columns; i++) {
		if (row->b)
			row->a[i] = half_to_float(half_from_float(row->a[i] + row->b[i]));
		top = fmax(top, row->a[i]);
	}
	if (isinf(top))
		return;
	for (u32 i = 0; i < columns; i++)
		sum += exp(row->a[i] - top);
	for (u32 i = 0; i < columns; i++) {
		row->want[i] = exp(row->a[i] - top) / sum;
		row->allowed[i] = isinf(row->a[i]) ? 0 : 0.005 * row->want[i] + 0.00002 / sum;
	}
}

static struct {
	const char *name;
	void (*expect)(const struct row *row);
	double used;
} kinds[KINDS] = {
	[RMS_NORM] = { "rms_norm", expect_norm, 0 },
	[MATMUL] = { "matmul", expect_matmul, 0 },
	[ROPE] = { "rope", expect_rope, 0 },
	[ADD] = { "add", expect_binary, 0 },
	[MULTIPLY] = { "multiply", expect_binary, 0 },
	[SILU] = { "silu", expect_silu, 0 },
	[SOFTMAX] = { "softmax", expect_softmax, 0 },
};

void check_row(const struct node *node, u32 index, u32 position)
{
	double *got = widen_row(&node->values, index);
	struct row row = {
		.node = node,
		.position = position,
		.a = widen_row(&node->a->values, index),
		.b = node->b ? widen_row(&node->b->values, index) : NULL,
		.want = xcalloc(node->columns, sizeof(double)),
		.allowed = xcalloc(node->columns, sizeof(double)),
	};

	kinds[node->kind].expect(&row);
	for (u32 i = 0; i < node->columns; i++) {
		double used = fabs(got[i] - row.want[i]) / (row.allowed[i] + SMALLEST);

		if (!(used <= 1))
			fail_msg("%s of %u columns, row %u, column %u: got %.8g, want %.8g +- %.3g",
				 kinds[node->kind].name, node->columns, index, i, got[i],
				 row.want[i], row.allowed[i]);
		/* Below the normal range, the last rounding alone takes all that is allowed. */
		if (fabs(row.want[i]) >= 1.0 / (1 << 14))
			kinds[node->kind].used = fmax(kinds[node->kind].used, used);
	}
	free(got);
	free(row.a);
	free(row.b);
	free(row.want);
	free(row.allowed);
}

void print_margins(void)
{
	for (int kind = RMS_NORM; kind < KINDS; kind++)
		print_message("# %s used %.0f%% of its bound\n", kinds[kind].name,
			      100 * kinds[kind].used);
}
