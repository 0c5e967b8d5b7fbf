// SPDX-License-Identifier: MIT
/* The thread that stands in for the driver's scheduler and interrupts, and runs the model. */
#include <signal.h>
#include <string.h>
#include <time.h>

#include "sim.h"

#define NS_PER_S 1000000000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, work = PTHREAD_COND_INITIALIZER;
/* Callers on their way to the lock, for whom the thread makes way between tasks. */
static unsigned int arriving;
static int cancel_state;

static struct {
	/* Jobs that have not started, oldest first. */
	struct job *waiting, **last;
	struct job *running[NPU_CORES];
	/* A waiting job may have become ready. */
	bool look_again;
	u64 now_ns;
	struct npu_counters published;
} state;

static void raise_to(u64 *total, u64 value)
{
	u64 seen = __atomic_load_n(total, __ATOMIC_RELAXED);

	while (seen < value)
		if (__atomic_compare_exchange_n(total, &seen, value, true, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return;
}

/* Add to the totals after each ioctl and job, so that they are right however the process ends. */
static void publish(void)
{
	const struct npu_counters *counters = npu_counters(machine_npu(sim.machine));
	const u64 *now = (const u64 *)counters, *before = (const u64 *)&state.published;
	const char *complaint = machine_take_complaint(sim.machine);
	u64 *totals = (u64 *)&sim.shared->counters;

	for (size_t i = 0; i < sizeof(*counters) / sizeof(u64); i++) {
		if (now + i == &counters->max_busy)
			raise_to(totals + i, now[i]);
		else if (now[i] != before[i])
			__atomic_add_fetch(totals + i, now[i] - before[i], __ATOMIC_RELAXED);
	}
	state.published = *counters;
	if (complaint) {
		report("the model complains: %s", complaint);
		__atomic_add_fetch(&sim.shared->complaints, 1, __ATOMIC_RELAXED);
	}
}

void sim_lock(void)
{
	int old_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old_state);
	__atomic_add_fetch(&arriving, 1, __ATOMIC_RELAXED);
	pthread_mutex_lock(&lock);
	__atomic_sub_fetch(&arriving, 1, __ATOMIC_RELAXED);
	cancel_state = old_state;
}

void sim_unlock(void)
{
	int old_state = cancel_state;

	if (sim.machine)
		publish();
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(old_state, NULL);
}

static u64 real_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (u64)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void sleep_on(pthread_cond_t *condition, u64 deadline_ns)
{
	struct timespec deadline = {
		.tv_sec = (time_t)min_t(u64, deadline_ns / NS_PER_S, INT32_MAX),
		.tv_nsec = (long)(deadline_ns % NS_PER_S),
	};

	pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &deadline);
}

bool sim_wait(s64 deadline_ns)
{
	int old_state = cancel_state;

	if (deadline_ns <= (s64)real_ns())
		return false;
	sleep_on(&changed, deadline_ns);
	cancel_state = old_state;
	return true;
}

void sim_wake(void)
{
	state.look_again = true;
	pthread_cond_broadcast(&changed);
	pthread_cond_signal(&work);
}

static void end_job(struct job *job, struct verdict verdict)
{
	static const int errors[] = {
		[DRM_SALVO_VERDICT_TIMED_OUT] = -ETIMEDOUT,
		[DRM_SALVO_VERDICT_FAULTED] = -EFAULT,
		[DRM_SALVO_VERDICT_CANCELLED] = -ECANCELED,
		[DRM_SALVO_VERDICT_DEVICE_ERROR] = -EIO,
	};
	struct queue *queue = job->queue;

	if (verdict.verdict != DRM_SALVO_VERDICT_DONE && job->seqno > queue->doomed)
		queue->doomed = queue->submitted;
	queue->verdicts[job->seqno % SALVO_VERDICT_HISTORY] = verdict;
	queue->ended = job->seqno;
	fence_signal(job->fence, errors[verdict.verdict]);
	job_free(job);
}

static void kick_next(struct job *job, unsigned int core)
{
	const struct salvo_kick *next = &job->program->image.kicks[job->next_kick++];
	const struct machine_kick kick = {
		.iova = program_iova(job->program, core) + next->offset,
		.amount = next->amount,
		.tasks = next->task_count,
		.irq_mask = next->irq_mask,
	};

	machine_start(job->queue->client->space, core, &kick);
}

static void locate_fault(const struct job *job, u32 iova, struct verdict *verdict)
{
	for (u32 slot = 0; slot < job->bindings.count; slot++) {
		u32 offset = iova - job->bindings.items[slot].iova;

		if (offset < job->program->image.slots[slot].size) {
			verdict->fault_slot = slot;
			verdict->fault_offset = offset;
			return;
		}
	}
}

/* The model knows when a core has fallen silent, so that verdict does not wait for the timeout. */
static void serve_core(unsigned int core)
{
	static const enum drm_salvo_verdict verdicts[] = {
		[MACHINE_BUSY] = DRM_SALVO_VERDICT_TIMED_OUT,
		[MACHINE_DONE] = DRM_SALVO_VERDICT_DONE,
		[MACHINE_SILENT] = DRM_SALVO_VERDICT_TIMED_OUT,
		[MACHINE_FAULTED] = DRM_SALVO_VERDICT_FAULTED,
		[MACHINE_DMA_ERROR] = DRM_SALVO_VERDICT_DEVICE_ERROR,
	};
	enum machine_outcome outcome = machine_poll(sim.machine, core);
	struct verdict verdict = { verdicts[outcome], DRM_SALVO_NONE, 0 };
	struct job *job = state.running[core];

	if (outcome == MACHINE_BUSY && state.now_ns < job->deadline_ns)
		return;
	if (outcome == MACHINE_DONE && job->next_kick < job->program->image.kick_count) {
		kick_next(job, core);
		return;
	}
	if (outcome == MACHINE_FAULTED)
		locate_fault(job, machine_fault_iova(sim.machine, core), &verdict);
	if (outcome != MACHINE_DONE)
		report("core %u is reset: %s", core,
		       npu_hang_reason(machine_npu(sim.machine), core) ?: "no interrupt in time");
	if (outcome != MACHINE_DONE || job->program->dispatch == DRM_SALVO_DISPATCH_INLINE)
		machine_reset(sim.machine, core);
	state.running[core] = NULL;
	publish();
	end_job(job, verdict);
}

static bool is_ready(const struct job *job)
{
	if (job->seqno != job->queue->ended + 1)
		return false;
	for (size_t i = 0; i < job->dependencies.count; i++)
		if (!job->dependencies.items[i].fence->signalled)
			return false;
	return true;
}

static bool is_cancelled(const struct job *job)
{
	for (size_t i = 0; i < job->dependencies.count; i++)
		if (job->dependencies.items[i].is_explicit &&
		    job->dependencies.items[i].fence->error)
			return true;
	return job->seqno <= job->queue->doomed;
}

static unsigned int idle_core(u32 mask)
{
	unsigned int core = 0;

	while (core < NPU_CORES && (state.running[core] || !(mask & BIT(core))))
		core++;
	return core;
}

static void start_ready_jobs(enum drm_salvo_priority priority)
{
	const struct verdict cancelled = { DRM_SALVO_VERDICT_CANCELLED, DRM_SALVO_NONE, 0 };
	struct job **link = &state.waiting;

	while (*link) {
		struct job *job = *link;
		unsigned int core = idle_core(job->queue->core_mask);

		if (job->queue->priority != priority || !is_ready(job) ||
		    (core == NPU_CORES && !is_cancelled(job))) {
			link = &job->next;
			continue;
		}
		*link = job->next;
		if (is_cancelled(job)) {
			end_job(job, cancelled);
			continue;
		}
		state.running[core] = job;
		job->deadline_ns = state.now_ns + job->program->image.timeout_ns;
		program_bind(job, core);
		kick_next(job, core);
	}
	state.last = link;
}

static u64 first_deadline_ns(void)
{
	u64 first_ns = NPU_NEVER;

	for (unsigned int core = 0; core < NPU_CORES; core++)
		if (state.running[core])
			first_ns = min(first_ns, state.running[core]->deadline_ns);
	return first_ns;
}

/* The model's time may fall behind the real time, but never runs ahead of it. */
static void *run_jobs(void *unused)
{
	pthread_mutex_lock(&lock);
	for (;;) {
		u64 next_ns;

		state.now_ns = machine_step(sim.machine, min(real_ns(), first_deadline_ns()));
		for (unsigned int core = 0; core < NPU_CORES; core++)
			if (state.running[core])
				serve_core(core);
		while (state.look_again) {
			state.look_again = false;
			start_ready_jobs(DRM_SALVO_PRIORITY_HIGH);
			start_ready_jobs(DRM_SALVO_PRIORITY_NORMAL);
			start_ready_jobs(DRM_SALVO_PRIORITY_LOW);
		}
		next_ns = min(machine_next_ns(sim.machine), first_deadline_ns());
		if (next_ns > real_ns())
			sleep_on(&work, next_ns);
		pthread_mutex_unlock(&lock);
		while (__atomic_load_n(&arriving, __ATOMIC_RELAXED))
			sched_yield();
		pthread_mutex_lock(&lock);
	}
	return unused;
}

void scheduler_push(struct job *job)
{
	*state.last = job;
	state.last = &job->next;
	sim_wake();
}

bool scheduler_control(const char *command, char *reply, size_t size)
{
	bool done;

	publish();
	done = npu_control(machine_npu(sim.machine), command, reply, size);
	state.published = *npu_counters(machine_npu(sim.machine));
	return done;
}

int scheduler_start(void)
{
	sigset_t all, old;
	pthread_t thread;
	char reply[512];
	int error;

	if (sim.machine)
		return 0;
	sim.machine = machine_create();
	if (!sim.machine)
		return -ENOMEM;
	state.last = &state.waiting;
	for (const char *command = sim.shared->commands; *command; command += strlen(command) + 1) {
		if (!scheduler_control(command, reply, sizeof(reply))) {
			report("--npu %s: %s", command, reply);
			__atomic_add_fetch(&sim.shared->complaints, 1, __ATOMIC_RELAXED);
		}
	}
	/* The program's signals are not for this thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&thread, NULL, run_jobs, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (!error)
		return -pthread_detach(thread);
	machine_destroy(sim.machine);
	sim.machine = NULL;
	return -error;
}

/* In the child of a fork(), which holds the lock. */
void scheduler_forget(void)
{
	memset(&state, 0, sizeof(state));
	sim.machine = NULL;
	arriving = 0;
	pthread_cond_init(&changed, NULL);
	pthread_cond_init(&work, NULL);
	sim_unlock();
}
