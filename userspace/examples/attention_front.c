// SPDX-License-Identifier: MIT
/* RMSNorm -> MatMul -> RoPE: a prompt and then decode steps, on weights that are packed once. */
#include <err.h>
#include <salvo.h>
#include <stdio.h>

#define HIDDEN		128
#define Q_HEADS		2
#define HEAD_DIM	64
#define PROMPT		5
#define STEPS		3

struct pass {
	struct salvo_chain *chain;
	struct salvo_tensor *x, *qkv[3];
};

static void check(int failed)
{
	if (failed)
		errx(1, "%s", salvo_last_error());
}

/* Stands in for a checkpoint and for token embeddings. */
static struct salvo_array made_up(float *values, int count, int seed)
{
	for (int i = 0; i < count; i++)
		values[i] = (float)((i * i + seed) % 17 - 8) / 16;
	return (struct salvo_array){ .data = values, .type = SALVO_F32 };
}

static struct salvo_front *load_front(struct salvo_device *device)
{
	static float gain[HIDDEN], q[Q_HEADS * HEAD_DIM * HIDDEN];
	static float k[HEAD_DIM * HIDDEN], v[HEAD_DIM * HIDDEN];
	struct salvo_rope_desc rope = {
		.size = sizeof(rope),
		.head_dim = HEAD_DIM,
		.theta = 10000,
	};
	struct salvo_front_desc desc = {
		.size = sizeof(desc),
		.hidden = HIDDEN,
		.q_heads = Q_HEADS,
		.kv_heads = 1,
		.epsilon = 0.00001f,
		.rope = salvo_rope_create(&rope),
		.norm_gain = made_up(gain, HIDDEN, 0),
		.q_matrix = made_up(q, Q_HEADS * HEAD_DIM * HIDDEN, 1),
		.k_matrix = made_up(k, HEAD_DIM * HIDDEN, 2),
		.v_matrix = made_up(v, HEAD_DIM * HIDDEN, 3),
	};
	struct salvo_front *front;

	check(!desc.rope);
	front = salvo_front_create(device, &desc);
	check(!front);
	salvo_rope_destroy(desc.rope);
	return front;
}

static struct pass compile(struct salvo_device *device, struct salvo_front *front, uint32_t tokens)
{
	struct pass pass = { .chain = salvo_chain_create(device, tokens) };

	pass.x = salvo_chain_input(pass.chain, SALVO_F16, HIDDEN);
	salvo_chain_front(pass.chain, pass.x, front, pass.qkv);
	check(salvo_chain_compile(pass.chain, NULL));
	return pass;
}

/* Prints the first value of each token's query. */
static void run(const struct pass *pass, int tokens, int position)
{
	float x[PROMPT * HIDDEN], q[PROMPT][Q_HEADS * HEAD_DIM];

	check(salvo_tensor_write(pass->x, made_up(x, tokens * HIDDEN, position)));
	check(salvo_chain_set_position(pass->chain, position));
	check(salvo_chain_run(pass->chain));
	check(salvo_tensor_read(pass->qkv[0], q, SALVO_F32, 0));
	for (int token = 0; token < tokens; token++)
		printf("%.4f\n", q[token][0]);
}

int main(void)
{
	struct salvo_device *device = salvo_device_open(NULL);
	struct salvo_front *front;
	struct pass prompt, step;

	check(!device);
	front = load_front(device);
	prompt = compile(device, front, PROMPT);
	step = compile(device, front, 1);
	salvo_front_destroy(front);

	run(&prompt, PROMPT, 0);
	for (int position = PROMPT; position < PROMPT + STEPS; position++)
		run(&step, 1, position);

	salvo_chain_destroy(prompt.chain);
	salvo_chain_destroy(step.chain);
	salvo_device_close(device);
	return 0;
}
