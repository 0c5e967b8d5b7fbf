// SPDX-License-Identifier: MIT
/* Walking a chain tile by tile, and lowering each operation that a job needs. */
#include "lower.h"

static void lower_add(struct lowering *lowering, const struct step *step)
{
	emit_binary(lowering, OP_ADD, step->out, step->in[0], step->in[1]);
}

static void lower_multiply(struct lowering *lowering, const struct step *step)
{
	emit_binary(lowering, OP_MULTIPLY, step->out, step->in[0], step->in[1]);
}

static void (*const lowerers[])(struct lowering *, const struct step *) = {
	[OPERATION_RMS_NORM] = lower_rms_norm,
	[OPERATION_MATMUL] = lower_matmul,
	[OPERATION_ROPE] = lower_rope,
	[OPERATION_ADD] = lower_add,
	[OPERATION_MULTIPLY] = lower_multiply,
	[OPERATION_SILU] = lower_silu,
	[OPERATION_SOFTMAX] = lower_softmax,
	[OPERATION_REORDER] = lower_reorder,
};

/* What one job knows of a tensor. */
struct value {
	bool needed;
	/* The index of the last needed operation that reads it. */
	u32 last_use;
	u32 stage;
	struct cube cube;
};

/* A whole output is the first core's to write. The others keep their copy in scratch. */
static bool writes_output(const struct salvo_tensor *tensor, u32 share)
{
	return tensor->is_output && (tensor->split || !share);
}

/* Without a @share, what any job needs. */
static void find_needed(const struct salvo_chain *chain, const u32 *share, struct value *values)
{
	for (size_t i = 0; i < chain->tensors.count; i++) {
		values[i].needed = writes_output(chain->tensors.items[i], share ? *share : 0);
		values[i].last_use = 0;
	}
	for (u32 i = chain->tensors.count; i--;) {
		const struct salvo_tensor *tensor = chain->tensors.items[i];

		if (share && !tensor_share(tensor, *share).count)
			values[i].needed = false;
		for (size_t j = 0; values[i].needed && j < MAX_OPERANDS; j++) {
			struct value *operand;

			if (!tensor->operands[j])
				continue;
			operand = &values[tensor->operands[j]->index];
			operand->needed = true;
			operand->last_use = max(operand->last_use, i);
		}
	}
}

static void list_stages(struct lowering *lowering, struct value *values)
{
	struct salvo_chain *chain = lowering->chain;

	find_needed(chain, NULL, values);
	for (size_t i = 0; i < chain->tensors.count; i++) {
		const struct salvo_tensor *tensor = chain->tensors.items[i];
		struct salvo_stage stage = {
			.operation = operation_name(tensor->operation),
			.name = tensor->name,
		};

		values[i].stage = chain->stages.count;
		if (values[i].needed && !tensor_is_input(tensor) &&
		    !array_append(&chain->stages, stage))
			lowering_fail(lowering, ENOMEM, "out of memory");
	}
}

static struct cube operand_cube(const struct step *step, const struct salvo_tensor *operand,
				struct cube cube)
{
	const struct salvo_tensor *tensor = step->tensor;

	if (tensor->split && !operand->split && tensor->operation != OPERATION_MATMUL &&
	    operand->operation != OPERATION_ANGLES)
		return cube_channels(cube, step->columns.first, step->columns.count);
	return cube;
}

static void lower_tensor(struct lowering *lowering, const struct salvo_tensor *tensor,
			 const struct tile *tile, struct value *values)
{
	u32 share = lowering->job % lowering->chain->shares;
	struct step step = {
		.tensor = tensor,
		.columns = tensor_share(tensor, share),
		.rows = tile->rows,
	};
	struct salvo_tensor *const *operands = tensor->operands;

	if (tensor_is_input(tensor) || writes_output(tensor, share))
		step.out = tensor_cube(tensor, step.columns, tile);
	else
		step.out = scratch_like(lowering, tensor_shape(tensor, step.columns, tile->rows));
	values[tensor->index].cube = step.out;
	if (tensor_is_input(tensor))
		return;

	for (size_t i = 0; i < MAX_OPERANDS && operands[i]; i++)
		step.in[i] = operand_cube(&step, operands[i], values[operands[i]->index].cube);
	lowering->stage = values[tensor->index].stage;
	lowerers[tensor->operation](lowering, &step);
	for (size_t i = 0; i < MAX_OPERANDS && operands[i]; i++)
		if (values[operands[i]->index].last_use == tensor->index)
			scratch_give_back(lowering, values[operands[i]->index].cube);
}

static void lower_job(struct lowering *lowering, struct value *values)
{
	const struct salvo_chain *chain = lowering->chain;
	u32 share = lowering->job % chain->shares;

	find_needed(chain, &share, values);
	for (size_t t = 0; t < chain->tiles.count; t++) {
		const struct tile *tile = &chain->tiles.items[t];

		if (tile->job != lowering->job / chain->shares)
			continue;
		for (size_t i = 0; i < chain->tensors.count && !lowering->failed; i++)
			if (values[i].needed)
				lower_tensor(lowering, chain->tensors.items[i], tile, values);
	}
}

int lower_chain(struct lowering *lowering, u32 jobs)
{
	const struct salvo_chain *chain = lowering->chain;
	struct value *values = zalloc(chain->tensors.count * sizeof(*values));

	if (!values)
		return -1;
	lowering->fixed_bytes = chain->input_bytes + chain->output_bytes;
	list_stages(lowering, values);
	for (lowering->job = 0; lowering->job < jobs; lowering->job++)
		lower_job(lowering, values);
	free(values);
	return lowering->failed ? -1 : 0;
}

void lowering_free(struct lowering *lowering)
{
	for (size_t i = 0; i < lowering->blocks.count; i++)
		free(lowering->blocks.items[i].data);
	for (size_t i = 0; i < ARRAY_SIZE(lowering->plans); i++) {
		free(lowering->plans[i].tasks.items);
		free(lowering->plans[i].weights.items);
	}
	free(lowering->blocks.items);
	free(lowering->scratch.items);
}
