// SPDX-License-Identifier: MIT
/* Finding out whether this NPU does what no board has been seen to do. */
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "dispatch.h"
#include "probe_programs.h"

#define AVOID "SALVO_AVOID"

static const struct assumption {
	struct salvo_assumption_info info;
	void (*build)(struct probe *probe);
	/* It is about tasks that share a kick, and stepped dispatch gives the right answer. */
	bool in_chain;
} assumptions[ASSUMPTIONS] = {
	[SALVO_ASSUME_LINKED] = {
		{ "linked", "a linked task reads what the one before it wrote", 0 },
		probe_linked, true },
	[SALVO_ASSUME_CONSTANT_WITH_OPERAND] = {
		{ "constant-with-operand", "one fp16 task applies constants and a second cube", 0 },
		probe_constant_with_operand, false },
	[SALVO_ASSUME_SUBNORMALS] = {
		{ "subnormals", "subnormal fp16 values are kept", 0 },
		probe_subnormals, false },
	[SALVO_ASSUME_PASS_PITCH] = {
		{ "pass-pitch", "an element-wise task can leave gaps between its planes", 0 },
		probe_pass_pitch, false },
	[SALVO_ASSUME_WRITTEN_WEIGHTS] = {
		{ "written-weights", "a matmul reads weights that its own chain wrote", 0 },
		probe_written_weights, true },
	[SALVO_ASSUME_TALL_POOL] = {
		{ "tall-pool", "a pooling window can be 1 wide and up to 16 high", 0 },
		probe_tall_pool, false },
	[SALVO_ASSUME_POOL_IN_CHAIN] = {
		{ "pool-in-chain", "a task reads what its own chain pooled", 0 },
		probe_pool_in_chain, true },
	[SALVO_ASSUME_DIGITS] = {
		{ "digits", "matmuls can round fp16 values to int8 digits", SALVO_PROBE_MAY_HANG },
		probe_digits, false },
	[SALVO_ASSUME_INT16_TABLE] = {
		{ "int16-table", "an int8 matmul can store fp16 through the table",
		  SALVO_PROBE_MAY_HANG },
		probe_int16_table, false },
	[SALVO_ASSUME_INT8_TO_FP16] = {
		{ "int8-to-fp16", "an int8 matmul can store fp16 directly",
		  SALVO_PROBE_MAY_HANG },
		probe_int8_to_fp16, false },
	[SALVO_ASSUME_MIXED_PRECISION] = {
		{ "mixed-precision", "fp16 and integer tasks can share a chain",
		  SALVO_PROBE_MAY_HANG },
		probe_mixed_precision, true },
};

enum ending { ENDED, HUNG, FAULTED, NOT_RUN };

/* One run of a probe. */
struct run {
	enum ending ending;
	u8 results[PROBE_RESULT_BYTES];
	u8 wanted[PROBE_BYTES];
};

const struct salvo_assumption_info *salvo_assumption_get_info(enum salvo_assumption assumption)
{
	return (unsigned int)assumption < ASSUMPTIONS ? &assumptions[assumption].info : NULL;
}

const char *salvo_assumption_name(enum salvo_assumption assumption)
{
	return (unsigned int)assumption < ASSUMPTIONS ? assumptions[assumption].info.name : NULL;
}

static bool holds(const struct salvo_device *device, enum salvo_assumption assumption)
{
	return device->findings.found[assumption] == SALVO_FINDING_HOLDS;
}

/* The queue is the probe's own, so a failure cancels nobody else's job. */
static enum ending run_program(struct salvo_program *program, struct salvo_buffer *buffer,
			       u32 core_mask)
{
	struct salvo_queue *queue = salvo_queue_create(buffer->device, core_mask,
						       SALVO_PRIORITY_NORMAL);
	struct salvo_job *job = queue ? salvo_job_create(queue, program) : NULL;
	enum ending ending = NOT_RUN;

	if (job && !salvo_job_bind(job, 0, buffer, 0, 0) &&
	    !salvo_job_clean(job, buffer, 0, PROBE_BYTES) &&
	    !salvo_job_invalidate(job, buffer, PROBE_RESULTS, PROBE_RESULT_BYTES) &&
	    !salvo_jobs_submit(&job, 1, NULL)) {
		if (!salvo_jobs_wait(&job, 1, SALVO_FOREVER))
			ending = ENDED;
		else if (errno == ETIMEDOUT)
			ending = HUNG;
		else if (errno == EFAULT || errno == EIO)
			ending = FAULTED;
	}
	salvo_job_destroy(job);
	salvo_queue_destroy(queue);
	return ending;
}

/* Each run has a new buffer, so a task that reads too early finds no earlier answer. */
static enum ending run_probe(struct salvo_device *device, enum salvo_assumption assumption,
			     enum salvo_dispatch dispatch, u32 core_mask, struct run *run)
{
	struct salvo_buffer *buffer = salvo_buffer_create(device, PROBE_BYTES);
	struct salvo_program *program = NULL;
	struct probe probe = {
		.commands = buffer ? salvo_commands_create() : NULL,
		.wanted = run->wanted,
		/* No task has its weights at 0, which stands for none. */
		.inputs_end = PROBE_ATOM,
		.has_int16_table = holds(device, SALVO_ASSUME_INT16_TABLE),
	};

	if (probe.commands) {
		probe.memory = buffer->data;
		salvo_commands_slot(probe.commands, PROBE_BYTES, SALVO_READ | SALVO_WRITE);
		assumptions[assumption].build(&probe);
		program = program_create(device, probe.commands, dispatch);
	}
	run->ending = program ? run_program(program, buffer, core_mask) : NOT_RUN;
	if (run->ending == ENDED)
		memcpy(run->results, buffer->data + PROBE_RESULTS, PROBE_RESULT_BYTES);
	salvo_program_destroy(program);
	salvo_commands_destroy(probe.commands);
	salvo_buffer_destroy(buffer);
	return run->ending;
}

static int conclude(struct salvo_device *device, enum salvo_assumption assumption,
		    enum salvo_finding finding, const char *reason)
{
	device->findings.found[assumption] = finding;
	device->findings.reasons[assumption] = reason;
	return 0;
}

/* Linked goes first, because one board got its only wrong results on a cold first pass. */
static int try_linked(struct salvo_device *device, struct run *linked, struct run *stepped)
{
	const enum salvo_assumption which = SALVO_ASSUME_LINKED;

	if (run_probe(device, which, SALVO_DISPATCH_LINKED, 0, linked) == NOT_RUN ||
	    run_probe(device, which, SALVO_DISPATCH_STEPPED, 0, stepped) != ENDED)
		return fail(errno, "cannot check the dispatch modes: %s", salvo_last_error());
	if (linked->ending != ENDED)
		return conclude(device, which, SALVO_FINDING_HUNG, linked->ending == HUNG ?
				"a linked test chain hung" : "a linked test chain failed");
	if (memcmp(linked->results, stepped->results, PROBE_RESULT_BYTES) != 0)
		return conclude(device, which, SALVO_FINDING_WRONG,
				"a linked test chain gave other bytes than stepped");
	return conclude(device, which, SALVO_FINDING_HOLDS,
			"a linked test chain gave the same bytes as stepped");
}

static int refuse_dead_npu(const struct salvo_device *device)
{
	const char *name = device->findings.fatal_probe;

	return fail(EIO, "the NPU has not recovered from the probe of %s; %s, and set %s=%s", name,
		    "power the board off and on", AVOID, name);
}

/* Some hangs have outlasted a reset, so no answer is given until every core has worked again. */
static int conclude_failure(struct salvo_device *device, enum salvo_assumption assumption,
			    struct run *run)
{
	const bool hung = run->ending == HUNG;
	enum ending ending = run->ending == NOT_RUN ? NOT_RUN : ENDED;

	for (u32 core = 0; ending == ENDED && core < SALVO_MAX_CORES; core++)
		if (device->info.core_mask & BIT(core))
			ending = run_probe(device, SALVO_ASSUME_LINKED, SALVO_DISPATCH_STEPPED,
					   BIT(core), run);
	if (ending == NOT_RUN)
		return fail(errno, "cannot run the probe of %s: %s",
			    salvo_assumption_name(assumption), salvo_last_error());
	if (ending == ENDED)
		return conclude(device, assumption, SALVO_FINDING_HUNG, hung ?
				"the probe hung the NPU, which recovered; " AVOID " can skip it" :
				"the probe faulted, and the NPU recovered; " AVOID " can skip it");
	device->findings.fatal_probe = salvo_assumption_name(assumption);
	return refuse_dead_npu(device);
}

/* Only a probe of chaining is linked, and only after its tasks have worked one at a time. */
static int try_other(struct salvo_device *device, enum salvo_assumption assumption,
		     struct run *run, struct run *control)
{
	const bool in_chain = assumptions[assumption].in_chain;
	const enum salvo_dispatch dispatch = in_chain ? SALVO_DISPATCH_LINKED :
							SALVO_DISPATCH_STEPPED;
	const u8 *wanted = in_chain ? control->results : run->wanted + PROBE_RESULTS;

	if (in_chain && run_probe(device, assumption, SALVO_DISPATCH_STEPPED, 0, control) != ENDED)
		return conclude_failure(device, assumption, control);
	if (run_probe(device, assumption, dispatch, 0, run) != ENDED)
		return conclude_failure(device, assumption, run);
	if (memcmp(run->results, wanted, PROBE_RESULT_BYTES) != 0)
		return conclude(device, assumption, SALVO_FINDING_WRONG, in_chain ?
				"the probe gave other bytes linked than stepped" :
				"the probe gave a wrong result");
	return conclude(device, assumption, SALVO_FINDING_HOLDS, in_chain ?
			"the probe gave the same bytes linked as stepped" :
			"the probe gave the right result");
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncmp(text, word, length);
}

/* Returns a mask of the assumptions that the user has ruled out, or -1. */
static int read_avoided(void)
{
	const char *text = secure_getenv(AVOID) ?: "";
	u32 avoided = 0;

	for (text += strspn(text, ", "); *text; text += strspn(text, ", ")) {
		size_t length = strcspn(text, ", ");
		u32 named = 0;

		for (u32 i = 0; i < ASSUMPTIONS; i++)
			if (is_word(text, length, assumptions[i].info.name))
				named = BIT(i);
		if (!named)
			return fail(EINVAL, "%s has '%.*s', which 'salvo info' does not list",
				    AVOID, (int)min_t(size_t, length, 64), text);
		avoided |= named;
		text += length;
	}
	return (int)avoided;
}

/*
 * Returns whether a probe of @assumption may link its tasks, or -1. Asking for the handle's mode
 * also puts the probe of linked dispatch before all others.
 */
static int may_link(struct salvo_device *device, enum salvo_assumption assumption)
{
	enum salvo_dispatch dispatch = SALVO_DISPATCH_LINKED;
	const char *unwanted;

	if (assumption != SALVO_ASSUME_LINKED && dispatch_choose(device, &dispatch, &unwanted))
		return -1;
	return dispatch == SALVO_DISPATCH_STEPPED ? 0 : dispatch_may_link(device);
}

static int try_assumption(struct salvo_device *device, enum salvo_assumption assumption)
{
	struct run *runs;
	int result;

	if (device->findings.fatal_probe)
		return refuse_dead_npu(device);
	runs = zalloc(2 * sizeof(*runs));
	if (!runs)
		return -1;
	if (assumption == SALVO_ASSUME_LINKED)
		result = try_linked(device, &runs[0], &runs[1]);
	else
		result = try_other(device, assumption, &runs[0], &runs[1]);
	free(runs);
	return result;
}

int probe_check(struct salvo_device *device, enum salvo_assumption assumption, const char **reason)
{
	const struct findings *findings = &device->findings;
	const char *unwanted;
	int avoided, links;

	*reason = findings->reasons[assumption];
	if (*reason)
		return holds(device, assumption);
	avoided = read_avoided();
	if (avoided < 0)
		return -1;
	*reason = "not tried, since " AVOID " names it";
	if (avoided & BIT(assumption))
		return 0;
	*reason = "not tried, since tasks are not linked";
	links = may_link(device, assumption);
	if (links < 0 || (!links && assumptions[assumption].in_chain))
		return links;

	/* The table joins the mixed chain only if it works by itself. */
	if (assumption == SALVO_ASSUME_MIXED_PRECISION &&
	    probe_check(device, SALVO_ASSUME_INT16_TABLE, &unwanted) < 0)
		return -1;
	if (try_assumption(device, assumption))
		return -1;
	*reason = findings->reasons[assumption];
	return holds(device, assumption);
}

int salvo_device_explain(struct salvo_device *device, enum salvo_assumption assumption,
			 const char **reason)
{
	int result;

	if (missing(device) || missing(reason))
		return -1;
	if (!salvo_assumption_name(assumption))
		return fail(EINVAL, "unknown assumption %u", assumption);
	pthread_mutex_lock(&device->dispatch_lock);
	result = probe_check(device, assumption, reason);
	pthread_mutex_unlock(&device->dispatch_lock);
	return result;
}

int salvo_device_check(struct salvo_device *device, enum salvo_assumption assumption)
{
	const char *unwanted;

	return salvo_device_explain(device, assumption, &unwanted);
}

enum salvo_finding salvo_device_get_finding(struct salvo_device *device,
					    enum salvo_assumption assumption)
{
	enum salvo_finding finding;

	if (!device || !salvo_assumption_name(assumption))
		return SALVO_FINDING_NONE;
	pthread_mutex_lock(&device->dispatch_lock);
	finding = device->findings.found[assumption];
	pthread_mutex_unlock(&device->dispatch_lock);
	return finding;
}
