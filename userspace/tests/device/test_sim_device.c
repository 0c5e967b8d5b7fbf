// SPDX-License-Identifier: MIT
/* Errors that must not get lost, and markers. The lab runs these too. */
#include <fcntl.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rig.h"

#define ROUNDS	20

static struct salvo_queue *queue_on(u32 core_mask)
{
	return salvo_queue_create(device, core_mask, SALVO_PRIORITY_NORMAL);
}

static int final_status(int fence)
{
	struct sync_file_info info = { 0 };

	assert_int_equal(poll(&(struct pollfd){ fence, POLLIN, 0 }, 1, -1), 1);
	assert_int_equal(ioctl(fence, SYNC_IOC_FILE_INFO, &info), 0);
	return info.status;
}

static int failed_fence(void)
{
	struct salvo_job *bad = make_sum(queue_on(0), BAD_MARK, NULL);
	int fence;

	assert_ok(salvo_jobs_submit(&bad, 1, &fence));
	assert_true(final_status(fence) < 0);
	salvo_job_destroy(bad);
	return fence;
}

/* Submits @jobs and a dependent of their fence. Returns whether that ran. */
static bool dependent_runs(struct salvo_job *const *jobs, u32 count, struct salvo_job *dependent)
{
	int fence, result;

	assert_ok(salvo_jobs_submit(jobs, count, &fence));
	assert_ok(salvo_job_after(dependent, fence));
	assert_ok(salvo_jobs_submit(&dependent, 1, NULL));
	result = salvo_jobs_wait(&dependent, 1, SALVO_FOREVER);
	assert_true(!result || errno == ECANCELED);
	assert_int_equal(final_status(fence) < 0, !!result);
	close(fence);
	/* Even a fence with an error waits for every job. */
	assert_true(!salvo_jobs_wait(jobs, count, 0) || errno != ETIME);
	return !result;
}

static void check_fences(u32 rounds)
{
	struct salvo_job *good[3], *bad = make_sum(queue_on(0), BAD_MARK, NULL);
	struct salvo_job *dependent = make_sum(queue_on(0), 0, NULL);
	int failed = failed_fence();

	for (u32 i = 0; i < ARRAY_SIZE(good); i++)
		good[i] = make_sum(queue_on(BIT(i)), 0, NULL);
	for (u32 round = 0; round < rounds; round++) {
		struct salvo_job *jobs[] = { good[0], good[1], good[2] };

		assert_true(dependent_runs(jobs, 3, dependent));
		/* One that is cancelled at once, and one that fails as it runs. */
		assert_ok(salvo_job_after(jobs[round % 3], failed));
		assert_false(dependent_runs(jobs, 3, dependent));
		jobs[round % 3] = bad;
		assert_false(dependent_runs(jobs, 3, dependent));
	}
	/* Of two runs on one queue, the kernel's merge keeps only the later. */
	assert_false(dependent_runs((struct salvo_job *[]){ bad, good[0], bad }, 3, dependent));
	close(failed);
	for (u32 i = 0; i < ARRAY_SIZE(good); i++)
		salvo_job_destroy(good[i]);
	salvo_job_destroy(bad);
	salvo_job_destroy(dependent);
}

static void a_fence_of_several_jobs_keeps_every_error(void **state __maybe_unused)
{
	tell_model("inject=dma-error,marker=7");
	check_fences(ROUNDS);
	tell_model("task-ns=10000000");
	check_fences(3);
	tell_model("task-ns=auto");
}

static void also_with_no_queue_to_spare(void **state __maybe_unused)
{
	struct salvo_job *pair[] = {
		make_sum(queue_on(1), 0, NULL), make_sum(queue_on(2), 0, NULL)
	};
	struct salvo_job *dependent = make_sum(queue_on(0), 0, NULL);
	struct salvo_queue **queues;
	u64 limit, count = 0;
	int failed;

	tell_model("inject=dma-error,marker=7");
	failed = failed_fence();
	assert_ok(salvo_device_query(device, SALVO_PARAM_MAX_QUEUES, &limit));
	queues = calloc(limit, sizeof(struct salvo_queue *));
	while ((queues[count] = queue_on(0)))
		count++;
	tell_model("task-ns=10000000");
	for (int round = 0; round < 5; round++) {
		assert_ok(salvo_job_after(pair[0], failed));
		assert_false(dependent_runs(pair, 2, dependent));
	}
	tell_model("task-ns=auto");
	while (count)
		salvo_queue_destroy(queues[--count]);
	free(queues);
	close(failed);
	salvo_job_destroy(pair[0]);
	salvo_job_destroy(pair[1]);
	salvo_job_destroy(dependent);
}

static void a_timeout_names_its_task(void **state __maybe_unused)
{
	struct salvo_commands *commands = start_commands();
	struct salvo_job *job;

	for (u32 task = 0; task < 6; task++)
		add_sum(commands, 1, 2, 0);
	job = make_job(queue_on(2), commands, NULL);
	tell_model("inject=hang,task=4");
	assert_ok(salvo_jobs_submit(&job, 1, NULL));
	assert_refused(salvo_jobs_wait(&job, 1, SALVO_FOREVER), ETIMEDOUT, "task 4, on core 1");
	salvo_job_destroy(job);
}

#define assert_passed_on(failed) \
	do { errno = 0; assert_refused(failed, ENOENT, "/no/such/node"); } while (0)

static void null_objects_pass_on_their_cause(void **state __maybe_unused)
{
	struct salvo_buffer *buffer = assert_made(salvo_buffer_create(device, SUM_BYTES));
	struct salvo_job *jobs[] = { make_sum(queue_on(0), 0, buffer), NULL };
	struct salvo_commands *commands = start_commands();
	struct salvo_queue *queue = queue_on(0);
	struct salvo_device *none = salvo_device_open("/no/such/node");
	enum salvo_dispatch dispatch;
	u64 value;

	assert_passed_on(!salvo_device_get_info(none));
	assert_passed_on(salvo_device_query(none, SALVO_PARAM_CORE_MASK, &value));
	assert_passed_on(salvo_device_set_dispatch(none, SALVO_DISPATCH_LINKED));
	assert_passed_on(salvo_device_get_dispatch(none, &dispatch, NULL));
	assert_passed_on(!salvo_buffer_import(none, 0));
	assert_passed_on(!salvo_buffer_data(salvo_buffer_create(none, 1)));
	assert_passed_on(!salvo_buffer_size(NULL));
	assert_passed_on(salvo_buffer_export(NULL) < 0);
	assert_passed_on(salvo_buffer_clean(NULL, 0, 0));
	assert_passed_on(salvo_buffer_invalidate(NULL, 0, 0));
	assert_passed_on(!salvo_program_get_info(salvo_program_create(none, commands)));
	salvo_commands_slot(NULL, 1, SALVO_READ);
	add_sum(NULL, 1, 2, 0);
	assert_passed_on(!salvo_job_create(queue, salvo_program_create(device, NULL)));
	assert_passed_on(!salvo_job_create(salvo_queue_create(none, 0, 0), NULL));
	assert_passed_on(salvo_job_bind(NULL, 0, buffer, 0, 0));
	assert_passed_on(salvo_job_bind(jobs[0], 0, NULL, 0, 0));
	assert_passed_on(salvo_job_clean(NULL, buffer, 0, 0));
	assert_passed_on(salvo_job_invalidate(jobs[0], NULL, 0, 0));
	assert_passed_on(salvo_job_after(NULL, 0));
	salvo_job_clear_ranges(NULL);
	assert_passed_on(salvo_jobs_submit(jobs, 2, NULL));
	assert_passed_on(salvo_jobs_wait(jobs + 1, 1, 0));
	salvo_queue_destroy(queue);
	salvo_commands_destroy(commands);
	salvo_job_destroy(jobs[0]);
	salvo_buffer_destroy(buffer);
}

static void the_node_takes_no_standard_stream(void **state __maybe_unused)
{
	int input = dup(STDIN_FILENO), output = dup(STDOUT_FILENO);
	struct salvo_device *handle;
	bool still_closed;

	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	handle = salvo_device_open(NULL);
	still_closed = fcntl(STDIN_FILENO, F_GETFD) < 0 && fcntl(STDOUT_FILENO, F_GETFD) < 0;
	salvo_device_close(handle);
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	close(input);
	close(output);
	assert_true(handle && still_closed);
}

/* The test of the first release runs this on a driver that has no strands. */
static void markers_give_the_same_result_on_any_driver(void **state __maybe_unused)
{
	struct salvo_buffer *buffer = assert_made(salvo_buffer_create(device, SUM_BYTES));
	u64 features;

	assert_ok(salvo_device_query(device, SALVO_PARAM_FEATURES, &features));
	assert_refused(!salvo_queue_create_flags(device, 0, 0, 2), EINVAL, "queue flags 0x2");
	for (int cut = 0; cut < 2; cut++) {
		struct salvo_commands *commands = start_commands();
		struct salvo_program *program;
		struct salvo_job *job;

		add_sum(commands, 1, 2, 0);
		salvo_commands_strand(commands);
		add_sum(commands, 0, 3, 0);
		salvo_commands_barrier(commands);
		add_sum(commands, 2, 4, 0);
		if (cut)
			salvo_commands_cut(commands);
		add_sum(commands, 3, 5, 0);
		program = assert_made(salvo_program_create(device, commands));
		assert_int_equal(salvo_program_get_info(program)->kicks,
				 cut ? 4 : features & 1 ? 3 : 1);
		salvo_program_destroy(program);

		job = make_job(salvo_queue_create_flags(device, 0, 0, SALVO_QUEUE_BORROW), commands,
			       buffer);
		fill_blocks(salvo_buffer_data(buffer), 3);
		run_job(job);
		assert_int_equal(read_block(salvo_buffer_data(buffer), 4), 3 * 32 * 32);
		assert_int_equal(read_block(salvo_buffer_data(buffer), 5), 32 * 32);
		salvo_job_destroy(job);
	}
	salvo_buffer_destroy(buffer);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fence_of_several_jobs_keeps_every_error),
		cmocka_unit_test(also_with_no_queue_to_spare),
		cmocka_unit_test(a_timeout_names_its_task),
		cmocka_unit_test(null_objects_pass_on_their_cause),
		cmocka_unit_test(the_node_takes_no_standard_stream),
		cmocka_unit_test(markers_give_the_same_result_on_any_driver),
	};

	return run_on_device(argc, argv, tests);
}
