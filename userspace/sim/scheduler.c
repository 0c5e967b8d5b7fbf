// SPDX-License-Identifier: MIT
/* The thread that stands in for the driver's scheduler and interrupts, and runs the model. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "salvo_regs.h"
#include "sim.h"

#define NS_PER_S 1000000000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, work = PTHREAD_COND_INITIALIZER;
/* Callers on their way to the lock, for whom the thread makes way between tasks. */
static unsigned int arriving;
static int cancel_state;

/* A strand on a core. */
struct run {
	struct job *job;
	const struct salvo_kick *kick, *last_kick;
	u64 deadline_ns;
};

static struct {
	/* Jobs that have not ended, oldest first. */
	struct job *jobs, **last;
	struct run runs[NPU_CORES];
	/* Counts the strands that have ended. */
	u64 turn;
	/* A job may have become ready, or a core free. */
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

u64 real_ns(void)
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

	if (verdict.verdict != DRM_SALVO_VERDICT_DONE && job->seqno > queue->doomed &&
	    !queue->keeps_going)
		queue->doomed = queue->submitted;
	queue->verdicts[job->seqno % SALVO_VERDICT_HISTORY] = verdict;
	queue->ended = job->seqno;
	fence_signal(job->fence, errors[verdict.verdict]);
	program_unbind(job);
	job_free(job);
}

static void kick_core(unsigned int core, const struct salvo_kick *next)
{
	const struct job *job = state.runs[core].job;
	const struct machine_kick kick = {
		.iova = program_iova(job->program, core) + next->offset,
		.amount = next->amount,
		.tasks = next->task_count,
		.irq_mask = next->irq_mask,
	};

	state.runs[core].kick = next;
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

static struct verdict describe_failure(unsigned int core, enum machine_outcome outcome)
{
	u32 status = npu_mmio_read(machine_npu(sim.machine), NPU_CORE_BASE(core) + PC_TASK_STATUS);
	struct verdict verdict = VERDICT(DRM_SALVO_VERDICT_TIMED_OUT);
	const struct run *run = &state.runs[core];

	verdict.task = salvo_kick_task(run->kick, FIELD_GET(PC_TASK_CON_TASK_NUMBER, status));
	verdict.core = core;
	if (outcome == MACHINE_DMA_ERROR)
		verdict.verdict = DRM_SALVO_VERDICT_DEVICE_ERROR;
	if (outcome == MACHINE_FAULTED) {
		verdict.verdict = DRM_SALVO_VERDICT_FAULTED;
		locate_fault(run->job, machine_fault_iova(sim.machine, core), &verdict);
	}
	return verdict;
}

/* The model knows when a core has fallen silent, so that verdict does not wait for the timeout. */
static void serve_core(unsigned int core)
{
	enum machine_outcome outcome = machine_poll(sim.machine, core);
	struct run *run = &state.runs[core];
	struct job *job = run->job;

	if (outcome == MACHINE_BUSY && state.now_ns < run->deadline_ns)
		return;
	if (outcome == MACHINE_DONE && run->kick != run->last_kick &&
	    job->verdict.verdict == DRM_SALVO_VERDICT_PENDING) {
		kick_core(core, run->kick + 1);
		return;
	}
	if (outcome != MACHINE_DONE) {
		report("core %u is reset: %s", core,
		       npu_hang_reason(machine_npu(sim.machine), core) ?: "no interrupt in time");
		if (job->verdict.verdict == DRM_SALVO_VERDICT_PENDING)
			job->verdict = describe_failure(core, outcome);
	}
	if (outcome != MACHINE_DONE || job->program->dispatch == DRM_SALVO_DISPATCH_INLINE)
		machine_reset(sim.machine, core);
	run->job = NULL;
	job->running--;
	job->queue->served = ++state.turn;
	job->queue->client->served[core] = state.turn;
	state.look_again = true;
	publish();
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

/* Move a ready job that holds no core on to its next phase. Returns its verdict so far. */
static struct verdict advance(struct job *job)
{
	if (job->verdict.verdict != DRM_SALVO_VERDICT_PENDING)
		return job->verdict;
	if (!job->started && is_cancelled(job))
		return VERDICT(DRM_SALVO_VERDICT_CANCELLED);
	if (!job->strands.count && job->next_phase == job->program->image.strand_count)
		return VERDICT(DRM_SALVO_VERDICT_DONE);
	if (!job->strands.count)
		order_start_phase(job);
	return job->verdict;
}

static void advance_jobs(void)
{
	struct job **link = &state.jobs;

	while (*link) {
		struct job *job = *link;
		struct verdict verdict = {};

		if (!job->running && is_ready(job))
			verdict = advance(job);
		if (verdict.verdict == DRM_SALVO_VERDICT_PENDING) {
			link = &job->next;
			continue;
		}
		*link = job->next;
		end_job(job, verdict);
	}
	state.last = link;
}

static bool wants_core(const struct job *job, unsigned int core)
{
	return job->strands.count && job->running < job->width &&
	       job->verdict.verdict == DRM_SALVO_VERDICT_PENDING &&
	       (job->queue->core_mask & BIT(core));
}

static int urgency(const struct job *job)
{
	if (job->queue->priority == DRM_SALVO_PRIORITY_LOW)
		return job->started && !job->running ? 0 : -1;
	return job->queue->priority == DRM_SALVO_PRIORITY_HIGH;
}

/* Files take turns on each core, and so do the queues of a file. */
static bool goes_before(const struct job *job, const struct job *other, unsigned int core)
{
	const struct queue *queue = job->queue, *rival = other->queue;

	if (urgency(job) != urgency(other))
		return urgency(job) > urgency(other);
	if (queue->client != rival->client)
		return queue->client->served[core] < rival->client->served[core];
	return queue->served < rival->served;
}

static void start_strand(struct job *job, unsigned int core)
{
	const struct salvo_image *image = &job->program->image;
	u32 index = job->strands.items[--job->strands.count];
	const struct salvo_strand *strand = &image->strands[index];
	const struct salvo_kick *first = &image->kicks[strand->first_kick];

	state.runs[core] = (struct run){
		.job = job,
		.last_kick = first + strand->kick_count - 1,
		.deadline_ns = state.now_ns + image->timeout_ns,
	};
	job->started = true;
	job->running++;
	order_note_start(core);
	program_bind(job, core);
	kick_core(core, first);
}

static void fill_cores(void)
{
	for (unsigned int i = 0, first = order_first_core(); i < NPU_CORES; i++) {
		unsigned int core = (first + i) % NPU_CORES;
		struct job *best = NULL;

		for (struct job *job = state.jobs; job && !state.runs[core].job; job = job->next)
			if (wants_core(job, core) && (!best || goes_before(job, best, core)))
				best = job;
		if (best)
			start_strand(best, core);
	}
}

static u64 first_deadline_ns(void)
{
	u64 first_ns = NPU_NEVER;

	for (unsigned int core = 0; core < NPU_CORES; core++)
		if (state.runs[core].job)
			first_ns = min(first_ns, state.runs[core].deadline_ns);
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
			if (state.runs[core].job)
				serve_core(core);
		if (state.look_again) {
			do {
				state.look_again = false;
				advance_jobs();
			} while (state.look_again);
			fill_cores();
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
	static const char key[] = "strands=";
	struct sim_order order;
	bool done;

	if (!strncmp(command, key, strlen(key))) {
		done = sim_order_parse(command + strlen(key), &order);
		if (done)
			order_set(&order);
		snprintf(reply, size, "%s", done ? "" : "expected " SIM_ORDERS);
		return done;
	}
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
	state.last = &state.jobs;
	order_set(&sim.shared->order);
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
