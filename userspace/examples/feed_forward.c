// SPDX-License-Identifier: MIT
/* Output projection, residual, RMSNorm, SwiGLU and residual: half a decoder layer as one job. */
#include <err.h>
#include <salvo.h>
#include <stdio.h>

#define TOKENS		3
#define HIDDEN		96
#define INTERMEDIATE	200

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

/* Stands in for a checkpoint and for activations. Valid until the next call. */
static struct salvo_array made_up(int count, int seed)
{
	static float values[HIDDEN * INTERMEDIATE];

	for (int i = 0; i < count; i++)
		values[i] = (float)((i * i + seed) % 17 - 8) / 16;
	return (struct salvo_array){ .data = values, .type = SALVO_F32 };
}

static struct salvo_tensor *linear(struct salvo_device *device, struct salvo_chain *chain,
				   struct salvo_tensor *x, int inputs, int outputs, int seed)
{
	struct salvo_weights_desc desc = {
		.size = sizeof(desc),
		.outputs = outputs,
		.inputs = inputs,
		.matrix = made_up(outputs * inputs, seed),
	};
	struct salvo_weights *weights = salvo_weights_create(device, &desc);
	struct salvo_tensor *product;

	check(!weights);
	product = salvo_chain_matmul(chain, x, weights);
	/* The chain keeps them alive. */
	salvo_weights_destroy(weights);
	return product;
}

int main(void)
{
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_chain *chain = salvo_chain_create(device, TOKENS);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, HIDDEN);
	struct salvo_tensor *attention = salvo_chain_input(chain, SALVO_F16, HIDDEN);
	struct salvo_tensor *residual, *normed, *gate, *up, *y;
	float result[TOKENS][HIDDEN];

	check(!chain);
	residual = salvo_chain_add(chain, x, linear(device, chain, attention, HIDDEN, HIDDEN, 1));
	normed = salvo_chain_rms_norm(chain, residual, HIDDEN, made_up(HIDDEN, 2), 0.00001f);
	/* Products that follow each other fetch their common operand once. */
	gate = linear(device, chain, normed, HIDDEN, INTERMEDIATE, 3);
	up = linear(device, chain, normed, HIDDEN, INTERMEDIATE, 4);
	y = salvo_chain_multiply(chain, salvo_chain_silu(chain, gate), up);
	y = salvo_chain_add(chain, residual, linear(device, chain, y, INTERMEDIATE, HIDDEN, 5));
	salvo_chain_output(chain, y);
	check(salvo_chain_compile(chain, NULL));

	check(salvo_tensor_write(x, made_up(TOKENS * HIDDEN, 6)));
	check(salvo_tensor_write(attention, made_up(TOKENS * HIDDEN, 7)));
	check(salvo_chain_run(chain));
	check(salvo_tensor_read(y, result, SALVO_F32, 0));
	for (int token = 0; token < TOKENS; token++)
		printf("%.3f %.3f %.3f\n", result[token][0], result[token][1], result[token][2]);

	salvo_chain_destroy(chain);
	salvo_device_close(device);
	return 0;
}
