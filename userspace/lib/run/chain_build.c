// SPDX-License-Identifier: MIT
/* Checking each operation that the caller appends to a chain. */
#include <stdio.h>

#include "chain.h"
#include "host/convert.h"

#define MAX_TENSORS		16384U

#define refuse(chain, ...)	(error_set(EINVAL, __VA_ARGS__), chain_keep_error(chain), NULL)

static bool owns(struct salvo_chain *chain, const struct salvo_tensor *tensor, const char *user)
{
	if (chain_check_building(chain))
		return false;
	if (!tensor || tensor->chain != chain)
		return refuse(chain, "%s: the tensor is not one of this chain's", user);
	return true;
}

static bool takes(struct salvo_chain *chain, enum operation operation,
		  const struct salvo_tensor *x, enum salvo_type type)
{
	if (!owns(chain, x, operation_name(operation)))
		return false;
	if (tensor_node(x)->type != type)
		return refuse(chain, "%s: the operand is %s, and must be %s",
			      operation_name(operation), type_name(tensor_node(x)->type),
			      type_name(type));
	return true;
}

static bool takes_two(struct salvo_chain *chain, enum operation operation,
		      const struct salvo_tensor *a, const struct salvo_tensor *b)
{
	if (!takes(chain, operation, a, SALVO_F16) || !takes(chain, operation, b, SALVO_F16))
		return false;
	if (tensor_node(a)->columns != tensor_node(b)->columns)
		return refuse(chain, "%s: the operands have %u and %u columns",
			      operation_name(operation),
			      tensor_node(a)->columns, tensor_node(b)->columns);
	return true;
}

/* The result starts as fp16 with the columns of @a. Fails if making an operand did. */
static struct salvo_tensor *append(struct salvo_chain *chain, enum operation operation,
				   const struct salvo_tensor *a, const struct salvo_tensor *b)
{
	struct node node = { .operation = operation, .type = SALVO_F16 };
	struct salvo_tensor *tensor;

	if (chain_check_building(chain))
		return NULL;
	if (chain->tensors.count == MAX_TENSORS) {
		error_set(E2BIG, "a chain takes at most %u tensors", MAX_TENSORS);
		return chain_keep_error(chain);
	}
	if (a)
		node.operands[node.operand_count++] = graph_view(&chain->graph, a->node);
	if (b)
		node.operands[node.operand_count++] = graph_view(&chain->graph, b->node);
	node.rows = chain->graph.rows;
	node.columns = node.operands[0].count;

	tensor = calloc(1, sizeof(*tensor));
	if (!tensor || !array_append(&chain->tensors, tensor)) {
		free(tensor);
		error_set(ENOMEM, "out of memory");
		return chain_keep_error(chain);
	}
	*tensor = (struct salvo_tensor){ .chain = chain, .node = chain->graph.nodes.count };
	return graph_append(&chain->graph, &node) ? chain_keep_error(chain) : tensor;
}

struct salvo_tensor *salvo_chain_input(struct salvo_chain *chain, enum salvo_type type,
				       uint32_t columns)
{
	struct salvo_tensor *input;

	if (chain_check_building(chain))
		return NULL;
	if (type != SALVO_F16 && type != SALVO_I8)
		return refuse(chain, "an input is fp16 or int8, not %s", type_name(type));
	if (!columns || columns > MAX_COLUMNS)
		return refuse(chain, "an input has 1 to %u columns, not %u", MAX_COLUMNS, columns);
	input = append(chain, OPERATION_INPUT, NULL, NULL);
	if (input) {
		tensor_node(input)->type = type;
		tensor_node(input)->columns = columns;
	}
	return input;
}

struct salvo_tensor *salvo_chain_rms_norm(struct salvo_chain *chain, struct salvo_tensor *x,
					  uint32_t width, struct salvo_array gain, float epsilon)
{
	struct salvo_tensor *result;
	struct node *node;
	u32 columns;

	if (!takes(chain, OPERATION_RMS_NORM, x, SALVO_F16))
		return NULL;
	if (norm_check_settings(width, epsilon))
		return chain_keep_error(chain);
	columns = tensor_node(x)->columns;
	if (width != columns && (columns % width || width % GROUP_CHANNELS))
		return refuse(chain,
			      "rms_norm: width %u must divide %u columns, in multiples of %d",
			      width, columns, GROUP_CHANNELS);

	result = append(chain, OPERATION_RMS_NORM, x, NULL);
	if (!result)
		return NULL;
	node = tensor_node(result);
	node->width = width;
	node->epsilon = epsilon;
	if (!gain.data)
		return result;
	node->gain = halves_from_vector(gain, width, "the norm's gain");
	return node->gain ? result : chain_keep_error(chain);
}

struct salvo_tensor *salvo_chain_matmul(struct salvo_chain *chain, struct salvo_tensor *x,
					struct salvo_weights *weights)
{
	struct salvo_tensor *result;

	if (chain_check_building(chain))
		return NULL;
	if (missing(weights))
		return chain_keep_error(chain);
	if (weights->buffer->device != chain->device)
		return refuse(chain, "matmul: the weights are not on the chain's device handle");
	if (!takes(chain, OPERATION_MATMUL, x, weights->integer ? SALVO_I8 : SALVO_F16))
		return NULL;
	if (tensor_node(x)->columns != weights->inputs)
		return refuse(chain, "matmul: the operand has %u columns, the weights %u inputs",
			      tensor_node(x)->columns, weights->inputs);
	result = append(chain, OPERATION_MATMUL, x, NULL);
	if (result) {
		tensor_node(result)->type = weights->integer ? SALVO_I32 : SALVO_F16;
		tensor_node(result)->columns = weights->outputs;
		tensor_node(result)->weights = hold(weights);
	}
	return result;
}

static struct salvo_tensor *append_with_rope(struct salvo_chain *chain, enum operation operation,
					     const struct salvo_tensor *x,
					     const struct salvo_tensor *angles,
					     struct salvo_rope *rope)
{
	struct salvo_tensor *result = append(chain, operation, x, angles);

	if (result)
		tensor_node(result)->rope = hold(rope);
	return result;
}

static struct salvo_tensor *angles_of(struct salvo_chain *chain, struct salvo_rope *rope)
{
	struct salvo_tensor *angles;

	for (size_t i = 0; i < chain->graph.nodes.count; i++)
		if (chain->graph.nodes.items[i].rope == rope)
			return chain->tensors.items[i];
	angles = append_with_rope(chain, OPERATION_ANGLES, NULL, NULL, rope);
	if (angles)
		tensor_node(angles)->columns = 2 * rope->head_dim;
	return angles;
}

struct salvo_tensor *salvo_chain_rope(struct salvo_chain *chain, struct salvo_tensor *x,
				      struct salvo_rope *rope)
{
	if (!takes(chain, OPERATION_ROPE, x, SALVO_F16))
		return NULL;
	if (missing(rope) || rope_check_for_chain(rope))
		return chain_keep_error(chain);
	if (tensor_node(x)->columns % rope->head_dim)
		return refuse(chain, "rope: %u columns are not whole heads of %u",
			      tensor_node(x)->columns, rope->head_dim);
	return append_with_rope(chain, OPERATION_ROPE, x, angles_of(chain, rope), rope);
}

struct salvo_tensor *salvo_chain_add(struct salvo_chain *chain, struct salvo_tensor *a,
				     struct salvo_tensor *b)
{
	return takes_two(chain, OPERATION_ADD, a, b) ? append(chain, OPERATION_ADD, a, b) : NULL;
}

struct salvo_tensor *salvo_chain_multiply(struct salvo_chain *chain, struct salvo_tensor *a,
					  struct salvo_tensor *b)
{
	if (!takes_two(chain, OPERATION_MULTIPLY, a, b))
		return NULL;
	return append(chain, OPERATION_MULTIPLY, a, b);
}

struct salvo_tensor *salvo_chain_silu(struct salvo_chain *chain, struct salvo_tensor *x)
{
	if (!takes(chain, OPERATION_SILU, x, SALVO_F16))
		return NULL;
	return append(chain, OPERATION_SILU, x, NULL);
}

struct salvo_tensor *salvo_chain_softmax(struct salvo_chain *chain, struct salvo_tensor *x,
					 struct salvo_tensor *mask)
{
	if (!takes_two(chain, OPERATION_SOFTMAX, x, mask ?: x))
		return NULL;
	if (tensor_node(x)->columns > MAX_SOFTMAX_COLUMNS)
		return refuse(chain, "softmax: %u columns are more than %u",
			      tensor_node(x)->columns, MAX_SOFTMAX_COLUMNS);
	return append(chain, OPERATION_SOFTMAX, x, mask);
}

struct salvo_tensor *salvo_chain_name(struct salvo_chain *chain, struct salvo_tensor *tensor,
				      const char *name)
{
	if (!owns(chain, tensor, "name"))
		return NULL;
	snprintf(tensor_node(tensor)->name, NODE_NAME_SIZE, "%s",
		 name ?: operation_name(tensor_node(tensor)->operation));
	return tensor;
}

struct salvo_tensor *salvo_chain_output(struct salvo_chain *chain, struct salvo_tensor *tensor)
{
	if (!owns(chain, tensor, "output"))
		return NULL;
	if (node_is_input(tensor_node(tensor)))
		return refuse(chain, "output: the tensor is an input");
	tensor_node(tensor)->is_output = true;
	return tensor;
}
