// SPDX-License-Identifier: MIT
/*
 * The angles of a position. It is taken as digits in base 64, and their turns are multiplied, so a
 * small table reaches every position, and a decode step calls no trigonometric function.
 */
#include "rope.h"

#include <math.h>
#include <string.h>

#include "convert.h"

#define MIN_CHAIN_HEAD_DIM	32U
#define MAX_MAGNITUDE		16.0

#define DIGIT_BITS	6
#define DIGITS		4
#define BASE		BIT(DIGIT_BITS)

_Static_assert(BIT(DIGIT_BITS * DIGITS) == SALVO_POSITION_LIMIT, "the digits span all positions");

static bool is_positive(double value)
{
	return value > 0 && isfinite(value);
}

static int check_desc(const struct salvo_rope_desc *desc)
{
	if (!desc->head_dim || desc->head_dim > MAX_HEAD_DIM || desc->head_dim % 2)
		return fail(EINVAL, "head_dim is %u, and must be even and from 2 to %u",
			    desc->head_dim, MAX_HEAD_DIM);
	if (desc->pairing > SALVO_PAIRING_INTERLEAVED)
		return fail(EINVAL, "unknown rope pairing %u", desc->pairing);
	if (!(desc->magnitude >= 0 && desc->magnitude <= MAX_MAGNITUDE))
		return fail(EINVAL, "the rope's magnitude is %g; the range is 0 to %g",
			    desc->magnitude, MAX_MAGNITUDE);
	if (desc->frequencies)
		return 0;
	if (!is_positive(desc->theta))
		return fail(EINVAL, "rope theta is %g, and must be positive", desc->theta);
	if (desc->scaling > SALVO_ROPE_SCALING_LLAMA3)
		return fail(EINVAL, "unknown rope scaling %u", desc->scaling);
	if (desc->scaling && !is_positive(desc->factor))
		return fail(EINVAL, "the rope factor is %g, and must be positive", desc->factor);
	if (desc->scaling != SALVO_ROPE_SCALING_LLAMA3)
		return 0;
	if (!desc->original_positions)
		return fail(EINVAL, "llama3 rope scaling needs the original number of positions");
	if (!is_positive(desc->low_freq_factor) || !is_positive(desc->high_freq_factor) ||
	    desc->low_freq_factor > desc->high_freq_factor)
		return fail(EINVAL,
			    "low_freq_factor %g must lie between 0 and high_freq_factor %g",
			    desc->low_freq_factor, desc->high_freq_factor);
	return 0;
}

int rope_check_for_chain(const struct salvo_rope *rope)
{
	if (rope->head_dim < MIN_CHAIN_HEAD_DIM || !IS_ALIGNED(rope->head_dim, GROUP_CHANNELS))
		return fail(EINVAL, "head_dim is %u, and a chain needs a multiple of %d from %u",
			    rope->head_dim, GROUP_CHANNELS, MIN_CHAIN_HEAD_DIM);
	return 0;
}

/* In radians per position. */
static double frequency(const struct salvo_rope_desc *desc, u32 pair)
{
	double plain = pow(desc->theta, -2.0 * pair / desc->head_dim);
	double turns = desc->original_positions * plain / (2 * M_PI);
	double blend;

	if (desc->scaling == SALVO_ROPE_SCALING_NONE)
		return plain;
	if (desc->scaling == SALVO_ROPE_SCALING_LINEAR || turns <= desc->low_freq_factor)
		return plain / desc->factor;
	if (turns >= desc->high_freq_factor)
		return plain;
	blend = (turns - desc->low_freq_factor) / (desc->high_freq_factor - desc->low_freq_factor);
	return plain * (blend + (1 - blend) / desc->factor);
}

struct salvo_rope *salvo_rope_create(const struct salvo_rope_desc *desc)
{
	struct salvo_rope_desc settings;
	struct salvo_rope *rope;
	u32 pairs;

	if (copy_grown(&settings, sizeof(settings), offsetof(struct salvo_rope_desc, frequencies),
		       desc, "salvo_rope_desc") ||
	    check_desc(&settings))
		return NULL;
	rope = zalloc(sizeof(*rope) + sizeof(float) * DIGITS * BASE * settings.head_dim);
	if (!rope)
		return NULL;
	rope->refs = 1;
	rope->head_dim = settings.head_dim;
	rope->pairing = settings.pairing;

	pairs = rope->head_dim / 2;
	for (u32 pair = 0; pair < pairs; pair++) {
		double step = settings.frequencies ? settings.frequencies[pair] :
			      frequency(&settings, pair);

		if (!isfinite(step * SALVO_POSITION_LIMIT)) {
			free(rope);
			return fail_null(ERANGE, "the angles of the rope's pair %u overflow", pair);
		}
		for (u32 entry = 0; entry < DIGITS * BASE; entry++) {
			double angle = step * (entry % BASE << entry / BASE * DIGIT_BITS);
			/* Every position has a lowest digit, so that one carries the magnitude. */
			double length = entry < BASE ? settings.magnitude ?: 1 : 1;

			rope->turns[entry * rope->head_dim + pair] = length * cos(angle);
			rope->turns[entry * rope->head_dim + pairs + pair] = length * sin(angle);
		}
	}
	return rope;
}

void salvo_rope_destroy(struct salvo_rope *rope)
{
	if (release(rope))
		free(rope);
}

static void turn_further(float *restrict cosines, float *restrict sines,
			 const float *restrict turn, size_t pairs)
{
	for (size_t i = 0; i < pairs; i++) {
		float cosine = cosines[i] * turn[i] - sines[i] * turn[pairs + i];

		sines[i] = sines[i] * turn[i] + cosines[i] * turn[pairs + i];
		cosines[i] = cosine;
	}
}

void rope_pairs(const struct salvo_rope *rope, u32 position, u16 *halves)
{
	size_t width = rope->head_dim, pairs = width / 2;
	const float *digit_turns = rope->turns;
	float turn[MAX_HEAD_DIM];

	memcpy(turn, digit_turns + position % BASE * width, width * sizeof(*turn));
	while (position /= BASE) {
		digit_turns += BASE * width;
		turn_further(turn, turn + pairs, digit_turns + position % BASE * width, pairs);
	}
	round_to_halves(halves, RUN_CHANNELS * sizeof(*halves), turn, SALVO_F32, width);
}

void rope_row(const struct salvo_rope *rope, u32 position, u16 *row)
{
	size_t width = rope->head_dim, pairs = width / 2;
	u16 halves[MAX_HEAD_DIM];

	rope_pairs(rope, position, halves);
	if (rope->pairing == SALVO_PAIRING_NEOX) {
		for (size_t quarter = 0; quarter < 4; quarter++)
			memcpy(row + quarter * pairs, halves + quarter / 2 * pairs,
			       pairs * sizeof(*row));
		return;
	}
	for (size_t i = 0; i < width; i++) {
		row[2 * i] = halves[i];
		row[2 * i + 1] = halves[i];
	}
}
