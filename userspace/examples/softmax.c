// SPDX-License-Identifier: MIT
/* A causal softmax as one job. This file is also valid C++. */
#include <math.h>
#include <salvo.h>
#include <stdio.h>

#define TOKENS 4

int main(void)
{
	float scores[TOKENS][TOKENS], hidden[TOKENS][TOKENS], weights[TOKENS][TOKENS];
	struct salvo_array score_array = { scores, SALVO_F32, 0 };
	struct salvo_array mask_array = { hidden, SALVO_F32, 0 };
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_chain *chain = salvo_chain_create(device, TOKENS);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, TOKENS);
	struct salvo_tensor *mask = salvo_chain_input(chain, SALVO_F16, TOKENS);
	struct salvo_tensor *y = salvo_chain_output(chain, salvo_chain_softmax(chain, x, mask));
	int failed;

	for (int row = 0; row < TOKENS; row++) {
		for (int column = 0; column < TOKENS; column++) {
			scores[row][column] = (float)column;
			hidden[row][column] = column > row ? -INFINITY : 0;
		}
	}
	/* Compiling reports the first failure of any step above. */
	failed = salvo_chain_compile(chain, NULL) ||
		 salvo_tensor_write(x, score_array) || salvo_tensor_write(mask, mask_array) ||
		 salvo_chain_run(chain) || salvo_tensor_read(y, weights, SALVO_F32, 0);
	if (failed)
		fprintf(stderr, "softmax: %s\n", salvo_last_error());
	for (int row = 0; !failed && row < TOKENS; row++)
		printf("%.4f %.4f %.4f %.4f\n", weights[row][0], weights[row][1], weights[row][2],
		       weights[row][3]);

	salvo_chain_destroy(chain);
	salvo_device_close(device);
	return failed;
}
