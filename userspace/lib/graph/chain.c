// SPDX-License-Identifier: MIT
/* Building a chain: checking each operation, and giving its operands the layout that it needs. */
#include "chain.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "host/convert.h"

#define MAX_ROWS		1048576U
#define MAX_TENSORS		16384U

/* The norm's scale factors must be normal in fp16. */
#define MIN_NORM_FLOOR		0.000062f
#define MAX_EPSILON		1.0f

#define refuse(chain, ...)	(error_set(EINVAL, __VA_ARGS__), chain_keep_error(chain), NULL)

const char *operation_name(enum operation operation)
{
	static const char *const names[] = {
		[OPERATION_INPUT] = "input",
		[OPERATION_ANGLES] = "angles",
		[OPERATION_RMS_NORM] = "rms_norm",
		[OPERATION_MATMUL] = "matmul",
		[OPERATION_ROPE] = "rope",
		[OPERATION_ADD] = "add",
		[OPERATION_MULTIPLY] = "multiply",
		[OPERATION_SILU] = "silu",
		[OPERATION_SOFTMAX] = "softmax",
		[OPERATION_REORDER] = "reorder",
	};

	return names[operation];
}

struct salvo_chain *salvo_chain_create(struct salvo_device *device, uint32_t rows)
{
	struct salvo_chain *chain;

	/* salvo_device_open() has left its own message. */
	if (!device)
		return NULL;
	if (!rows || rows > MAX_ROWS)
		return fail_null(EINVAL, "a chain takes 1 to %u rows, not %u", MAX_ROWS, rows);
	chain = zalloc(sizeof(*chain));
	if (!chain)
		return NULL;
	chain->device = hold(device);
	chain->rows = rows;
	return chain;
}

void salvo_chain_destroy(struct salvo_chain *chain)
{
	if (!chain)
		return;
	for (size_t i = 0; i < chain->info.jobs; i++)
		salvo_job_destroy(chain->jobs[i]);
	for (size_t i = 0; i < chain->tensors.count; i++) {
		struct salvo_tensor *tensor = chain->tensors.items[i];

		salvo_weights_destroy(tensor->weights);
		salvo_rope_destroy(tensor->rope);
		free(tensor->gain);
		free(tensor);
	}
	free(chain->tensors.items);
	free(chain->tiles.items);
	free(chain->stages.items);
	salvo_buffer_destroy(chain->buffer);
	salvo_device_close(chain->device);
	free(chain);
}

void *chain_keep_error(struct salvo_chain *chain)
{
	if (!chain->error) {
		chain->error = errno;
		snprintf(chain->error_text, sizeof(chain->error_text), "%s", salvo_last_error());
	}
	return NULL;
}

int chain_check_building(struct salvo_chain *chain)
{
	/* salvo_chain_create() has left its own message. */
	if (!chain)
		return -1;
	if (chain->state != CHAIN_BUILDING)
		return fail(EINVAL, "the chain is already compiled");
	if (chain->error)
		return fail(chain->error, "%s", chain->error_text);
	return 0;
}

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
	if (x->type != type)
		return refuse(chain, "%s: the operand is %s, and must be %s",
			      operation_name(operation), type_name(x->type), type_name(type));
	return true;
}

static bool takes_two(struct salvo_chain *chain, enum operation operation,
		      const struct salvo_tensor *a, const struct salvo_tensor *b)
{
	if (!takes(chain, operation, a, SALVO_F16) || !takes(chain, operation, b, SALVO_F16))
		return false;
	if (a->columns != b->columns)
		return refuse(chain, "%s: the operands have %u and %u columns",
			      operation_name(operation), a->columns, b->columns);
	return true;
}

/* The result starts with the shape of @a. Fails if making an operand did. */
static struct salvo_tensor *append(struct salvo_chain *chain, enum operation operation,
				   struct salvo_tensor *a, struct salvo_tensor *b)
{
	struct salvo_tensor *tensor;

	if (chain_check_building(chain))
		return NULL;
	if (chain->tensors.count == MAX_TENSORS) {
		error_set(E2BIG, "a chain takes at most %u tensors", MAX_TENSORS);
		return chain_keep_error(chain);
	}
	tensor = calloc(1, sizeof(*tensor));
	if (!tensor || !array_append(&chain->tensors, tensor)) {
		free(tensor);
		error_set(ENOMEM, "out of memory");
		return chain_keep_error(chain);
	}
	*tensor = (struct salvo_tensor){
		.chain = chain,
		.index = chain->tensors.count - 1,
		.type = SALVO_F16,
		.columns = a ? a->columns : 0,
		.head_dim = a ? a->head_dim : 0,
		.operation = operation,
		.operands = { a, b },
	};
	snprintf(tensor->name, sizeof(tensor->name), "%s", operation_name(operation));
	return tensor;
}

static struct salvo_tensor *reorder(struct salvo_tensor *x, u32 head_dim)
{
	struct salvo_tensor *copy = append(x->chain, OPERATION_REORDER, x, NULL);

	if (copy)
		copy->head_dim = head_dim;
	return copy;
}

static struct salvo_tensor *in_layout(struct salvo_tensor *x, u32 head_dim)
{
	if (x->layout_open)
		x->head_dim = head_dim;
	x->layout_open = false;
	if (x->head_dim == head_dim)
		return x;
	if (x->head_dim)
		x = reorder(x, 0);
	return x && head_dim ? reorder(x, head_dim) : x;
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
		input->type = type;
		input->columns = columns;
		input->layout_open = true;
	}
	return input;
}

int norm_check_settings(u32 width, float epsilon)
{
	if (!width || width > MAX_NORM_WIDTH)
		return fail(EINVAL, "a norm spans 1 to %u values, not %u", MAX_NORM_WIDTH, width);
	if (!(width * epsilon >= MIN_NORM_FLOOR && epsilon <= MAX_EPSILON))
		return fail(EINVAL, "epsilon is %g, and a norm of %u values needs %.3g to %g",
			    epsilon, width, MIN_NORM_FLOOR / width, MAX_EPSILON);
	return 0;
}

struct salvo_tensor *salvo_chain_rms_norm(struct salvo_chain *chain, struct salvo_tensor *x,
					  uint32_t width, struct salvo_array gain, float epsilon)
{
	struct salvo_tensor *result;
	bool whole_rows;

	if (!takes(chain, OPERATION_RMS_NORM, x, SALVO_F16))
		return NULL;
	if (norm_check_settings(width, epsilon))
		return chain_keep_error(chain);
	whole_rows = width == x->columns;
	if (!whole_rows && (x->columns % width || width % GROUP_CHANNELS))
		return refuse(chain,
			      "rms_norm: width %u must divide %u columns, in multiples of %d",
			      width, x->columns, GROUP_CHANNELS);

	result = append(chain, OPERATION_RMS_NORM, in_layout(x, whole_rows ? 0 : width), NULL);
	if (!result)
		return NULL;
	result->operands[0]->feeds_norm |= whole_rows && tensor_is_input(result->operands[0]);
	result->epsilon = epsilon;
	if (!gain.data)
		return result;
	result->gain = halves_from_vector(gain, width, "the norm's gain");
	return result->gain ? result : chain_keep_error(chain);
}

struct salvo_tensor *salvo_chain_matmul(struct salvo_chain *chain, struct salvo_tensor *x,
					struct salvo_weights *weights)
{
	struct salvo_tensor *result;

	if (chain_check_building(chain))
		return NULL;
	if (!weights)
		return refuse(chain, "matmul: the weights are missing");
	if (weights->buffer->device != chain->device)
		return refuse(chain, "matmul: the weights are not on the chain's device handle");
	if (!takes(chain, OPERATION_MATMUL, x, weights->integer ? SALVO_I8 : SALVO_F16))
		return NULL;
	if (x->columns != weights->inputs)
		return refuse(chain, "matmul: the operand has %u columns, the weights %u inputs",
			      x->columns, weights->inputs);
	result = append(chain, OPERATION_MATMUL, in_layout(x, 0), NULL);
	if (result) {
		result->type = weights->integer ? SALVO_I32 : SALVO_F16;
		result->columns = weights->outputs;
		result->layout_open = true;
		result->weights = hold(weights);
	}
	return result;
}

static struct salvo_tensor *angles_of(struct salvo_chain *chain, struct salvo_rope *rope)
{
	struct salvo_tensor *angles;

	for (size_t i = 0; i < chain->tensors.count; i++)
		if (chain->tensors.items[i]->rope == rope)
			return chain->tensors.items[i];
	angles = append(chain, OPERATION_ANGLES, NULL, NULL);
	if (angles) {
		angles->columns = 2 * rope->head_dim;
		angles->rope = hold(rope);
	}
	return angles;
}

struct salvo_tensor *salvo_chain_rope(struct salvo_chain *chain, struct salvo_tensor *x,
				      struct salvo_rope *rope)
{
	if (!takes(chain, OPERATION_ROPE, x, SALVO_F16))
		return NULL;
	if (!rope)
		return refuse(chain, "rope: the embedding is missing");
	if (x->columns % rope->head_dim)
		return refuse(chain, "rope: %u columns are not whole heads of %u", x->columns,
			      rope->head_dim);
	x = in_layout(x, rope->head_dim);
	return append(chain, OPERATION_ROPE, x, angles_of(chain, rope));
}

static struct salvo_tensor *append_binary(struct salvo_chain *chain, enum operation operation,
					  struct salvo_tensor *a, struct salvo_tensor *b)
{
	u32 head_dim;

	if (!takes_two(chain, operation, a, b))
		return NULL;
	head_dim = a->layout_open ? b->head_dim : a->head_dim;
	a = in_layout(a, head_dim);
	return append(chain, operation, a, in_layout(b, head_dim));
}

struct salvo_tensor *salvo_chain_add(struct salvo_chain *chain, struct salvo_tensor *a,
				     struct salvo_tensor *b)
{
	return append_binary(chain, OPERATION_ADD, a, b);
}

struct salvo_tensor *salvo_chain_multiply(struct salvo_chain *chain, struct salvo_tensor *a,
					  struct salvo_tensor *b)
{
	return append_binary(chain, OPERATION_MULTIPLY, a, b);
}

struct salvo_tensor *salvo_chain_silu(struct salvo_chain *chain, struct salvo_tensor *x)
{
	if (!takes(chain, OPERATION_SILU, x, SALVO_F16))
		return NULL;
	return append(chain, OPERATION_SILU, in_layout(x, x->head_dim), NULL);
}

struct salvo_tensor *salvo_chain_softmax(struct salvo_chain *chain, struct salvo_tensor *x,
					 struct salvo_tensor *mask)
{
	if (!takes_two(chain, OPERATION_SOFTMAX, x, mask ?: x))
		return NULL;
	if (x->columns > MAX_SOFTMAX_COLUMNS)
		return refuse(chain, "softmax: %u columns are more than %u", x->columns,
			      MAX_SOFTMAX_COLUMNS);
	x = in_layout(x, 0);
	return append(chain, OPERATION_SOFTMAX, x, mask ? in_layout(mask, 0) : NULL);
}

struct salvo_tensor *salvo_chain_name(struct salvo_chain *chain, struct salvo_tensor *tensor,
				      const char *name)
{
	if (!owns(chain, tensor, "name"))
		return NULL;
	snprintf(tensor->name, sizeof(tensor->name), "%s",
		 name ?: operation_name(tensor->operation));
	return tensor;
}

struct salvo_tensor *salvo_chain_output(struct salvo_chain *chain, struct salvo_tensor *tensor)
{
	if (!owns(chain, tensor, "output"))
		return NULL;
	if (tensor_is_input(tensor))
		return refuse(chain, "output: the tensor is an input");
	tensor->is_output = true;
	return tensor;
}
