// SPDX-License-Identifier: MIT
/* Runs in flight, failed runs, dispatch modes, threads and the low level's jobs. */
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "task/encode.h"
#include "tests/lib/support.h"

#define WIDTH 96

/* y = (x + x) * x, as two tasks of which the second reads the first. */
struct squarer {
	struct salvo_chain *chain;
	struct salvo_tensor *x, *y;
};

static struct squarer make_squarer(struct salvo_device *handle,
				   const struct salvo_chain_options *options)
{
	struct salvo_chain *chain = salvo_chain_create(handle, 1);
	struct salvo_tensor *x = salvo_chain_input(chain, SALVO_F16, WIDTH);
	struct salvo_tensor *y = salvo_chain_multiply(chain, salvo_chain_add(chain, x, x), x);

	salvo_chain_output(chain, y);
	assert_ok(salvo_chain_compile(chain, options));
	return (struct squarer){ chain, x, y };
}

static int write_all(struct squarer squarer, float value)
{
	float values[WIDTH];

	for (int i = 0; i < WIDTH; i++)
		values[i] = value;
	return salvo_tensor_write(squarer.x, floats(values));
}

static bool holds_result_of(struct squarer squarer, float value)
{
	float values[WIDTH];

	if (salvo_tensor_read(squarer.y, values, SALVO_F32, 0))
		return false;
	for (int i = 0; i < WIDTH; i++)
		if (values[i] != 2 * value * value)
			return false;
	return true;
}

static bool runs_right(struct squarer squarer, float value)
{
	return !write_all(squarer, value) && !salvo_chain_run(squarer.chain) &&
	       holds_result_of(squarer, value);
}

static void a_run_in_flight(void **state __maybe_unused)
{
	struct squarer squarer = make_squarer(device, SPREAD);
	struct pollfd fence = { .events = POLLIN };

	control_model("task-ns=400000000");
	assert_ok(write_all(squarer, 3));
	assert_ok(salvo_chain_submit(squarer.chain, &fence.fd));
	assert_int_equal(poll(&fence, 1, 0), 0);
	assert_refused(salvo_chain_wait(squarer.chain, 0), ETIME, "not ended");
	assert_refused(salvo_chain_wait(squarer.chain, 1000), ETIME, "not ended");
	assert_refused(salvo_chain_submit(squarer.chain, NULL), EBUSY, "in flight");
	assert_refused(write_all(squarer, 4), EBUSY, "in flight");
	assert_refused(salvo_chain_set_position(squarer.chain, 1), EBUSY, "in flight");
	assert_refused(!holds_result_of(squarer, 3), EBUSY, "in flight");
	control_model("task-ns=auto");

	assert_int_equal(poll(&fence, 1, -1), 1);
	assert_ok(salvo_chain_wait(squarer.chain, 0));
	assert_true(holds_result_of(squarer, 3));
	close(fence.fd);
	/* The input stays, and a chain can go while it runs. */
	assert_ok(salvo_chain_run(squarer.chain));
	assert_true(holds_result_of(squarer, 3));
	assert_ok(salvo_chain_submit(squarer.chain, NULL));
	salvo_chain_destroy(squarer.chain);
}

static void a_failed_run_has_no_result_and_spoils_no_other(void **state __maybe_unused)
{
	static const struct {
		const char *fault;
		int code;
	} cases[] = {
		{ "inject=hang,core=2", ETIMEDOUT },
		{ "inject=iommu-fault,core=1", EFAULT },
		{ "inject=dma-error,core=0", EIO },
	};
	struct squarer squarer = make_squarer(device, SPREAD);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(runs_right(squarer, i));
		control_model(cases[i].fault);
		assert_refused(salvo_chain_run(squarer.chain), cases[i].code, "the job");
		assert_refused(!holds_result_of(squarer, i), ENODATA, "until a run succeeds");
	}
	assert_true(runs_right(squarer, 7));
	salvo_chain_destroy(squarer.chain);
}

static void check_choice(enum salvo_dispatch expected, const char *words)
{
	struct salvo_device *handle = assert_made(salvo_device_open(NULL));
	struct squarer squarer = make_squarer(handle, NULL);
	u64 kicks = model_count("kicks");
	enum salvo_dispatch dispatch;
	const char *reason;

	assert_ok(salvo_device_get_dispatch(handle, &dispatch, &reason));
	assert_int_equal(dispatch, expected);
	assert_non_null(strstr(reason, words));
	assert_int_equal(salvo_chain_get_info(squarer.chain)->dispatch, expected);
	assert_int_equal(model_count("kicks"), kicks);
	/* The chain keeps the handle open. */
	salvo_device_close(handle);
	assert_true(runs_right(squarer, 5));
	salvo_chain_destroy(squarer.chain);
}

static void linked_is_checked_once_per_handle(void **state __maybe_unused)
{
	check_choice(SALVO_DISPATCH_LINKED, "the same bytes");
	control_model("inject=hang,task=3");
	check_choice(SALVO_DISPATCH_STEPPED, "hung");
	control_model("inject=dma-error,task=3");
	check_choice(SALVO_DISPATCH_STEPPED, "failed");
	control_model("stale-chain=on");
	check_choice(SALVO_DISPATCH_STEPPED, "other bytes");
	control_model("stale-chain=off");
}

static void a_named_mode_is_not_checked(void **state __maybe_unused)
{
	struct salvo_device *handle = assert_made(salvo_device_open(NULL));

	for (u32 dispatch = SALVO_DISPATCH_LINKED; dispatch <= SALVO_DISPATCH_STEPPED; dispatch++) {
		struct squarer squarer;

		control_model("clear");
		assert_ok(salvo_device_set_dispatch(handle, dispatch));
		squarer = make_squarer(handle, NULL);
		assert_true(runs_right(squarer, 2));
		assert_int_equal(model_count("tasks"), 2);
		assert_int_equal(model_count("kicks"), dispatch == SALVO_DISPATCH_LINKED ? 1 : 2);
		salvo_chain_destroy(squarer.chain);
	}
	salvo_device_close(handle);
}

static void inline_is_withheld_by_default(void **state __maybe_unused)
{
	struct salvo_chain *chain = salvo_chain_create(device, 1);

	salvo_chain_output(chain, salvo_chain_silu(chain, salvo_chain_input(chain, SALVO_F16, 1)));
	assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_INLINE));
	assert_refused(salvo_chain_compile(chain, NULL), EOPNOTSUPP, "unsafe_inline");
	assert_ok(salvo_device_set_dispatch(device, SALVO_DISPATCH_LINKED));
	salvo_chain_destroy(chain);
}

static void *square_in_a_thread(void *handle)
{
	bool right = true;

	for (int i = 0; i < 20; i++) {
		struct squarer squarer = make_squarer(handle, i % 2 ? SPREAD : NULL);

		right &= runs_right(squarer, i) && runs_right(squarer, -i);
		salvo_chain_destroy(squarer.chain);
	}
	return right ? handle : NULL;
}

static void threads_share_a_device(void **state __maybe_unused)
{
	struct salvo_device *handle = assert_made(salvo_device_open(NULL));
	pthread_t threads[4];
	void *result;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, square_in_a_thread, handle), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		assert_int_equal(pthread_join(threads[i], &result), 0);
		assert_non_null(result);
	}
	salvo_device_close(handle);
}

/* A job that copies the first atom of its one slot to the next cache line. */
static struct salvo_job *make_copier(u32 core_mask)
{
	struct encoder encoder = { .commands = assert_made(salvo_commands_create()) };
	struct task task = {
		.in = cube_at((struct address){ REGION_IO, 0 }, 1, 1),
		.out = cube_at((struct address){ REGION_IO, SALVO_ALIGN }, 1, 1),
	};
	struct salvo_queue *queue = assert_made(salvo_queue_create(device, core_mask, 0));
	struct salvo_program *program;
	struct salvo_job *job;

	salvo_commands_slot(encoder.commands, 2 * SALVO_ALIGN, SALVO_READ | SALVO_WRITE);
	task_encode(&encoder, &task);
	program = assert_made(salvo_program_create(device, encoder.commands));
	job = assert_made(salvo_job_create(queue, program));
	salvo_commands_destroy(encoder.commands);
	salvo_program_destroy(program);
	salvo_queue_destroy(queue);
	return job;
}

static void a_fence_orders_jobs_on_two_cores(void **state __maybe_unused)
{
	struct salvo_buffer *buffer = assert_made(salvo_buffer_create(device, 3 * SALVO_ALIGN));
	struct salvo_job *first = make_copier(1), *second = make_copier(2);
	u16 *data = salvo_buffer_data(buffer);
	int fence;

	assert_refused(salvo_jobs_submit(&first, 1, NULL), EINVAL, "slot 0 of job 0 is not bound");
	assert_refused(salvo_jobs_wait(&first, 1, 0), EINVAL, "not been submitted");
	assert_refused(salvo_job_bind(first, 1, buffer, 0, 0), EINVAL, "no slot 1");
	assert_refused(salvo_job_bind(first, 0, buffer, 16, 0), EINVAL, "multiple of 64");
	assert_ok(salvo_job_bind(first, 0, buffer, 0, 0));
	assert_ok(salvo_job_bind(second, 0, buffer, SALVO_ALIGN, SALVO_BIND_NO_IMPLICIT_WAIT));
	assert_ok(salvo_job_clean(first, buffer, 0, 2));
	assert_ok(salvo_job_invalidate(second, buffer, 2 * SALVO_ALIGN, 2));
	data[0] = half_from_float(42);

	control_model("task-ns=200000000");
	assert_ok(salvo_jobs_submit(&first, 1, &fence));
	control_model("clear");
	assert_ok(salvo_job_after(second, fence));
	close(fence);
	assert_ok(salvo_jobs_submit(&second, 1, NULL));
	assert_ok(salvo_jobs_wait(&second, 1, SALVO_FOREVER));
	control_model("task-ns=auto");
	assert_int_equal(model_count("max_busy"), 1);
	assert_int_equal(data[SALVO_ALIGN], half_from_float(42));
	salvo_job_destroy(first);
	salvo_job_destroy(second);
	salvo_buffer_destroy(buffer);
}

/* The fake node keeps the CPU's view of a buffer apart, so a missing range shows as stale data. */
static void ranges_last_until_they_are_cleared(void **state __maybe_unused)
{
	struct salvo_buffer *buffer = assert_made(salvo_buffer_create(device, 2 * SALVO_ALIGN));
	struct salvo_job *job = make_copier(0);
	u16 *from = salvo_buffer_data(buffer), *to = from + SALVO_ALIGN / sizeof(u16);

	assert_ok(salvo_job_bind(job, 0, buffer, 0, 0));
	assert_ok(salvo_job_clean(job, buffer, 0, 2));
	assert_ok(salvo_job_invalidate(job, buffer, SALVO_ALIGN, 2));
	for (int run = 1; run <= 3; run++) {
		if (run == 3)
			salvo_job_clear_ranges(job);
		*from = half_from_float(run);
		assert_ok(salvo_jobs_submit(&job, 1, NULL));
		assert_ok(salvo_jobs_wait(&job, 1, SALVO_FOREVER));
		if (run == 3)
			assert_ok(salvo_buffer_invalidate(buffer, SALVO_ALIGN, 2));
		assert_int_equal(*to, half_from_float(min(run, 2)));
	}
	salvo_job_destroy(job);
	salvo_buffer_destroy(buffer);
}

static void a_full_queue_pushes_back(void **state __maybe_unused)
{
	struct salvo_buffer *buffer = assert_made(salvo_buffer_create(device, 2 * SALVO_ALIGN));
	struct salvo_job *job = make_copier(4);
	u64 limit, queued = 0;

	assert_ok(salvo_device_query(device, SALVO_PARAM_MAX_QUEUED_JOBS, &limit));
	assert_ok(salvo_job_bind(job, 0, buffer, 0, 0));
	control_model("task-ns=100000000");
	while (queued < 2 * limit && !salvo_jobs_submit(&job, 1, NULL))
		queued++;
	assert_refused(queued < 2 * limit, EAGAIN, "the queue is full");
	assert_true(queued >= limit);
	control_model("task-ns=auto");
	assert_ok(salvo_jobs_wait(&job, 1, SALVO_FOREVER));
	assert_ok(salvo_jobs_submit(&job, 1, NULL));
	salvo_job_destroy(job);
	salvo_buffer_destroy(buffer);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_in_flight),
		cmocka_unit_test(a_failed_run_has_no_result_and_spoils_no_other),
		cmocka_unit_test(linked_is_checked_once_per_handle),
		cmocka_unit_test(a_named_mode_is_not_checked),
		cmocka_unit_test(inline_is_withheld_by_default),
		cmocka_unit_test(threads_share_a_device),
		cmocka_unit_test(a_fence_orders_jobs_on_two_cores),
		cmocka_unit_test(ranges_last_until_they_are_cleared),
		cmocka_unit_test(a_full_queue_pushes_back),
	};

	return run_on_device(argc, argv, tests);
}
