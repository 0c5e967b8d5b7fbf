// SPDX-License-Identifier: MIT
/* A seeded random walk over the ioctls: valid arguments, with a field or two spoiled. */

#include <sys/mman.h>

#include "common/fixture.h"

#define STEPS		4000
#define EPISODE		200
#define SEED_VARIABLE	"SALVO_SEED"

NPU_FIXTURE(walk, true)

/* Every argument and array. Unmapped pages follow, so an overlong count ends in EFAULT. */
struct arena {
	struct drm_salvo_get_param get_param;
	struct drm_salvo_bo_create bo_create;
	struct drm_salvo_bo_sync bo_sync;
	struct drm_gem_close gem_close;
	struct drm_salvo_queue_create queue_create;
	struct drm_salvo_queue_destroy queue_destroy;
	struct drm_salvo_program_destroy program_destroy;
	struct {
		struct drm_salvo_program_create args;
		struct drm_salvo_slot slots[SUM_SLOTS];
		struct drm_salvo_reloc relocs[SUM_SLOTS * TASKS];
		u64 words[32];
	} program;
	struct {
		struct drm_salvo_submit args;
		struct drm_salvo_job jobs[2];
		struct drm_salvo_binding bindings[SUM_SLOTS];
		struct drm_salvo_range clean;
		struct drm_salvo_sync in, out;
	} submit;
	struct {
		struct drm_salvo_wait args;
		struct drm_salvo_wait_job job;
		struct drm_salvo_range invalidate;
	} wait;
};

#define MOVE(request, member, weight) \
	{ DRM_IOCTL_##request, offsetof(struct arena, member), \
	  sizeof(((struct arena *)NULL)->member), weight }

static const struct move {
	unsigned long request;
	size_t offset;
	size_t size;
	int weight;
} moves[] = {
	MOVE(SALVO_GET_PARAM, get_param, 1),
	MOVE(SALVO_BO_CREATE, bo_create, 2),
	MOVE(SALVO_BO_SYNC, bo_sync, 2),
	MOVE(GEM_CLOSE, gem_close, 1),
	MOVE(SALVO_QUEUE_CREATE, queue_create, 2),
	MOVE(SALVO_QUEUE_DESTROY, queue_destroy, 1),
	MOVE(SALVO_PROGRAM_CREATE, program, 5),
	MOVE(SALVO_PROGRAM_DESTROY, program_destroy, 1),
	MOVE(SALVO_SUBMIT, submit, 12),
	MOVE(SALVO_WAIT, wait, 5),
};

static const struct move *pick_move(void)
{
	for (;;) {
		const struct move *move = &moves[random() % ARRAY_SIZE(moves)];

		if (random() % 12 < move->weight)
			return move;
	}
}

/* One of the first few, which may have been created, destroyed or neither. */
static u32 some_handle(void)
{
	return 1 + random() % 6;
}

static void fill_program(struct arena *a, const struct source *source)
{
	memcpy(a->program.slots, source->slots, sizeof(a->program.slots));
	memcpy(a->program.relocs, source->relocs, sizeof(a->program.relocs));
	memcpy(a->program.words, source->words, source->word_count * sizeof(u64));
	a->program.args = source_args(source);
	a->program.args.words = (uintptr_t)a->program.words;
	a->program.args.relocs.ptr = (uintptr_t)a->program.relocs;
	a->program.args.slots.ptr = (uintptr_t)a->program.slots;
	a->program.args.dispatch = random() % 2;
}

static void fill(struct arena *a, const struct source *source, const struct sum *sum)
{
	struct drm_salvo_range range = { .handle = some_handle(), .size = DRM_SALVO_ALIGN };

	*a = (struct arena){
		.bo_create.size = 1 + random() % 20000,
		.bo_sync = { .range = range, .op = 1 + random() % 2 },
		.gem_close.handle = SUM_SLOTS + some_handle(),
		.queue_destroy.queue = 1 + some_handle(),
		.program_destroy.program = 1 + some_handle(),
		.submit.args.jobs = ARRAY_OF(a->submit.jobs, 1 + random() % 2),
		.submit.clean = range,
		.submit.in = { .handle = sum->out.handle },
		.submit.out = { .handle = sum->out.handle, .point = random() % 3 },
		.wait.args.jobs = ARRAY_OF(&a->wait.job, 1),
		.wait.args.invalidates = ARRAY_OF(&a->wait.invalidate, 1),
		.wait.args.deadline_ns = now_ns() + random() % (2 * MS),
		.wait.job = { .queue = 1 + random() % 2, .seqno = 1 + random() % 8 },
		.wait.invalidate = range,
	};
	fill_program(a, source);
	for (int slot = 0; slot < SUM_SLOTS; slot++)
		a->submit.bindings[slot].handle = random() % 4 ? 1 + slot : some_handle();
	for (int i = 0; i < 2; i++)
		a->submit.jobs[i] = (struct drm_salvo_job){
			.queue = random() % 2 ? 1 : some_handle(),
			.program = random() % 2 ? 1 : some_handle(),
			.bindings = ARRAY_OF(a->submit.bindings, SUM_SLOTS),
			.cleans = ARRAY_OF(&a->submit.clean, random() % 2),
			.in_syncs = ARRAY_OF(&a->submit.in, random() % 2),
			.out_syncs = ARRAY_OF(&a->submit.out, random() % 2),
		};
}

/* No value is a buffer size between 64 KiB and 4 GiB, which would only be slow. */
static void spoil(u32 *fields, size_t count)
{
	static const u32 values[] = { 0, 1, 2, 3, 63, 64, 65, 257, 1025, 4096, 65535, UINT32_MAX };

	fields[random() % count] = values[random() % ARRAY_SIZE(values)];
}

static bool is_documented(int error)
{
	static const int errors[] = {
		0, EINVAL, ENOENT, EFAULT, E2BIG, ERANGE, ENOSPC, EACCES, EOPNOTSUPP, EPERM, EAGAIN,
		ETIME,
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (error == -errors[i])
			return true;
	return false;
}

TEST_F_TIMEOUT(walk, spoiled_arguments_get_an_errno_and_harm_nobody, 600)
{
	size_t room = ALIGN(sizeof(struct arena), getpagesize());
	void *arena = mmap(NULL, 3 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + room;
	int succeeded[ARRAY_SIZE(moves)] = { 0 }, failed[ARRAY_SIZE(moves)] = { 0 };
	int fds[STEPS / EPISODE];
	struct source source;
	struct sum sum;

	srandom(atoi(getenv(SEED_VARIABLE) ?: "1"));
	must(mprotect(arena, room, PROT_READ | PROT_WRITE));
	source_sum(&source, TASKS);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = must(try_open_npu());
	drop_privileges();

	for (int step = 0; step < STEPS; step++) {
		const struct move *move = pick_move();
		int ret;

		if (step % EPISODE == 0) {
			sum_init(&sum, fds[step / EPISODE], TASKS, 0);
			sum_signal(&sum, syncobj_create(sum.fd), 0);
			sum_submit(&sum);
		}
		fill(arena, &source, &sum);
		for (int spoils = random() % 3; spoils; spoils--)
			spoil(arena + move->offset, move->size / sizeof(u32));

		ret = try_ioctl(sum.fd, move->request, arena + move->offset);
		/* A cancelled job is the only failure that a client can bring about. */
		if (ret == -EIO && move->request == DRM_IOCTL_SALVO_WAIT &&
		    ((struct arena *)arena)->wait.job.verdict == DRM_SALVO_VERDICT_CANCELLED)
			ret = 0;
		ASSERT_TRUE(is_documented(ret))
			TH_LOG("step %d: request %#lx gave %d", step, move->request, ret);
		(ret ? failed : succeeded)[move - moves]++;

		if (step % EPISODE == EPISODE - 1) {
			close(sum.fd);
			ASSERT_TRUE(sum_runs(&self->npu.sum));
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(moves); i++)
		EXPECT_TRUE(succeeded[i] && failed[i]);
	if (lab_present())
		EXPECT_EQ(0, lab_count("resets"));
}

TEST_HARNESS_MAIN
