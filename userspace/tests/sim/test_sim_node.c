// SPDX-License-Identifier: MIT
/* The fake node, through plain ioctls. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>
#include <drm/salvo_accel.h>
#include <xf86drm.h>

#include "half.h"
#include "sim/shared.h"
#include "tests/model/tasks.h"
#include "salvo_limits.h"

#define SIZE	4096
#define ONE(element) ((struct drm_salvo_array){ (uintptr_t)(element), 1, sizeof(*(element)) })
#define ALL(array) \
	((struct drm_salvo_array){ (uintptr_t)(array), ARRAY_SIZE(array), sizeof(*(array)) })

/* An open file, with a program that doubles the first atom of a buffer in place. */
struct node {
	int fd;
	u32 program, queues[3];
	struct drm_salvo_binding binding;
	struct drm_salvo_range range;
	u16 *data;
};

static int try(const struct node *node, unsigned long request, void *argument)
{
	return ioctl(node->fd, request, argument) ? errno : 0;
}

static const char *control(const char *command)
{
	__typeof__(salvo_sim_control) *function = dlsym(RTLD_DEFAULT, "salvo_sim_control");
	static char reply[512];

	assert_true(function && function(command, reply, sizeof(reply)));
	return reply;
}

static void sync_buffer(const struct node *node, u32 op)
{
	struct drm_salvo_bo_sync args = { .range = node->range, .op = op };

	assert_int_equal(try(node, DRM_IOCTL_SALVO_BO_SYNC, &args), 0);
}

/* One task: atom @sum is atom @first plus atom @second. */
struct step {
	u64 marker;
	u32 first, second, sum;
};

static u32 create_steps(const struct node *node, const struct step *steps, size_t count)
{
	struct drm_salvo_slot slot = { 64, DRM_SALVO_ACCESS_READ | DRM_SALVO_ACCESS_WRITE, 0 };
	struct drm_salvo_program_create args = { .slots = ONE(&slot) };
	struct drm_salvo_reloc relocs[32] = {}, *reloc = relocs;
	struct words words = {};

	for (const struct step *step = steps; step < steps + count; step++) {
		words.items[words.count++] = step->marker;
		put_add(&words, 1, 16 * step->first, 16 * step->second, 16 * step->sum);
		put_enable(&words, WAIT_MASK);
	}
	for (u32 i = 0; i < words.count; i++) {
		u32 reg = FIELD_GET(NPU_WORD_REG, words.items[i]);

		if (reg == DPU_DST_BASE_ADDR || reg == RDMA_SRC_BASE_ADDR ||
		    reg == RDMA_EW_BASE_ADDR)
			reloc++->word = i;
	}
	args.words = (uintptr_t)words.items;
	args.word_count = words.count;
	args.relocs = ALL(relocs);
	args.relocs.count = reloc - relocs;
	assert_int_equal(try(node, DRM_IOCTL_SALVO_PROGRAM_CREATE, &args), 0);
	return args.program;
}

static u32 create_program(const struct node *node)
{
	return create_steps(node, &(struct step){}, 1);
}

/* The buffer starts at 1, cleaned. */
static struct node open_node(void)
{
	struct node node = { .fd = open(getenv("SALVO_DEVICE"), O_RDWR) };
	struct drm_salvo_bo_create buffer = { .size = SIZE };

	assert_int_equal(try(&node, DRM_IOCTL_SALVO_BO_CREATE, &buffer), 0);
	node.data = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, node.fd,
			 buffer.mmap_offset);
	assert_ptr_not_equal(node.data, MAP_FAILED);
	node.binding.handle = buffer.handle;
	node.range = (struct drm_salvo_range){ .handle = buffer.handle, .size = 64 };
	node.data[0] = half_from_float(1);
	sync_buffer(&node, DRM_SALVO_CACHE_CLEAN);
	node.program = create_program(&node);
	for (size_t i = 0; i < ARRAY_SIZE(node.queues); i++) {
		struct drm_salvo_queue_create queue = { .flags = DRM_SALVO_QUEUE_BORROW };

		assert_int_equal(try(&node, DRM_IOCTL_SALVO_QUEUE_CREATE, &queue), 0);
		node.queues[i] = queue.queue;
	}
	return node;
}

static struct drm_salvo_job job_on(const struct node *node, int queue)
{
	return (struct drm_salvo_job){
		.queue = node->queues[queue], .program = node->program,
		.bindings = ONE(&node->binding),
	};
}

static int submit(const struct node *node, struct drm_salvo_array jobs)
{
	return try(node, DRM_IOCTL_SALVO_SUBMIT, &(struct drm_salvo_submit){ .jobs = jobs });
}

static struct drm_salvo_wait_job wait_until(const struct node *node,
					    const struct drm_salvo_job *job, s64 deadline_ns,
					    int error)
{
	struct drm_salvo_wait_job entry = { .queue = job->queue, .seqno = job->seqno };
	struct drm_salvo_wait args = {
		.jobs = ONE(&entry), .invalidates = ONE(&node->range), .deadline_ns = deadline_ns,
	};

	assert_int_equal(try(node, DRM_IOCTL_SALVO_WAIT, &args), error);
	return entry;
}

static float run_once(const struct node *node)
{
	struct drm_salvo_job job = job_on(node, 0);

	assert_int_equal(submit(node, ONE(&job)), 0);
	wait_until(node, &job, INT64_MAX, 0);
	return half_to_float(node->data[0]);
}

static int sync_file_of(const struct node *node, u32 syncobj)
{
	int fd;

	assert_int_equal(drmSyncobjExportSyncFile(node->fd, syncobj, &fd), 0);
	return fd;
}

static int status_when_ready(int sync_file)
{
	struct pollfd polled = { .fd = sync_file, .events = POLLIN };
	struct sync_file_info info = {};

	assert_int_equal(poll(&polled, 1, -1), 1);
	assert_int_equal(polled.revents, POLLIN);
	assert_int_equal(ioctl(sync_file, SYNC_IOC_FILE_INFO, &info), 0);
	return info.status;
}

static int restore_model(void **state __maybe_unused)
{
	control("task-ns=auto");
	control("clear");
	control("strands=written");
	return 0;
}

static void a_missing_sync_gives_wrong_data(void **state __maybe_unused)
{
	struct node node = open_node();

	node.data[0] = half_from_float(100);
	assert_true(run_once(&node) == 2);
	node.range.size = 0;
	assert_true(run_once(&node) == 2);
	node.range.size = 64;
	sync_buffer(&node, DRM_SALVO_CACHE_INVALIDATE);
	assert_true(half_to_float(node.data[0]) == 4);
}

static void one_submit_fills_three_cores_and_later_ones_are_ordered(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job jobs[] = { job_on(&node, 0), job_on(&node, 1), job_on(&node, 2) };

	control("task-ns=5000000");
	for (int i = 0; i < 3; i++)
		assert_int_equal(submit(&node, ONE(&jobs[i])), 0);
	wait_until(&node, &jobs[2], INT64_MAX, 0);
	assert_true(half_to_float(node.data[0]) == 8);
	assert_non_null(strstr(control("stats"), "max_busy=1"));

	assert_int_equal(submit(&node, ALL(jobs)), 0);
	for (int i = 0; i < 3; i++)
		wait_until(&node, &jobs[i], INT64_MAX, 0);
	assert_non_null(strstr(control("stats"), "max_busy=3"));
}

static void a_failure_cancels_its_queue_and_its_dependents(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job jobs[] = { job_on(&node, 0), job_on(&node, 0) };
	struct drm_salvo_job dependent = job_on(&node, 1);
	struct drm_salvo_sync sync = {};
	struct drm_salvo_wait_job first;

	assert_int_equal(drmSyncobjCreate(node.fd, 0, &sync.handle), 0);
	dependent.in_syncs = ONE(&sync);
	assert_int_equal(submit(&node, ONE(&dependent)), EINVAL);
	jobs[0].out_syncs = ONE(&sync);
	control("inject=iommu-fault");
	assert_int_equal(submit(&node, ALL(jobs)), 0);
	assert_int_equal(submit(&node, ONE(&dependent)), 0);

	first = wait_until(&node, &jobs[0], INT64_MAX, EIO);
	assert_int_equal(first.verdict, DRM_SALVO_VERDICT_FAULTED);
	assert_int_equal(first.fault_slot, 0);
	assert_int_equal(status_when_ready(sync_file_of(&node, sync.handle)), -EFAULT);
	assert_int_equal(wait_until(&node, &jobs[1], INT64_MAX, EIO).verdict,
			 DRM_SALVO_VERDICT_CANCELLED);
	assert_int_equal(wait_until(&node, &dependent, INT64_MAX, EIO).verdict,
			 DRM_SALVO_VERDICT_CANCELLED);
	assert_true(run_once(&node) == 2);
}

/* The first job would take an hour, so it holds the queue until its timeout. */
static void a_slow_job_is_pending_fills_its_queue_and_times_out(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job jobs[SALVO_MAX_JOBS];

	control("task-ns=3600000000000");
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		jobs[i] = job_on(&node, 0);
	for (u32 queued = 0; queued < SALVO_MAX_QUEUED_JOBS; queued += SALVO_MAX_JOBS)
		assert_int_equal(submit(&node, ALL(jobs)), 0);
	assert_int_equal(submit(&node, ONE(jobs)), EAGAIN);
	assert_int_equal(wait_until(&node, jobs, 0, ETIME).verdict, DRM_SALVO_VERDICT_PENDING);
	jobs[0].seqno = 1;
	assert_int_equal(wait_until(&node, jobs, INT64_MAX, EIO).verdict,
			 DRM_SALVO_VERDICT_TIMED_OUT);
}

static void an_old_verdict_is_stale(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job first = { .queue = node.queues[0], .seqno = 1 };

	for (u32 i = 0; i < SALVO_VERDICT_HISTORY; i++)
		run_once(&node);
	wait_until(&node, &first, 0, 0);
	run_once(&node);
	wait_until(&node, &first, 0, ESTALE);
}

static void a_bad_job_queues_none(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job jobs[] = { job_on(&node, 0), job_on(&node, 1) };
	struct drm_salvo_binding past_the_end = { node.binding.handle, 0, SIZE };

	jobs[1].bindings = ONE(&past_the_end);
	assert_int_equal(submit(&node, ALL(jobs)), ERANGE);
	assert_true(run_once(&node) == 2);
}

static void timelines_and_merged_sync_files_follow_their_jobs(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job job = job_on(&node, 0);
	struct drm_salvo_sync sync = { .point = BIT_ULL(40) };
	struct sync_merge_data merge = {};
	u64 later = sync.point + 1, reached;
	u32 signalled;

	assert_int_equal(drmSyncobjCreate(node.fd, 0, &sync.handle), 0);
	assert_int_equal(drmSyncobjCreate(node.fd, DRM_SYNCOBJ_CREATE_SIGNALED, &signalled), 0);
	control("task-ns=20000000");
	job.out_syncs = ONE(&sync);
	assert_int_equal(submit(&node, ONE(&job)), 0);
	merge.fd2 = sync_file_of(&node, sync.handle);
	assert_int_equal(ioctl(sync_file_of(&node, signalled), SYNC_IOC_MERGE, &merge), 0);
	assert_int_equal(drmSyncobjImportSyncFile(node.fd, signalled, merge.fence), 0);
	assert_int_equal(drmSyncobjWait(node.fd, &signalled, 1, INT64_MAX, 0, NULL), 0);
	wait_until(&node, &job, 0, 0);
	assert_int_equal(status_when_ready(merge.fence), 1);

	assert_int_equal(drmSyncobjQuery(node.fd, &sync.handle, &reached, 1), 0);
	assert_int_equal(reached, sync.point);
	assert_int_equal(drmSyncobjTimelineWait(node.fd, &sync.handle, &later, 1, 0, 0, NULL),
			 -EINVAL);
	assert_int_equal(drmSyncobjTimelineSignal(node.fd, &sync.handle, &later, 1), 0);
	assert_int_equal(drmSyncobjTimelineWait(node.fd, &sync.handle, &later, 1, 0, 0, NULL), 0);
}

static void a_file_lives_until_its_last_close(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_job jobs[] = { job_on(&node, 0), job_on(&node, 0) };
	struct drm_salvo_sync sync = {};
	int copy = dup(node.fd), second;

	close(node.fd);
	node.fd = copy;
	assert_true(run_once(&node) == 2);

	assert_int_equal(drmSyncobjCreate(node.fd, 0, &sync.handle), 0);
	jobs[1].out_syncs = ONE(&sync);
	control("task-ns=3600000000000");
	assert_int_equal(submit(&node, ALL(jobs)), 0);
	second = sync_file_of(&node, sync.handle);
	close(node.fd);
	assert_int_equal(status_when_ready(second), -ECANCELED);
	assert_true(half_to_float(node.data[0]) == 2);
}

static void *run_ten(void *node)
{
	for (int i = 0; i < 10; i++)
		run_once(node);
	return NULL;
}

static void threads_and_a_child_have_files_of_their_own(void **state __maybe_unused)
{
	struct node nodes[] = { open_node(), open_node(), open_node(), open_node() };
	pthread_t threads[ARRAY_SIZE(nodes)];
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, run_ten, &nodes[i]), 0);
	if (!fork()) {
		struct node own = open_node();

		_exit(run_once(&own) != 2);
	}
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		pthread_join(threads[i], NULL);
		assert_true(half_to_float(nodes[i].data[0]) == 1024);
	}
	assert_true(wait(&status) > 0);
	assert_int_equal(status, 0);
}

static void the_address_space_fills_and_empties(void **state __maybe_unused)
{
	struct drm_salvo_bo_create buffer = { .size = 3ULL << 30 };
	struct node node = open_node();
	struct drm_gem_close first = {};

	assert_int_equal(try(&node, DRM_IOCTL_SALVO_BO_CREATE, &buffer), 0);
	first.handle = buffer.handle;
	assert_int_equal(try(&node, DRM_IOCTL_SALVO_BO_CREATE, &buffer), ENOSPC);
	assert_int_equal(try(&node, DRM_IOCTL_GEM_CLOSE, &first), 0);
	assert_int_equal(try(&node, DRM_IOCTL_SALVO_BO_CREATE, &buffer), 0);
}

/* Which results of @steps, from 1 in atom 0, are seen in the orders that the node offers. */
static u64 results_in_all_orders(const struct step *steps, size_t count)
{
	static const char *const orders[] = {
		"strands=written", "strands=reverse", "strands=shuffle", "strands=shuffle:2",
		"strands=shuffle:3",
	};
	u64 seen = 0;

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		struct node node = open_node();

		control(orders[i]);
		node.program = create_steps(&node, steps, count);
		seen |= BIT_ULL((int)run_once(&node));
		close(node.fd);
	}
	return seen;
}

static void only_a_race_depends_on_the_order_of_strands(void **state __maybe_unused)
{
	struct step steps[] = {
		{ 0, 0, 0, 1 },
		{ DRM_SALVO_CUT_WORD, 1, 1, 1 },
		{ DRM_SALVO_STRAND_WORD, 0, 0, 2 },
		{ DRM_SALVO_STRAND_WORD, 0, 0, 3 },
		{ DRM_SALVO_BARRIER_WORD, 1, 2, 1 },
		{ DRM_SALVO_STRAND_WORD, 3, 0, 3 },
		{ DRM_SALVO_BARRIER_WORD, 1, 3, 0 },
	};

	assert_int_equal(results_in_all_orders(steps, ARRAY_SIZE(steps)), BIT_ULL(9));
	steps[6].marker = DRM_SALVO_STRAND_WORD;
	assert_true(__builtin_popcountll(results_in_all_orders(steps, ARRAY_SIZE(steps))) > 1);
}

static void a_failed_strand_names_its_task_and_core(void **state __maybe_unused)
{
	static const struct step steps[] = {
		{ 0, 0, 0, 1 },
		{ DRM_SALVO_STRAND_WORD, 0, 0, 2 },
		{ DRM_SALVO_STRAND_WORD, 0, 0, 3 },
		{ 0, 3, 3, 3 },
		{ 0, 3, 3, 3 },
		{ DRM_SALVO_BARRIER_WORD, 1, 3, 0 },
	};
	struct node node = open_node();
	struct drm_salvo_wait_job ended;
	struct drm_salvo_job job;

	node.program = create_steps(&node, steps, ARRAY_SIZE(steps));
	job = job_on(&node, 0);
	control("inject=hang,core=2,task=1");
	assert_int_equal(submit(&node, ONE(&job)), 0);
	ended = wait_until(&node, &job, INT64_MAX, EIO);
	assert_int_equal(ended.verdict, DRM_SALVO_VERDICT_TIMED_OUT);
	assert_int_equal(ended.failed_task, 3);
	assert_int_equal(ended.failed_core, 2);
	sync_buffer(&node, DRM_SALVO_CACHE_INVALIDATE);
	assert_true(half_to_float(node.data[0]) == 1);
}

static void a_destroyed_handle_is_not_given_out_again(void **state __maybe_unused)
{
	struct node node = open_node();
	struct drm_salvo_program_destroy program = { .program = node.program };
	struct drm_salvo_queue_destroy queue = { .queue = node.queues[2] };
	struct drm_salvo_queue_create next = {};

	assert_int_equal(try(&node, DRM_IOCTL_SALVO_PROGRAM_DESTROY, &program), 0);
	assert_int_not_equal(create_program(&node), program.program);
	assert_int_equal(try(&node, DRM_IOCTL_SALVO_QUEUE_DESTROY, &queue), 0);
	assert_int_equal(try(&node, DRM_IOCTL_SALVO_QUEUE_CREATE, &next), 0);
	assert_int_not_equal(next.queue, queue.queue);
}

#define node_test(name) cmocka_unit_test_setup(name, restore_model)

int main(void)
{
	const struct CMUnitTest tests[] = {
		node_test(a_missing_sync_gives_wrong_data),
		node_test(one_submit_fills_three_cores_and_later_ones_are_ordered),
		node_test(a_failure_cancels_its_queue_and_its_dependents),
		node_test(a_slow_job_is_pending_fills_its_queue_and_times_out),
		node_test(an_old_verdict_is_stale),
		node_test(a_bad_job_queues_none),
		node_test(timelines_and_merged_sync_files_follow_their_jobs),
		node_test(a_file_lives_until_its_last_close),
		node_test(threads_and_a_child_have_files_of_their_own),
		node_test(the_address_space_fills_and_empties),
		node_test(only_a_race_depends_on_the_order_of_strands),
		node_test(a_failed_strand_names_its_task_and_core),
		node_test(a_destroyed_handle_is_not_given_out_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
