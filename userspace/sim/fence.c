// SPDX-License-Identifier: MIT
/* Fences, alone and joined. */
#include "sim.h"

struct join {
	struct fence *joined, *first, *second;
	bool either;
};

/* Only those that have not signalled. A join comes after any that it depends on. */
static DECLARE_ARRAY(struct join, joins);

struct fence *fence_create(void)
{
	struct fence *fence = calloc(1, sizeof(*fence));

	require_memory(fence);
	return fence_get(fence);
}

struct fence *fence_get(struct fence *fence)
{
	fence->refs++;
	return fence;
}

void fence_put(struct fence *fence)
{
	if (fence && !--fence->refs)
		free(fence);
}

static void settle_joins(void)
{
	size_t kept = 0;

	for (size_t i = 0; i < joins.count; i++) {
		struct join join = joins.items[i];

		if (!join.first->signalled || !join.second->signalled) {
			joins.items[kept++] = join;
			continue;
		}
		join.joined->signalled = true;
		join.joined->timestamp_ns = real_ns();
		join.joined->error = join.second->error ?: (join.either ? join.first->error : 0);
		fence_put(join.joined);
		fence_put(join.first);
		fence_put(join.second);
	}
	joins.count = kept;
}

void fence_signal(struct fence *fence, int error)
{
	fence->signalled = true;
	fence->error = error;
	fence->timestamp_ns = real_ns();
	settle_joins();
	sync_files_settle();
	sim_wake();
}

struct fence *fence_join(struct fence *first, struct fence *second, bool either)
{
	struct fence *joined = fence_create();
	struct join join = { fence_get(joined), fence_get(first), fence_get(second), either };

	require_memory(array_append(&joins, join));
	settle_joins();
	return joined;
}

void fences_forget(void)
{
	joins.count = 0;
}
