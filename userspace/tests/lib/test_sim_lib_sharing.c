// SPDX-License-Identifier: MIT
/* What chains may share, and what must not pass from one to another. */
#include "support.h"

#define ROWS	3
#define WIDTH	40
#define OUTPUTS	70

struct product {
	struct salvo_chain *chain;
	struct salvo_tensor *x, *y;
};

/* Every weight of row i is i + 1, times the context's factor. */
static int read_rows(void *factor, u32 first, u32 count, void *rows)
{
	for (u32 i = 0; i < count * WIDTH; i++)
		((float *)rows)[i] = (first + i / WIDTH + 1) * *(float *)factor;
	return 0;
}

static struct product make_product(float factor, struct salvo_buffer *workspace)
{
	struct salvo_weights_desc desc = {
		sizeof(desc), OUTPUTS, WIDTH, floats(NULL), .reader = read_rows, .context = &factor,
	};
	struct salvo_chain_options options = { sizeof(options), .workspace = workspace };
	struct salvo_weights *weights = assert_made(salvo_weights_create(device, &desc));
	struct product product = { .chain = salvo_chain_create(device, ROWS) };

	product.x = salvo_chain_input(product.chain, SALVO_F16, WIDTH);
	product.y = salvo_chain_name(product.chain,
				     salvo_chain_matmul(product.chain, product.x, weights),
				     "the product");
	salvo_chain_output(product.chain, product.y);
	salvo_weights_destroy(weights);
	if (!salvo_chain_compile(product.chain, &options))
		return product;
	salvo_chain_destroy(product.chain);
	return (struct product){};
}

/* Row i is all @values[i]. */
static void write_rows(struct product product, const float values[ROWS])
{
	float x[ROWS * WIDTH];

	for (size_t i = 0; i < ARRAY_SIZE(x); i++)
		x[i] = values[i / WIDTH];
	assert_ok(salvo_tensor_write(product.x, floats(x)));
}

static void check_result(struct product product, float factor)
{
	float y[ROWS][OUTPUTS];

	assert_ok(salvo_tensor_read(product.y, y, SALVO_F32, 0));
	for (u32 i = 0; i < ROWS * OUTPUTS; i++)
		assert_float_equal(y[i / OUTPUTS][i % OUTPUTS],
				   WIDTH * factor * (i % OUTPUTS + 1) * (i / OUTPUTS + 1), 0);
}

static void chains_share_a_workspace(void **state __maybe_unused)
{
	struct salvo_buffer *small = assert_made(salvo_buffer_create(device, 64));
	struct salvo_buffer *workspace = assert_made(salvo_buffer_create(device, 4096));
	struct product products[] = { make_product(1, workspace), make_product(-2, workspace) };

	assert_refused(!make_product(1, small).chain, ENOBUFS, "has one of 64");
	for (u32 i = 0; i < 4; i++) {
		/* Another chain's NaN may lie where this one's padding is. */
		memset(salvo_buffer_data(workspace), 0xff, 4096);
		assert_ok(salvo_buffer_clean(workspace, 0, 4096));
		write_rows(products[i % 2], (float[]){ 1, 2, 3 });
		assert_ok(salvo_chain_run(products[i % 2].chain));
		check_result(products[i % 2], i % 2 ? -2 : 1);
	}
	salvo_chain_destroy(products[0].chain);
	salvo_chain_destroy(products[1].chain);
	salvo_buffer_destroy(workspace);
	salvo_buffer_destroy(small);
}

static void a_chain_keeps_its_verdict_and_its_failure(void **state __maybe_unused)
{
	struct product idle = make_product(1, NULL), busy = make_product(2, NULL);
	u64 history;

	assert_ok(salvo_device_query(device, SALVO_PARAM_VERDICT_HISTORY, &history));
	write_rows(idle, (float[]){ 1, 2, 3 });
	assert_ok(salvo_chain_submit(idle.chain, NULL));
	for (u64 i = 0; i <= history; i++)
		assert_ok(salvo_chain_run(busy.chain));
	assert_ok(salvo_chain_wait(idle.chain, SALVO_FOREVER));
	check_result(idle, 1);

	control_model("clear");
	control_model("inject=hang");
	assert_ok(salvo_chain_submit(busy.chain, NULL));
	while (!model_count("kicks"))
		continue;
	assert_ok(salvo_chain_run(idle.chain));
	assert_refused(salvo_chain_wait(busy.chain, SALVO_FOREVER), ETIMEDOUT, "the job");
	salvo_chain_destroy(idle.chain);
	salvo_chain_destroy(busy.chain);
}

static void an_overflow_is_an_error_and_other_rows_are_kept(void **state __maybe_unused)
{
	struct product product = make_product(1, NULL);
	float y[ROWS][OUTPUTS];

	write_rows(product, (float[]){ 1, 100, 3 });
	assert_refused(salvo_chain_run(product.chain), ERANGE, "fp16 overflowed: the product");
	assert_refused(salvo_tensor_read(product.y, y, SALVO_F32, 0), ERANGE, "fp16 overflowed");
	assert_float_equal(y[2][0], 3 * WIDTH, 0);
	write_rows(product, (float[]){ 1, 2, 3 });
	assert_ok(salvo_chain_run(product.chain));
	check_result(product, 1);
	salvo_chain_destroy(product.chain);
}

/* A table would turn a NaN into a number, and a norm or a division an infinity into zero. */
static void no_operation_hides_an_overflow(void **state __maybe_unused)
{
	float x[WIDTH] = { 1, 2, 40000 };

	for (u32 i = 0; i < 4; i++) {
		struct salvo_chain *chain = salvo_chain_create(device, 1);
		struct salvo_tensor *input = salvo_chain_input(chain, SALVO_F16, WIDTH);
		struct salvo_tensor *y = salvo_chain_add(chain, input, input);

		x[2] = i == 3 ? -40000 : 40000;
		y = i == 0 ? salvo_chain_rms_norm(chain, y, WIDTH, floats(NULL), 0.001f) :
		    i == 1 ? salvo_chain_softmax(chain, y, NULL) : salvo_chain_silu(chain, y);
		salvo_chain_output(chain, y);
		assert_ok(salvo_chain_compile(chain, NULL));
		assert_ok(salvo_tensor_write(input, floats(x)));
		assert_refused(salvo_chain_run(chain), ERANGE, "fp16 overflowed");
		salvo_chain_destroy(chain);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chains_share_a_workspace),
		cmocka_unit_test(a_chain_keeps_its_verdict_and_its_failure),
		cmocka_unit_test(an_overflow_is_an_error_and_other_rows_are_kept),
		cmocka_unit_test(no_operation_hides_an_overflow),
	};

	return run_on_device(argc, argv, tests);
}
