// SPDX-License-Identifier: MIT
#include "multiply.h"

#include "rows.h"

#define MAX_CHAIN_ROWS		256U
#define MAX_RESULT_BYTES	(16 * MIB)

/* Up to here a job only waits for its weights, so a second digit of each row costs nothing. */
#define FREE_ROWS		32U

/* See FP16_ROW_EXPONENT. */
#define FP16_OPERAND_EXPONENT	11

/* Products that share jobs. */
struct batch {
	const struct product *products;
	struct matrix *matrices[MAX_PRODUCTS];
	size_t count;
	uint32_t digits;
};

static struct scratch operand_scratch, row_scratch, result_scratch;

/* A chain has a fixed number of rows, so a few sizes serve for all. */
static uint32_t chain_rows(uint32_t rows)
{
	uint32_t size = 1;

	if (rows > FREE_ROWS)
		return ROUND_UP(rows, FREE_ROWS);
	while (size < rows)
		size *= 2;
	return size;
}

static uint32_t tile_rows(const struct batch *batch)
{
	uint32_t rows = MAX_CHAIN_ROWS;
	uint64_t outputs = 0;

	for (size_t i = 0; i < batch->count; i++)
		outputs += batch->matrices[i]->outputs;
	while (rows > batch->digits && rows * outputs * sizeof(float) > MAX_RESULT_BYTES)
		rows /= 2;
	return rows / batch->digits;
}

static int write_operand(const struct batch *batch, const struct chain *chain,
			 const struct operand_row *rows, uint32_t count, float *scales)
{
	const struct matrix *matrix = batch->matrices[0];
	size_t row_bytes = matrix->inputs * (matrix->integer ? 1 : sizeof(float));
	int8_t *operand = scratch_get(&operand_scratch, chain->rows * row_bytes), *to = operand;
	float *mixed = scratch_get(&row_scratch, matrix->inputs * sizeof(float));
	struct salvo_array array = { operand, matrix->integer ? SALVO_I8 : SALVO_F32, 0 };

	if (!operand || !mixed)
		return -1;
	for (uint32_t i = 0; i < count; i++, to += batch->digits * row_bytes) {
		float *row = matrix->integer ? mixed : (float *)to;

		memcpy(row, rows[i].values, matrix->columns * sizeof(*row));
		memset(row + matrix->columns, 0, (matrix->inputs - matrix->columns) * sizeof(*row));
		if (matrix->integer) {
			row_mix(row, matrix->inputs);
			scales[i] = row_round(row, matrix->inputs, to,
					      batch->digits == 2 ? to + row_bytes : NULL);
		} else {
			scales[i] = row_normalise(row, matrix->inputs, FP16_OPERAND_EXPONENT);
		}
	}
	memset(to, 0, (chain->rows - count * batch->digits) * row_bytes);
	if (salvo_tensor_write(chain->input, array))
		return fail("cannot write the operand of %s: %s", matrix->name, salvo_last_error());
	return 0;
}

static int read_result(const struct batch *batch, const struct chain *chain, size_t index,
		       const struct operand_row *rows, uint32_t count, const float *scales)
{
	const struct matrix *matrix = batch->matrices[index];
	size_t outputs = matrix->outputs;
	void *sums = scratch_get(&result_scratch, chain->rows * outputs * sizeof(float));

	if (!sums)
		return -1;
	if (salvo_tensor_read(chain->outputs[index], sums, matrix->integer ? SALVO_I32 : SALVO_F32,
			      0))
		return fail("cannot read the product with %s: %s", matrix->name,
			    salvo_last_error());
	for (size_t i = 0; i < count; i++) {
		float *out = batch->products[index].result + rows[i].place * outputs;
		const int32_t *high = (int32_t *)sums + i * batch->digits * outputs;

		if (matrix->integer)
			row_from_sums(out, high, batch->digits == 2 ? high + outputs : NULL,
				      matrix->scales, scales[i], outputs);
		else
			row_scale(out, (float *)sums + i * outputs, matrix->scales, scales[i],
				  outputs);
	}
	return 0;
}

static int run_tile(const struct batch *batch, const struct operand_row *rows, uint32_t count,
		    struct cost *cost)
{
	const struct chain *chain = chains_get(batch->matrices, chain_rows(count * batch->digits));
	const struct salvo_chain_info *info;
	float scales[MAX_CHAIN_ROWS];

	if (!chain || write_operand(batch, chain, rows, count, scales))
		return -1;
	if (salvo_chain_run(chain->compiled))
		return fail("the product with %s failed: %s", batch->matrices[0]->name,
			    salvo_last_error());
	for (size_t i = 0; i < batch->count; i++)
		if (read_result(batch, chain, i, rows, count, scales))
			return -1;

	info = salvo_chain_get_info(chain->compiled);
	cost->jobs += info->jobs;
	cost->tasks += info->tasks;
	cost->estimate_us += info->estimate_us;
	return 0;
}

/* Takes the leading products that one chain can do. */
static struct batch take_batch(const struct product *products, size_t count, size_t rows)
{
	const struct matrix *first = products->matrix;
	struct batch batch = { .products = products, .digits = 1 };

	for (; batch.count < count; batch.count++) {
		struct matrix *matrix = products[batch.count].matrix;

		if (matrix->handle != first->handle || matrix->integer != first->integer)
			break;
		batch.matrices[batch.count] = matrix;
		if (matrix->integer && (rows <= FREE_ROWS || !matrix->tolerant))
			batch.digits = 2;
	}
	return batch;
}

int multiply(const struct product *products, size_t count, const struct operand_row *rows,
	     size_t row_count, struct cost *cost)
{
	for (size_t done = 0; done < count;) {
		struct batch batch = take_batch(products + done, count - done, row_count);
		size_t tile = tile_rows(&batch);

		for (size_t row = 0; row < row_count; row += tile)
			if (run_tile(&batch, rows + row, MIN(tile, row_count - row), cost))
				return -1;
		done += batch.count;
	}
	return 0;
}
