// SPDX-License-Identifier: MIT
/* The cap on how long a job can hold a core. On its own, because it takes that long. */

#include "common/fixture.h"

#define KICK_NS (400 * MS)

NPU_FIXTURE(endless, false)

TEST_F_TIMEOUT(endless, progress_does_not_extend_it_for_ever, 300)
{
	s64 cap = get_param(self->npu.fd, DRM_SALVO_PARAM_MAX_TIMEOUT_NS);
	struct source source;
	struct sum sum;

	NEED_LAB();
	source_sum(&source, 2 * cap / KICK_NS);
	source.dispatch = DRM_SALVO_DISPATCH_STEPPED;
	sum_init_from(&sum, self->npu.fd, &source, 0);
	lab_task_ns(KICK_NS);
	sum_submit(&sum);
	EXPECT_EQ(DRM_SALVO_VERDICT_TIMED_OUT, verdict_within(sum.fd, &sum.job, 3 * cap));
	EXPECT_LE(cap / KICK_NS, lab_count("kicks"));
	EXPECT_GE(cap / KICK_NS + 2, lab_count("kicks"));
}

TEST_HARNESS_MAIN
