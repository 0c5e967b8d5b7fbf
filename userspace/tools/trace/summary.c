// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>

#include "summary.h"

/* A submit's result follows it by no more submits than there are threads. */
#define RECENT_SUBMITS	1024

struct counter {
	struct summary *summary;
	/* A tsearch() tree over summary->operations. */
	void *operations;
	u64 tasks_before_submit;
	u64 number;
	/* The numbers of the recent submits that hold other work. */
	u64 with_other_work[RECENT_SUBMITS];
};

static int compare_operations(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct operation));
}

static int compare_frequency(const void *left, const void *right)
{
	const struct operation_count *a = left, *b = right;

	return (a->tasks < b->tasks) - (a->tasks > b->tasks) ?: compare_operations(a, b);
}

static void count_operation(struct counter *counter, const struct operation *operation)
{
	struct summary *summary = counter->summary;
	struct operation_count key = { *operation, 0 }, **found;

	/* It would split lines that read the same. */
	key.operation.rescales = false;
	found = tfind(&key, &counter->operations, compare_operations);
	if (!found && summary->operation_count < SUMMARY_MAX_OPERATIONS) {
		summary->operations[summary->operation_count] = key;
		found = tsearch(&summary->operations[summary->operation_count],
				&counter->operations, compare_operations);
		summary->operation_count += !!found;
	}
	if (found)
		(*found)->tasks++;
	else
		summary->unlisted_tasks++;
}

static void count_writes(struct summary *summary, const struct task *task, bool plain_matmul)
{
	for (u32 i = 0; i < task->count; i++) {
		u32 reg = word_reg(task->words[i]), dpu_index = (reg - DPU_S_STATUS) / sizeof(u32);

		if (!word_is_write(task->words[i]))
			continue;
		summary->unit_writes[unit_of(reg)]++;
		if (plain_matmul && dpu_index < UNIT_REGISTERS)
			summary->matmul_dpu_writes[dpu_index]++;
	}
}

static int on_task(void *context, const struct task *task)
{
	const struct operation *operation = &task->operation;
	bool plain_matmul = operation_is_plain_matmul(operation);
	bool other_work = !plain_matmul && operation->kind != OPERATION_UNKNOWN;
	struct counter *counter = context;
	struct summary *summary = counter->summary;
	u64 *recent = &counter->with_other_work[counter->number % RECENT_SUBMITS];

	if (!task_ran(task)) {
		summary->tasks_not_run += !task->unconfirmed;
		summary->unconfirmed_tasks += task->unconfirmed;
		return 0;
	}
	if (other_work && *recent != counter->number) {
		*recent = counter->number;
		summary->other_work_submits++;
	}
	summary->tasks++;
	summary->matmul_tasks += plain_matmul;
	summary->non_matmul_tasks += other_work;
	summary->unknown_tasks += operation->kind == OPERATION_UNKNOWN;
	summary->fused_matmul_tasks += !plain_matmul && operation->kind == OPERATION_MATMUL;
	summary->rescaled_matmul_tasks += plain_matmul && operation->rescales;
	summary->kind_tasks[operation->kind]++;
	summary->core_tasks[task_core(task)]++;
	summary->link_disagreements += !!(task->head.flags &
					  (TRACE_TASK_UNLINKED | TRACE_TASK_LINK_DIFFERS));
	count_operation(counter, operation);
	count_writes(summary, task, plain_matmul);
	return schedule_task(&summary->schedule, task);
}

static void finish_submit(struct counter *counter)
{
	struct summary *summary = counter->summary;
	u64 tasks = summary->tasks - counter->tasks_before_submit;

	summary->fewest_tasks = summary->submits > 1 ? min(summary->fewest_tasks, tasks) : tasks;
	summary->most_tasks = max(summary->most_tasks, tasks);
	counter->tasks_before_submit = summary->tasks;
}

static int on_submit(void *context, const struct trace_submit *submit)
{
	struct counter *counter = context;

	finish_submit(counter);
	schedule_submit(&counter->summary->schedule, submit->number);
	counter->number = submit->number;
	counter->summary->submits++;
	if (submit->driver < DRIVER_COUNT)
		counter->summary->driver_submits[submit->driver]++;
	return 0;
}

/* A submit that failed may have stopped before its other work. */
static void count_failure(struct summary *summary, u64 number, const char *cause)
{
	struct failure_count *failure = summary->failures;

	summary->failed_submits++;
	while (failure < summary->failures + summary->failure_count &&
	       strncmp(failure->cause, cause, sizeof(failure->cause) - 1) != 0)
		failure++;
	if (failure == summary->failures + SUMMARY_MAX_FAILURES || failure->submits++)
		return;
	snprintf(failure->cause, sizeof(failure->cause), "%s", cause);
	failure->first_submit = number;
	summary->failure_count++;
}

static void on_failure(void *context, u64 number, const char *cause)
{
	struct counter *counter = context;
	u64 *recent = &counter->with_other_work[number % RECENT_SUBMITS];

	count_failure(counter->summary, number, cause);
	if (number && *recent == number) {
		*recent = 0;
		counter->summary->other_work_submits--;
	}
}

static void keep_entry(__maybe_unused void *entry)
{
}

int summarise(struct summary *summary, struct stream *stream)
{
	static const struct listener listener = {
		.submit = on_submit, .task = on_task, .failure = on_failure
	};
	struct counter counter = { .summary = summary };
	int result = stream_read(stream, &listener, &counter);

	finish_submit(&counter);
	schedule_finish(&summary->schedule);
	tdestroy(counter.operations, keep_entry);
	qsort(summary->operations, summary->operation_count, sizeof(*summary->operations),
	      compare_frequency);
	summary->format = stream->format;
	summary->complete = !result && !stream->gap;
	summary->gap = stream->gap;
	summary->unread_jobs = stream->unread_jobs;
	return result;
}

bool summary_is_certain(const struct summary *summary)
{
	return summary->complete && !summary->unknown_tasks && !summary->unread_jobs &&
	       !summary->failed_submits;
}
