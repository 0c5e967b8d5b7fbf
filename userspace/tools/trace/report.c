// SPDX-License-Identifier: MIT
/* salvo report: a summary as text or as JSON. */
#include <inttypes.h>
#include <jansson.h>

#include "analysers.h"
#include "reg_names.h"
#include "summary.h"
#include "tools/common/alloc.h"

static const char *const core_names[STREAM_CORES + 1] = { "0", "1", "2", "any" };

static const char *unit_name(u32 unit)
{
	return salvo_reg_unit_name(unit << 12) ?: "unknown";
}

static u32 dpu_register(u32 index)
{
	return DPU_S_STATUS + index * sizeof(u32);
}

static double mean_tasks(const struct summary *summary)
{
	return summary->submits ? (double)summary->tasks / summary->submits : 0;
}

static void print_count(u64 count, const char *text)
{
	if (count)
		printf("%12" PRIu64 "  %s\n", count, text);
}

static void print_totals(const struct summary *summary)
{
	printf("Submits: %" PRIu64 "\n", summary->submits);
	for (u32 driver = 1; driver < DRIVER_COUNT; driver++)
		print_count(summary->driver_submits[driver], driver_name(driver));
	print_count(summary->failed_submits, "failed; their tasks are counted all the same");

	printf("Tasks: %" PRIu64 "\n", summary->tasks);
	print_count(summary->link_disagreements, "whose link and descriptor disagree");
	print_count(summary->tasks_not_run, "more are described but not run, and not counted");
	print_count(summary->unconfirmed_tasks, "more may not have run, and are not counted");
	print_count(summary->unread_jobs, "lists of tasks could not be read to their end");
	printf("Tasks per submit: %" PRIu64 " to %" PRIu64 ", mean %.2f\n", summary->fewest_tasks,
	       summary->most_tasks, mean_tasks(summary));

	puts("Tasks by core:");
	for (u32 core = 0; core <= STREAM_CORES; core++)
		print_count(summary->core_tasks[core], core_names[core]);
}

static void print_operations(const struct summary *summary)
{
	puts("Tasks by kind:");
	for (u32 kind = 0; kind < OPERATION_KINDS; kind++)
		print_count(summary->kind_tasks[kind], operation_kind_name(kind));

	puts("Tasks by operation:");
	for (size_t i = 0; i < summary->operation_count; i++) {
		char text[OPERATION_TEXT_SIZE];

		operation_describe(&summary->operations[i].operation, text);
		print_count(summary->operations[i].tasks, text);
	}
	print_count(summary->unlisted_tasks, "of further shapes");
}

static void print_writes(const struct summary *summary)
{
	puts("Register writes by block:");
	for (u32 unit = 0; unit < UNIT_COUNT; unit++)
		print_count(summary->unit_writes[unit], unit_name(unit));
	if (!summary->matmul_tasks)
		return;

	puts("Writes to the matmuls' own output stage, which is no other work:");
	for (u32 i = 0; i < UNIT_REGISTERS; i++) {
		u32 reg = dpu_register(i);

		if (output_stage_purpose(reg))
			printf("%12" PRIu64 "  %#06x %-22s %s\n", summary->matmul_dpu_writes[i],
			       reg, salvo_reg_name(reg), output_stage_purpose(reg));
	}
	printf("It rescales the results of %" PRIu64 " of the %" PRIu64 " plain matmuls.\n",
	       summary->rescaled_matmul_tasks, summary->matmul_tasks);
}

static void print_estimate(const struct schedule *schedule)
{
	double total = costs_sum(&schedule->total);

	if (!total)
		return;
	printf("Estimated time, not measured: %.1f us, of which the longest submit takes %.1f\n",
	       total, schedule->longest_us);
	for (enum cost cost = 0; cost < COSTS; cost++)
		if (schedule->total.us[cost])
			printf("%12.1f  %s\n", schedule->total.us[cost], cost_meaning(cost));
	printf("That is the best case, with the NPU at %g MHz, DRAM at %g MHz and %g us a task.\n",
	       schedule->board.npu_mhz, schedule->board.dram_mhz, schedule->board.task_us);
}

static void print_verdict(const struct summary *summary)
{
	if (summary->other_work_submits)
		printf("Verdict: work other than matmul reached the NPU, in %" PRIu64 " of %" PRIu64
		       " tasks (%" PRIu64 " fused behind a matmul).\n",
		       summary->non_matmul_tasks, summary->tasks, summary->fused_matmul_tasks);
	else if (summary->non_matmul_tasks)
		puts("Verdict: undecided. Other work was seen, but only in submits that failed.");
	else if (!summary_is_certain(summary))
		puts("Verdict: undecided. No other work was seen, but some may be missing.");
	else if (summary->tasks)
		puts("Verdict: only matmul reached the NPU.");
	else
		puts("Verdict: nothing reached the NPU.");

	if (summary->gap)
		printf("The file is not complete: %s.\n", summary->gap);
	else if (!summary->complete)
		puts("The file is damaged; this covers what came before.");
	if (summary->failed_submits)
		printf("Submits that failed: %" PRIu64 ".\n", summary->failed_submits);
	for (size_t i = 0; i < summary->failure_count; i++)
		printf("%12" PRIu64 "  from submit %" PRIu64 " on: %s\n",
		       summary->failures[i].submits, summary->failures[i].first_submit,
		       summary->failures[i].cause);
	if (summary->unknown_tasks)
		printf("Tasks that could not be read or understood: %" PRIu64 ".\n",
		       summary->unknown_tasks);
}

static void set_count(json_t *object, const char *key, u64 count)
{
	json_object_set_new(object, key, json_integer(count));
}

static json_t *add_object(json_t *parent, const char *key)
{
	json_t *object = json_object();

	json_object_set_new(parent, key, object);
	return json_object_get(parent, key);
}

static json_t *operation_json(const struct operation_count *count)
{
	const struct operation *operation = &count->operation;
	bool known = operation->kind != OPERATION_UNKNOWN;
	char text[OPERATION_TEXT_SIZE], shape[OPERATION_TEXT_SIZE];

	operation_describe(operation, text);
	operation_shape(operation, shape);
	return json_pack("{s:s, s:s, s:s?, s:s?, s:s?, s:I}", "description", text,
			 "kind", operation_kind_name(operation->kind),
			 "shape", known ? shape : NULL,
			 "input", known ? precision_name(operation->in_precision) : NULL,
			 "output", known ? precision_name(operation->out_precision) : NULL,
			 "tasks", (json_int_t)count->tasks);
}

static json_t *failures_json(const struct summary *summary)
{
	json_t *failures = json_array();

	for (size_t i = 0; i < summary->failure_count; i++) {
		const struct failure_count *failure = &summary->failures[i];

		json_array_append_new(failures,
				      json_pack("{s:s, s:I, s:I}", "cause", failure->cause,
						"first_submit", (json_int_t)failure->first_submit,
						"submits", (json_int_t)failure->submits));
	}
	return failures;
}

static void add_totals(json_t *root, const struct summary *summary)
{
	json_t *other_work = summary->other_work_submits ? json_true() :
			     summary_is_certain(summary) ? json_false() : json_null();

	json_object_set_new(root, "format", json_string(stream_format_name(summary->format)));
	json_object_set_new(root, "complete", json_boolean(summary->complete));
	json_object_set_new(root, "other_work", other_work);
	set_count(root, "submits", summary->submits);
	set_count(root, "failed_submits", summary->failed_submits);
	json_object_set_new(root, "failures", failures_json(summary));
	set_count(root, "tasks", summary->tasks);
	set_count(root, "matmul_tasks", summary->matmul_tasks);
	set_count(root, "non_matmul_tasks", summary->non_matmul_tasks);
	set_count(root, "unknown_tasks", summary->unknown_tasks);
	set_count(root, "fused_matmul_tasks", summary->fused_matmul_tasks);
	set_count(root, "rescaled_matmul_tasks", summary->rescaled_matmul_tasks);
	set_count(root, "link_disagreements", summary->link_disagreements);
	set_count(root, "tasks_not_run", summary->tasks_not_run);
	set_count(root, "unconfirmed_tasks", summary->unconfirmed_tasks);
	set_count(root, "phases", summary->schedule.phases);
	set_count(root, "strands", summary->schedule.strand_count);
	set_count(root, "unread_jobs", summary->unread_jobs);
	set_count(root, "unlisted_tasks", summary->unlisted_tasks);
	json_object_set_new(root, "tasks_per_submit",
			    json_pack("{s:I, s:I, s:f}", "min", (json_int_t)summary->fewest_tasks,
				      "max", (json_int_t)summary->most_tasks,
				      "mean", mean_tasks(summary)));
}

static void add_tables(json_t *root, const struct summary *summary)
{
	json_t *drivers = add_object(root, "drivers"), *cores = add_object(root, "cores");
	json_t *kinds = add_object(root, "kinds"), *writes = add_object(root, "writes");
	json_t *output_stage = add_object(root, "output_stage"), *operations = json_array();

	for (u32 driver = 1; driver < DRIVER_COUNT; driver++)
		set_count(drivers, driver_name(driver), summary->driver_submits[driver]);
	for (u32 core = 0; core <= STREAM_CORES; core++)
		set_count(cores, core_names[core], summary->core_tasks[core]);
	for (u32 kind = 0; kind < OPERATION_KINDS; kind++)
		set_count(kinds, operation_kind_name(kind), summary->kind_tasks[kind]);
	for (u32 unit = 0; unit < UNIT_COUNT; unit++)
		set_count(writes, unit_name(unit), summary->unit_writes[unit]);
	for (u32 i = 0; i < UNIT_REGISTERS; i++) {
		u32 reg = dpu_register(i);

		if (output_stage_purpose(reg))
			json_object_set_new(output_stage, salvo_reg_name(reg),
					    json_pack("{s:s, s:I}", "meaning",
						      output_stage_purpose(reg), "writes",
						      (json_int_t)summary->matmul_dpu_writes[i]));
	}
	for (size_t i = 0; i < summary->operation_count; i++)
		json_array_append_new(operations, operation_json(&summary->operations[i]));
	json_object_set_new(root, "operations", operations);
}

static void add_estimate(json_t *root, const struct schedule *schedule)
{
	json_t *parts = json_object();

	for (enum cost cost = 0; cost < COSTS; cost++)
		json_object_set_new(parts, cost_name(cost), json_real(schedule->total.us[cost]));
	json_object_set_new(root, "estimate",
			    json_pack("{s:f, s:f, s:o, s:f, s:f, s:f}",
				      "us", costs_sum(&schedule->total),
				      "longest_submit_us", schedule->longest_us, "parts_us", parts,
				      "npu_mhz", schedule->board.npu_mhz,
				      "dram_mhz", schedule->board.dram_mhz,
				      "task_us", schedule->board.task_us));
}

static void *allocate_or_exit(size_t size)
{
	return xcalloc(1, size);
}

static void print_json(const struct summary *summary)
{
	json_t *root;

	/* jansson would otherwise leave out what it has no memory for. */
	json_set_alloc_funcs(allocate_or_exit, free);
	root = json_object();
	add_totals(root, summary);
	add_tables(root, summary);
	add_estimate(root, &summary->schedule);
	json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	putchar('\n');
	json_decref(root);
}

int report_stream(struct stream *stream, bool as_json, struct timing_board board)
{
	struct summary *summary = xcalloc(1, sizeof(*summary));
	int status;

	summary->schedule.board = board;
	status = summarise(summary, stream) ? STATUS_FAILED : STATUS_OK;
	/* What came before the damage is worth having, if anything did. */
	if (as_json && (!status || summary->tasks)) {
		print_json(summary);
	} else if (!status || summary->tasks) {
		print_totals(summary);
		print_operations(summary);
		print_writes(summary);
		print_estimate(&summary->schedule);
		print_verdict(summary);
	}
	free(summary);
	return status;
}
