// SPDX-License-Identifier: MIT
/*
 * Layers that do not fit one address space. Each device handle has 4 GiB of its own, so the layers
 * are dealt out to as many handles as they need. Here a small budget stands in for that size.
 */
#include <err.h>
#include <salvo.h>
#include <stdio.h>

#define LAYERS		5
#define WIDTH		32
#define LAYER_BYTES	(WIDTH * WIDTH * 2)
#define BUDGET		(2 * LAYER_BYTES)

struct layer {
	struct salvo_chain *chain;
	struct salvo_tensor *x, *y;
};

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

/* A layer that doubles its input. Its weights and its chain share a handle. */
static struct layer load_layer(struct salvo_device *device)
{
	float matrix[WIDTH][WIDTH] = { { 0 } };
	struct salvo_weights_desc desc = {
		.size = sizeof(desc),
		.outputs = WIDTH,
		.inputs = WIDTH,
		.matrix = { .data = matrix, .type = SALVO_F32 },
	};
	struct layer layer = { .chain = salvo_chain_create(device, 1) };
	struct salvo_weights *weights;

	for (int i = 0; i < WIDTH; i++)
		matrix[i][i] = 2;
	weights = salvo_weights_create(device, &desc);
	check(!weights);
	layer.x = salvo_chain_input(layer.chain, SALVO_F16, WIDTH);
	layer.y = salvo_chain_matmul(layer.chain, layer.x, weights);
	salvo_chain_output(layer.chain, layer.y);
	check(salvo_chain_compile(layer.chain, NULL));
	salvo_weights_destroy(weights);
	return layer;
}

int main(void)
{
	struct salvo_device *device = NULL;
	struct layer layers[LAYERS];
	float state[WIDTH] = { 1 };
	int handles = 0, room = 0;

	for (int i = 0; i < LAYERS; i++, room -= LAYER_BYTES) {
		if (room < LAYER_BYTES) {
			/* The old handle lives on for the chains that were made from it. */
			salvo_device_close(device);
			device = salvo_device_open(NULL);
			check(!device);
			room = BUDGET;
			handles++;
		}
		layers[i] = load_layer(device);
	}
	salvo_device_close(device);

	for (int i = 0; i < LAYERS; i++) {
		check(salvo_tensor_write(layers[i].x, (struct salvo_array){ state, SALVO_F32, 0 }));
		check(salvo_chain_run(layers[i].chain));
		check(salvo_tensor_read(layers[i].y, state, SALVO_F32, 0));
	}
	printf("%d handles: %g\n", handles, state[0]);
	for (int i = 0; i < LAYERS; i++)
		salvo_chain_destroy(layers[i].chain);
	return 0;
}
