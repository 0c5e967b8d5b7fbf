// SPDX-License-Identifier: MIT
/* An int8 matmul: the CPU quantises and dequantises, and the NPU multiplies exactly. */
#include <err.h>
#include <salvo.h>
#include <stdio.h>

#define TOKENS		2
#define INPUTS		100
#define OUTPUTS		3

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

/* Stands in for a checkpoint and for activations. */
static struct salvo_array made_up(float *values, int count, int seed)
{
	for (int i = 0; i < count; i++)
		values[i] = (float)((i * i + seed) % 17 - 8) / 16;
	return (struct salvo_array){ .data = values, .type = SALVO_F32 };
}

int main(void)
{
	float w[OUTPUTS * INPUTS], w_scales[OUTPUTS], a[TOKENS * INPUTS], a_scales[TOKENS];
	int8_t w_steps[OUTPUTS * INPUTS], a_steps[TOKENS * INPUTS];
	int32_t sums[TOKENS * OUTPUTS];
	float result[TOKENS * OUTPUTS];
	struct salvo_weights_desc desc = {
		.size = sizeof(desc),
		.outputs = OUTPUTS,
		.inputs = INPUTS,
		.matrix = { .data = w_steps, .type = SALVO_I8 },
	};
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_chain *chain = salvo_chain_create(device, TOKENS);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_I8, INPUTS), *y;
	struct salvo_weights *weights;

	/* Once: a scale for each output channel. */
	check(!chain);
	check(salvo_quantize(made_up(w, OUTPUTS * INPUTS, 1), OUTPUTS, INPUTS, w_steps, w_scales));
	weights = salvo_weights_create(device, &desc);
	check(!weights);
	y = salvo_chain_output(chain, salvo_chain_matmul(chain, x, weights));
	check(salvo_chain_compile(chain, NULL));

	/* For each run: a scale for each token. */
	check(salvo_quantize(made_up(a, TOKENS * INPUTS, 2), TOKENS, INPUTS, a_steps, a_scales));
	check(salvo_tensor_write(x, (struct salvo_array){ .data = a_steps, .type = SALVO_I8 }));
	check(salvo_chain_run(chain));
	check(salvo_tensor_read(y, sums, SALVO_I32, 0));
	salvo_dequantize(sums, TOKENS, OUTPUTS, a_scales, w_scales, result);
	for (int i = 0; i < TOKENS * OUTPUTS; i++)
		printf("%.3f%c", result[i], i % OUTPUTS == OUTPUTS - 1 ? '\n' : ' ');

	salvo_chain_destroy(chain);
	salvo_weights_destroy(weights);
	salvo_device_close(device);
	return 0;
}
