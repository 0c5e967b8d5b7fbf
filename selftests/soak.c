// SPDX-License-Identifier: MIT
/*
 * Many clients at once, with jobs of one core and of several. Some are poisoned and some killed,
 * and the system sleeps and the device is unbound under them. Passes if every fence ends, every
 * innocent job is exact, and the driver ends as idle as it began. Faults need the model. If the
 * driver has its node for rocket's programs, a third of the clients use that.
 */

#include <errno.h>
#include <getopt.h>
#include <linux/dma-buf.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "kselftest.h"

#undef ARRAY_SIZE
#undef __printf

#include "common/rocket.h"
#include "common/upset.h"
#include "common/weave.h"

#define IN_FLIGHT	3
#define MAX_PHASES	4
#define MAX_STRANDS	4
#define MAX_LENGTH	3
/* Slow enough that the clients' jobs are still under way when the device is upset. */
#define SLOW_TASK_NS	(20 * MS)

static const struct fault {
	const char *kind;
	enum drm_salvo_verdict verdict;
} faults[] = {
	{ "lost-irq", DRM_SALVO_VERDICT_TIMED_OUT },
	{ "hang", DRM_SALVO_VERDICT_TIMED_OUT },
	{ "iommu-fault", DRM_SALVO_VERDICT_FAULTED },
	{ "dma-error", DRM_SALVO_VERDICT_DEVICE_ERROR },
};

static int clients = 6, jobs = 600, fault_goal = 8, kill_goal = 6;
static int sleep_goal = 1, unbind_goal = 1, seed = 1;
static bool has_rocket_node;

static struct {
	atomic_int exact;
	atomic_int exact_on_rocket;
	atomic_int faults_started;
	atomic_int faults_reported;
	atomic_int faults_in_phase[MAX_PHASES];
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

/* One in three has one strand, as a program without markers does. */
static struct weave_shape random_shape(void)
{
	bool plain = random() % 3 == 0;

	return (struct weave_shape){
		.phases = plain ? 1 : 1 + random() % MAX_PHASES,
		.strands = plain ? 1 : 1 + random() % MAX_STRANDS,
		.longest = 1 + random() % MAX_LENGTH,
		.dispatch = random() % 2,
		.cuts = random() % 2,
	};
}

static void init_on_random_queue(struct weave *weave, int fd, const struct weave_shape *shape)
{
	struct drm_salvo_queue_create queue = {
		.core_mask = random() % 2 ? random() & get_param(fd, DRM_SALVO_PARAM_CORE_MASK) : 0,
		.flags = random() % 4 ? DRM_SALVO_QUEUE_BORROW : 0,
	};

	weave_init(weave, fd, shape, queue);
}

/* Faults are spread over the run. One whose client is killed first is made up for. */
static bool fault_is_due(void)
{
	int reported = tally->faults_reported, started = tally->faults_started;

	if (reported >= fault_goal || (long)started * jobs > (long)tally->exact * fault_goal)
		return false;
	return atomic_compare_exchange_strong(&tally->faults_started, &started, started + 1);
}

/* Faults go through the phases in turn. */
static void run_poisoned(int fd, u32 timeline, u64 point)
{
	u32 kind = random() % ARRAY_SIZE(faults), phase = tally->faults_reported % MAX_PHASES;
	struct weave_shape shape = random_shape();
	struct drm_salvo_wait_job waited;
	struct weave weave;

	shape.phases = MAX_PHASES;
	shape.strands = 2 + random() % (MAX_STRANDS - 1);
	/* The last of a strand, because a lost interrupt shows only when its kick ends. */
	shape.marks[0].task = weave_first_task(&shape, phase, 1 + random() % shape.strands) - 1;
	shape.marks[0].marker = 1 + kind;
	init_on_random_queue(&weave, fd, &shape);
	sum_signal(&weave.sum, timeline, point);
	sum_submit(&weave.sum);

	waited = weave_await(&weave, 10 * PATIENCE_NS);
	if (waited.verdict == faults[kind].verdict && waited.failed_task == shape.marks[0].task &&
	    weave_stopped_before(&weave, phase + 1)) {
		tally->faults_in_phase[phase]++;
		tally->faults_reported++;
	} else {
		ksft_print_msg("%s at task %u gave verdict %u at task %u\n", faults[kind].kind,
			       shape.marks[0].task, waited.verdict, waited.failed_task);
		tally->wrong++;
	}
	must(try_queue_destroy(fd, weave.sum.job.queue));
}

static void judge(struct weave *weave)
{
	u32 verdict = weave_await(weave, 10 * PATIENCE_NS).verdict;

	if (verdict == DRM_SALVO_VERDICT_DONE && weave_is_right(weave)) {
		tally->exact++;
	} else {
		ksft_print_msg("an innocent job is wrong, with verdict %u\n", verdict);
		tally->wrong++;
	}
}

static void run_client(int parent_fd, u32 parent_timeline)
{
	int fd = must(try_open_npu());
	u32 timeline = share_timeline(parent_fd, parent_timeline, fd);
	struct weave weaves[IN_FLIGHT];
	struct weave_shape shape;
	u64 point = 0;

	for (int i = 0; i < IN_FLIGHT; i++) {
		bool shares_program = i && random() % 2;

		if (!shares_program)
			shape = random_shape();
		init_on_random_queue(&weaves[i], fd, &shape);
		if (shares_program)
			weaves[i].sum.job.program = weaves[i - 1].sum.job.program;
	}

	for (u32 round = 0; !tally->stop; round++) {
		struct weave *weave = &weaves[round % IN_FLIGHT];

		if (weave->sum.job.seqno)
			judge(weave);
		weave_refill(weave, random() % 1000);
		sum_signal(&weave->sum, timeline, ++point);
		sum_submit(&weave->sum);
		if (fault_is_due())
			run_poisoned(fd, timeline, ++point);
	}
}

/* rocket's uapi has no syncobjs, so the fence gets to the timeline by way of the output. */
static void publish_fence(const struct addition *addition, int salvo_fd, u32 timeline, u64 point)
{
	struct dma_buf_export_sync_file export = { .flags = DMA_BUF_SYNC_READ };
	struct drm_syncobj_transfer transfer = { .dst_handle = timeline, .dst_point = point };
	int dma_buf = buffer_export(addition->fd, addition->out.handle);

	must(try_ioctl(dma_buf, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &export));
	transfer.src_handle = syncobj_from_sync_file(salvo_fd, export.fd);
	must(try_ioctl(salvo_fd, DRM_IOCTL_SYNCOBJ_TRANSFER, &transfer));
	must(try_ioctl(salvo_fd, DRM_IOCTL_SYNCOBJ_DESTROY,
		       &(struct drm_syncobj_destroy){ .handle = transfer.src_handle }));
	close(export.fd);
	close(dma_buf);
}

/* Its buffers are closed under it, and no innocent job behind it may suffer. */
static void submit_poisoned_on_rocket(int fd)
{
	struct addition addition;

	addition_init(&addition, fd, 1);
	addition_write(&addition, &addition.a, &addition.b, 1 + random() % ARRAY_SIZE(faults));
	must(try_addition_submit(&addition));
	addition_free(&addition);
}

/* Now and then new buffers or new words, so that the cache both hits and turns over. */
static void vary_addition(struct addition *addition)
{
	struct rocket_job unlisted;

	if (random() % 8 == 0) {
		addition_free(addition);
		addition_init(addition, addition->fd, 1 + random() % (MAX_PHASES * MAX_LENGTH));
	}
	if (random() % 2)
		addition_write(addition, &addition->a, &addition->b, 100 + random() % 16);
	addition_refill(addition, random() % 1000);

	unlisted = addition->job;
	unlisted.out_count = 0;
	if (random() % 16 == 0 && try_rocket_submit(addition->fd, &unlisted, 1) != -EINVAL)
		tally->wrong++;
}

static void run_rocket_client(int parent_fd, u32 parent_timeline)
{
	int fd = must(try_open_rocket()), salvo_fd = must(try_open_npu());
	u32 timeline = share_timeline(parent_fd, parent_timeline, salvo_fd);
	struct addition additions[IN_FLIGHT];

	for (int i = 0; i < IN_FLIGHT; i++)
		addition_init(&additions[i], fd, 1 + i);

	for (u32 round = 0; !tally->stop; round++) {
		struct addition *addition = &additions[round % IN_FLIGHT];

		if (round >= IN_FLIGHT && addition_gave(addition, &addition->out, 1, 1)) {
			tally->exact++;
			tally->exact_on_rocket++;
		} else if (round >= IN_FLIGHT) {
			ksft_print_msg("an innocent job of rocket's is wrong\n");
			tally->wrong++;
		}
		if (random() % jobs < fault_goal)
			submit_poisoned_on_rocket(fd);
		vary_addition(addition);
		must(try_addition_submit(addition));
		publish_fence(addition, salvo_fd, timeline, round + 1);
	}
}

static struct client spawn(int fd, int index)
{
	struct client client = { .timeline = syncobj_create(fd) };
	unsigned int own_seed = random();

	client.pid = must(fork());
	if (!client.pid) {
		/* Or so many clients would starve the parent. */
		setpriority(PRIO_PROCESS, 0, 10);
		srandom(own_seed);
		if (has_rocket_node && index % 3 == 2)
			run_rocket_client(fd, client.timeline);
		else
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

/* A sync file of all that a client has signalled, or -1. It outlives unbinding. */
static int last_fence(int fd, u32 timeline)
{
	struct drm_syncobj_handle args = {
		.handle = timeline, .flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE,
	};
	int ret = try_ioctl(fd, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &args);

	return ret == -EINVAL ? -1 : must(ret ?: args.fd);
}

static bool fence_ends(int sync_file)
{
	struct pollfd ready = { .fd = sync_file, .events = POLLIN };
	bool ends = sync_file < 0 || must(poll(&ready, 1, PATIENCE_NS / MS));

	close(sync_file);
	return ends;
}

static long pinned_kib(void)
{
	try_write_text("/proc/sys/vm/stat_refresh", "1");
	return number_after(read_text("/proc/meminfo"), "Shmem:");
}

/* The parent's side. Its file, and so every timeline, is replaced at each unbinding. */
static struct {
	int fd;
	struct client *alive;
	int kills, sleeps, unbinds, crashes, stuck_fences;
} run;

static void start_clients(void)
{
	run.fd = must(try_open_npu());
	for (int i = 0; i < clients; i++)
		run.alive[i] = spawn(run.fd, i);
}

static void kill_client(const struct client *victim)
{
	must(kill(victim->pid, SIGKILL));
	run.crashes += !reap(victim, SIGKILL);
}

static void replace_a_client(void)
{
	struct client *victim = &run.alive[random() % clients];

	kill_client(victim);
	run.stuck_fences += !fence_ends(last_fence(run.fd, victim->timeline));
	*victim = spawn(run.fd, victim - run.alive);
}

static void slow_down(bool slow)
{
	if (lab_present() && slow) {
		lab_task_ns(SLOW_TASK_NS);
		sleep_ns(10 * SLOW_TASK_NS + random() % SLOW_TASK_NS);
	} else if (lab_present()) {
		lab("task-ns=auto");
	}
}

static void sleep_under_clients(void)
{
	slow_down(true);
	must(sleep_and_wake());
	slow_down(false);
}

/* The clients are stopped first, because they could not go on. Their jobs are not. */
static void unbind_under_clients(void)
{
	int *fences = calloc(clients, sizeof(*fences));
	const char *cores[3], *core;

	core = cores[random() % list_cores(cores)];
	slow_down(true);
	for (int i = 0; i < clients; i++)
		must(kill(run.alive[i].pid, SIGSTOP));
	for (int i = 0; i < clients; i++) {
		must(waitpid(run.alive[i].pid, NULL, WUNTRACED));
		fences[i] = last_fence(run.fd, run.alive[i].timeline);
	}

	set_bound(core, false);
	for (int i = 0; i < clients; i++) {
		run.stuck_fences += !fence_ends(fences[i]);
		kill_client(&run.alive[i]);
	}
	free(fences);
	close(run.fd);
	slow_down(false);
	set_bound(core, true);
	start_clients();
}

/* Each kind of event is spread over the run. */
static void do_if_due(void (*event)(void), int *done, int goal)
{
	if (*done < goal && (2L * *done + 1) * jobs < 2L * tally->exact * goal) {
		event();
		++*done;
	}
}

static bool goals_are_met(void)
{
	return tally->exact >= jobs && tally->faults_reported >= fault_goal &&
	       run.kills >= kill_goal && run.sleeps >= sleep_goal && run.unbinds >= unbind_goal;
}

static void report(void)
{
	ksft_print_msg("%d clients, %d exact jobs, %d faults, %d kills, %d sleeps, %d unbinds\n",
		       clients, tally->exact, tally->faults_reported, run.kills, run.sleeps,
		       run.unbinds);
	ksft_print_msg("exact jobs on the node for rocket's programs: %d\n",
		       tally->exact_on_rocket);
	for (int phase = 0; phase < MAX_PHASES; phase++)
		ksft_print_msg("faults in phase %d: %d\n", phase, tally->faults_in_phase[phase]);
	ksft_test_result(!tally->wrong && !run.crashes && goals_are_met(),
			 "every_job_gets_its_true_result\n");
	ksft_test_result(!run.stuck_fences, "every_fence_signals\n");
}

static void soak(void)
{
	int progress = 0;
	s64 stalls_at;

	run.alive = calloc(clients, sizeof(*run.alive));
	start_clients();
	stalls_at = now_ns() + 10 * PATIENCE_NS;
	while (!goals_are_met() && !tally->wrong && now_ns() < stalls_at) {
		do_if_due(replace_a_client, &run.kills, kill_goal);
		do_if_due(sleep_under_clients, &run.sleeps, sleep_goal);
		do_if_due(unbind_under_clients, &run.unbinds, unbind_goal);
		if (progress != tally->exact)
			stalls_at = now_ns() + 10 * PATIENCE_NS;
		progress = tally->exact;
		sleep_ns(random() % (20 * MS));
	}

	tally->stop = true;
	for (int i = 0; i < clients; i++) {
		run.crashes += !reap(&run.alive[i], 0);
		run.stuck_fences += !fence_ends(last_fence(run.fd, run.alive[i].timeline));
	}
	free(run.alive);
	close(run.fd);
	report();
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "clients", required_argument, NULL, 0 }, { "jobs", required_argument, NULL, 0 },
		{ "faults", required_argument, NULL, 0 }, { "kills", required_argument, NULL, 0 },
		{ "sleeps", required_argument, NULL, 0 }, { "unbinds", required_argument, NULL, 0 },
		{ "seed", required_argument, NULL, 0 }, { 0 }
	};
	int *values[] = {
		&clients, &jobs, &fault_goal, &kill_goal, &sleep_goal, &unbind_goal, &seed
	};
	int index, found;

	while (!(found = getopt_long(argc, argv, "", options, &index)))
		*values[index] = atoi(optarg);
	if (found != -1 || optind < argc || clients < 1 || jobs < 1)
		ksft_exit_fail_msg("usage: soak [--%s N]...\n",
				   "clients|jobs|faults|kills|sleeps|unbinds|seed");
}

int main(int argc, char **argv)
{
	long kib_at_start;
	int rocket_fd;

	parse_options(argc, argv);
	srandom(seed);
	/* Or a child would print the parent's lines again. */
	setvbuf(stdout, NULL, _IOLBF, 0);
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
	if (sleep_goal && !can_sleep()) {
		ksft_print_msg("no sleep, which needs root and CONFIG_PM_DEBUG\n");
		sleep_goal = 0;
	}
	if (unbind_goal && geteuid()) {
		ksft_print_msg("no unbinding, which needs root\n");
		unbind_goal = 0;
	}
	for (u32 kind = 0; fault_goal && kind < ARRAY_SIZE(faults); kind++)
		lab("inject=%s,marker=%u", faults[kind].kind, 1 + kind);

	rocket_fd = try_open_rocket();
	has_rocket_node = rocket_fd >= 0;
	if (has_rocket_node)
		close(rocket_fd);

	eventually(npu_is_unused());
	kib_at_start = pinned_kib();
	soak();
	if (fault_goal)
		lab("inject=none");

	ksft_test_result(eventually(npu_is_unused()), "pm_and_module_counts_return_to_zero\n");
	ksft_test_result(eventually(pinned_kib() <= kib_at_start), "buffer_memory_returns\n");
	ksft_finished();
}
