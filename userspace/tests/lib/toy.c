// SPDX-License-Identifier: MIT
#include "toy.h"

#include "tools/common/alloc.h"

#define MAX_WIDTH	16384

static bool has_part(const struct toy *toy, u32 layer, enum salvo_part part)
{
	if (BIT(part) & (TOY_BIASES | TOY_HEAD_NORMS))
		return toy->extras & BIT(part);
	return part < SALVO_PART_FINAL_NORM || !layer;
}

static void shape_of(const struct toy *toy, enum salvo_part part, u32 *rows, u32 *columns)
{
	u32 hidden = toy->desc.hidden, inner = toy->desc.intermediate, words = toy->desc.vocabulary;
	u32 queries = toy->desc.q_heads * toy->head_dim, keys = toy->desc.kv_heads * toy->head_dim;
	const u32 shapes[TOY_PARTS][2] = {
		{ 1, hidden }, { queries, hidden }, { keys, hidden }, { keys, hidden },
		{ 1, queries }, { 1, keys }, { 1, keys },
		{ 1, toy->head_dim }, { 1, toy->head_dim }, { hidden, queries },
		{ 1, hidden }, { inner, hidden }, { inner, hidden }, { hidden, inner },
		{ 1, hidden }, { words, hidden }, { words, hidden },
	};

	*rows = shapes[part][0];
	*columns = shapes[part][1];
}

size_t toy_size(const struct toy *toy, enum salvo_part part)
{
	u32 rows, columns;

	shape_of(toy, part, &rows, &columns);
	return (size_t)rows * columns;
}

/* Scores have a deviation of about 2, and logits too. Embeddings are exact in fp16. */
static float *seed_tensor(const struct toy *toy, enum salvo_part part, u64 *state)
{
	float *values = xcalloc(toy_size(toy, part), sizeof(*values));
	u32 rows, columns;

	shape_of(toy, part, &rows, &columns);
	for (size_t i = 0; i < toy_size(toy, part); i++) {
		double value = random_normal(state);

		if (part == SALVO_PART_EMBEDDING)
			value = half_to_float(half_from_float(value / 4));
		else if (rows == 1)
			value = value / 4 + !(BIT(part) & TOY_BIASES);
		else
			value *= (part == SALVO_PART_Q || part == SALVO_PART_HEAD ? 2 : 1) /
				 sqrt(columns);
		values[i] = value;
	}
	return values;
}

void toy_seed(struct toy *toy, u32 capacity)
{
	size_t cache_size = capacity * toy_size(toy, SALVO_PART_K_BIAS);
	u64 state = toy->desc.hidden;

	toy->desc.size = sizeof(toy->desc);
	toy->desc.layers = toy->desc.layers ?: TOY_LAYERS;
	toy->desc.epsilon = toy->desc.epsilon ?: 0.000001f;
	toy->capacity = capacity;
	for (u32 layer = 0; layer < toy->desc.layers; layer++) {
		for (u32 part = 0; part < TOY_PARTS; part++)
			if (has_part(toy, layer, part))
				toy->tensors[layer][part] = seed_tensor(toy, part, &state);
		toy->cache[layer][0] = xcalloc(cache_size, sizeof(double));
		toy->cache[layer][1] = xcalloc(cache_size, sizeof(double));
	}
}

void toy_free(struct toy *toy)
{
	for (u32 layer = 0; layer < TOY_LAYERS; layer++) {
		for (u32 part = 0; part < TOY_PARTS; part++)
			free(toy->tensors[layer][part]);
		free(toy->cache[layer][0]);
		free(toy->cache[layer][1]);
	}
}

void toy_scale(struct toy *toy, enum salvo_part part, float factor)
{
	for (u32 layer = 0; layer < TOY_LAYERS; layer++)
		for (size_t i = 0; toy->tensors[layer][part] && i < toy_size(toy, part); i++)
			toy->tensors[layer][part][i] *= factor;
}

struct salvo_decoder *toy_create(const struct toy *toy, struct salvo_device *handle)
{
	struct salvo_decoder_desc desc = toy->desc;
	struct salvo_decoder *decoder;

	desc.rope = salvo_rope_create(&(struct salvo_rope_desc){
		.size = sizeof(struct salvo_rope_desc),
		.head_dim = toy->head_dim,
		.pairing = toy->pairing,
		.theta = TOY_THETA,
	});
	decoder = salvo_decoder_create(handle, &desc);
	salvo_rope_destroy(desc.rope);
	return decoder;
}

void toy_load(const struct toy *toy, struct salvo_decoder *decoder)
{
	for (u32 layer = 0; layer < toy->desc.layers; layer++)
		for (u32 part = 0; part < TOY_PARTS; part++)
			if (toy->tensors[layer][part])
				assert_ok(salvo_decoder_load(decoder, part, layer,
							     floats(toy->tensors[layer][part])));
}

void toy_adopt(struct toy *toy, struct salvo_decoder *decoder)
{
	for (u32 layer = 0; layer < toy->desc.layers; layer++) {
		for (u32 part = 0; part < SALVO_PART_EMBEDDING; part++) {
			u32 rows, columns;

			shape_of(toy, part, &rows, &columns);
			if (toy->tensors[layer][part] && rows > 1)
				assert_ok(salvo_decoder_read_matrix(decoder, part, layer,
								    toy->tensors[layer][part]));
		}
	}
}

static void normalise(const struct toy *toy, double *out, const double *x, const float *gain,
		      u32 width)
{
	double squares = 0;

	for (u32 i = 0; i < width; i++)
		squares += x[i] * x[i];
	for (u32 i = 0; i < width; i++)
		out[i] = x[i] * gain[i] / sqrt(squares / width + toy->desc.epsilon);
}

/* Adds to @out. */
static void project(const struct toy *toy, double *out, const double *x, u32 layer,
		    enum salvo_part part)
{
	const float *matrix = toy->tensors[layer][part];
	u32 rows, columns;

	shape_of(toy, part, &rows, &columns);
	for (size_t row = 0; row < rows; row++) {
		double sum = 0;

		for (u32 i = 0; i < columns; i++)
			sum += matrix[row * columns + i] * x[i];
		out[row] += sum;
	}
}

static void make_heads(const struct toy *toy, double *out, const double *x, u32 layer,
		       enum salvo_part part, u32 position)
{
	const float *bias = toy->tensors[layer][part - SALVO_PART_Q + SALVO_PART_Q_BIAS];
	const float *gain = toy->tensors[layer][part - SALVO_PART_Q + SALVO_PART_Q_NORM];
	size_t size = toy_size(toy, part) / toy->desc.hidden;
	u32 width = toy->head_dim;

	for (size_t i = 0; i < size; i++)
		out[i] = bias ? bias[i] : 0;
	project(toy, out, x, layer, part);
	for (double *head = out; part != SALVO_PART_V && head < out + size; head += width) {
		if (gain)
			normalise(toy, head, head, gain, width);
		for (u32 i = 0; i < width / 2; i++) {
			double *a = toy->pairing ? &head[2 * i] : &head[i];
			double *b = toy->pairing ? a + 1 : a + width / 2;
			double angle = position * pow(TOY_THETA, -2.0 * i / width), first = *a;

			*a = first * cos(angle) - *b * sin(angle);
			*b = *b * cos(angle) + first * sin(angle);
		}
	}
}

/* The query becomes its result. Scores here are small enough to need no maximum. */
static void attend(const struct toy *toy, double *query, u32 layer, u32 head, u32 row,
		   const float *mask)
{
	size_t width = toy->head_dim, stride = toy->desc.kv_heads * width;
	double sums[512] = {}, total = 0;

	for (u32 seen = 0; seen < (mask ? toy->capacity : row + 1); seen++) {
		const double *key = toy->cache[layer][0] + seen * stride + head * width;
		const double *value = toy->cache[layer][1] + seen * stride + head * width;
		double score = 0;

		if (mask ? mask[seen] != 0 : toy->desc.window && seen + toy->desc.window <= row)
			continue;
		for (u32 i = 0; i < width; i++)
			score += query[i] * key[i];
		score = exp(score / sqrt(width));
		total += score;
		for (u32 i = 0; i < width; i++)
			sums[i] += score * value[i];
	}
	for (u32 i = 0; i < width; i++)
		query[i] = sums[i] / total;
}

void toy_step(struct toy *toy, u32 id, u32 row, u32 position, const float *mask, double *logits)
{
	static double state[MAX_WIDTH], normed[MAX_WIDTH], a[MAX_WIDTH], b[MAX_WIDTH];
	size_t hidden = toy->desc.hidden, at = row * toy_size(toy, SALVO_PART_K_BIAS);

	for (u32 i = 0; i < hidden; i++)
		state[i] = toy->tensors[0][SALVO_PART_EMBEDDING][id * hidden + i];
	for (u32 layer = 0; layer < toy->desc.layers; layer++) {
		normalise(toy, normed, state, toy->tensors[layer][SALVO_PART_ATTENTION_NORM],
			  hidden);
		make_heads(toy, a, normed, layer, SALVO_PART_Q, position);
		make_heads(toy, toy->cache[layer][0] + at, normed, layer, SALVO_PART_K, position);
		make_heads(toy, toy->cache[layer][1] + at, normed, layer, SALVO_PART_V, position);
		for (u32 head = 0; head < toy->desc.q_heads; head++)
			attend(toy, a + head * toy->head_dim, layer,
			       head / (toy->desc.q_heads / toy->desc.kv_heads), row, mask);
		project(toy, state, a, layer, SALVO_PART_O);

		normalise(toy, normed, state, toy->tensors[layer][SALVO_PART_FEED_FORWARD_NORM],
			  hidden);
		memset(a, 0, sizeof(*a) * toy->desc.intermediate);
		memset(b, 0, sizeof(*b) * toy->desc.intermediate);
		project(toy, a, normed, layer, SALVO_PART_GATE);
		project(toy, b, normed, layer, SALVO_PART_UP);
		for (u32 i = 0; i < toy->desc.intermediate; i++)
			a[i] *= b[i] / (1 + exp(-a[i]));
		project(toy, state, a, layer, SALVO_PART_DOWN);
	}
	normalise(toy, normed, state, toy->tensors[0][SALVO_PART_FINAL_NORM], hidden);
	memset(logits, 0, sizeof(*logits) * toy->desc.vocabulary);
	project(toy, logits, normed, 0, SALVO_PART_HEAD);
}

double toy_divergence(const struct toy *toy, const double *wanted, const float *got)
{
	double wanted_total = 0, got_total = 0, sum = 0;

	for (u32 i = 0; i < toy->desc.vocabulary; i++) {
		wanted_total += exp(wanted[i]);
		got_total += exp(got[i]);
		sum += exp(wanted[i]) * (wanted[i] - got[i]);
	}
	return sum / wanted_total + log(got_total / wanted_total);
}
