// SPDX-License-Identifier: MIT
/*
 * Many clients at once, some poisoned and some killed. Passes if every fence ends, every innocent
 * job is exact, and the driver ends as idle as it began. Faults need the model.
 */

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "kselftest.h"

#undef ARRAY_SIZE
#undef __printf

#include "common/sum.h"
#include "common/system.h"

#define IN_FLIGHT	3
#define MAX_TASKS	12

static const struct fault {
	const char *kind;
	enum drm_salvo_verdict verdict;
} faults[] = {
	{ "lost-irq", DRM_SALVO_VERDICT_TIMED_OUT },
	{ "hang", DRM_SALVO_VERDICT_TIMED_OUT },
	{ "iommu-fault", DRM_SALVO_VERDICT_FAULTED },
	{ "dma-error", DRM_SALVO_VERDICT_DEVICE_ERROR },
};

static int clients = 6, jobs = 600, fault_goal = 8, kill_goal = 6, seed = 1;

static struct {
	atomic_int exact;
	atomic_int faults_started;
	atomic_int faults_reported;
	atomic_int wrong;
	atomic_bool stop;
} *tally;

/* Each life of a client signals a timeline that the parent keeps, so no fence goes unseen. */
struct client {
	pid_t pid;
	u32 timeline;
};

static u32 share_timeline(int from, u32 timeline, int to)
{
	struct drm_syncobj_handle args = { .handle = timeline };

	must(try_ioctl(from, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &args));
	must(try_ioctl(to, DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, &args));
	return args.handle;
}

static void init_random_sum(struct sum *sum, int fd, u32 marker)
{
	u32 tasks = 1 + random() % MAX_TASKS;
	struct source source;

	source_marked_sum(&source, tasks, random() % tasks, marker);
	source.dispatch = random() % 2;
	sum_init_from(sum, fd, &source, random() & get_param(fd, DRM_SALVO_PARAM_CORE_MASK));
	source_free(&source);
}

/* Faults are spread over the run. One whose client is killed first is made up for. */
static bool fault_is_due(void)
{
	int reported = tally->faults_reported, started = tally->faults_started;

	if (reported >= fault_goal || (long)started * jobs > (long)tally->exact * fault_goal)
		return false;
	return atomic_compare_exchange_strong(&tally->faults_started, &started, started + 1);
}

static enum drm_salvo_verdict await(struct sum *sum)
{
	return verdict_within(sum->fd, &sum->job, 10 * PATIENCE_NS);
}

static void run_poisoned(int fd, u32 timeline, u64 point)
{
	u32 kind = random() % ARRAY_SIZE(faults);
	struct sum sum;

	init_random_sum(&sum, fd, 1 + kind);
	sum_signal(&sum, timeline, point);
	sum_submit(&sum);
	if (await(&sum) == faults[kind].verdict)
		tally->faults_reported++;
	else
		tally->wrong++;
	must(try_queue_destroy(fd, sum.job.queue));
}

static void run_client(int parent_fd, u32 parent_timeline)
{
	int fd = must(try_open_npu());
	u32 timeline = share_timeline(parent_fd, parent_timeline, fd);
	struct sum sums[IN_FLIGHT];
	u64 point = 0;

	for (int i = 0; i < IN_FLIGHT; i++)
		init_random_sum(&sums[i], fd, 0);

	for (u32 round = 0; !tally->stop; round++) {
		struct sum *sum = &sums[round % IN_FLIGHT];

		if (sum->job.seqno && await(sum) == DRM_SALVO_VERDICT_DONE && sum_is_right(sum))
			tally->exact++;
		else if (sum->job.seqno)
			tally->wrong++;

		sum_refill(sum, random() % 1000);
		sum_signal(sum, timeline, ++point);
		sum_submit(sum);
		if (fault_is_due())
			run_poisoned(fd, timeline, ++point);
	}
}

static struct client spawn(int fd)
{
	struct client client = { .timeline = syncobj_create(fd) };
	unsigned int own_seed = random();

	client.pid = must(fork());
	if (!client.pid) {
		srandom(own_seed);
		run_client(fd, client.timeline);
		_exit(0);
	}
	return client;
}

/* Whether the client ended in the way that it was meant to. */
static bool reap(const struct client *client, int expected_status)
{
	int status;

	must(waitpid(client->pid, &status, 0));
	return status == expected_status;
}

static bool all_fences_end(int fd, u32 last_timeline)
{
	for (u32 timeline = 1; timeline <= last_timeline; timeline++) {
		u64 point;
		struct drm_syncobj_timeline_array query = {
			.handles = (uintptr_t)&timeline,
			.points = (uintptr_t)&point,
			.count_handles = 1,
			.flags = DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED,
		};

		must(try_ioctl(fd, DRM_IOCTL_SYNCOBJ_QUERY, &query));
		if (point && try_syncobj_wait(fd, timeline, point, PATIENCE_NS))
			return false;
	}
	return true;
}

static long pinned_kib(void)
{
	try_write_text("/proc/sys/vm/stat_refresh", "1");
	return number_after(read_text("/proc/meminfo"), "Shmem:");
}

static void soak(int fd)
{
	struct client *alive = calloc(clients, sizeof(*alive));
	int kills = 0, crashes = 0, progress = 0;
	s64 stalls_at = now_ns() + 10 * PATIENCE_NS;

	for (int i = 0; i < clients; i++)
		alive[i] = spawn(fd);

	while ((tally->exact < jobs || kills < kill_goal || tally->faults_reported < fault_goal) &&
	       !tally->wrong && now_ns() < stalls_at) {
		if (kills < kill_goal && (long)kills * jobs < (long)tally->exact * kill_goal) {
			struct client *victim = &alive[random() % clients];

			must(kill(victim->pid, SIGKILL));
			crashes += !reap(victim, SIGKILL);
			*victim = spawn(fd);
			kills++;
		}
		if (progress != tally->exact)
			stalls_at = now_ns() + 10 * PATIENCE_NS;
		progress = tally->exact;
		sleep_ns(random() % (20 * MS));
	}
	tally->stop = true;
	for (int i = 0; i < clients; i++)
		crashes += !reap(&alive[i], 0);
	free(alive);

	ksft_print_msg("%d clients, %d exact jobs, %d faults reported, %d kills\n", clients,
		       tally->exact, tally->faults_reported, kills);
	ksft_test_result(!tally->wrong && !crashes && tally->exact >= jobs &&
			 tally->faults_reported >= fault_goal, "every_job_gets_its_true_result\n");
	ksft_test_result(all_fences_end(fd, clients + kills), "every_fence_signals\n");
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "clients", required_argument, NULL, 0 }, { "jobs", required_argument, NULL, 0 },
		{ "faults", required_argument, NULL, 0 }, { "kills", required_argument, NULL, 0 },
		{ "seed", required_argument, NULL, 0 }, { 0 }
	};
	int *values[] = { &clients, &jobs, &fault_goal, &kill_goal, &seed }, index, found;

	while (!(found = getopt_long(argc, argv, "", options, &index)))
		*values[index] = atoi(optarg);
	if (found != -1 || optind < argc || clients < 1 || jobs < 1)
		ksft_exit_fail_msg("usage: soak [--clients|--jobs|--faults|--kills|--seed N]...\n");
}

int main(int argc, char **argv)
{
	long kib_at_start;
	int fd;

	parse_options(argc, argv);
	srandom(seed);
	tally = mmap(NULL, sizeof(*tally), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* Touched now, so that its page is in the memory count at the start. */
	tally->stop = false;
	ksft_print_header();
	ksft_set_plan(4);

	if (!lab_present()) {
		ksft_print_msg("no model here, so no faults\n");
		fault_goal = 0;
	}
	for (u32 kind = 0; fault_goal && kind < ARRAY_SIZE(faults); kind++)
		lab("inject=%s,marker=%u", faults[kind].kind, 1 + kind);

	eventually(npu_is_unused());
	kib_at_start = pinned_kib();
	fd = must(try_open_npu());
	soak(fd);
	close(fd);
	if (fault_goal)
		lab("inject=none");

	ksft_test_result(eventually(npu_is_unused()), "pm_and_module_counts_return_to_zero\n");
	ksft_test_result(eventually(pinned_kib() <= kib_at_start), "buffer_memory_returns\n");
	ksft_finished();
}
