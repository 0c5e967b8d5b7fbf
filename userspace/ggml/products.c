// SPDX-License-Identifier: MIT
#include "products.h"

#include "access.h"
#include "buffer.h"
#include "registry.h"

/* How far to look for another product of the same operand. */
#define MAX_DISTANCE	32

#define NO_EXPERT	(-1)

static struct scratch early_scratch, rows_scratch, slices_scratch;

bool node_is_product(const struct ggml_tensor *node)
{
	const struct ggml_tensor *matrix = node->src[0], *operand = node->src[1];

	if (node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID)
		return false;
	return tensor_is_matrix(matrix) && matrix->buffer->buft == &buffer_type &&
	       operand->type == GGML_TYPE_F32 && operand->nb[0] == sizeof(float) &&
	       node->type == GGML_TYPE_F32 && !node->src[3] && ggml_is_contiguous(node);
}

static bool can_share(const struct ggml_tensor *a, const struct ggml_tensor *b)
{
	return a->op == b->op && a->src[1] == b->src[1] && a->src[2] == b->src[2] &&
	       a->src[0]->ne[2] == b->src[0]->ne[2] && a->src[0]->ne[3] == b->src[0]->ne[3];
}

static bool changes(const struct ggml_tensor *node, const struct ggml_tensor *tensor)
{
	return tensor && overlap(node->data, ggml_nbytes(node), tensor->data, ggml_nbytes(tensor));
}

/*
 * A result's place may be in other use until its node's turn. So one that is computed before the
 * CPU's nodes in between waits in scratch.
 */
static int gather(struct group *group, const struct ggml_cgraph *graph, int index)
{
	const struct ggml_tensor *first = graph->nodes[index];
	int end = MIN(graph->n_nodes, index + MAX_DISTANCE);
	size_t early_count = 0, prompt = MAX_PRODUCTS;
	float *early;

	group->count = 0;
	for (; index < end && group->count < MAX_PRODUCTS; index++) {
		struct ggml_tensor *node = graph->nodes[index];

		if (!node_is_computed(node))
			continue;
		if (!node_is_product(node)) {
			if (changes(node, first->src[1]) || changes(node, first->src[2]))
				break;
			prompt = MIN(prompt, group->count);
			continue;
		}
		if (!can_share(first, node))
			break;
		early_count += group->count >= prompt ? ggml_nelements(node) : 0;
		group->nodes[group->count++] = node;
	}

	early = scratch_get(&early_scratch, early_count * sizeof(*early));
	for (size_t i = 0; early && i < group->count; i++) {
		group->results[i] = i < prompt ? group->nodes[i]->data : early;
		early += i < prompt ? 0 : ggml_nelements(group->nodes[i]);
	}
	return early ? 0 : -1;
}

/* A matrix that is no part of a model may change unseen, so it is packed in @passing each time. */
static struct weight *packed_weight(const struct ggml_tensor *tensor, struct weight *passing)
{
	struct weight *weight = registry_find(tensor);

	if (weight && weight->matrices)
		return weight;
	if (!weight) {
		if (access_read(tensor->data, ggml_nbytes(tensor)))
			return NULL;
		weight_init(passing, tensor);
		return weight_pack(passing, &passing->source) ? NULL : passing;
	}
	if (!weight->source.data) {
		fail("the values of %s were lost in an earlier error", weight->name);
		return NULL;
	}
	if (weight_pack(weight, &weight->source))
		return NULL;
	weight_drop_values(weight);
	return weight;
}

/* Which row of the operand, and which of the tensor's matrices, make row @place of a result. */
static int64_t locate(const struct ggml_tensor *node, size_t place, struct operand_row *row)
{
	const struct ggml_tensor *matrix = node->src[0], *operand = node->src[1];
	const struct ggml_tensor *ids = node->src[2];
	size_t i1 = place % node->ne[1], i2 = place / node->ne[1] % node->ne[2];
	size_t i3 = place / node->ne[1] / node->ne[2];

	row->place = place;
	row->values = (const float *)((const char *)operand->data + i3 * operand->nb[3] +
				      i2 * operand->nb[2] + i1 % operand->ne[1] * operand->nb[1]);
	if (node->op == GGML_OP_MUL_MAT_ID)
		return *(const int32_t *)((const char *)ids->data + i2 * ids->nb[1] +
					  i1 * ids->nb[0]);
	return i2 / (node->ne[2] / matrix->ne[2]) +
	       i3 / (node->ne[3] / matrix->ne[3]) * matrix->ne[2];
}

static void zero_row(const struct group *group, size_t place)
{
	for (size_t i = 0; i < group->count; i++)
		memset(group->results[i] + place * group->nodes[i]->ne[0], 0,
		       group->nodes[i]->nb[1]);
}

static int run_slices(const struct group *group, struct weight *const *weights, struct cost *cost)
{
	const struct ggml_tensor *first = group->nodes[0];
	size_t count = ggml_nrows(first), slices = weights[0]->slices;
	struct operand_row *rows = scratch_get(&rows_scratch, count * sizeof(*rows)), row;
	size_t *ends = scratch_get(&slices_scratch, (slices + 1) * sizeof(*ends));

	if (!rows || !ends)
		return -1;

	/* A counting sort of the rows by their matrix. */
	memset(ends, 0, (slices + 1) * sizeof(*ends));
	for (size_t place = 0; place < count; place++) {
		int64_t slice = locate(first, place, &row);

		if (slice < NO_EXPERT || slice >= (int64_t)slices)
			return fail("%s asks for expert %lld of %zu", first->name, (long long)slice,
				    slices);
		if (slice == NO_EXPERT)
			zero_row(group, place);
		else
			ends[slice + 1]++;
	}
	for (size_t slice = 1; slice < slices; slice++)
		ends[slice] += ends[slice - 1];
	for (size_t place = 0; place < count; place++) {
		int64_t slice = locate(first, place, &row);

		if (slice != NO_EXPERT)
			rows[ends[slice]++] = row;
	}

	for (size_t slice = 0, start = 0; slice < slices; start = ends[slice++]) {
		struct product products[MAX_PRODUCTS];

		for (size_t i = 0; i < group->count; i++) {
			products[i].matrix = &weights[i]->matrices[slice];
			products[i].result = group->results[i];
		}
		if (multiply(products, group->count, rows + start, ends[slice] - start, cost))
			return -1;
	}
	return 0;
}

int group_run(struct group *group, const struct ggml_cgraph *graph, int index, struct cost *cost)
{
	const struct ggml_tensor *operand = graph->nodes[index]->src[1];
	struct weight passing[MAX_PRODUCTS] = {}, *weights[MAX_PRODUCTS];
	int err = gather(group, graph, index) ?: access_read(operand->data, ggml_nbytes(operand));

	for (size_t i = 0; !err && i < group->count; i++) {
		weights[i] = packed_weight(group->nodes[i]->src[0], &passing[i]);
		err = weights[i] ? 0 : -1;
	}
	if (!err && group->count)
		err = run_slices(group, weights, cost);
	for (size_t i = 0; i < group->count; i++)
		weight_release(&passing[i]);
	return err;
}

bool group_deliver(const struct group *group, const struct ggml_tensor *node)
{
	for (size_t i = 0; i < group->count; i++) {
		if (group->nodes[i] != node)
			continue;
		if (group->results[i] != node->data)
			memcpy(node->data, group->results[i], ggml_nbytes(node));
		return true;
	}
	return false;
}
