// SPDX-License-Identifier: MIT
#include <math.h>

#include "rope_angles.h"

static double ramp(double value, double from, double to)
{
	return fmin(fmax((value - from) / (to - from), 0), 1);
}

/* The pair, as a real number, that turns @turns times over the original context. */
static double pair_that_turns(const struct rope_config *rope, u32 width, double turns)
{
	return width * log(rope->original_positions / (2 * M_PI * turns)) / (2 * log(rope->theta));
}

static double yarn_slowed_share(const struct rope_config *rope, u32 width, u32 pair)
{
	double first = pair_that_turns(rope, width, rope->high_freq_factor);
	double last = pair_that_turns(rope, width, rope->low_freq_factor);

	first = fmax(rope->truncate ? floor(first) : first, 0);
	last = fmin(rope->truncate ? ceil(last) : last, width - 1);
	return ramp(pair, first, last == first ? last + 0.001 : last);
}

static double dynamic_theta(const struct rope_config *rope, u32 width)
{
	const double excess = fmax((double)rope->length / rope->original_positions - 1, 0);

	return rope->theta * pow(1 + rope->factor * excess, width / (width - 2.0));
}

double rope_frequency(const struct rope_config *rope, u32 head_dim, u32 pair)
{
	const u32 width = head_dim - rope->unturned;
	const double theta = rope->type == ROPE_DYNAMIC ? dynamic_theta(rope, width) : rope->theta;
	const double plain = pow(theta, -2.0 * pair / width);
	double slowed;

	switch (rope->type) {
	case ROPE_LINEAR:
		return plain / rope->factor;
	case ROPE_LONGROPE:
		return plain / rope->divisors[rope->length > rope->original_positions][pair];
	case ROPE_LLAMA3:
		slowed = ramp(rope->original_positions * plain / (2 * M_PI), rope->high_freq_factor,
			      rope->low_freq_factor);
		break;
	case ROPE_YARN:
		slowed = yarn_slowed_share(rope, width, pair);
		break;
	default:
		return plain;
	}
	return plain * (1 - slowed + slowed / rope->factor);
}

bool rope_differs(const struct rope_config *rope, u32 length, u32 other_length)
{
	const u32 edge = rope->original_positions;

	if (rope->type == ROPE_LONGROPE)
		return (length > edge) != (other_length > edge);
	return rope->type == ROPE_DYNAMIC && max(length, edge) != max(other_length, edge);
}
