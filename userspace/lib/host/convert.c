// SPDX-License-Identifier: MIT
#include "convert.h"

#include "device/error.h"
#include "half.h"

static const struct {
	const char *name;
	size_t size;
} types[] = {
	{ "an unknown type", 0 },
	[SALVO_F16] = { "fp16", sizeof(u16) },
	[SALVO_BF16] = { "bf16", sizeof(u16) },
	[SALVO_F32] = { "fp32", sizeof(float) },
	[SALVO_I8] = { "int8", sizeof(s8) },
	[SALVO_I32] = { "int32", sizeof(s32) },
};

size_t type_size(enum salvo_type type)
{
	return types[type < ARRAY_SIZE(types) ? type : 0].size;
}

const char *type_name(enum salvo_type type)
{
	return types[type < ARRAY_SIZE(types) ? type : 0].name;
}

u16 round_to_halves(void *to, size_t step, const void *from, enum salvo_type type, size_t count)
{
	round_runs_fn *round_runs = type == SALVO_F16 ? best_movers.from_f16 :
				    type == SALVO_BF16 ? best_movers.from_bf16 :
				    best_movers.from_f32;
	size_t runs = count / RUN_CHANNELS, rest = count % RUN_CHANNELS;
	u16 peak = round_runs(to, step, from, runs);

	if (rest) {
		u8 last[RUN_CHANNELS * sizeof(float)] = {};

		memcpy(last, (const u8 *)from + (count - rest) * type_size(type),
		       rest * type_size(type));
		peak = max(peak, round_runs((u8 *)to + runs * step, step, last, 1));
	}
	return peak;
}

void widen_to_floats(float *restrict to, const void *restrict from, enum salvo_type type,
		     size_t count)
{
	u16 bits;

	if (type == SALVO_F32)
		memcpy(to, from, count * sizeof(*to));
	if (type == SALVO_F16)
		best_movers.to_f32((u8 *)to, from, count);
	for (size_t i = 0; type == SALVO_BF16 && i < count; i++) {
		memcpy(&bits, (const u8 *)from + i * sizeof(bits), sizeof(bits));
		to[i] = float_from_bits((u32)bits << 16);
	}
}

int array_check_rows(struct salvo_array *array, u32 columns, const char *name)
{
	size_t row_bytes = columns * type_size(array->type);

	if (!array->data)
		return fail(EINVAL, "%s is missing", name);
	if (array->stride && array->stride < row_bytes)
		return fail(EINVAL, "%s has a stride of %zu bytes, but rows of %zu", name,
			    array->stride, row_bytes);
	array->stride = array->stride ?: row_bytes;
	return 0;
}

int array_check(struct salvo_array *array, u32 columns, bool integer, const char *name)
{
	if (array->data && (integer ? array->type != SALVO_I8 : !type_is_float(array->type)))
		return fail(EINVAL, "%s holds %s, and must hold %s", name, type_name(array->type),
			    integer ? "int8" : "fp16, bf16 or fp32");
	return array_check_rows(array, columns, name);
}

u16 *halves_from_vector(struct salvo_array vector, u32 count, const char *name)
{
	u16 *halves;

	vector.stride = 0;
	if (array_check(&vector, count, false, name))
		return NULL;
	halves = zalloc(ALIGN(count, RUN_CHANNELS) * sizeof(*halves));
	if (halves && round_to_halves(halves, RUN_CHANNELS * sizeof(*halves), vector.data,
				      vector.type, count) >= HALF_INFINITY) {
		free(halves);
		return fail_null(ERANGE, "%s holds a value that is not finite in fp16", name);
	}
	return halves;
}
