// SPDX-License-Identifier: MIT
#include <math.h>

#include "divergence.h"

/* Adding the same to all the logits changes nothing, so each row is taken about its mean. */
static double relative_distance(const float *got, const double *want, u32 count)
{
	double got_mean = 0, want_mean = 0, distance = 0, length = 0;

	for (u32 i = 0; i < count; i++) {
		got_mean += (double)got[i] / count;
		want_mean += want[i] / count;
	}
	for (u32 i = 0; i < count; i++) {
		const double theirs = want[i] - want_mean, difference = got[i] - got_mean - theirs;

		distance += difference * difference;
		length += theirs * theirs;
	}
	if (!isfinite(distance))
		return INFINITY;
	return distance ? sqrt(distance / length) : 0;
}

void divergence_add(struct divergence *divergence, const float *got, const double *want, u32 count)
{
	double got_sum = 0, want_sum = 0, weighted = 0, nats;
	u32 got_best = 0, want_best = 0;

	for (u32 i = 0; i < count; i++) {
		if (got[i] > got[got_best])
			got_best = i;
		if (want[i] > want[want_best])
			want_best = i;
	}
	for (u32 i = 0; i < count; i++) {
		const double ours = (double)got[i] - got[got_best];
		const double theirs = want[i] - want[want_best], odds = exp(theirs);

		got_sum += exp(ours);
		want_sum += odds;
		weighted += odds * (theirs - ours);
	}
	nats = weighted / want_sum + log(got_sum / want_sum);
	if (isnan(nats))
		nats = INFINITY;

	if (nats > divergence->worst) {
		divergence->worst = nats;
		divergence->worst_row = divergence->rows;
	}
	divergence->sum += nats;
	divergence->error = fmax(divergence->error, relative_distance(got, want, count));
	divergence->same_choice += got_best == want_best;
	divergence->rows++;
}
